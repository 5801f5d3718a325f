// The rungs, and their shaders' arguments.
#include "ladder/vulkan_ladders.h"

// ---- gemm

#define RUNG(text, file, rows, columns) GR_VULKAN_SHADER(gemm_##file);
#include "ladder/vulkan_gemm_rungs.h"
#undef RUNG

enum { GEMM_THREADS = 256 };

static const gr_gpu_gemm_rung gemm_rungs[] = {
#define RUNG(text, file, rows, columns) \
    {text, .tiling = {&gemm_##file, rows, columns, .constants = {0}}},
#include "ladder/vulkan_gemm_rungs.h"
#undef RUNG
    {"register-tiles", .path = GR_GPU_LARGE_TILES},
    {"tuned", .path = GR_GPU_BEST_PATH}, // the same, or smaller tiles, or the skinny shader
};

static bool dispatch_gemm(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_product *product,
                          gr_error *error) {
    if (((gr_vulkan_device *)device)->most_threads < GEMM_THREADS)
        return gr_fail(error, GR_UNSUPPORTED, "the rung needs %d threads in a workgroup",
                       GEMM_THREADS);
    return gr_vulkan_dispatch_gemm(device, work, product, error);
}

// ---- reduce

GR_VULKAN_SHADER(reduce_ladder_serial_sums);
GR_VULKAN_SHADER(reduce_ladder_shared_tree);
GR_VULKAN_SHADER(reduce_ladder_subgroups);

enum {
    SUM_THREADS = 128,
    VECTOR_BYTES = 16,
    MOST_ITERATIONS = SUM_THREADS + 8, // of any rung's thread, however long the array is
};

static const gr_gpu_reduce_rung reduce_rungs[] = {
    {"serial-sums", &reduce_ladder_serial_sums, (int64_t)SUM_THREADS * 16, SUM_THREADS, false},
    {"shared-tree", &reduce_ladder_shared_tree, SUM_THREADS, 1, false},
    {"subgroups", &reduce_ladder_subgroups, (int64_t)SUM_THREADS * 8 * 4, 1, true},
};

// kernels/reduce_ladder/pass.glsl's, in C.
typedef struct pass_arguments {
    uint64_t count, sum_count;
    uint32_t head, padding;
} pass_arguments;

static bool dispatch_sum(gr_gpu_device *device, const gr_gpu_reduce_rung *rung,
                         gr_gpu_sum_pass pass, gr_error *error) {
    if (device->most_iterations < MOST_ITERATIONS)
        return gr_fail(error, GR_UNSUPPORTED, "the rung needs loops of %d iterations",
                       MOST_ITERATIONS);
    gr_gpu_span values = pass.work.arrays[0];
    size_t head_bytes = -values.offset % VECTOR_BYTES;
    int64_t head = gr_smaller((int64_t)(head_bytes / sizeof(float)), pass.count);
    size_t vector_bytes = (size_t)(pass.count - head) / 4 * VECTOR_BYTES;
    if (rung->reads_vectors && vector_bytes)
        pass.work.arrays[2] =
            (gr_gpu_span){values.buffer, values.offset + head_bytes, vector_bytes, false};
    pass_arguments p = {(uint64_t)pass.count, (uint64_t)pass.sum_count, (uint32_t)head, 0};
    pass.work.arguments = &p;
    pass.work.argument_bytes = sizeof p;
    return gr_gpu_dispatch(device, &pass.work, error);
}

// ---- attention

static const gr_gpu_attention_rung attention_rungs[] = {
    {"composed", NULL},
    {"tiled", &gr_vulkan_attention},
};

const gr_gpu_ladders gr_vulkan_ladders = {
    .kernels = &gr_vulkan_kernels,
    .gemm = gemm_rungs,
    .gemm_length = sizeof gemm_rungs / sizeof *gemm_rungs,
    .dispatch_gemm = dispatch_gemm,
    .reduce = reduce_rungs,
    .reduce_length = sizeof reduce_rungs / sizeof *reduce_rungs,
    .dispatch_sum = dispatch_sum,
    .attention = attention_rungs,
    .attention_length = sizeof attention_rungs / sizeof *attention_rungs,
};
