# gradus_gpt_test(<name> DEVICE <device> [ENVIRONMENT <name=value>...]) runs the tests of the
# transformer's layers on a device of the calling chapter, or is skipped if that device is absent.
# A chapter's runs share one program, `tests/test_NN_gpt DEVICE [PATTERN]`.
function(gradus_gpt_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DEVICE" "ENVIRONMENT")
    gradus_wants_programs()
    if(NOT wanted OR NOT TARGET gradus_conformance OR NOT TARGET gradus_fixture)
        return()
    endif()
    gradus_group()
    set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    set(target test_${group}_gpt)
    if(NOT TARGET ${target})
        set(sources check_decoding.c check_layers.c check_lora.c check_pytorch.c main.c)
        list(TRANSFORM sources PREPEND "${here}/gpt/")
        gradus_program(${target} SOURCES ${sources} LINK gradus_conformance gradus_fixture)
        target_compile_definitions(${target} PRIVATE GR_FIXTURE_DIR="${here}/fixtures")
        set_target_properties(${target} PROPERTIES
            RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
    endif()
    gradus_command_test(${name} COMMAND ${target} ${arg_DEVICE} ENVIRONMENT ${arg_ENVIRONMENT})
endfunction()
