// A function's attributes, and its launch: the limits, the parameters, and the run.
#include "driver/driver.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct launch {
    sim_work work;
    sim_launch shape;
    uint64_t devices;
    _Alignas(16) char parameters[];
} launch;

static uint32_t max_threads(const sim_kernel *kernel) {
    if (kernel->required_block.x)
        return sim_volume(kernel->required_block);
    return kernel->max_threads ? kernel->max_threads : SIM_MAX_THREADS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hfunc, SIM_FUNCTION));
    SIM_REQUIRE(pi && (unsigned)attrib < CU_FUNC_ATTRIBUTE_MAX);
    const sim_kernel *kernel = hfunc->kernel;
    // Only ptxas knows how many registers a kernel needs, so that is 0, with all else not listed.
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = (int)max_threads(kernel),
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = (int)kernel->static_shared_bytes,
        [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = (int)kernel->local_bytes,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = kernel->ptx_target,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = sim_machine()->architecture->number,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = hfunc->max_dynamic_shared,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = hfunc->carveout,
        [CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET] = kernel->needs_cluster,
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = (int)kernel->required_cluster.x,
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT] = (int)kernel->required_cluster.y,
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH] = (int)kernel->required_cluster.z,
    };
    *pi = values[attrib];
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hfunc, SIM_FUNCTION));
    if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        int room = sim_machine()->architecture->shared_per_block;
        SIM_REQUIRE(value >= 0 && value <= room - (int)hfunc->kernel->static_shared_bytes);
        hfunc->max_dynamic_shared = value;
    } else if (attrib != CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) { // there are none
        SIM_REQUIRE(attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
        SIM_REQUIRE(value >= CU_SHAREDMEM_CARVEOUT_DEFAULT && value <= 100);
        hfunc->carveout = value;
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hfunc, SIM_FUNCTION));
    SIM_REQUIRE((unsigned)config <= CU_FUNC_CACHE_PREFER_EQUAL); // a hint, and there is no cache
    return CUDA_SUCCESS;
}

// By threads and shared memory alone: registers may lower it on hardware.
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(func, SIM_FUNCTION));
    SIM_REQUIRE(numBlocks && blockSize > 0);
    *numBlocks = 0;
    if ((uint32_t)blockSize > max_threads(func->kernel) ||
        dynamicSMemSize > (size_t)func->max_dynamic_shared)
        return CUDA_SUCCESS;
    const sim_architecture *chip = sim_machine()->architecture;
    int warps = (blockSize + SIM_WARP_SIZE - 1) / SIM_WARP_SIZE;
    int shared = (int)(func->kernel->static_shared_bytes + dynamicSMemSize) +
                 chip->shared_per_processor - chip->shared_per_block;
    int blocks = chip->threads_per_processor / SIM_WARP_SIZE / warps;
    if (shared > 0 && blocks > chip->shared_per_processor / shared)
        blocks = chip->shared_per_processor / shared;
    *numBlocks = blocks < chip->blocks_per_processor ? blocks : chip->blocks_per_processor;
    return CUDA_SUCCESS;
}

// Why a GPU would refuse the launch, or NULL.
static const char *broken_limit(CUfunction function, sim_dim3 grid, sim_dim3 block,
                                uint32_t shared_bytes) {
    sim_dim3 required = function->kernel->required_block;
    if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z)
        return "a size is 0";
    if (grid.x > INT_MAX || grid.y > SIM_MAX_GRID_YZ || grid.z > SIM_MAX_GRID_YZ)
        return "a grid stops at (2147483647,65535,65535)";
    if (block.x > SIM_MAX_THREADS || block.y > SIM_MAX_THREADS || block.z > SIM_MAX_BLOCK_Z ||
        sim_volume(block) > SIM_MAX_THREADS)
        return "a block has at most 1024 threads, and at most 64 along z";
    if (sim_volume(block) > max_threads(function->kernel))
        return "the block is larger than the kernel's launch bounds";
    if (required.x && (block.x != required.x || block.y != required.y || block.z != required.z))
        return "the block is not the one that the kernel's .reqntid requires";
    if ((int64_t)shared_bytes > function->max_dynamic_shared)
        return "that is more shared memory than 48 KiB, or than cuFuncSetAttribute has allowed";
    return NULL;
}

static CUresult pack_parameters(const sim_kernel *kernel, void **parameters, void **extra,
                                char *packed) {
    SIM_REQUIRE(!parameters || !extra);
    if (kernel->parameter_count == 0)
        return CUDA_SUCCESS;
    if (parameters) {
        for (uint32_t i = 0; i < kernel->parameter_count; i++) {
            SIM_REQUIRE(parameters[i]);
            memcpy(packed + kernel->parameters[i].offset, parameters[i],
                   kernel->parameters[i].size);
        }
        return CUDA_SUCCESS;
    }
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        SIM_REQUIRE(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER ||
                    extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            size = extra[1];
    }
    const sim_parameter *last = &kernel->parameters[kernel->parameter_count - 1];
    SIM_REQUIRE(buffer && size && *size >= last->offset + last->size);
    memcpy(packed, buffer, last->offset + last->size);
    return CUDA_SUCCESS;
}

static CUresult run_launch(sim_work *work) {
    launch *job = (launch *)work;
    gpusim_counters counters = {.launches = 1};
    sim_fault fault = {0};
    job->shape.checker = sim_check_launch(&job->shape, &work->order, job->devices, &counters);
    if (!sim_run(&job->shape, &counters, &fault))
        return sim_report_kernel(job->shape.kernel, &fault);
    sim_add_counters(job->shape.kernel->name, &counters);
    return CUDA_SUCCESS;
}

CUresult sim_submit_launch(CUfunction function, sim_dim3 grid, sim_dim3 block,
                           const sim_dim3 *cluster, uint32_t shared_bytes, CUstream stream,
                           void **parameters, void **extra) {
    SIM_TRY(sim_check_handle(function, SIM_FUNCTION));
    if (function->object.context != stream->object.context)
        return CUDA_ERROR_INVALID_HANDLE;
    const sim_kernel *kernel = function->kernel;
    sim_launch shape = {.kernel = kernel,
                        .grid = grid,
                        .block = block,
                        .dynamic_shared_bytes = shared_bytes,
                        .wmma_layout = sim_machine()->wmma_layout};
    const char *broken = broken_limit(function, grid, block, shared_bytes);
    CUresult refusal = broken ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CLUSTER_SIZE;
    broken = broken ? broken : sim_choose_cluster(&shape, cluster);
    if (broken) {
        fprintf(stderr,
                "gpusim: cannot launch %s with grid (%u,%u,%u), block (%u,%u,%u) and %u bytes of "
                "dynamic shared memory: %s\n",
                kernel->name, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                broken);
        return refusal;
    }

    launch *job = gr_alloc(1, sizeof *job + kernel->parameter_bytes);
    if (!job)
        return CUDA_ERROR_OUT_OF_MEMORY;
    job->work.run = run_launch;
    job->shape = shape;
    job->shape.parameters = job->parameters;
    job->devices = stream->object.context->devices;
    CUresult result = pack_parameters(kernel, parameters, extra, job->parameters);
    if (result == CUDA_SUCCESS && !stream->capture) {
        sim_submit(stream, &job->work);
        return result;
    }
    if (result == CUDA_SUCCESS)
        result =
            sim_capture_launch(stream, function, &job->work, sizeof *job + kernel->parameter_bytes);
    gr_free(job);
    return result;
}

CUresult sim_repeat_launch(const sim_work *captured, size_t bytes, CUstream stream) {
    launch *job = gr_alloc(1, bytes);
    if (!job)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(job, captured, bytes);
    job->shape.parameters = job->parameters;
    sim_submit(stream, &job->work);
    return CUDA_SUCCESS;
}
