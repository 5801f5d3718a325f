# A quantized Llama's decoding on each GPU API, with fusion as a user gets it.
if(05-cuda IN_LIST present OR 06-vulkan IN_LIST present)
    gradus_test_program(gpu_decoding LINK gradus_conformance)
endif()
if(TARGET test_08_gpu_decoding AND 05-cuda IN_LIST present)
    gradus_command_test(decoding_gpusim COMMAND test_08_gpu_decoding fused:gpusim:0
        ENVIRONMENT "${cache}" GRADUS_FUSE=1)
    gradus_command_test(decoding_cuda HARDWARE COMMAND test_08_gpu_decoding fused:cuda:0
        ENVIRONMENT GRADUS_FUSE=1)
endif()
if(TARGET test_08_gpu_decoding AND 06-vulkan IN_LIST present)
    gradus_vulkan_test(decoding_lavapipe ONCE COMMAND test_08_gpu_decoding fused:vulkan:0
        ENVIRONMENT "${cache}" GRADUS_FUSE=1)
    gradus_command_test(decoding_vulkan HARDWARE COMMAND test_08_gpu_decoding fused:vulkan:0
        ENVIRONMENT GRADUS_FUSE=1 GRADUS_HARDWARE_ONLY=1)
    gradus_slow_tests(decoding_lavapipe)
endif()
