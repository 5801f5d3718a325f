# The cost report, and the program that times the same step.
gradus_program(08-speed SOURCES speed/main.c speed/workloads.c
    LINK gradus_gpt_step gradus_03_stage gradus_package::jansson)
target_include_directories(08-speed PRIVATE .)
gradus_command_test(speed COMMAND 08-speed --device cpu --small --only attention/forward --json
    ENVIRONMENT "${cache}")
if(NOT 05-cuda IN_LIST present OR NOT TARGET test_08_fused)
    return()
endif()

gradus_test(cost LINK gradus_gpt_step ENVIRONMENT GRADUS_FUSE=1)
gradus_test(cost_gpusim ARGS h100 LINK gradus_gpt_step
    ENVIRONMENT "${cache}" GRADUS_FUSE=always GPUSIM_ARCH=90)
target_include_directories(test_08_cost_gpusim PRIVATE "${GRADUS_ROOT}/common/gpusim/include")
gradus_slow_tests(cost_gpusim)
if(TARGET gradus-bench)
    gradus_command_test(cost_gate COMMAND "${CMAKE_COMMAND}" -DBENCH=$<TARGET_FILE:gradus-bench>
        -DGRADUS=$<TARGET_FILE:gradus-cli> -P "${CMAKE_CURRENT_LIST_DIR}/cost_gate.cmake")
endif()
