// Kernels: the driver compiles a file of PTX when one of its kernels is first launched.
#include "base/alloc.h"
#include "device/cuda_state.h"

#include <inttypes.h>
#include <string.h>

struct gr_cuda_loaded_kernel {
    const unsigned char *ptx;
    char *name; // NULL in the entry that owns the module, which comes before its kernels
    CUmodule module;
    CUfunction function;
    size_t shared_bytes; // the most that it may use so far
};

static gr_cuda_loaded_kernel *next_entry(gr_cuda_state *state, gr_error *error) {
    gr_cuda_loaded_kernel *grown =
        gr_grow(state->kernels, &state->kernel_capacity, state->kernel_count + 1, sizeof *grown);
    if (!grown) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    state->kernels = grown;
    return &grown[state->kernel_count];
}

static CUmodule load_module(gr_cuda_state *state, const unsigned char *ptx, gr_error *error) {
    gr_cuda_loaded_kernel *entry = next_entry(state, error);
    if (!entry)
        return NULL;
    *entry = (gr_cuda_loaded_kernel){.ptx = ptx};

    char log[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes each option as a pointer
    void *values[] = {log, (void *)(sizeof log - 1)};
    if (!GR_CUDA_CALL(state->device.api, error, cuModuleLoadDataEx, &entry->module, ptx, 2, options,
                      values)) {
        if (log[0])
            gr_error_prefix(error, "%s", log);
        return NULL;
    }
    state->kernel_count++;
    return entry->module;
}

static gr_cuda_loaded_kernel *find_kernel(gr_cuda_state *state, const gr_gpu_kernel *kernel,
                                          gr_error *error) {
    CUmodule module = NULL;
    for (size_t i = 0; i < state->kernel_count; i++) {
        gr_cuda_loaded_kernel *entry = &state->kernels[i];
        if (entry->ptx != kernel->code[0])
            continue;
        if (entry->name && strcmp(entry->name, kernel->name) == 0)
            return entry;
        module = entry->module;
    }
    if (!module)
        module = load_module(state, kernel->code[0], error);
    gr_cuda_loaded_kernel *entry = module ? next_entry(state, error) : NULL;
    CUfunction function;
    if (!entry || !GR_CUDA_CALL(state->device.api, error, cuModuleGetFunction, &function, module,
                                kernel->name))
        return NULL;
    *entry =
        (gr_cuda_loaded_kernel){kernel->code[0], gr_copy_string(kernel->name), module, function, 0};
    if (!entry->name) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    state->kernel_count++;
    return entry;
}

// Unasked, a kernel gets 48 KiB less its static shared memory, which only the driver knows.
static bool allow_shared(gr_cuda_device *device, gr_cuda_loaded_kernel *kernel, size_t bytes,
                         gr_error *error) {
    if (bytes <= kernel->shared_bytes)
        return true;
    if (bytes > (size_t)device->shared_bytes_limit)
        return gr_fail(error, GR_UNSUPPORTED, "it needs %zu bytes of shared memory, and %s has %d",
                       bytes, device->gpu.name, device->shared_bytes_limit);
    if (!GR_CUDA_CALL(device->api, error, cuFuncSetAttribute, kernel->function,
                      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)bytes))
        return false;
    kernel->shared_bytes = bytes;
    return true;
}

// The driver's sizes are 32 bits wide, so one that is too large must be caught before it wraps.
static bool narrow(const int64_t sizes[3], const int64_t limits[3], const char *unit,
                   unsigned narrowed[3], gr_error *error) {
    for (int axis = 0; axis < 3; axis++) {
        if (sizes[axis] < 0 || sizes[axis] > limits[axis])
            return gr_fail(error, GR_UNSUPPORTED,
                           "%" PRId64 " %s along %c is beyond the limit of %" PRId64, sizes[axis],
                           unit, "xyz"[axis], limits[axis]);
        narrowed[axis] = sizes[axis] ? (unsigned)sizes[axis] : 1;
    }
    return true;
}

static bool launch(gr_cuda_device *device, const gr_gpu_kernel *kernel, gr_gpu_grid grid,
                   const void *argument, gr_error *error) {
    static const int64_t most_blocks[] = {INT32_MAX, 65535, 65535};
    static const int64_t most_threads[] = {1024, 1024, 64};
    unsigned blocks[3] = {0}, threads[3] = {0};
    void *parameters[] = {(void *)argument};

    bool ready = narrow(grid.groups, most_blocks, "blocks", blocks, error) &&
                 narrow(grid.threads, most_threads, "threads", threads, error);
    gr_cuda_loaded_kernel *loaded =
        ready ? find_kernel(gr_cuda_state_of(device), kernel, error) : NULL;
    if (loaded && device->gpu.rehearses)
        return true;
    return loaded && allow_shared(device, loaded, grid.shared_bytes, error) &&
           GR_CUDA_CALL(device->api, error, cuLaunchKernel, loaded->function, blocks[0], blocks[1],
                        blocks[2], threads[0], threads[1], threads[2], (unsigned)grid.shared_bytes,
                        device->stream, parameters, NULL);
}

bool gr_cuda_launch(gr_cuda_device *device, const gr_gpu_kernel *kernel, gr_gpu_grid grid,
                    const void *argument, gr_error *error) {
    if (device->gpu.counter)
        return gr_fail(error, GR_UNSUPPORTED, "%s is not counted, for it bypasses gr_gpu_dispatch",
                       kernel->name);
    if (gr_cuda_enter(device, error) &&
        gr_cuda_leave(device, launch(device, kernel, grid, argument, error)))
        return true;
    return gr_error_prefix(error, "cannot launch %s", kernel->name);
}

void gr_cuda_unload(gr_gpu_device *gpu, const unsigned char *ptx) {
    gr_cuda_device *device = (gr_cuda_device *)gpu;
    gr_cuda_state *state = gr_cuda_state_of(device);
    bool entered = gr_cuda_enter(device, &(gr_error){0});
    size_t kept = 0;
    for (size_t i = 0; i < state->kernel_count; i++) {
        gr_cuda_loaded_kernel entry = state->kernels[i];
        if (entry.ptx != ptx)
            state->kernels[kept++] = entry;
        else if (entry.name)
            gr_free(entry.name);
        else
            device->api->cuModuleUnload(entry.module);
    }
    state->kernel_count = kept;
    if (entered)
        gr_cuda_leave(device, true);
}

void gr_cuda_unload_kernels(gr_cuda_device *device) {
    gr_cuda_state *state = gr_cuda_state_of(device);
    for (size_t i = 0; i < state->kernel_count; i++) {
        if (!state->kernels[i].name)
            device->api->cuModuleUnload(state->kernels[i].module);
        gr_free(state->kernels[i].name);
    }
    gr_free(state->kernels);
}
