// Attention's kernels: which one serves a pass, and with how much shared memory.
#include "attention/shapes.h"
#include "backend/arguments.h"
#include "backend/cuda_backend.h"

extern const unsigned char gr_ptx_attention_forward[], gr_ptx_attention_query_grads[],
    gr_ptx_attention_key_grads[], gr_ptx_attention_decode[];

#define KERNEL(file, width) GR_CUDA_KERNEL(gr_ptx_attention_##file, "attention_" #file "_" #width)
#define KERNELS(file) \
    { KERNEL(file, 32), KERNEL(file, 64), KERNEL(file, 128) }

static gr_attention_tiling tiles_for(int head_size, gr_attention_pass pass) {
    static const gr_gpu_kernel kernels[][3] = {[GR_PASS_FORWARD] = KERNELS(forward),
                                               [GR_PASS_QUERY_GRADS] = KERNELS(query_grads),
                                               [GR_PASS_KEY_GRADS] = KERNELS(key_grads)};
    bool backward = pass != GR_PASS_FORWARD;
    int choice = (head_size > 32) + (head_size > 64);
    int64_t width = INT64_C(32) << choice;
    int64_t rows = GR_OWN_ROWS(width, backward), step = GR_STEP_ROWS(width);
    int64_t floats = ((backward ? 2 : 1) * rows + 2 * step) * (width + GR_ROW_PADDING) +
                     rows * (step + GR_WEIGHT_PADDING);
    return (gr_attention_tiling){&kernels[pass][choice], rows, step,
                                 .grid = {.threads = {GR_ATTENTION_THREADS},
                                          .shared_bytes = (size_t)floats * sizeof(float)}};
}

static gr_attention_tiling tiling(const gr_gpu_device *device, const gr_gpu_attention *attention,
                                  gr_attention_pass pass) {
    static const gr_gpu_kernel parts = GR_CUDA_KERNEL(gr_ptx_attention_decode, "attention_parts");
    static const gr_gpu_kernel merge = GR_CUDA_KERNEL(gr_ptx_attention_decode, "attention_merge");
    (void)device;
    if (pass == GR_PASS_PARTS)
        return (gr_attention_tiling){&parts, GR_DECODED_ROWS, GR_WARP,
                                     .grid.threads = {GR_ATTENTION_THREADS}};
    if (pass == GR_PASS_MERGE)
        return (gr_attention_tiling){&merge, .grid.threads = {GR_WARP}};
    return tiles_for(attention->head_size, pass);
}

const gr_attention_kernels gr_cuda_attention = {tiling};
