# Writes gpu-check.tsv, the list from which `course gpu-check` and its bundle both run. A test joins
# it by carrying the label `gpu`. The fields of a line are separated by tabs:
#   about  <key> <value>
#   test   <name> <marks> <word>...    the words are for env(1); the marks are `serial`, `sanitize`

# Keeps a test's command, which CMake does not give back, until its labels are final.
function(gradus_offer_gpu_test test)
    set_property(GLOBAL PROPERTY GRADUS_COMMAND_${test} ${ARGN})
    cmake_language(EVAL CODE "cmake_language(DEFER CALL gradus_list_gpu_test [[${test}]])")
endfunction()

# gradus_sanitize_gpu_tests(<name>...) has those tests of this chapter run under compute-sanitizer
# too. It is slow, so name the fewest that launch every kernel between them. They find
# GRADUS_SMALL_CASES in their environment.
function(gradus_sanitize_gpu_tests)
    gradus_group()
    list(TRANSFORM ARGN PREPEND "${group}.")
    set_property(GLOBAL APPEND PROPERTY GRADUS_SANITIZED_GPU_TESTS ${ARGN})
endfunction()

function(gradus_list_gpu_test test)
    get_test_property(${test} LABELS labels)
    if(NOT "gpu" IN_LIST labels)
        return()
    endif()

    get_property(words GLOBAL PROPERTY GRADUS_COMMAND_${test})
    list(POP_FRONT words program)
    if(TARGET "${program}")
        set_property(GLOBAL APPEND PROPERTY GRADUS_GPU_PROGRAMS ${program})
        set(program "$<TARGET_FILE:${program}>")
    endif()
    list(PREPEND words "${program}")
    get_test_property(${test} ENVIRONMENT environment)
    if(environment)
        list(PREPEND words ${environment})
    endif()

    set(marks "-")
    get_test_property(${test} RUN_SERIAL serial)
    if(serial)
        string(APPEND marks " serial")
    endif()
    get_property(sanitized GLOBAL PROPERTY GRADUS_SANITIZED_GPU_TESTS)
    if(test IN_LIST sanitized)
        string(APPEND marks " sanitize")
    endif()
    list(JOIN words "\t" words)
    set_property(GLOBAL APPEND_STRING PROPERTY GRADUS_GPU_TESTS "test\t${test}\t${marks}\t${words}\n")
endfunction()

# Runs when every chapter has been declared. The target gpu-check-programs builds what the list needs.
function(gradus_add_gpu_check)
    if(NOT GRADUS_TESTS)
        return()
    endif()
    get_property(tests GLOBAL PROPERTY GRADUS_GPU_TESTS)
    get_property(programs GLOBAL PROPERTY GRADUS_GPU_PROGRAMS)
    get_property(nvcc GLOBAL PROPERTY GRADUS_NVCC_VERSION)
    file(GENERATE OUTPUT "${GRADUS_TOP_BINARY_DIR}/gpu-check.tsv" CONTENT
"about\tsource\t${GRADUS_ROOT}
about\tbuild\t${GRADUS_TOP_BINARY_DIR}
about\tcompiler\t${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}
about\tnvcc\t${nvcc}
${tests}")

    add_custom_target(gpu-check-programs)
    foreach(target IN LISTS programs ITEMS gradus-compare gradus-bench 08-speed gpusim)
        if(TARGET ${target})
            add_dependencies(gpu-check-programs ${target})
        endif()
    endforeach()
endfunction()
