# Tests `gradus` as a user runs it, with a tiny GPT-2 that needs no download.
gradus_fuzz_test(table SOURCES tests/fuzz_table.c LINK gradus_table)
gradus_fuzz_test(expression SOURCES tests/fuzz_expression.c app/emit.c app/session.c LINK gradus_table)

set(gradus "$<TARGET_FILE:gradus-cli>")
gradus_test(program ARGS "${gradus}" cpu ENVIRONMENT "${cache}"
    LINK gradus_conformance gradus_package::jansson SOURCES tests/program/check_classifiers.c
    tests/program/check_language.c tests/program/check_tables.c
    tests/program/check_usage.c tests/program/program.c)
set(runs_gradus SOURCES tests/program/program.c LINK gradus_conformance gradus_package::jansson)
gradus_test(limits ARGS "${gradus}" ENVIRONMENT "${cache}" ${runs_gradus})
gradus_test(saving ARGS "${gradus}" ${runs_gradus})
gradus_test(resume ARGS "${gradus}" cpu ENVIRONMENT "${cache}" ${runs_gradus})
add_dependencies(test_08_resume gradus-cli)
gradus_test_program(accidents ${runs_gradus})
gradus_command_test(kills COMMAND test_08_accidents "${gradus}" *kills* ENVIRONMENT "${cache}")
gradus_command_test(full_disk COMMAND test_08_accidents "${gradus}" *disk* ENVIRONMENT "${cache}")
foreach(name IN ITEMS program limits saving accidents)
    add_dependencies(test_08_${name} gradus-cli)
endforeach()

if(05-cuda IN_LIST present)
    gradus_command_test(resume_gpusim COMMAND test_08_resume "${gradus}" gpusim:0
        ENVIRONMENT "${cache}")
    gradus_command_test(program_gpusim COMMAND test_08_program "${gradus}" gpusim:0 runs*
        ENVIRONMENT "${cache}")
endif()
if(06-vulkan IN_LIST present)
    gradus_vulkan_test(program_lavapipe ONCE COMMAND test_08_program "${gradus}" vulkan:0 runs*
        ENVIRONMENT "${cache}")
endif()
gradus_slow_tests(kills program_gpusim program_lavapipe)
