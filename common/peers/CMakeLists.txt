if(TARGET gradus_testing)
    add_library(gradus_fixture STATIC fixture.c)
    target_link_libraries(gradus_fixture PUBLIC gradus_testing)
endif()
