if(GRADUS_TESTS)
    add_library(gradus_exercises STATIC exercise.c rungs.c)
    target_link_libraries(gradus_exercises PUBLIC gradus_harness)
endif()

# gradus_exercises([LINK <target>...]) builds the chapter's exercises/check.c as check_NN_exercises,
# which `course check` runs.
function(gradus_exercises)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "LINK")
    gradus_wants_programs()
    if(NOT wanted)
        return()
    endif()
    gradus_locate()
    gradus_program(check_${number}_exercises SOURCES exercises/check.c
        LINK gradus_exercises ${arg_LINK})
    set_target_properties(check_${number}_exercises PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
endfunction()

if(EXISTS "${GRADUS_ROOT}/01-scalar-autograd")
    gradus_command_test(commands COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/tests/test_commands.sh")
    gradus_slow_tests(commands)
endif()
