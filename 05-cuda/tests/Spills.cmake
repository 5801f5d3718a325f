# gradus_spills_test() adds the test NN.spills, for all the PTX that the calling chapter embeds,
# whether before or after the call. A sanitizer does not change the PTX, so such a build skips this.
function(gradus_spills_test)
    if(NOT GRADUS_SANITIZE)
        cmake_language(DEFER CALL gradus_add_spills_test)
    endif()
endfunction()

function(gradus_add_spills_test)
    if(NOT GRADUS_PTXAS)
        gradus_missing("the test for spills" "install ptxas, which comes with nvcc")
        return()
    endif()
    get_property(files DIRECTORY PROPERTY GRADUS_PTX)
    gradus_command_test(spills COMMAND "${CMAKE_COMMAND}" "-DPTXAS=${GRADUS_PTXAS}"
        -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/assemble.cmake" ${files})
    gradus_slow_tests(spills)
endfunction()
