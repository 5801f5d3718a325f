# Tests `gradus` as a user runs it, with a tiny GPT-2 that needs no download.
gradus_test(tokens LINK gradus_gpt2)
set(gradus "$<TARGET_FILE:gradus-cli>")
gradus_test(program ARGS "${gradus}" cpu ENVIRONMENT "${cache}"
    LINK gradus_conformance gradus_package::jansson SOURCES tests/program/check_classifiers.c
    tests/program/check_language.c tests/program/check_usage.c tests/program/program.c)
add_dependencies(test_08_program gradus-cli)

if(05-cuda IN_LIST present)
    gradus_command_test(program_gpusim COMMAND test_08_program "${gradus}" gpusim:0 runs*
        ENVIRONMENT "${cache}")
endif()
if(06-vulkan IN_LIST present)
    gradus_vulkan_test(program_lavapipe ONCE COMMAND test_08_program "${gradus}" vulkan:0 runs*
        ENVIRONMENT "${cache}")
endif()
gradus_slow_tests(program_gpusim program_lavapipe)
