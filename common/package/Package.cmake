# What the whole course gives to other projects. This is read once every target is there.
if(GRADUS_INSTALL)
    include("${CMAKE_CURRENT_LIST_DIR}/Install.cmake")
endif()

if(GRADUS_TESTS AND TARGET gradus_03) # which they use
    set(tests "${CMAKE_CURRENT_LIST_DIR}/tests")
    get_property(includes GLOBAL PROPERTY GRADUS_PUBLIC_INCLUDES)
    find_program(GRADUS_CXX NAMES "${CMAKE_CXX_COMPILER}" c++)
    add_test(NAME package.headers
        COMMAND bash "${tests}/headers.sh" "${CMAKE_C_COMPILER}" "${GRADUS_CXX}" ${includes})
    add_test(NAME package.symbols COMMAND bash "${tests}/symbols.sh" "${CMAKE_NM}"
        "$<TARGET_FILE:gradus>" "$<TARGET_FILE:gradus_static>")
    add_executable(test_package_line "${tests}/consumer/line.c")
    target_link_libraries(test_package_line PRIVATE gradus::gradus)
    set_target_properties(test_package_line PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
    add_test(NAME package.line COMMAND test_package_line ref cpu)
    set_tests_properties(package.headers package.symbols package.line PROPERTIES LABELS package)
    if(NOT GRADUS_STRICT)
        set_tests_properties(package.headers PROPERTIES SKIP_RETURN_CODE 77)
    endif()
    if(TARGET gradus-cli AND NOT CMAKE_CROSSCOMPILING)
        add_test(NAME package.manual COMMAND bash "${tests}/manual.sh" "$<TARGET_FILE_DIR:gradus-cli>")
        set_tests_properties(package.manual PROPERTIES LABELS package)
    endif()
endif()
