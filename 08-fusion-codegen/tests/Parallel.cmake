# Tests groups of devices, first through the library and then through `gradus`.
gradus_example(replicas ARGS cpu cpu ref LINK gradus_data)
gradus_example(scaling ARGS 1.13 124e6)

set(four GPUSIM_DEVICES=4 "${cache}")
gradus_test(group ARGS fused:cpu fused:cpu cpu ENVIRONMENT "${cache}" LINK gradus_conformance
    SOURCES tests/parallel/check_across.c tests/parallel/check_collectives.c
        tests/parallel/check_replicas.c)

if(05-cuda IN_LIST present)
    foreach(count IN ITEMS 2 3 4)
        gradus_command_test(group_gpusim${count} COMMAND test_08_group --every fused:gpusim:0
            ENVIRONMENT GPUSIM_DEVICES=${count} "${cache}")
    endforeach()
    gradus_command_test(group_no_peers COMMAND test_08_group gpusim:0 gpusim:1
        ENVIRONMENT GPUSIM_PEER_ACCESS=0)
    gradus_command_test(group_cuda HARDWARE COMMAND test_08_group --every cuda:0
        ENVIRONMENT GRADUS_COLLECTIVE=ring)
    gradus_test(current_context LINK gradus_conformance gpusim ENVIRONMENT "${cache}")
    gradus_slow_tests(group_gpusim2 group_gpusim4)
endif()

if(has_nccl)
    add_library(mock_nccl SHARED tests/parallel/mock_nccl.c)
    target_include_directories(mock_nccl SYSTEM PUBLIC "${GRADUS_NCCL_INCLUDE}")
    target_link_libraries(mock_nccl PRIVATE gpusim gradus_package::cuda gradus_threads)
    set(mock_folder "${GRADUS_TOP_BINARY_DIR}/tests/mock-nccl")
    set_target_properties(mock_nccl PROPERTIES
        OUTPUT_NAME nccl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY "${mock_folder}")
    gradus_test(nccl LINK gradus_conformance mock_nccl ENVIRONMENT "LD_LIBRARY_PATH=${mock_folder}")
    gradus_command_test(group_mock_nccl COMMAND test_08_group --every fused:gpusim:0
        ENVIRONMENT ${four} GRADUS_COLLECTIVE=nccl "LD_LIBRARY_PATH=${mock_folder}")
    gradus_command_test(current_context_nccl COMMAND test_08_current_context
        ENVIRONMENT "${cache}" GRADUS_COLLECTIVE=nccl "LD_LIBRARY_PATH=${mock_folder}")
    gradus_command_test(nccl_cuda HARDWARE COMMAND test_08_group --every cuda
        ENVIRONMENT GRADUS_COLLECTIVE=nccl)
    gradus_slow_tests(group_mock_nccl)
endif()

if(06-vulkan IN_LIST present)
    set(mixed vulkan:0 cpu)
    if(05-cuda IN_LIST present)
        list(PREPEND mixed gpusim:0)
    endif()
    gradus_vulkan_test(group_mixed ONCE COMMAND test_08_group ${mixed}
        ENVIRONMENT GRADUS_VULKAN_TRANSFERS=staged)
endif()

# The slow cases compile a GPT for each share of a batch, or wait for a timed checkpoint.
set(quick_cases "any_batch*,a_failure*")
set(slow_cases "any_fine*,any_checkpoint*,ctrl_c*")
gradus_test(replicas ARGS "${gradus}" cpu,cpu,cpu "${quick_cases},slurm*"
    ENVIRONMENT "${cache}"
    SOURCES tests/program/program.c LINK gradus_conformance gradus_package::jansson)
add_dependencies(test_08_replicas gradus-cli)
set(replicas test_08_replicas "${gradus}")
gradus_command_test(replicas_long ENVIRONMENT "${cache}" COMMAND ${replicas} cpu,cpu,cpu ${slow_cases})
gradus_slow_tests(REPEATED replicas_long)

if(05-cuda IN_LIST present)
    gradus_command_test(replicas_gpusim2 ENVIRONMENT ${four}
        COMMAND ${replicas} gpusim:0,gpusim:1 "any*,gpusim*")
    gradus_command_test(replicas_gpusim3 ENVIRONMENT ${four}
        COMMAND ${replicas} gpusim:0,gpusim:1,gpusim:2 any_batch*)
    gradus_command_test(replicas_gpusim4 ENVIRONMENT ${four}
        COMMAND ${replicas} gpusim:0,gpusim:1,gpusim:2,gpusim:3 any_batch*)
endif()
if(06-vulkan IN_LIST present)
    string(REPLACE ";" "," mixed "${mixed}")
    gradus_vulkan_test(replicas_lavapipe ONCE ENVIRONMENT "${cache}"
        COMMAND ${replicas} vulkan:0,vulkan:0 any_batch*)
    gradus_vulkan_test(replicas_mixed ONCE ENVIRONMENT "${cache}"
        COMMAND ${replicas} ${mixed} any_batch*)
endif()
gradus_slow_tests(replicas_gpusim2 replicas_gpusim3 replicas_gpusim4 replicas_lavapipe
    replicas_mixed)

if(NOT has_mpi)
    return()
endif()
execute_process(COMMAND "${MPIEXEC_EXECUTABLE}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
if(NOT banner MATCHES "Open ?(MPI|RTE)")
    gradus_missing("the tests of MPI" "install Open MPI's mpirun (Debian: openmpi-bin)")
    return()
endif()

# Over TCP, and on the loopback interface only. Open MPI never frees much of what it allocates.
string(JOIN " " mpirun "${MPIEXEC_EXECUTABLE}" --oversubscribe --bind-to none
    --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo)
set(settings "${cache}" OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_mpi_yield_when_idle=1 ASAN_OPTIONS=detect_leaks=0)
gradus_command_test(mpi2 ENVIRONMENT ${settings}
    COMMAND ${replicas} cpu ${quick_cases} "${mpirun} -n 2")
gradus_command_test(mpi2_long ENVIRONMENT ${settings}
    COMMAND ${replicas} cpu "${slow_cases},mpi*" "${mpirun} -n 2")
gradus_slow_tests(REPEATED mpi2_long)
gradus_command_test(mpi3 ENVIRONMENT ${settings} COMMAND ${replicas} cpu any* "${mpirun} -n 3")
if(05-cuda IN_LIST present)
    gradus_command_test(mpi_gpusim ENVIRONMENT ${settings}
        COMMAND ${replicas} gpusim:0,gpusim:1 any_batch* "${mpirun} -n 2")
endif()
string(REPLACE " --bind-to none" "" binding "${mpirun}")
gradus_command_test(mpi_binding ENVIRONMENT ${settings}
    COMMAND ${replicas} cpu binding* "${binding} -n 1")
gradus_slow_tests(mpi3 mpi_gpusim)

gradus_program(gradus-without-mpi SOURCES src/distributed/mpi_missing.c LINK gradus_commands)
set_target_properties(gradus-without-mpi PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
gradus_command_test(without_mpi ENVIRONMENT ${settings}
    COMMAND test_08_replicas "$<TARGET_FILE:gradus-without-mpi>" cpu missing* "${mpirun} -n 2")
