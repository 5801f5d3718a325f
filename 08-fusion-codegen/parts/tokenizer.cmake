gradus_test(tokens)
gradus_fuzz_test(tokenizer SOURCES tests/fuzz_tokenizer.c RUNS 1000
    SEEDS tests/samples/tiny-gpt2/tokenizer.json)
