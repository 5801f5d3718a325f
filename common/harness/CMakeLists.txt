include(Harness.cmake)

add_library(gradus_harness STATIC
    check.c
    json.c
    stage.c
    workloads/adamw_reference.c
    workloads/attention.c
    workloads/attention_reference.c
    workloads/chain.c
    workloads/chain_bounds.c
    workloads/gemm.c
    workloads/gemm_reference.c
    workloads/gradient.c
    workloads/mlp.c
    workloads/mlp_check.c
    workloads/mlp_reference.c
    workloads/quantized.c
    workloads/quantized_reference.c
    workloads/reduce.c
    workloads/transformer.c
    workloads/transformer_parameters.c
    workloads/workload.c
)
target_link_libraries(gradus_harness PUBLIC gradus_base)

add_library(gradus_gpu_harness STATIC gpu/composed.c gpu/gpu_stage.c gpu/job.c gpu/ladder.c)
target_link_libraries(gradus_gpu_harness PUBLIC gradus_harness gradus_gpu)

# Each program is these objects and a table of stages, which gradus_add_harness_programs adds.
add_library(gradus_compare OBJECT
    compare/main.c compare/report.c compare/row.c compare/task.c compare/training.c)
target_link_libraries(gradus_compare PUBLIC gradus_harness gradus_data)
add_executable(gradus-compare)
target_link_libraries(gradus-compare PRIVATE gradus_compare)

if(GRADUS_TESTS)
    include(CheckLanguage)
    check_language(CXX)
    if(CMAKE_CXX_COMPILER)
        enable_language(CXX)
        find_package(benchmark 1.6 CONFIG QUIET)
    endif()
    gradus_find(jansson jansson.h jansson)
    if(TARGET benchmark::benchmark AND TARGET gradus_package::jansson)
        add_library(gradus_report STATIC
            report/chart.c report/gate.c report/page.c report/page_charts.c report/results.c
            report/statistics.c)
        target_link_libraries(gradus_report PUBLIC gradus_harness gradus_data gradus_package::jansson)

        add_library(gradus_bench OBJECT bench/ceilings.c bench/costs.c bench/crew.c bench/driver.cpp
            bench/main.c bench/options.c bench/reference.c bench/stress.c bench/suite.c bench/tables.c
            bench/timing.c)
        set_source_files_properties(bench/ceilings.c PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")
        target_compile_features(gradus_bench PRIVATE cxx_std_17)
        find_package(Threads REQUIRED)
        target_link_libraries(gradus_bench PUBLIC gradus_report benchmark::benchmark Threads::Threads)
        add_executable(gradus-bench)
        target_link_libraries(gradus-bench PRIVATE gradus_bench)
    else()
        gradus_missing("gradus-bench"
            "install a C++ compiler, Google Benchmark and Jansson (Debian: g++ libbenchmark-dev libjansson-dev)")
    endif()
endif()

gradus_test(checker SOURCES tests/toy_stage.c LINK gradus_harness)
gradus_test(attention_checker LINK gradus_harness)
gradus_test(quantized_checker LINK gradus_harness)
gradus_test(gpu SOURCES tests/toy_gpu.c tests/toy_stage.c LINK gradus_gpu_harness)
gradus_test(json LINK gradus_harness)

# The programs again, over toy stages whose faults can be switched on.
gradus_wants_programs()
foreach(program compare bench)
    if(wanted AND TARGET gradus_${program})
        add_executable(toy_${program} tests/toy_gpu.c tests/toy_stage.c tests/toy_table.c)
        target_link_libraries(toy_${program} PRIVATE gradus_${program} gradus_gpu_harness)
        set_target_properties(toy_${program} PROPERTIES
            RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
        gradus_command_test(toy_${program} COMMAND "${CMAKE_COMMAND}"
            -DPROGRAM=$<TARGET_FILE:toy_${program}>
            -P "${CMAKE_CURRENT_SOURCE_DIR}/tests/${program}.cmake")
    endif()
endforeach()
if(TARGET toy_bench)
    gradus_command_test(toy_gate COMMAND "${CMAKE_COMMAND}" -DPROGRAM=$<TARGET_FILE:toy_bench>
        -P "${CMAKE_CURRENT_SOURCE_DIR}/tests/gate.cmake")
    gradus_test(statistics LINK gradus_report)
endif()
