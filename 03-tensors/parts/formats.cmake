gradus_test(weight_files SOURCES tests/file_support.c LINK gradus_conformance)
