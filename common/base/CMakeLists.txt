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
    target_link_libraries(gradus_testing PUBLIC gradus_base gradus_package::cmocka)
endif()

gradus_test(file)
