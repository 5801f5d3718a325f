# This chapter's tests, and the conformance suite that later chapters hand their back ends to.

if(TARGET gradus_package::cmocka)
    add_library(gradus_conformance STATIC EXCLUDE_FROM_ALL
        tests/support/blend.c
        tests/support/op_cases.c
        tests/support/op_table.c
        tests/support/probe.c
        tests/support/support.c
        tests/support/weights.c
        tests/conformance/attention_trial.c
        tests/conformance/check_attention.c
        tests/conformance/check_formats.c
        tests/conformance/check_formatted_tensors.c
        tests/conformance/check_gpu_paths.c
        tests/conformance/check_gradients.c
        tests/conformance/check_indexing.c
        tests/conformance/check_known_values.c
        tests/conformance/check_maps.c
        tests/conformance/check_matmuls.c
        tests/conformance/check_memory.c
        tests/conformance/check_ops.c
        tests/conformance/check_precision.c
        tests/conformance/check_reduces.c
        tests/conformance/check_storage.c
        tests/conformance/check_training.c
        tests/conformance/conformance.c
        tests/conformance/trial.c
    )
    target_include_directories(gradus_conformance PUBLIC tests tests/support)
    target_link_libraries(gradus_conformance PUBLIC gradus_03 gradus_testing)
endif()

include(tests/Devices.cmake)
gradus_device_tests(ref)

gradus_test(auto)
gradus_test(merge_axes)
gradus_test(pool)
foreach(name attention_memory compound derivatives errors faulty_backends modules random_ops tape tensors)
    gradus_test(${name} LINK gradus_conformance)
endforeach()

find_package(Threads REQUIRED)
gradus_test(arrow LINK gradus_conformance)
gradus_test(claim LINK gradus_conformance Threads::Threads)
gradus_test(dlpack LINK gradus_conformance Threads::Threads)
