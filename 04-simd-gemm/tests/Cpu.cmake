# Tests the `cpu` back end under each instruction set that this machine runs. Three threads share
# the work unevenly, which is the harder case.
gradus_test(vector_math)
gradus_test(cpu SOURCES tests/cpu_fixture.c ENVIRONMENT OMP_NUM_THREADS=3)
gradus_test(attention SOURCES tests/cpu_fixture.c ENVIRONMENT OMP_NUM_THREADS=3)
if(NOT TARGET test_04_cpu)
    return()
endif()

set(sets portable)
if("kernels/neon.c" IN_LIST isa_kernels)
    list(APPEND sets neon)
elseif(isa_kernels AND NOT CMAKE_CROSSCOMPILING)
    include(CheckCSourceRuns)
    foreach(feature avx2 avx512f)
        check_c_source_runs("int main(void) { return !__builtin_cpu_supports(\"${feature}\"); }"
            GRADUS_RUNS_${feature})
        if(GRADUS_RUNS_${feature})
            string(REPLACE avx512f avx512 isa ${feature})
            list(APPEND sets ${isa})
        endif()
    endforeach()
endif()

foreach(isa IN LISTS sets)
    gradus_device_tests(cpu SUITES conformance SUFFIX _${isa} ENVIRONMENT GRADUS_ISA=${isa})
endforeach()
list(POP_BACK sets) # the best, which the test `cpu` has used
foreach(isa IN LISTS sets)
    gradus_command_test(cpu_${isa} COMMAND test_04_cpu
        ENVIRONMENT GRADUS_ISA=${isa} OMP_NUM_THREADS=3)
endforeach()
