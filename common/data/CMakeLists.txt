set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS digits.txt)
file(STRINGS digits.txt lines REGEX "^[0-9] ")
list(JOIN lines "\",\n\"" lines)
file(CONFIGURE OUTPUT digits.inc CONTENT "\"@lines@\",\n" @ONLY)

add_library(gradus_data STATIC cell_dates.c cell_numbers.c cell_words.c csv.c csv_cells.c
    csv_margins.c csv_names.c csv_values.c dataset.c digits.c idx.c idx_dataset.c idx_names.c)
target_include_directories(gradus_data PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(gradus_data PUBLIC gradus_base)

gradus_find(zlib zlib.h z)
if(TARGET gradus_package::zlib)
    target_sources(gradus_data PRIVATE stream_zlib.c)
    target_link_libraries(gradus_data PRIVATE gradus_package::zlib)
else()
    target_sources(gradus_data PRIVATE stream_plain.c)
    gradus_missing("the reading of gzipped data" "install zlib (Debian: zlib1g-dev)")
endif()

gradus_test(cells LINK gradus_data)
gradus_test(csv LINK gradus_data)
gradus_test(digits LINK gradus_data)
gradus_test(idx LINK gradus_data)
if(TARGET test_data_idx AND TARGET gradus_package::zlib)
    target_compile_definitions(test_data_idx PRIVATE GR_TEST_ZLIB)
    # The same tests as a build without zlib meets them: this stream stands in for the library's.
    add_executable(test_data_idx_plain tests/test_idx.c stream_plain.c)
    target_link_libraries(test_data_idx_plain PRIVATE gradus_data gradus_testing)
    set_target_properties(test_data_idx_plain PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
    gradus_command_test(idx_plain COMMAND test_data_idx_plain)
endif()

gradus_fuzz_test(cells SOURCES tests/fuzz_cells.c LINK gradus_data)
gradus_fuzz_test(csv SOURCES tests/fuzz_csv.c LINK gradus_data)
gradus_fuzz_test(idx SOURCES tests/fuzz_idx.c LINK gradus_data)
