# Tests the language models, with tiny ones that need no download.
gradus_test(tokenizer SOURCES tests/tokenizer/scratch.c tests/tokenizer/check_folders.c
    tests/tokenizer/check_gguf.c tests/tokenizer/check_limits.c)
gradus_fuzz_test(tokenizer SOURCES tests/fuzz_tokenizer.c RUNS 1500
    SEEDS tests/samples/tiny-gpt2/tokenizer.json)

gradus_test(jinja LINK gradus_ledger)
gradus_fuzz_test(jinja SOURCES tests/fuzz_jinja.c)
gradus_program(render_templates SOURCES tests/render_templates.c) # for check_templates.py
set_target_properties(render_templates PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")

gradus_fuzz_test(fingerprint SOURCES tests/fuzz_fingerprint.c)
gradus_fuzz_test(settings SOURCES tests/fuzz_settings.c SEEDS tests/samples/tiny-gpt2/config.json
    tests/samples/tiny-llama/config.json tests/samples/tiny-llama-adapter/adapter_config.json)
gradus_test(models ARGS "$<TARGET_FILE:gradus-cli>" ENVIRONMENT "${cache}"
    LINK gradus_package::jansson SOURCES tests/program/program.c tests/models/models.c
    tests/models/check_adapters.c tests/models/check_finetune.c tests/models/check_folders.c
    tests/models/check_gguf.c)
add_dependencies(test_08_models gradus-cli)
gradus_test(model_faults ARGS 23 LINK gradus_ledger)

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
add_dependencies(test_08_generate gradus-cli)
if(05-cuda IN_LIST present)
    gradus_command_test(generate_gpusim COMMAND test_08_generate "${gradus}" gpusim:0 runs*
        ENVIRONMENT "${cache}" GRADUS_FUSE=1)
endif()

gradus_program(08-language-speed SOURCES speed/language.c) # for time_llama.py

# A quantized Llama's decoding on each GPU API, with fusion as a user gets it.
if(05-cuda IN_LIST present OR 06-vulkan IN_LIST present)
    gradus_test_program(gpu_decoding LINK gradus_conformance)
endif()
if(05-cuda IN_LIST present)
    gradus_command_test(decoding_gpusim COMMAND test_08_gpu_decoding fused:gpusim:0
        ENVIRONMENT "${cache}" GRADUS_FUSE=1)
    gradus_command_test(decoding_cuda HARDWARE COMMAND test_08_gpu_decoding fused:cuda:0
        ENVIRONMENT GRADUS_FUSE=1)
endif()
if(06-vulkan IN_LIST present)
    gradus_vulkan_test(decoding_lavapipe ONCE COMMAND test_08_gpu_decoding fused:vulkan:0
        ENVIRONMENT "${cache}" GRADUS_FUSE=1)
    gradus_command_test(decoding_vulkan HARDWARE COMMAND test_08_gpu_decoding fused:vulkan:0
        ENVIRONMENT GRADUS_FUSE=1 GRADUS_HARDWARE_ONLY=1)
    gradus_slow_tests(decoding_lavapipe)
endif()
