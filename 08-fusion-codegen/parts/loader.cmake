gradus_fuzz_test(fingerprint SOURCES tests/fuzz_fingerprint.c)
