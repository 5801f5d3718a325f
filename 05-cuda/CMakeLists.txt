cmake_minimum_required(VERSION 3.20)
project(gradus_cuda LANGUAGES C)
include(../common/cmake/Gradus.cmake)
gradus_requires(04-simd-gemm)
include(../common/cmake/Cuda.cmake)

if(NOT TARGET gradus_package::cuda)
    gradus_skip_chapter("${GRADUS_CUDA_ADVICE}")
    return()
endif()

set(GRADUS_KERNEL_INCLUDES "${CMAKE_CURRENT_SOURCE_DIR}/kernels"
    "${GRADUS_ROOT}/common/base/include" "${GRADUS_ROOT}/common")

gradus_embed_kernels(ptx
    kernels/attention/decode.cu
    kernels/attention/forward.cu
    kernels/attention/key_grads.cu
    kernels/attention/query_grads.cu
    kernels/backend/indexed.cu
    kernels/backend/map.cu
    kernels/backend/reduce.cu
    kernels/gemm/pack.cu
    kernels/gemm/skinny.cu
    kernels/gemm/skinny_weights.cu
    kernels/gemm/warp_tiles.cu
    kernels/gemm/weight_tiles.cu
)
gradus_chapter(
    SOURCES
        src/backend/attention.c
        src/backend/cuda_backend.c
        src/backend/gemm.c
        src/backend/kernels.c
        src/device/counting.c
        src/device/device.c
        src/device/driver.c
        src/device/launch.c
        src/device/memory.c
        src/device/recording.c
        ${ptx}
    NEEDS 04-simd-gemm
    LINK gradus_package::cuda
    DRIVERS gr_cuda_driver gr_gpusim_driver
)
target_include_directories(gradus_05 PUBLIC kernels)
add_dependencies(gradus_05 gpusim) # opened at run time, never linked
file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_source_files_properties(src/device/driver.c PROPERTIES
    COMPILE_DEFINITIONS GR_INSTALLED_LIBRARIES="${libraries}")

# The ladders are for learning and measuring, so they are not part of the library.
gradus_rung_files(rungs src/ladder/gemm_rungs.h kernels/gemm/*.cu)
gradus_embed_kernels(ladder_ptx
    ${rungs}
    kernels/attention/online.cu
    kernels/reduce_ladder/atomics.cu
    kernels/reduce_ladder/shared_tree.cu
    kernels/reduce_ladder/warp_shuffles.cu
)
add_library(gradus_05_ladders STATIC src/ladder/cuda_ladders.c ${ladder_ptx})
target_link_libraries(gradus_05_ladders PUBLIC gradus_05 gradus_gpu_harness)

gradus_stage(gr_cuda_stage
    SOURCES stage/cublas.c stage/devices.c stage/stage.c
    LINK gradus_05_ladders gradus_03_stage
)
target_include_directories(gradus_05_stage PRIVATE "${GRADUS_ROOT}/common/gpusim/include")
add_dependencies(gradus_05_stage gpusim)
gradus_stage_test(DEVICE gpusim:0 HARDWARE cuda)
gradus_sanitize_gpu_tests(workloads_cuda)

gradus_example(train LINK gradus_data)
gradus_example(attention ARGS gpusim:0)
include(tests/Backend.cmake)
include(tests/Spills.cmake)
gradus_spills_test()

set(weight_products "${GRADUS_ROOT}/common/gpu/tests/weight_products.c")
gradus_test(product SOURCES "${weight_products}" ARGS gpusim:0)
if(TARGET test_05_product)
    gradus_command_test(product_cuda COMMAND test_05_product cuda:0 HARDWARE)
    gradus_sanitize_gpu_tests(product_cuda)
endif()
gradus_test(ladder_counters SOURCES "${weight_products}" LINK gradus_05_ladders gpusim_core)

gradus_slow_tests(conformance_gpusim gpt_gpusim example_train)

gradus_exercises(LINK gradus_05_stage)
