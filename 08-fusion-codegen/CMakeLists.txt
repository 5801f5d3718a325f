cmake_minimum_required(VERSION 3.20)
project(gradus_fusion_codegen LANGUAGES C)
include(../common/cmake/Gradus.cmake)

# The chapter generates code for the CPU, and for each GPU API whose chapter is built.
gradus_requires(04-simd-gemm)
gradus_find(pcre2 pcre2.h pcre2-8)
gradus_find(utf8proc utf8proc.h utf8proc)
if(NOT TARGET gradus_package::pcre2 OR NOT TARGET gradus_package::utf8proc)
    gradus_skip_chapter("install PCRE2 and utf8proc (Debian: libpcre2-dev libutf8proc-dev)")
    return()
endif()
gradus_needs_present(present 05-cuda 06-vulkan 07-tensor-cores)
include(kernels/Embed.cmake)

set(sources
    src/trace/trace.c
    src/trace/trace_print.c
    src/passes/access.c
    src/passes/batching.c
    src/passes/dead_code.c
    src/passes/division.c
    src/passes/graph.c
    src/passes/graph_print.c
    src/passes/grouping.c
    src/passes/hazards.c
    src/passes/library.c
    src/passes/lowering.c
    src/passes/memory_plan.c
    src/passes/program.c
    src/passes/reductions.c
    src/passes/rounds.c
    src/passes/teams.c
    src/codegen/dialect_c.c
    src/codegen/dialect_cuda.c
    src/codegen/dialect_glsl.c
    src/codegen/expression.c
    src/codegen/render.c
    src/codegen/render_cpu.c
    src/codegen/render_gpu.c
    src/codegen/sources.c
    src/jit/command.c
    src/jit/cost.c
    src/jit/disk_cache.c
    src/jit/explain.c
    src/jit/interpreter.c
    src/jit/launch.c
    src/jit/launcher.c
    src/jit/launcher_cpu.c
    src/jit/launcher_gpu.c
    src/jit/ordered_reduce.c
    src/jit/payoff.c
    src/jit/profile.c
    src/jit/recorder.c
    src/jit/replay.c
    src/distributed/across.c
    src/distributed/barrier.c
    src/distributed/data_parallel.c
    src/distributed/group.c
    src/distributed/ring.c
    src/distributed/together.c
    src/distributed/transfer.c
)
set(definitions "")
set(stages gradus_03_stage)

if(05-cuda IN_LIST present)
    list(APPEND sources src/jit/compiler_cuda.c src/jit/nvrtc_compiler.c
        src/distributed/cuda_transfer.c)
    list(APPEND definitions GR_WITH_CUDA GR_CUDA_TOOLKIT="${GRADUS_CUDA_TOOLKIT}")
    list(APPEND stages gradus_05_stage)
endif()
if(06-vulkan IN_LIST present)
    gradus_find_glslc_with(glslc GL_KHR_cooperative_matrix)
    if(NOT glslc)
        set(glslc "${GRADUS_GLSLC}")
    endif()
    list(APPEND sources src/jit/compiler_vulkan.c)
    list(APPEND definitions GR_WITH_VULKAN GR_GLSLC="${glslc}")
    list(APPEND stages gradus_06_stage)
endif()

include(src/distributed/Nccl.cmake)
include(src/pretrained/Pretrained.cmake)

gradus_chapter(
    SOURCES ${sources} ${embedded}
    NEEDS 04-simd-gemm ${present}
    LINK gradus_package::pcre2 gradus_package::utf8proc
    DRIVERS gr_fused_driver
)
target_compile_definitions(gradus_08 PUBLIC ${definitions})
target_include_directories(gradus_08 PRIVATE kernels)
if(has_nccl)
    target_include_directories(gradus_08 SYSTEM PUBLIC "${GRADUS_NCCL_INCLUDE}")
endif()

include(src/cost/Cost.cmake)
gradus_stage(gr_fusion_stage SOURCES stage/stage.c LINK ${stages} gradus_gpt_step)

include(app/Program.cmake)

gradus_wants_programs()
if(wanted)
    include(tests/Tests.cmake)
    include(tests/Cost.cmake)
endif()
gradus_exercises()
