// The top rung's shaders: which one serves a product, and with what constants and arguments.
#include "backend/vulkan_backend.h"

#include <string.h>

GR_VULKAN_SHADER(gemm_register_tiles);
GR_VULKAN_SHADER(gemm_skinny);

typedef struct tiling {
    uint32_t side, thread_rows, thread_columns;
} tiling;

static const tiling tilings[] = {
    [GR_GPU_LARGE_TILES] = {128, 16, 8},
    [GR_GPU_MEDIUM_TILES] = {64, 8, 4},
    [GR_GPU_SMALL_TILES] = {32, 4, 4},
};

static uint32_t threads_of(tiling tiles) {
    return tiles.side * tiles.side / (tiles.thread_rows * tiles.thread_columns);
}

// Two sets of two tiles, each 8 deep and with a spare vector in each row.
static bool fits(const gr_vulkan_device *device, tiling tiles) {
    return threads_of(tiles) <= device->most_threads &&
           (int64_t)sizeof(float[2][2][8]) * (tiles.side + 4) <= device->shared_bytes;
}

// Vulkan does not say how many cores a device has, so take the largest tile that still gives a
// large card a few hundred workgroups.
static gr_gpu_path choose_path(const gr_gpu_product *p) {
    gr_gpu_path path = GR_GPU_LARGE_TILES;
    for (; path < GR_GPU_SMALL_TILES; path++) {
        int64_t side = tilings[path].side;
        if (2 * p->m > side && 2 * p->n > side && gr_gpu_tile_count(p, side, side) >= 128)
            break;
    }
    return path;
}

gr_gpu_tiling gr_vulkan_tiles(const gr_gpu_device *device, const gr_gpu_product *p,
                              gr_gpu_path path) {
    if (path == GR_GPU_BEST_PATH)
        path = choose_path(p);
    while (path < GR_GPU_SMALL_TILES && !fits((const gr_vulkan_device *)device, tilings[path]))
        path++;
    tiling tiles = tilings[path];
    bool a_k_major = gr_gpu_along_lines(p, GR_A), b_k_major = gr_gpu_along_lines(p, GR_B);
    bool converts = gr_gpu_converts(p);
    return (gr_gpu_tiling){&gemm_register_tiles, tiles.side, tiles.side,
                           .constants = {threads_of(tiles), tiles.side, tiles.thread_rows,
                                         tiles.thread_columns, a_k_major, b_k_major,
                                         !converts && gr_gpu_has_vectors(p, GR_A, a_k_major),
                                         !converts && gr_gpu_has_vectors(p, GR_B, b_k_major),
                                         gr_gpu_has_vectors(p, GR_C, true), converts}};
}

gr_gpu_tiling gr_vulkan_skinny(const gr_gpu_product *p) {
    bool k_major = gr_gpu_along_lines(p, GR_B);
    return (gr_gpu_tiling){
        &gemm_skinny, GR_VULKAN_SKINNY_ROWS, k_major ? 4 : 16,
        .constants = {k_major, gr_gpu_converts(p),
                      p->b_format != GR_WEIGHTS_PLAIN && gr_gpu_has_vectors(p, GR_A, true)}};
}

enum { B_FORMAT_CONSTANT = 10, C_DTYPE_CONSTANT = 11 }; // as in the shaders of kernels/gemm

// kernels/gemm/product.glsl's.
typedef struct arguments {
    struct {
        int64_t line_stride, depth_stride, batch_strides[GR_BATCH_AXES];
    } layouts[3];
    uint32_t m, n, k;
    float alpha, beta;
    uint32_t dtype, precision;
    uint32_t batch_rank, batch_sizes[GR_BATCH_AXES];
    uint32_t part_k, transposed;
    int64_t words[GR_GPU_EPILOGUE_WORDS];
} arguments;

bool gr_vulkan_dispatch_gemm(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_product *product,
                             gr_error *error) {
    if (product->m > INT32_MAX || product->n > INT32_MAX || product->k > INT32_MAX)
        return gr_fail(error, GR_UNSUPPORTED, "a matrix on Vulkan must have sides below 2^31");
    arguments p = {.m = (uint32_t)product->m,
                   .n = (uint32_t)product->n,
                   .k = (uint32_t)product->k,
                   .alpha = product->alpha,
                   .beta = product->beta,
                   .dtype = product->dtype,
                   .precision = product->precision,
                   .batch_rank = (uint32_t)product->batch.rank,
                   .part_k = (uint32_t)product->part_k,
                   .transposed = product->transposed};
    for (int axis = 0; axis < product->batch.rank; axis++) {
        if (product->batch.sizes[axis] > INT32_MAX)
            return gr_fail(error, GR_UNSUPPORTED, "a batch on Vulkan must be smaller than 2^31");
        p.batch_sizes[axis] = (uint32_t)product->batch.sizes[axis];
    }
    for (int i = GR_A; i <= GR_C; i++) {
        const gr_gpu_matrix *x = &product->matrices[i];
        p.layouts[i].line_stride = x->line_stride;
        p.layouts[i].depth_stride = x->depth_stride;
        memcpy(p.layouts[i].batch_strides, x->batch_strides, sizeof x->batch_strides);
    }
    if (product->epilogue)
        memcpy(p.words, product->epilogue->words, sizeof p.words);
    work.constants[B_FORMAT_CONSTANT] = product->b_format;
    work.constants[C_DTYPE_CONSTANT] = product->c_dtype;
    work.arguments = &p;
    work.argument_bytes = sizeof p;
    return gr_gpu_dispatch_gemm(device, work, product->epilogue, error);
}
