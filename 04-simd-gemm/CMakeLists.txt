cmake_minimum_required(VERSION 3.20)
project(gradus_simd_gemm LANGUAGES C)
include(../common/cmake/Gradus.cmake)

option(GRADUS_OPENMP "Use several threads on the CPU" ON)
find_package(Threads REQUIRED)
add_library(gradus_threads INTERFACE)
target_link_libraries(gradus_threads INTERFACE Threads::Threads)
if(GRADUS_OPENMP)
    find_package(OpenMP QUIET COMPONENTS C)
    if(OpenMP_C_FOUND)
        target_link_libraries(gradus_threads INTERFACE OpenMP::OpenMP_C)
    else()
        gradus_missing("threads on the CPU" "install OpenMP (Debian, for clang: libomp-dev)")
    endif()
endif()

set(gemm_sources
    src/isa.c
    src/threads.c
    src/gemm/gemm.c
)

# The back end's loops are compiled once for each instruction set. Integers wrap around, and nobody
# reads the floating-point exception flags, which lets a comparison become a vector mask.
set(cpu_kernels src/cpu/kernels_portable.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND cpu_kernels src/cpu/kernels_avx2.c src/cpu/kernels_avx512.c)
    set_property(SOURCE src/cpu/kernels_avx2.c PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
    set_property(SOURCE src/cpu/kernels_avx512.c PROPERTY COMPILE_OPTIONS
        -mavx512f -mfma -mprefer-vector-width=512)
endif()
set_property(SOURCE ${cpu_kernels} APPEND PROPERTY COMPILE_OPTIONS
    -fopenmp-simd -fwrapv -fno-trapping-math)
set(cpu_sources
    src/cpu/cpu.c
    src/cpu/indexed.c
    src/cpu/map.c
    src/cpu/matmul.c
    src/cpu/reduce.c
    src/cpu/tiles.c
    ${cpu_kernels}
)

gradus_chapter(
    SOURCES
        ${gemm_sources}
        ${cpu_sources}
    NEEDS 03-tensors
    LINK gradus_threads
    DRIVERS gr_cpu_driver
)

gradus_test(cpu SOURCES tests/cpu_fixture.c ENVIRONMENT OMP_NUM_THREADS=3)
gradus_test(vector_math)
