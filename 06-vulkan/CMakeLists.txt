cmake_minimum_required(VERSION 3.20)
project(gradus_vulkan LANGUAGES C)
include(../common/cmake/Gradus.cmake)
gradus_requires(04-simd-gemm)
include(../common/cmake/Vulkan.cmake)

if(NOT TARGET gradus_package::vulkan)
    gradus_skip_chapter("${GRADUS_VULKAN_ADVICE}")
    return()
endif()

set(GRADUS_SHADER_INCLUDES "${CMAKE_CURRENT_SOURCE_DIR}/kernels" "${GRADUS_ROOT}/common")

gradus_embed_shaders(spirv
    kernels/attention/forward.comp
    kernels/attention/key_grads.comp
    kernels/attention/merge.comp
    kernels/attention/parts.comp
    kernels/attention/query_grads.comp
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
        src/backend/attention.c
        src/backend/gemm.c
        src/backend/kernels.c
        src/backend/vulkan_backend.c
        src/device/buffer.c
        src/device/commands.c
        src/device/device.c
        src/device/dispatch.c
        src/device/hazards.c
        src/device/instance.c
        src/device/loader.c
        src/device/logical.c
        src/device/matrix_shapes.c
        src/device/physical.c
        src/device/pipelines.c
        src/device/probe.c
        src/device/recording.c
        src/device/settings.c
        src/device/slab.c
        src/device/timestamps.c
        src/device/transfer.c
        ${spirv}
    NEEDS 04-simd-gemm
    LINK gradus_package::vulkan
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
add_library(gradus_06_ladders STATIC src/ladder/vulkan_ladders.c ${ladder_spirv})
target_link_libraries(gradus_06_ladders PUBLIC gradus_06 gradus_gpu_harness)

include(tests/Device.cmake)
include(tests/Backend.cmake)
gradus_stage(gr_vulkan_stage
    SOURCES stage/devices.c stage/stage.c
    LINK gradus_06_ladders gradus_03_stage
)
include(tests/Stage.cmake)
gradus_vulkan_test(product COMMAND test_06_product vulkan:0 ONCE
    SOURCES "${GRADUS_ROOT}/common/gpu/tests/weight_products.c")
gradus_slow_tests(product)
if(TARGET test_06_product)
    gradus_command_test(product_vulkan HARDWARE COMMAND test_06_product vulkan:0
        ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
endif()

gradus_exercises(LINK gradus_06_stage)
