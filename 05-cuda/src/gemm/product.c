// From a product of any shape and strides to a launch.
#include "gemm/product.h"

#include "gemm/tiles.h"

#include <string.h>

extern const unsigned char gr_ptx_gemm_pack[], gr_ptx_gemm_skinny[], gr_ptx_gemm_warp_tiles[];

typedef struct tiling {
    int64_t rows, columns, depth, threads;
    const char *kernels[2][2]; // by whether A, and then B, is read along k
} tiling;

static const tiling large_tiles = {
    GR_LARGE_ROWS,
    GR_LARGE_COLUMNS,
    GR_LARGE_DEPTH,
    GR_LARGE_THREADS,
    {{"gemm_large_tn", "gemm_large_tt"}, {"gemm_large_nn", "gemm_large_nt"}}};
static const tiling small_tiles = {
    GR_SMALL_ROWS,
    GR_SMALL_COLUMNS,
    GR_SMALL_DEPTH,
    GR_SMALL_THREADS,
    {{"gemm_small_tn", "gemm_small_tt"}, {"gemm_small_nn", "gemm_small_nt"}}};

// Cᵀ = Bᵀ·Aᵀ is the same work with the operands' roles swapped.
static gr_cuda_product transposed(gr_cuda_product p) {
    gr_cuda_product t = p;
    t.m = p.n;
    t.n = p.m;
    t.a = p.b;
    t.b = p.a;
    t.c_row_stride = p.c_column_stride;
    t.c_column_stride = p.c_row_stride;
    t.transposed = !p.transposed;
    return t;
}

// Is a matrix made of whole, aligned float4s along an axis of this length and stride?
static bool has_vectors(uint64_t start, int64_t length, int64_t stride, int64_t other_stride,
                        const gr_cuda_batch *batch, const int64_t *batch_strides) {
    bool aligned = start % 16 == 0 && length % 4 == 0 && stride == 1 && other_stride % 4 == 0;
    for (int axis = 0; axis < batch->rank; axis++)
        aligned = aligned && batch_strides[axis] % 4 == 0;
    return aligned;
}

gr_cuda_product gr_cuda_orient(gr_cuda_product p, bool transpose) {
    if (transpose)
        p = transposed(p);
    p.c_takes_vectors =
        has_vectors(p.c, p.n, p.c_column_stride, p.c_row_stride, &p.batch, p.c_batch_strides);
    return p;
}

static bool can_read_vectors(const gr_cuda_product *p, const gr_cuda_operand *x, int64_t lines) {
    if (x->depth_stride == 1)
        return has_vectors(x->start, p->k, 1, x->line_stride, &p->batch, x->batch_strides);
    return has_vectors(x->start, lines, x->line_stride, x->depth_stride, &p->batch,
                       x->batch_strides);
}

// Points `x` at a dense, padded f32 copy of itself in `*scratch`, which lies the same way.
static bool pack(gr_cuda_device *device, const gr_cuda_product *p, gr_cuda_operand *x,
                 int64_t lines, gr_dtype dtype, gr_precision precision, gr_cuda_buffer **scratch,
                 gr_error *error) {
    bool along_k = x->depth_stride <= x->line_stride;
    gr_cuda_packing job = {.batch = p->batch,
                           .source = x->start,
                           .dtype = dtype,
                           .precision = dtype == GR_F32 ? precision : GR_PRECISION_F32,
                           .outer_stride = along_k ? x->line_stride : x->depth_stride,
                           .inner_stride = along_k ? x->depth_stride : x->line_stride,
                           .outer = along_k ? lines : p->k,
                           .inner = along_k ? p->k : lines};
    memcpy(job.batch_strides, x->batch_strides, sizeof job.batch_strides);
    job.padded = gr_divide_up(job.inner, 4) * 4;

    int64_t count = job.outer * job.padded;
    for (int axis = p->batch.rank - 1; axis >= 0; axis--) {
        x->batch_strides[axis] = count;
        count *= p->batch.sizes[axis];
    }
    *scratch = gr_cuda_allocate(device, (size_t)count * sizeof(float), error);
    if (!*scratch)
        return false;
    x->start = job.target = (*scratch)->address;
    x->line_stride = along_k ? job.padded : 1;
    x->depth_stride = along_k ? 1 : job.padded;
    gr_cuda_grid grid = {{gr_divide_up(count, GR_PACK_THREADS)}, {GR_PACK_THREADS}, 0};
    return gr_cuda_launch(device, &(gr_cuda_kernel){gr_ptx_gemm_pack, "gemm_pack"}, grid, &job,
                          error);
}

static int64_t tile_count(const gr_cuda_product *p, const tiling *tiles) {
    return p->batch.count * gr_divide_up(p->m, tiles->rows) * gr_divide_up(p->n, tiles->columns);
}

// The blocks run in waves, and the last wave takes as long as a full one. So count each
// multiprocessor's work, padding and all; a small tile costs about 1.3 times as much per result.
static const tiling *choose_tiles(const gr_cuda_device *device, const gr_cuda_product *p) {
    int64_t large = gr_divide_up(tile_count(p, &large_tiles), device->multiprocessors) *
                    large_tiles.rows * large_tiles.columns;
    int64_t small = gr_divide_up(tile_count(p, &small_tiles), device->multiprocessors) *
                    small_tiles.rows * small_tiles.columns;
    return 10 * large <= 13 * small ? &large_tiles : &small_tiles;
}

bool gr_cuda_add_epilogue(gr_cuda_device *device, gr_cuda_gemm_source source,
                          gr_cuda_kernel *kernel, gr_cuda_product *product, gr_error *error) {
    const gr_cuda_epilogue *epilogue = device->epilogue;
    if (!epilogue)
        return true;
    memcpy(product->words, epilogue->words, sizeof product->words);
    kernel->ptx = epilogue->ptx_for(epilogue->context, &source, kernel->name, error);
    return kernel->ptx != NULL;
}

static bool launch_tiles(gr_cuda_device *device, gr_cuda_product *p, const tiling *tiles,
                         gr_error *error) {
    int64_t floats =
        2 * tiles->depth * (tiles->rows + tiles->columns + 2 * (int64_t)GR_TILE_PADDING);
    gr_cuda_grid grid = {{tile_count(p, tiles)}, {tiles->threads}, (size_t)floats * sizeof(float)};
    gr_cuda_kernel kernel = {gr_ptx_gemm_warp_tiles,
                             tiles->kernels[p->a.depth_stride == 1][p->b.depth_stride == 1]};
    gr_cuda_gemm_source source = {"gemm/warp_tiles.cu", "75"};
    return gr_cuda_add_epilogue(device, source, &kernel, p, error) &&
           gr_cuda_launch(device, &kernel, grid, p, error);
}

static bool launch_skinny(gr_cuda_device *device, gr_cuda_product *p, gr_error *error) {
    bool along_k = p->b.depth_stride <= p->b.line_stride || p->n == 1;
    gr_cuda_kernel kernel = {gr_ptx_gemm_skinny,
                             along_k ? "gemm_skinny_along_k" : "gemm_skinny_across"};
    int64_t blocks = p->batch.count * gr_divide_up(p->n, along_k ? GR_SKINNY_WARPS : 32);
    gr_cuda_gemm_source source = {"gemm/skinny.cu", "75"};
    return gr_cuda_add_epilogue(device, source, &kernel, p, error) &&
           gr_cuda_launch(device, &kernel, (gr_cuda_grid){{blocks}, {32, GR_SKINNY_WARPS}, 0}, p,
                          error);
}

bool gr_cuda_multiply(gr_cuda_device *device, gr_cuda_product p, gr_dtype dtype,
                      gr_precision precision, gr_cuda_path path, gr_error *error) {
    if (p.k > INT32_MAX)
        return gr_fail(error, GR_UNSUPPORTED, "%s multiplies inner sizes below 2^31", device->name);
    bool skinny = path == GR_CUDA_BEST_PATH && (p.m <= GR_SKINNY_ROWS || p.n <= GR_SKINNY_ROWS);
    p = gr_cuda_orient(p, skinny ? p.n < p.m : p.c_row_stride < p.c_column_stride);

    gr_cuda_operand *operands[] = {&p.a, &p.b};
    const int64_t lines[] = {p.m, p.n};
    gr_cuda_buffer *scratch[2] = {0};
    bool done = true, converts = dtype != GR_F32 || precision != GR_PRECISION_F32;
    for (int i = 0; i < 2 && done && p.k > 0; i++)
        if (converts || (!skinny && !can_read_vectors(&p, operands[i], lines[i])))
            done = pack(device, &p, operands[i], lines[i], dtype, precision, &scratch[i], error);

    const tiling *tiles = path == GR_CUDA_LARGE_TILES   ? &large_tiles
                          : path == GR_CUDA_SMALL_TILES ? &small_tiles
                                                        : choose_tiles(device, &p);
    done = done &&
           (skinny ? launch_skinny(device, &p, error) : launch_tiles(device, &p, tiles, error));
    gr_cuda_release(device, scratch[0]);
    gr_cuda_release(device, scratch[1]);
    return done;
}
