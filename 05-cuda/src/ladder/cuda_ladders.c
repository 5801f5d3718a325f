// The rungs, and their kernels' arguments.
#include "ladder/cuda_ladders.h"

#include "gemm/tiles.h"
#include "reduce_ladder/problem.h"

// Defines `gemm_naive` for kernels/gemm/naive.cu.
#define KERNEL(folder, entry, file)                        \
    extern const unsigned char gr_ptx_##folder##_##file[]; \
    static const gr_gpu_kernel entry##_##file =            \
        GR_CUDA_KERNEL(gr_ptx_##folder##_##file, #entry "_" #file)

// ---- gemm

#define RUNG(text, file, side, x, y) KERNEL(gemm, gemm, file);
#include "ladder/gemm_rungs.h"
#undef RUNG

static const gr_gpu_gemm_rung gemm_rungs[] = {
#define RUNG(text, file, side, x, y) \
    {text, .tiling = {&gemm_##file, side, side, .grid.threads = {x, y}}},
#include "ladder/gemm_rungs.h"
#undef RUNG
    {"warp-tiles", .path = GR_GPU_LARGE_TILES},
    {"tuned", .path = GR_GPU_BEST_PATH}, // the same, or smaller tiles, or the skinny kernels
};

gr_cuda_gemm gr_cuda_dense_arguments(const gr_gpu_product *product) {
    const gr_gpu_matrix *x = product->matrices;
    return (gr_cuda_gemm){product->m,
                          product->n,
                          product->k,
                          product->alpha,
                          product->beta,
                          gr_gpu_address(x[GR_A].buffer, x[GR_A].offset),
                          gr_gpu_address(x[GR_B].buffer, x[GR_B].offset),
                          gr_gpu_address(x[GR_C].buffer, x[GR_C].offset)};
}

static bool launch_gemm(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_product *product,
                        gr_error *error) {
    gr_cuda_gemm arguments = gr_cuda_dense_arguments(product);
    work.arguments = &arguments;
    return gr_gpu_dispatch(device, &work, error);
}

// ---- reduce

KERNEL(reduce_ladder, sum, atomics);
KERNEL(reduce_ladder, sum, shared_tree);
KERNEL(reduce_ladder, sum, warp_shuffles);

enum {
    RESIDENT_THREADS = 2048, // the most that any multiprocessor holds
    // A thread that loops takes at least 16 values, so that its tree is worth the cost.
    LOOPED_VALUES = 16 * GR_SUM_THREADS,
};

static const gr_gpu_reduce_rung reduce_rungs[] = {
    {"atomics", &sum_atomics, .values_per_group = GR_SUM_THREADS},
    {"shared-tree", &sum_shared_tree, .values_per_group = GR_SUM_THREADS},
    {"warp-shuffles", &sum_warp_shuffles, .values_per_group = LOOPED_VALUES},
};

static bool launch_sum(gr_gpu_device *gpu, const gr_gpu_reduce_rung *rung, gr_gpu_sum_pass pass,
                       gr_error *error) {
    gr_cuda_device *device = (gr_cuda_device *)gpu;
    gr_gpu_span values = pass.work.arrays[0], total = pass.work.arrays[1];
    gr_cuda_sum arguments = {pass.count, gr_gpu_address(values.buffer, values.offset),
                             gr_gpu_address(total.buffer, total.offset)};
    gr_gpu_grid grid = {{pass.work.grid.groups[0]}, {GR_SUM_THREADS}, 0};
    // Threads that loop stride over the array, so no more are needed than can run at once.
    int64_t resident = (int64_t)device->multiprocessors * (RESIDENT_THREADS / GR_SUM_THREADS);
    if (rung->values_per_group > GR_SUM_THREADS)
        grid.groups[0] = gr_smaller(grid.groups[0], resident);
    return GR_CUDA_CALL_ON(device, error, cuMemsetD8Async, arguments.total, 0, sizeof(float),
                           device->stream) &&
           (pass.count == 0 || gr_cuda_launch(device, rung->kernel, grid, &arguments, error));
}

// ---- attention

KERNEL(attention, attention, online);

static gr_attention_tiling a_warp_each(const gr_gpu_device *device,
                                       const gr_gpu_attention *attention, gr_attention_pass pass) {
    enum { WARPS = 8 };
    (void)device, (void)attention;
    return (gr_attention_tiling){pass == GR_PASS_FORWARD ? &attention_online : NULL, WARPS, 1,
                                 .grid.threads = {32, WARPS}};
}

static const gr_attention_kernels online = {a_warp_each};

static const gr_gpu_attention_rung attention_rungs[] = {
    {"composed", NULL},
    {"online-softmax", &online},
    {"tiled", &gr_cuda_attention},
};

const gr_gpu_ladders gr_cuda_ladders = {
    .kernels = &gr_cuda_kernels,
    .gemm = gemm_rungs,
    .gemm_length = sizeof gemm_rungs / sizeof *gemm_rungs,
    .dispatch_gemm = launch_gemm,
    .reduce = reduce_rungs,
    .reduce_length = sizeof reduce_rungs / sizeof *reduce_rungs,
    .dispatch_sum = launch_sum,
    .attention = attention_rungs,
    .attention_length = sizeof attention_rungs / sizeof *attention_rungs,
};
