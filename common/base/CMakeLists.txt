add_library(gradus_base STATIC
    alloc.c
    clock.c
    cores.c
    error.c
    file.c
    mapping.c
    options.c
    progress.c
    random.c
    shared_library.c
    string_buffer.c
    svg.c
    text.c
    text_file.c
)
target_include_directories(gradus_base PUBLIC include "${GRADUS_ROOT}/common")
target_link_libraries(gradus_base PUBLIC m ${CMAKE_DL_LIBS})

if(TARGET gradus_package::cmocka)
    add_library(gradus_testing STATIC testing.c testing_main.c)
    file(GLOB folders RELATIVE "${GRADUS_ROOT}" "${GRADUS_ROOT}/0[1-9]-*")
    string(JOIN " " folders ${folders})
    target_compile_definitions(gradus_testing PRIVATE GR_ROOT="${GRADUS_ROOT}" GR_CHAPTERS="${folders}")
    target_link_libraries(gradus_testing PUBLIC gradus_base gradus_package::cmocka)
endif()

gradus_test(alloc)
gradus_test(cores)
gradus_test(error)
gradus_test(file)
gradus_test(hash)
gradus_test(progress)
gradus_test(random)
gradus_test(text_file)

gradus_test(svg)
if(TARGET test_base_svg)
    gradus_comma_locale(locales)
    gradus_command_test(svg_comma COMMAND test_base_svg comma ENVIRONMENT "LOCPATH=${locales}")
endif()
