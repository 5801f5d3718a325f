gradus_test(tokenizer SOURCES tests/tokenizer/scratch.c tests/tokenizer/check_folders.c
    tests/tokenizer/check_gguf.c tests/tokenizer/check_limits.c)
gradus_fuzz_test(tokenizer SOURCES tests/fuzz_tokenizer.c RUNS 1500
    SEEDS tests/samples/tiny-gpt2/tokenizer.json)
