# The tests of the file formats. common/peers/make_samples.py writes the samples.

set(file_test SOURCES tests/file_support.c LINK gradus_conformance)
set(samples version1.npy version2.npy sample.gguf sample.safetensors)

gradus_test(npy ${file_test})
gradus_test(gguf ${file_test})
gradus_test(safetensors ${file_test})

function(fuzz_format format)
    list(TRANSFORM ARGN PREPEND tests/samples/)
    gradus_fuzz_test(${format} SOURCES tests/fuzz_file.c DEFINE GR_FUZZED_FORMAT=gr_${format}_format
        SEEDS ${ARGN})
endfunction()
fuzz_format(npy version1.npy version2.npy version3.npy)
fuzz_format(gguf sample.gguf big-endian.gguf weights-big-endian.gguf)
fuzz_format(safetensors sample.safetensors)
gradus_fuzz_test(checkpoint SOURCES tests/fuzz_checkpoint.c
    SEEDS tests/samples/checkpoint-v1.safetensors)

list(TRANSFORM samples PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/tests/samples/")
gradus_test(damaged_files ${file_test} ARGS ${samples})

# A sanitizer's shadow memory would count towards the peak.
if(NOT GRADUS_SANITIZE)
    gradus_test(file_memory ${file_test})
endif()
gradus_test(weight_files SOURCES tests/file_support.c LINK gradus_conformance)
