// Choosing the top rung's shader and constants for a product.
#include "vulkan_gemm/product.h"

GR_VULKAN_SHADER(gemm_register_tiles);
GR_VULKAN_SHADER(gemm_skinny);

enum { SKINNY_ROWS = 4 }; // skinny.comp's most_rows

typedef struct tiling {
    uint32_t side, thread_rows, thread_columns;
} tiling;

static const tiling tilings[] = {
    [GR_VULKAN_LARGE_TILES] = {128, 16, 8},
    [GR_VULKAN_MEDIUM_TILES] = {64, 8, 4},
    [GR_VULKAN_SMALL_TILES] = {32, 4, 4},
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
static gr_vulkan_path choose_path(const gr_vulkan_product_arguments *p) {
    int64_t count = 1;
    for (uint32_t axis = 0; axis < p->batch_rank; axis++)
        count *= p->batch_sizes[axis];
    gr_vulkan_path path = GR_VULKAN_LARGE_TILES;
    for (; path < GR_VULKAN_SMALL_TILES; path++) {
        int64_t side = tilings[path].side;
        if (2 * (int64_t)p->m > side && 2 * (int64_t)p->n > side &&
            count * gr_divide_up(p->m, side) * gr_divide_up(p->n, side) >= 128)
            break;
    }
    return path;
}

// Cᵀ = Bᵀ·Aᵀ is the same work with the operands' roles swapped.
static gr_vulkan_product transposed(const gr_vulkan_product *product) {
    gr_vulkan_product t = *product;
    for (int i = 0; i < 2; i++) {
        t.p.layouts[i] = product->p.layouts[1 - i];
        t.buffers[i] = product->buffers[1 - i];
        t.offsets[i] = product->offsets[1 - i];
    }
    t.p.transposed = !product->p.transposed;
    t.p.m = product->p.n;
    t.p.n = product->p.m;
    t.p.layouts[2].line_stride = product->p.layouts[2].depth_stride;
    t.p.layouts[2].depth_stride = product->p.layouts[2].line_stride;
    return t;
}

static bool along_k(const gr_vulkan_layout *layout) {
    return layout->depth_stride <= layout->line_stride;
}

// Is A, B or C made of whole, aligned runs of four floats, in the way that the shader reads it?
static bool has_vectors(const gr_vulkan_product *product, int which) {
    const gr_vulkan_product_arguments *p = &product->p;
    const gr_vulkan_layout *x = &p->layouts[which];
    uint32_t lines = which == 1 ? p->n : p->m, depth = which == 2 ? p->n : p->k;
    bool aligned = which == 2 || along_k(x)
                       ? x->depth_stride == 1 && depth % 4 == 0 && x->line_stride % 4 == 0
                       : x->line_stride == 1 && lines % 4 == 0 && x->depth_stride % 4 == 0;
    for (uint32_t axis = 0; axis < p->batch_rank; axis++)
        aligned = aligned && x->batch_strides[axis] % 4 == 0;
    return aligned && product->offsets[which] % 16 == 0;
}

bool gr_vulkan_multiply(gr_vulkan_device *device, gr_vulkan_product product, gr_vulkan_path path,
                        gr_error *error) {
    const gr_vulkan_product_arguments *p = &product.p;
    bool skinny = path == GR_VULKAN_BEST_PATH && (p->m <= SKINNY_ROWS || p->n <= SKINNY_ROWS);
    if (skinny ? p->n < p->m : !along_k(&p->layouts[2]))
        product = transposed(&product);
    bool converts = p->dtype != GR_F32 || p->precision != GR_PRECISION_F32;
    bool a_along_k = along_k(&p->layouts[0]), b_along_k = along_k(&p->layouts[1]);
    if (skinny) {
        gr_vulkan_gemm_shader shader = {
            &gemm_skinny, SKINNY_ROWS, b_along_k ? 4 : 16, {b_along_k, converts}};
        return gr_vulkan_run_gemm(device, &shader, product, error);
    }

    if (path == GR_VULKAN_BEST_PATH)
        path = choose_path(p);
    while (path < GR_VULKAN_SMALL_TILES && !fits(device, tilings[path]))
        path++;
    tiling tiles = tilings[path];
    gr_vulkan_gemm_shader shader = {
        &gemm_register_tiles,
        tiles.side,
        tiles.side,
        {threads_of(tiles), tiles.side, tiles.thread_rows, tiles.thread_columns, a_along_k,
         b_along_k, !converts && has_vectors(&product, 0), !converts && has_vectors(&product, 1),
         has_vectors(&product, 2), converts}};
    return gr_vulkan_run_gemm(device, &shader, product, error);
}
