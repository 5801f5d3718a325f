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

gradus_chapter(
    SOURCES
        ${gemm_sources}
    NEEDS 03-tensors
    LINK gradus_threads
)
