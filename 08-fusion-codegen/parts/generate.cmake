gradus_program(08-chat SOURCES examples/chat.c)
gradus_command_test(example_chat COMMAND sh -c
    [[reply=$(echo Hello | $GRADUS_TEST_EMULATOR "$0" "$1") && test -n "$reply"]]
    "$<TARGET_FILE:08-chat>" "${CMAKE_CURRENT_SOURCE_DIR}/tests/samples/tiny-llama")
gradus_test(sampling)
gradus_test(generate_faults LINK gradus_ledger ENVIRONMENT GRADUS_FUSE=1 OMP_NUM_THREADS=1)
gradus_fuzz_test(generation_config SOURCES tests/fuzz_generation_config.c)
gradus_fuzz_test(chat SOURCES tests/fuzz_chat.c RUNS 1000
    DEFINE MODEL="${CMAKE_CURRENT_SOURCE_DIR}/tests/samples/tiny-llama")

set(gradus "$<TARGET_FILE:gradus-cli>")
gradus_test(generate ARGS "${gradus}" cpu ENVIRONMENT "${cache}" GRADUS_FUSE=1
    LINK gradus_conformance gradus_package::jansson SOURCES tests/generation/check_chat.c
    tests/generation/check_commands.c tests/generation/check_text.c tests/program/program.c)
if(TARGET test_08_generate)
    add_dependencies(test_08_generate gradus-cli)
    if(05-cuda IN_LIST present)
        gradus_command_test(generate_gpusim COMMAND test_08_generate "${gradus}" gpusim:0 runs*
            ENVIRONMENT "${cache}" GRADUS_FUSE=1)
    endif()
endif()
