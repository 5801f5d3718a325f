cmake_minimum_required(VERSION 3.20)
project(gradus_cuda LANGUAGES C)
include(../common/cmake/Gradus.cmake)
include(../common/cmake/Cuda.cmake)

if(NOT TARGET gradus_package::cuda)
    gradus_needs(04-simd-gemm)
    gradus_skip_chapter("${GRADUS_CUDA_ADVICE}")
    return()
endif()

set(GRADUS_KERNEL_INCLUDES "${CMAKE_CURRENT_SOURCE_DIR}/kernels"
    "${GRADUS_ROOT}/03-tensors/include" "${GRADUS_ROOT}/03-tensors/src")

gradus_embed_kernels(ptx
    kernels/backend/indexed.cu
    kernels/backend/map.cu
    kernels/backend/reduce.cu
    kernels/gemm/pack.cu
    kernels/gemm/skinny.cu
    kernels/gemm/warp_tiles.cu
)
gradus_chapter(
    SOURCES
        src/cuda/backend.c
        src/cuda/cuda_recording.c
        src/cuda/device.c
        src/cuda/driver.c
        src/cuda/indexed.c
        src/cuda/launch.c
        src/cuda/map.c
        src/cuda/memory.c
        src/cuda/plan.c
        src/cuda/reduce.c
        src/gemm/matmul.c
        src/gemm/product.c
        ${ptx}
    NEEDS 04-simd-gemm
    LINK gradus_package::cuda ${CMAKE_DL_LIBS}
    DRIVERS gr_cuda_driver gr_gpusim_driver
)
target_include_directories(gradus_05 PUBLIC kernels)
add_dependencies(gradus_05 gpusim) # opened at run time, never linked
file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_source_files_properties(src/cuda/driver.c PROPERTIES
    COMPILE_DEFINITIONS GR_INSTALLED_LIBRARIES="${libraries}")

# The ladders are for learning and measuring, so they are not part of the library.
gradus_rung_files(rungs src/ladder/gemm_rungs.h kernels/gemm/*.cu)
gradus_embed_kernels(ladder_ptx
    ${rungs}
    kernels/reduce_ladder/atomics.cu
    kernels/reduce_ladder/shared_tree.cu
    kernels/reduce_ladder/warp_shuffles.cu
)
add_library(gradus_05_ladders STATIC src/ladder/gemm_ladder.c src/ladder/reduce_ladder.c
    ${ladder_ptx})
target_link_libraries(gradus_05_ladders PUBLIC gradus_05)

gradus_stage(gr_cuda_stage
    SOURCES stage/cublas.c stage/cuda_gpu.c stage/devices.c stage/stage.c
    LINK gradus_05_ladders gradus_03_stage
)
target_include_directories(gradus_05_stage PRIVATE "${GRADUS_ROOT}/common/gpusim/include")
add_dependencies(gradus_05_stage gpusim)
gradus_stage_test(DEVICE gpusim:0 HARDWARE cuda)
gradus_sanitize_gpu_tests(workloads_cuda)

gradus_example(train LINK gradus_data)
include(tests/Backend.cmake)
include(tests/Spills.cmake)
gradus_spills_test()

gradus_test(product ARGS gpusim:0)
if(TARGET test_05_product)
    gradus_command_test(product_cuda COMMAND test_05_product cuda:0 HARDWARE)
    gradus_sanitize_gpu_tests(product_cuda)
endif()
gradus_test(ladder_counters LINK gradus_05_ladders gpusim_core)

gradus_slow_tests(conformance_gpusim gpt_gpusim example_train)

gradus_exercises(LINK gradus_05_stage)
