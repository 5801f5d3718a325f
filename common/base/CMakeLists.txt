add_library(gradus_base STATIC
    alloc.c
    clock.c
    error.c
    file.c
    progress.c
    random.c
    svg.c
    text.c
)
target_include_directories(gradus_base PUBLIC include "${GRADUS_ROOT}/common")
target_link_libraries(gradus_base PUBLIC m)

if(TARGET gradus_package::cmocka)
    add_library(gradus_testing STATIC testing.c)
    target_compile_definitions(gradus_testing PRIVATE GR_ROOT="${GRADUS_ROOT}")
    target_link_libraries(gradus_testing PUBLIC gradus_base gradus_package::cmocka)
endif()

gradus_test(alloc)
gradus_test(error)
gradus_test(file)
gradus_test(progress)
gradus_test(random)

gradus_test(svg)
if(TARGET test_base_svg)
    # With LOCPATH set to this folder, a test can select the locale "comma".
    set(locales "${GRADUS_TOP_BINARY_DIR}/locales")
    file(MAKE_DIRECTORY "${locales}")
    execute_process(COMMAND localedef -c -f ./comma.charmap -i ./comma.locale "${locales}/comma"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/tests" OUTPUT_QUIET ERROR_QUIET)
    gradus_command_test(svg_comma COMMAND test_base_svg comma ENVIRONMENT "LOCPATH=${locales}")
endif()
