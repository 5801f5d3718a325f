# This chapter's tests, and the conformance suite that later chapters hand their back ends to.

if(TARGET gradus_package::cmocka)
    add_library(gradus_conformance STATIC EXCLUDE_FROM_ALL
        tests/op_cases.c
        tests/op_table.c
        tests/support.c
        tests/conformance/check_indexing.c
        tests/conformance/check_known_values.c
        tests/conformance/check_maps.c
        tests/conformance/check_matmuls.c
        tests/conformance/check_memory.c
        tests/conformance/check_ops.c
        tests/conformance/check_precision.c
        tests/conformance/check_reduces.c
        tests/conformance/check_training.c
        tests/conformance/conformance.c
        tests/conformance/trial.c
    )
    target_include_directories(gradus_conformance PUBLIC tests)
    target_link_libraries(gradus_conformance PUBLIC gradus_03 gradus_testing)
endif()

# gradus_conformance_test(<name> DEVICE <device> [ENVIRONMENT <name=value>...]) runs the suite on a
# device of the calling chapter, or is skipped if that device is absent. A chapter's runs share one
# program, `tests/test_NN_conformance DEVICE [PATTERN]`.
function(gradus_conformance_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DEVICE" "ENVIRONMENT")
    gradus_wants_programs()
    if(NOT wanted OR NOT TARGET gradus_conformance)
        return()
    endif()
    gradus_group()
    set(target test_${group}_conformance)
    if(NOT TARGET ${target})
        gradus_program(${target} SOURCES "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/conformance/main.c"
            LINK gradus_conformance)
        set_target_properties(${target} PROPERTIES
            RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
    endif()
    gradus_command_test(${name} COMMAND ${target} ${arg_DEVICE} ENVIRONMENT ${arg_ENVIRONMENT})
endfunction()

gradus_conformance_test(conformance DEVICE ref)
gradus_test(merge_axes)
gradus_test(pool)
foreach(name derivatives errors faulty_backends modules random_ops tape tensors)
    gradus_test(${name} LINK gradus_conformance)
endforeach()

find_package(Threads REQUIRED)
gradus_test(arrow LINK gradus_conformance)
gradus_test(dlpack LINK gradus_conformance Threads::Threads)

# gradus_checkpoint_test(<device>) stops and resumes training runs on a device of the calling chapter.
function(gradus_checkpoint_test device)
    gradus_wants_programs()
    if(NOT wanted OR NOT TARGET gradus_conformance OR NOT TARGET gradus_package::jansson)
        return()
    endif()
    gradus_locate()
    set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    set(target test_${number}_checkpoint)
    gradus_program(${target} SOURCES "${here}/test_checkpoint.c" LINK gradus_conformance)
    target_compile_definitions(${target} PRIVATE GR_SAMPLE_DIR="${here}/samples")
    set_target_properties(${target} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
    gradus_command_test(checkpoint COMMAND ${target} ${device})
endfunction()

gradus_checkpoint_test(ref)
