# The suites that every back end has to pass: conformance, pytorch, gpt and checkpoint.

# Makes the calling chapter's program for a suite, `tests/test_NN_<suite> DEVICE`, unless it exists
# or a package that it needs is missing.
function(gradus_suite_program target suite)
    if(TARGET ${target} OR NOT TARGET gradus_conformance)
        return()
    endif()
    set(conformance_sources conformance/main.c)
    set(pytorch_sources test_pytorch.c)
    set(gpt_sources gpt/check_attention.c gpt/check_cache.c gpt/check_decoding.c
        gpt/check_families.c gpt/check_layers.c gpt/check_lora.c gpt/check_pytorch.c gpt/main.c)
    set(checkpoint_sources test_checkpoint.c)

    set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    list(TRANSFORM ${suite}_sources PREPEND "${here}/" OUTPUT_VARIABLE sources)
    gradus_program(${target} SOURCES ${sources} LINK gradus_conformance gradus_fixture)
    target_compile_definitions(${target} PRIVATE
        GR_FIXTURE_DIR="${here}/fixtures" GR_SAMPLE_DIR="${here}/samples")
    set_target_properties(${target} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
endfunction()

# gradus_suite_programs(<output variable> [<suite>...]) does so for those suites, or for all, and
# lists the ones that have a program.
function(gradus_suite_programs output)
    set(suites ${ARGN})
    if(NOT suites)
        set(suites conformance pytorch gpt checkpoint)
    endif()
    gradus_wants_programs()
    gradus_group()
    set(made "")
    foreach(suite IN LISTS suites)
        if(wanted)
            gradus_suite_program(test_${group}_${suite} ${suite})
        endif()
        if(TARGET test_${group}_${suite})
            list(APPEND made ${suite})
        endif()
    endforeach()
    set(${output} ${made} PARENT_SCOPE)
endfunction()

# gradus_device_tests(<device> [SUFFIX <text>] [HARDWARE] [SUITES <suite>...]
#                     [ENVIRONMENT <name=value>...])
# hands a device of the calling chapter to all the suites, or to those named, as the tests
# NN.<suite><text>. They are skipped if the device is absent. HARDWARE is gradus_command_test's.
function(gradus_device_tests device)
    cmake_parse_arguments(PARSE_ARGV 1 arg "HARDWARE" "SUFFIX" "SUITES;ENVIRONMENT")
    set(hardware "")
    if(arg_HARDWARE)
        set(hardware HARDWARE)
    endif()
    gradus_group()
    gradus_suite_programs(suites ${arg_SUITES})
    foreach(suite IN LISTS suites)
        gradus_command_test(${suite}${arg_SUFFIX} ${hardware} COMMAND test_${group}_${suite} ${device}
            ENVIRONMENT ${arg_ENVIRONMENT})
    endforeach()
endfunction()
