cmake_minimum_required(VERSION 3.20)
project(gradus_fusion_codegen LANGUAGES C)
include(../common/cmake/Gradus.cmake)

# The chapter generates code for the CPU, and for each GPU API whose chapter is built.
gradus_needs(04-simd-gemm)
gradus_needs_present(present 05-cuda 06-vulkan 07-tensor-cores)
include(kernels/Embed.cmake)

set(sources
    src/compiler/access.c
    src/compiler/command.c
    src/compiler/dead_code.c
    src/compiler/dialect_c.c
    src/compiler/dialect_cuda.c
    src/compiler/dialect_glsl.c
    src/compiler/disk_cache.c
    src/compiler/explain.c
    src/compiler/expression.c
    src/compiler/graph.c
    src/compiler/graph_print.c
    src/compiler/grouping.c
    src/compiler/hazards.c
    src/compiler/launch.c
    src/compiler/launcher.c
    src/compiler/launcher_cpu.c
    src/compiler/library.c
    src/compiler/lowering.c
    src/compiler/memory_plan.c
    src/compiler/page.c
    src/compiler/profile.c
    src/compiler/program.c
    src/compiler/recorder.c
    src/compiler/render.c
    src/compiler/replay.c
    src/compiler/sources.c
    src/compiler/trace.c
    src/parallel/across.c
    src/parallel/data_parallel.c
    src/parallel/group.c
    src/parallel/meeting.c
    src/parallel/parcel.c
    src/parallel/ring.c
    src/parallel/together.c
)
set(definitions "")
set(stages gradus_03_stage)

if(05-cuda IN_LIST present)
    get_filename_component(toolkit "${GRADUS_NVCC}" REALPATH)
    get_filename_component(toolkit "${toolkit}/../.." ABSOLUTE)
    list(APPEND sources src/compiler/launcher_cuda.c src/compiler/nvrtc_compiler.c
        src/parallel/cuda_parcel.c)
    list(APPEND definitions GR_WITH_CUDA GR_CUDA_TOOLKIT="${toolkit}")
    list(APPEND stages gradus_05_stage)
endif()
if(06-vulkan IN_LIST present)
    gradus_find_glslc_with(glslc GL_KHR_cooperative_matrix)
    if(NOT glslc)
        set(glslc "${GRADUS_GLSLC}")
    endif()
    list(APPEND sources src/compiler/launcher_vulkan.c)
    list(APPEND definitions GR_WITH_VULKAN GR_GLSLC="${glslc}")
    list(APPEND stages gradus_06_stage)
endif()

include(src/parallel/Nccl.cmake)

gradus_chapter(
    SOURCES ${sources} ${embedded}
    NEEDS 04-simd-gemm ${present}
    LINK ${CMAKE_DL_LIBS}
    DRIVERS gr_fused_driver
)
target_compile_definitions(gradus_08 PUBLIC ${definitions})
if(has_nccl)
    target_include_directories(gradus_08 SYSTEM PUBLIC "${GRADUS_NCCL_INCLUDE}")
endif()

gradus_stage(gr_fusion_stage SOURCES stage/stage.c LINK ${stages})

include(src/cli/Program.cmake)

gradus_wants_programs()
if(wanted)
    include(tests/Tests.cmake)
endif()
if(TARGET gradus_gpt2)
    gradus_exercises(LINK gradus_gpt2)
endif()
