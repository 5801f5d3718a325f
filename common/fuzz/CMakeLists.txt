if(GRADUS_TESTS)
    add_library(gradus_fuzz STATIC fuzz.c)
    target_link_libraries(gradus_fuzz PUBLIC gradus_base)
    if(GRADUS_FUZZ)
        target_link_options(gradus_fuzz INTERFACE -fsanitize=fuzzer)
    else()
        target_sources(gradus_fuzz PRIVATE mutate.c)
    endif()
    add_custom_target(fuzzers)
endif()

# gradus_fuzz_test(<name> SOURCES <file>... [LINK <target>...] [DEFINE <macro>...] [SEEDS <file>...]
#                  [RUNS <number>])
# makes the test <group>.fuzz_<name> of a gr_fuzz_one. It starts from the SEEDS and from the files in
# tests/seeds/<name>, where an input that once found a fault belongs. As a rule it tries a fixed
# series of changes to them. With GRADUS_FUZZ, libFuzzer runs it for that many seconds instead.
function(gradus_fuzz_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "RUNS" "SOURCES;LINK;DEFINE;SEEDS")
    gradus_wants_programs()
    if(NOT wanted)
        return()
    endif()
    set(target fuzz_${name})
    gradus_program(${target} SOURCES ${arg_SOURCES} LINK ${arg_LINK} gradus_fuzz)
    target_compile_definitions(${target} PRIVATE ${arg_DEFINE})
    set_target_properties(${target} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
    add_dependencies(fuzzers ${target})

    file(GLOB seeds CONFIGURE_DEPENDS tests/seeds/${name}/*)
    list(TRANSFORM arg_SEEDS PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
    list(APPEND seeds ${arg_SEEDS})
    if(NOT GRADUS_FUZZ)
        if(NOT arg_RUNS)
            set(arg_RUNS 3000)
        endif()
        gradus_command_test(${target} COMMAND ${target} ${arg_RUNS} ${seeds})
        return()
    endif()
    set(corpus "${GRADUS_TOP_BINARY_DIR}/corpus/${name}")
    file(COPY ${seeds} DESTINATION "${corpus}")
    gradus_command_test(${target} COMMAND ${target} -max_total_time=${GRADUS_FUZZ} -timeout=10
        -malloc_limit_mb=512 -print_final_stats=1 "-artifact_prefix=${corpus}-" "${corpus}"
        ENVIRONMENT ASAN_OPTIONS=malloc_context_size=3)
    gradus_group()
    set_tests_properties(${group}.${target} PROPERTIES TIMEOUT 0)
endfunction()

# common/base is declared before this folder, so its parsers are fuzzed from here.
gradus_fuzz_test(cores SOURCES tests/fuzz_cores.c RUNS 500)
gradus_fuzz_test(options SOURCES tests/fuzz_options.c)
