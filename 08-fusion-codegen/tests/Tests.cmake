# Most of these tests' time goes into compiling kernels. Builds may share the cache that keeps them.
set(cache "XDG_CACHE_HOME=$ENV{GRADUS_TEST_CACHE}")
if("$ENV{GRADUS_TEST_CACHE}" STREQUAL "")
    set(cache "XDG_CACHE_HOME=${GRADUS_TOP_BINARY_DIR}/cache")
endif()

gradus_test(passes LINK gradus_conformance ENVIRONMENT "${cache}")
gradus_test(compound LINK gradus_conformance ENVIRONMENT "${cache}")
gradus_test(cache LINK gradus_conformance)
gradus_test(fused ARGS cpu LINK gradus_conformance ENVIRONMENT "${cache}" OMP_NUM_THREADS=3
    SOURCES tests/fused/check_decoding.c tests/fused/check_kernels.c tests/fused/check_random_graphs.c
        tests/fused/check_replays.c tests/fused/check_reuse.c
        tests/fused/check_formats.c tests/fused/check_runs.c tests/fused/check_same_bits.c
        tests/fused/check_half_replays.c tests/fused/check_products.c tests/fused/student.c)
gradus_test(half_training ARGS cpu LINK gradus_conformance)
gradus_stage_test(DEVICE cpu ENVIRONMENT "${cache}")

gradus_program(08-explain SOURCES examples/explain.c)
gradus_program(08-payoff SOURCES examples/payoff.c examples/unsteady.c)
gradus_program(08-steps SOURCES examples/steps.c)
gradus_program(08-tour SOURCES examples/tour.c)
gradus_command_test(example_tour COMMAND 08-tour ENVIRONMENT "${cache}")
gradus_command_test(example_explain COMMAND 08-explain softmax groups)
gradus_command_test(example_payoff COMMAND 08-payoff cpu chain ENVIRONMENT GRADUS_FUSE=1)
gradus_command_test(example_steps COMMAND 08-steps tiny fused:cpu replay ENVIRONMENT "${cache}")

if(NOT TARGET test_08_fused)
    return()
endif()

gradus_command_test(compound_interpreted COMMAND test_08_compound ENVIRONMENT "${cache}" GRADUS_FUSE=1)

# With GRADUS_FUSE=all even a lone op is generated, so the suite tries each op in each dialect. The
# table of public ops adds only groupings of those, which each renderer meets once, without that setting.
set(each_op GRADUS_FUSE=all GRADUS_SKIP_OP_TABLE=1)
gradus_device_tests(fused:cpu ENVIRONMENT "${cache}")
gradus_device_tests(fused:cpu SUITES conformance SUFFIX _all ENVIRONMENT "${cache}" ${each_op})
gradus_device_tests(fused:cpu SUFFIX _default ENVIRONMENT "${cache}" GRADUS_FUSE=1)
gradus_command_test(fused_portable COMMAND test_08_fused cpu * 10
    ENVIRONMENT "${cache}" GRADUS_ISA=portable)
gradus_comma_locale(locales)
gradus_command_test(comma COMMAND test_08_fused cpu constants*
    ENVIRONMENT "${cache}" GRADUS_TEST_LOCALE=comma "LOCPATH=${locales}")
gradus_command_test(half_training_fused COMMAND test_08_half_training fused:cpu ENVIRONMENT "${cache}")
gradus_slow_tests(conformance conformance_all fused_portable half_training half_training_fused)
gradus_slow_tests(REPEATED gpt)

if(05-cuda IN_LIST present)
    gradus_command_test(fused_gpusim COMMAND test_08_fused gpusim:0 ENVIRONMENT "${cache}")
    foreach(architecture IN ITEMS 75 80)
        gradus_command_test(epilogues_${architecture} COMMAND test_08_fused gpusim:0 epilogues*
            ENVIRONMENT "${cache}" GPUSIM_ARCH=${architecture})
    endforeach()
    gradus_command_test(workloads_gpusim COMMAND check_08_stage gpusim:0 ENVIRONMENT "${cache}")
    gradus_device_tests(fused:gpusim:0 SUFFIX _gpusim ENVIRONMENT "${cache}")
    gradus_device_tests(fused:gpusim:0 SUITES conformance SUFFIX _all_gpusim
        ENVIRONMENT "${cache}" ${each_op})
    gradus_test(epilogues LINK gradus_conformance ENVIRONMENT "${cache}" "GRADUS_PTXAS=${GRADUS_PTXAS}")
    gradus_slow_tests(epilogues)
    gradus_command_test(fused_cuda HARDWARE COMMAND test_08_fused cuda:0)
    gradus_slow_tests(workloads_gpusim conformance_gpusim conformance_all_gpusim gpt_gpusim
        epilogues_75 epilogues_80 pytorch_gpusim checkpoint_gpusim)
endif()

if(06-vulkan IN_LIST present)
    gradus_vulkan_test(fused_lavapipe ONCE COMMAND test_08_fused vulkan:0 ENVIRONMENT "${cache}")
    gradus_vulkan_test(fused_far ONCE COMMAND test_08_fused vulkan:0 * 5 ENVIRONMENT "${cache}"
        GRADUS_VULKAN_FAR=1 GRADUS_VULKAN_TRANSFERS=staged GRADUS_VULKAN_GROUPS=3)
    gradus_vulkan_test(submissions ONCE COMMAND test_08_submissions LINK gradus_conformance
        ENVIRONMENT "${cache}")
    gradus_vulkan_test(epilogues COMMAND test_08_fused vulkan:0 epilogues* ENVIRONMENT "${cache}")
    # It is Debian 12's lavapipe that simplifies x * 0.
    gradus_vulkan_test(identities COMMAND test_08_fused vulkan:0 nothing* ENVIRONMENT "${cache}")
    gradus_vulkan_test(workloads_lavapipe ONCE COMMAND check_08_stage vulkan:0 ENVIRONMENT "${cache}")
    gradus_vulkan_test(conformance_lavapipe ONCE COMMAND test_08_conformance fused:vulkan:0
        ENVIRONMENT "${cache}" ${each_op})
    gradus_vulkan_test(constants COMMAND test_08_conformance fused:vulkan:0 map_with_constants
        ENVIRONMENT "${cache}" GRADUS_FUSE=all)
    gradus_command_test(fused_vulkan HARDWARE COMMAND test_08_fused vulkan:0
        ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
    gradus_slow_tests(fused_far constants_system epilogues_system workloads_lavapipe conformance_lavapipe
        fused_lavapipe)
    gradus_vulkan_test(replay ONCE COMMAND test_08_fused vulkan:0 a_replay_trains* ENVIRONMENT "${cache}")
    gradus_slow_tests(REPEATED replay)
    # The longest test by far, so it starts first. Each of its kernels takes a run of glslc, and most
    # of the time goes into starting that.
    set_property(TEST 08.conformance_lavapipe PROPERTY COST 1000)
endif()

include(tests/Program.cmake)
include(tests/Generated.cmake)
include(tests/Parallel.cmake)
include(tests/Faults.cmake)
include(tests/Language.cmake)

# A test's few small steps would never pay for a compiler. Unless it says otherwise, it gets one.
get_property(tests DIRECTORY PROPERTY TESTS)
foreach(test IN LISTS tests)
    get_property(settings TEST ${test} PROPERTY ENVIRONMENT)
    if(NOT settings MATCHES "GRADUS_FUSE=")
        set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT GRADUS_FUSE=always)
    endif()
endforeach()

# Generated code that did not compile would otherwise leave a test to pass without it.
list(FILTER tests EXCLUDE REGEX "_(cuda|vulkan)$")
set_tests_properties(${tests} PROPERTIES FAIL_REGULAR_EXPRESSION "gradus: running without fusion"
    TIMEOUT 1800)
