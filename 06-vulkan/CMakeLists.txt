cmake_minimum_required(VERSION 3.20)
project(gradus_vulkan LANGUAGES C)
include(../common/cmake/Gradus.cmake)
include(../common/cmake/Vulkan.cmake)

if(NOT TARGET gradus_package::vulkan)
    gradus_needs(04-simd-gemm)
    gradus_skip_chapter("${GRADUS_VULKAN_ADVICE}")
    return()
endif()

set(GRADUS_SHADER_INCLUDES "${CMAKE_CURRENT_SOURCE_DIR}/kernels" "${GRADUS_ROOT}/03-tensors/src")

gradus_embed_shaders(spirv
    kernels/backend/gather.comp
    kernels/backend/map_integers.comp
    kernels/backend/map_reals.comp
    kernels/backend/map_vectors.comp
    kernels/backend/reduce_integers.comp
    kernels/backend/reduce_reals.comp
    kernels/backend/scatter_add.comp
    kernels/gemm/register_tiles.comp
    kernels/gemm/skinny.comp
    kernels/probe/long_loop.comp
)
gradus_chapter(
    SOURCES
        src/backend/indexed.c
        src/backend/map.c
        src/backend/reduce.c
        src/backend/vulkan_backend.c
        src/vulkan/buffer.c
        src/vulkan/commands.c
        src/vulkan/device.c
        src/vulkan/dispatch.c
        src/vulkan/hazards.c
        src/vulkan/instance.c
        src/vulkan/loader.c
        src/vulkan/matrix_shapes.c
        src/vulkan/physical.c
        src/vulkan/pipelines.c
        src/vulkan/probe.c
        src/vulkan/settings.c
        src/vulkan/slab.c
        src/vulkan/timestamps.c
        src/vulkan/transfer.c
        src/vulkan/vulkan_recording.c
        src/vulkan_gemm/choose.c
        src/vulkan_gemm/dispatch.c
        src/vulkan_gemm/matmul.c
        ${spirv}
    NEEDS 04-simd-gemm
    LINK gradus_package::vulkan ${CMAKE_DL_LIBS}
    DRIVERS gr_vulkan_driver
)

gradus_embed_shaders(counting_spirv tests/subgroup_size.comp)
gradus_vulkan_test(subgroup_size COMMAND test_06_subgroup_size SOURCES ${counting_spirv})

# The ladders are for learning and measuring, so they are not part of the library.
gradus_rung_files(rungs src/ladder/vulkan_gemm_rungs.h kernels/gemm/*.comp)
gradus_embed_shaders(ladder_spirv
    ${rungs}
    kernels/reduce_ladder/serial_sums.comp
    kernels/reduce_ladder/shared_tree.comp
    kernels/reduce_ladder/subgroups.comp
)
add_library(gradus_06_ladders STATIC
    src/ladder/vulkan_gemm_ladder.c src/ladder/vulkan_reduce_ladder.c ${ladder_spirv})
target_link_libraries(gradus_06_ladders PUBLIC gradus_06)

include(tests/Device.cmake)
include(tests/Backend.cmake)
gradus_stage(gr_vulkan_stage
    SOURCES stage/devices.c stage/stage.c stage/vulkan_gpu.c
    LINK gradus_06_ladders gradus_03_stage
)
include(tests/Stage.cmake)
gradus_vulkan_test(product COMMAND test_06_product vulkan:0 ONCE)
gradus_slow_tests(product)
if(TARGET test_06_product)
    gradus_command_test(product_vulkan HARDWARE COMMAND test_06_product vulkan:0
        ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
endif()

gradus_exercises(LINK gradus_06_stage)
