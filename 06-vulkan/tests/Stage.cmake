# The ladders are tested on every lavapipe, and the engine's workloads on one: the conformance suite
# takes the back end through the others.
gradus_stage_program()
gradus_vulkan_test(ladders COMMAND check_06_stage vulkan:0 gemm reduce attention)
gradus_vulkan_test(workloads ONCE COMMAND check_06_stage vulkan:0 mlp chain transformer)
gradus_slow_tests(workloads ladders_system)
gradus_command_test(workloads_vulkan HARDWARE COMMAND check_06_stage vulkan:0
    ENVIRONMENT GRADUS_HARDWARE_ONLY=1)

gradus_vulkan_test(reduce_ladder COMMAND test_06_reduce_ladder vulkan:0 LINK gradus_06_stage)
if(TARGET test_06_reduce_ladder)
    gradus_command_test(reduce_ladder_vulkan HARDWARE COMMAND test_06_reduce_ladder vulkan:0
        ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
endif()
