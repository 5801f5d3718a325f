# gradus_pytorch_test(<device> [f32]) holds a device of the chapter being configured to the fixtures
# made with PyTorch. With f32, those in f64 are left out.
function(gradus_pytorch_test device)
    gradus_wants_programs()
    if(NOT wanted OR NOT TARGET gradus_fixture)
        return()
    endif()
    gradus_locate()
    set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    set(target test_${number}_pytorch)
    gradus_program(${target} SOURCES "${here}/test_pytorch.c" LINK gradus_fixture)
    target_compile_definitions(${target} PRIVATE GR_FIXTURE_DIR="${here}/fixtures")
    set_target_properties(${target} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
    gradus_command_test(pytorch COMMAND ${target} ${device} ${ARGN})
endfunction()
