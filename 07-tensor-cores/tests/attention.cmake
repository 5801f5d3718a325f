# Tests attention on tensor cores on gpusim, as each architecture, and on a real GPU if there is one.
gradus_example(attention ARGS gpusim:0)

if(TARGET gradus_conformance)
    gradus_test_program(attention LINK gradus_conformance)
endif()
if(TARGET test_07_attention)
    target_include_directories(test_07_attention PRIVATE "${GRADUS_ROOT}/common/gpusim/include"
        "${GRADUS_ROOT}/03-tensors/tests/conformance")
    foreach(number IN ITEMS 75 80 89 90)
        gradus_command_test(attention_${number} COMMAND test_07_attention gpusim:0
            ENVIRONMENT GPUSIM_ARCH=${number})
    endforeach()
    gradus_command_test(attention_gtx_1650 COMMAND test_07_attention gpusim:0 the_engine_*
        ENVIRONMENT GPUSIM_ARCH=75 "GPUSIM_NAME=NVIDIA GeForce GTX 1650")
    gradus_command_test(attention_cuda HARDWARE COMMAND test_07_attention cuda:0 *_are_right*)
    gradus_sanitize_gpu_tests(attention_cuda)
endif()
