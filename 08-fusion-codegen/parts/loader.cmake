gradus_fuzz_test(fingerprint SOURCES tests/fuzz_fingerprint.c)
gradus_fuzz_test(settings SOURCES tests/fuzz_settings.c SEEDS tests/samples/tiny-gpt2/config.json
    tests/samples/tiny-llama/config.json tests/samples/tiny-llama-adapter/adapter_config.json)
gradus_test(models ARGS "$<TARGET_FILE:gradus-cli>" ENVIRONMENT "${cache}"
    LINK gradus_package::jansson SOURCES tests/program/program.c tests/models/models.c
    tests/models/check_adapters.c tests/models/check_finetune.c tests/models/check_folders.c
    tests/models/check_gguf.c)
if(TARGET test_08_models)
    add_dependencies(test_08_models gradus-cli)
endif()
gradus_test(model_faults ARGS 23 LINK gradus_ledger)
