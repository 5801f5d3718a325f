# Tests the `vulkan` back end on lavapipe, and on a real GPU where there is one.
gradus_vulkan_device_tests(SUITES conformance)
gradus_vulkan_device_tests(SUITES conformance ONCE SUFFIX _staged
    ENVIRONMENT GRADUS_VULKAN_TRANSFERS=staged GRADUS_VULKAN_GROUPS=7 GRADUS_VULKAN_BUDGET=3000000)
gradus_vulkan_device_tests(SUITES conformance ONCE SUFFIX _far ENVIRONMENT GRADUS_VULKAN_FAR=1)
gradus_vulkan_device_tests(SUITES pytorch ONCE)
# These two repeat the same dispatches so often that validating them would take most of the time.
gradus_vulkan_device_tests(SUITES gpt checkpoint ONCE ENVIRONMENT GRADUS_VULKAN_VALIDATE=0)
gradus_device_tests(vulkan:0 SUFFIX _vulkan HARDWARE ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
gradus_slow_tests(conformance_staged conformance_far gpt checkpoint)

gradus_vulkan_test(backend ONCE COMMAND test_06_backend vulkan:0 LINK gradus_conformance SOURCES
    tests/backend/check_functions.c tests/backend/check_limits.c tests/backend/check_step.c)
if(TARGET test_06_backend)
    gradus_vulkan_test(long_loops COMMAND test_06_backend vulkan:0 long_*)
    gradus_vulkan_test(functions COMMAND test_06_backend vulkan:0 every_function*)
    gradus_vulkan_test(step_staged ONCE COMMAND test_06_backend vulkan:0 a_warm_step*
        ENVIRONMENT GRADUS_VULKAN_TRANSFERS=staged)
    gradus_command_test(backend_vulkan HARDWARE COMMAND test_06_backend vulkan:0
        ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
endif()

gradus_vulkan_test(attention ONCE COMMAND test_06_attention vulkan:0 LINK gradus_conformance)
if(TARGET test_06_attention)
    gradus_vulkan_test(long_attention COMMAND test_06_attention vulkan:0 long_*)
    gradus_slow_tests(attention long_attention_system)
    gradus_command_test(attention_vulkan HARDWARE COMMAND test_06_attention vulkan:0
        ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
endif()

# The example is chapter 03's program, unchanged: linked with this chapter, it can open vulkan:N.
gradus_wants_programs()
if(wanted)
    gradus_program(06-digits SOURCES "${GRADUS_ROOT}/03-tensors/examples/digits.c" LINK gradus_data)
    gradus_vulkan_test(example_digits ONCE COMMAND 06-digits vulkan:0)
    gradus_slow_tests(example_digits)
endif()
