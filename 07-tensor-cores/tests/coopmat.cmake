# Tests the Vulkan half on lavapipe, and on a real GPU where there is one. Only the newer lavapipe at
# subgroups of 8 has matrix units; the others test the ordinary path.
gradus_vulkan_test(coopmat COMMAND test_07_coopmat vulkan:0 SOURCES tests/products.c)
if(TARGET test_07_coopmat)
    set_property(TEST 07.coopmat_subgroup8 APPEND PROPERTY ENVIRONMENT GRADUS_EXPECTED_SHAPES=1)
    gradus_vulkan_test(coopmat_far ONCE COMMAND test_07_coopmat vulkan:0
        ENVIRONMENT GRADUS_VULKAN_FAR=1)
    gradus_command_test(coopmat_vulkan HARDWARE COMMAND test_07_coopmat vulkan:0
        ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
endif()

gradus_vulkan_test(workloads_lavapipe ONCE COMMAND check_07_stage vulkan:0)
gradus_command_test(workloads_vulkan HARDWARE COMMAND check_07_stage vulkan:0
    ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
gradus_vulkan_test(example_errors_lavapipe ONCE COMMAND 07-errors vulkan:0)
gradus_vulkan_test(example_train_lavapipe ONCE COMMAND 07-train vulkan:0
    ENVIRONMENT GRADUS_VULKAN_VALIDATE=0)
gradus_slow_tests(workloads_lavapipe example_train_lavapipe coopmat_far)
