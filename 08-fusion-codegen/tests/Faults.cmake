# Tests what happens when memory or the disk runs out, over a long run, and on several threads.
add_library(gradus_pupil STATIC tests/faults/pupil.c)
target_link_libraries(gradus_pupil PUBLIC gradus_08 gradus_conformance)

add_library(gradus_ledger OBJECT tests/faults/ledger.c)
target_link_libraries(gradus_ledger PUBLIC gradus_pupil)
target_link_options(gradus_ledger INTERFACE
    LINKER:--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free,--wrap=dlsym)
if(05-cuda IN_LIST present)
    target_sources(gradus_ledger PRIVATE tests/faults/ledger_cuda.c)
endif()
if(06-vulkan IN_LIST present)
    target_sources(gradus_ledger PRIVATE tests/faults/ledger_vulkan.c)
endif()

gradus_test(long_run ARGS fused:cpu 100000 LINK gradus_ledger ENVIRONMENT OMP_NUM_THREADS=1)
gradus_command_test(long_run_cpu COMMAND test_08_long_run cpu 100000 ENVIRONMENT OMP_NUM_THREADS=1)
gradus_slow_tests(long_run long_run_cpu)
if(05-cuda IN_LIST present)
    gradus_command_test(long_run_gpusim COMMAND test_08_long_run fused:gpusim:0 2000)
endif()
if(06-vulkan IN_LIST present)
    gradus_vulkan_test(long_run_lavapipe ONCE COMMAND test_08_long_run fused:vulkan:0 2000)
endif()
gradus_slow_tests(long_run_gpusim long_run_lavapipe)

gradus_test(payoff ARGS cpu SOURCES examples/unsteady.c LINK gradus_ledger ENVIRONMENT "${cache}")
if(05-cuda IN_LIST present)
    gradus_command_test(payoff_gpusim COMMAND test_08_payoff gpusim:0 ENVIRONMENT "${cache}")
endif()
if(06-vulkan IN_LIST present)
    gradus_vulkan_test(payoff_lavapipe ONCE COMMAND test_08_payoff vulkan:0 ENVIRONMENT "${cache}")
endif()

gradus_test(threads ARGS ref cpu fused:cpu LINK gradus_pupil ENVIRONMENT "${cache}")
if(05-cuda IN_LIST present)
    gradus_command_test(threads_gpusim COMMAND test_08_threads gpusim:0 fused:gpusim:0
        ENVIRONMENT "${cache}")
endif()
if(GRADUS_SANITIZE MATCHES thread)
    gradus_command_test(threads_planted_race COMMAND test_08_threads --race)
    set_tests_properties(08.threads_planted_race PROPERTIES PASS_REGULAR_EXPRESSION "data race")
endif()

gradus_test(writes LINK gradus_pupil)
target_link_options(test_08_writes PRIVATE
    LINKER:--wrap=open,--wrap=fdopen,--wrap=fsync,--wrap=linkat,--wrap=fclose,--wrap=rename)

gradus_test(allocations ARGS cpu LINK gradus_ledger)
gradus_command_test(allocations_ref COMMAND test_08_allocations ref)
gradus_command_test(allocations_fused COMMAND test_08_allocations fused:cpu ENVIRONMENT "${cache}")
foreach(job IN ITEMS step update)
    gradus_command_test(allocations_interpreted_${job} COMMAND test_08_allocations fused:cpu ${job}
        ENVIRONMENT GRADUS_FUSE=1)
endforeach()
# A failure must leave no cast of a weight that passes for current.
gradus_command_test(allocations_half COMMAND test_08_allocations cpu step bf16)
gradus_command_test(allocations_half_fused COMMAND test_08_allocations fused:cpu step bf16
    ENVIRONMENT GRADUS_FUSE=1)
gradus_command_test(allocations_unfused COMMAND test_08_allocations fused:cpu update
    ENVIRONMENT GRADUS_FUSE=0)
if(05-cuda IN_LIST present)
    gradus_command_test(allocations_gpusim COMMAND test_08_allocations gpusim:0)
    gradus_command_test(allocations_interpreted_gpusim
        COMMAND test_08_allocations fused:gpusim:0 update ENVIRONMENT GRADUS_FUSE=1)
    gradus_command_test(allocations_fused_gpusim COMMAND test_08_allocations fused:gpusim:0
        ENVIRONMENT "${cache}")
endif()
# Each trial opens the device anew, which takes lavapipe long. So it gets only the jobs that differ.
if(06-vulkan IN_LIST present)
    gradus_vulkan_test(allocations_open_lavapipe ONCE COMMAND test_08_allocations vulkan:0 open
        ENVIRONMENT "${cache}")
    # The layer would check the same shaders in each trial. The ledger still counts every handle.
    gradus_vulkan_test(allocations_step_lavapipe ONCE COMMAND test_08_allocations vulkan:0 step
        ENVIRONMENT "${cache}" GRADUS_VULKAN_VALIDATE=0)
    gradus_vulkan_test(allocations_compile_lavapipe ONCE
        COMMAND test_08_allocations fused:vulkan:0 compile ENVIRONMENT "${cache}")
endif()
gradus_slow_tests(allocations_fused_gpusim allocations_open_lavapipe allocations_step_lavapipe
    allocations_compile_lavapipe)
