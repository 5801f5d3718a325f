# Tests the CUDA half on gpusim, as each architecture, and on a real GPU where there is one.
gradus_test(mma SOURCES tests/products.c ARGS gpusim:0 ENVIRONMENT GPUSIM_ARCH=90)
gradus_test_program(routing)
if(TARGET test_07_mma)
    foreach(program IN ITEMS test_07_mma test_07_routing)
        target_include_directories(${program} PRIVATE "${GRADUS_ROOT}/common/gpusim/include")
    endforeach()
    gradus_command_test(mma_other_layout COMMAND test_07_mma gpusim:0 rung_wmma*
        ENVIRONMENT GPUSIM_ARCH=90 GPUSIM_WMMA_LAYOUT=1)
    gradus_command_test(mma_turing COMMAND test_07_mma gpusim:0 rung_*
        ENVIRONMENT GPUSIM_ARCH=75 GPUSIM_WMMA_LAYOUT=1)
    set(architectures 75 80 89 90)
    set(kernels mma_ldmatrix async_pipeline async_pipeline wgmma_64)
    foreach(number kernel IN ZIP_LISTS architectures kernels)
        gradus_command_test(choice_${number} COMMAND test_07_mma gpusim:0 choice_*
            ENVIRONMENT GPUSIM_ARCH=${number})
        gradus_command_test(routing_${number} COMMAND test_07_routing ${kernel}
            ENVIRONMENT GPUSIM_ARCH=${number})
    endforeach()
    gradus_command_test(routing_gtx_1650 COMMAND test_07_routing none
        ENVIRONMENT GPUSIM_ARCH=75 "GPUSIM_NAME=NVIDIA GeForce GTX 1650")
    gradus_command_test(mma_cuda HARDWARE COMMAND test_07_mma cuda:0)
    gradus_sanitize_gpu_tests(mma_cuda)
endif()

gradus_command_test(workloads_gpusim COMMAND check_07_stage gpusim:0)
gradus_command_test(workloads_cuda HARDWARE COMMAND check_07_stage cuda:0)
gradus_device_tests(gpusim:0 SUFFIX _gpusim SUITES conformance)
gradus_device_tests(cuda:0 SUFFIX _cuda HARDWARE SUITES conformance)
foreach(example IN ITEMS errors train)
    gradus_command_test(example_${example}_gpusim COMMAND 07-${example} gpusim:0)
endforeach()

gradus_program(07-layers SOURCES examples/layers.c LINK gradus_05_stage)
gradus_command_test(example_layers_gpusim COMMAND 07-layers gpusim:0)

include(tests/attention.cmake)
include("${GRADUS_ROOT}/05-cuda/tests/Spills.cmake")
gradus_spills_test()
gradus_slow_tests(workloads_gpusim conformance_gpusim example_train_gpusim)
