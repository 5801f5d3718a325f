// The top rung's kernels: which one serves a product, and with what arguments.
#include "backend/cuda_backend.h"
#include "gemm/tiles.h"

#include <string.h>

extern const unsigned char gr_ptx_gemm_pack[], gr_ptx_gemm_skinny[], gr_ptx_gemm_skinny_weights[],
    gr_ptx_gemm_warp_tiles[], gr_ptx_gemm_weight_tiles[];

_Static_assert((int)GR_CUDA_EPILOGUE_WORDS == GR_GPU_EPILOGUE_WORDS, "the kernels carry them all");

#define KERNEL(file, entry) \
    { entry, {gr_ptx_gemm_##file}, .source = "gemm/" #file ".cu", .target = "75" }
#define TILES(size, ways) KERNEL(warp_tiles, "gemm_" #size "_" #ways)

typedef struct tile_size {
    int64_t rows, columns, depth, threads;
    gr_gpu_kernel kernels[2][2]; // by whether A, and then B, is K-major
    gr_gpu_kernel for_weights;   // where B has a format
} tile_size;

static const tile_size large = {
    GR_LARGE_ROWS,
    GR_LARGE_COLUMNS,
    GR_LARGE_DEPTH,
    GR_LARGE_THREADS,
    {{TILES(large, tn), TILES(large, tt)}, {TILES(large, nn), TILES(large, nt)}},
    KERNEL(weight_tiles, "gemm_large_weights")};
static const tile_size small = {
    GR_SMALL_ROWS,
    GR_SMALL_COLUMNS,
    GR_SMALL_DEPTH,
    GR_SMALL_THREADS,
    {{TILES(small, tn), TILES(small, tt)}, {TILES(small, nn), TILES(small, nt)}},
    KERNEL(weight_tiles, "gemm_small_weights")};

// The blocks run in waves, and the last wave takes as long as a full one. So count each
// multiprocessor's results, padding and all.
static int64_t share(const gr_gpu_device *device, const gr_gpu_product *p, const tile_size *size) {
    int64_t tiles = gr_gpu_tile_count(p, size->rows, size->columns);
    return gr_divide_up(tiles, ((const gr_cuda_device *)device)->multiprocessors) * size->rows *
           size->columns;
}

gr_gpu_tiling gr_cuda_tiles(const gr_gpu_device *device, const gr_gpu_product *p,
                            gr_gpu_path path) {
    // A small tile costs about 1.3 times as much per result.
    if (path == GR_GPU_BEST_PATH && 10 * share(device, p, &large) <= 13 * share(device, p, &small))
        path = GR_GPU_LARGE_TILES;
    const tile_size *size = path == GR_GPU_LARGE_TILES ? &large : &small;
    int64_t floats = 2 * size->depth * (size->rows + size->columns + 2 * (int64_t)GR_TILE_PADDING);
    bool a_k_major = p->matrices[GR_A].depth_stride == 1,
         b_k_major = p->matrices[GR_B].depth_stride == 1;
    return (gr_gpu_tiling){
        p->b_format == GR_WEIGHTS_PLAIN ? &size->kernels[a_k_major][b_k_major] : &size->for_weights,
        size->rows, size->columns,
        .grid = {.threads = {size->threads}, .shared_bytes = (size_t)floats * sizeof(float)}};
}

gr_gpu_tiling gr_cuda_skinny(const gr_gpu_product *p) {
    static const gr_gpu_kernel kernels[] = {KERNEL(skinny, "gemm_skinny_across"),
                                            KERNEL(skinny, "gemm_skinny_along_k")};
    static const gr_gpu_kernel for_weights = KERNEL(skinny_weights, "gemm_skinny_weights");
    bool plain = p->b_format == GR_WEIGHTS_PLAIN;
    bool k_major = gr_gpu_along_lines(p, GR_B) || p->n == 1;
    return (gr_gpu_tiling){plain ? &kernels[k_major] : &for_weights, GR_SKINNY_ROWS,
                           k_major ? GR_SKINNY_WARPS : 32, .grid.threads = {32, GR_SKINNY_WARPS}};
}

gr_cuda_operand gr_cuda_operand_of(const gr_gpu_matrix *x) {
    gr_cuda_operand operand = {
        gr_gpu_address(x->buffer, x->offset), x->line_stride, x->depth_stride, {0}};
    memcpy(operand.batch_strides, x->batch_strides, sizeof operand.batch_strides);
    return operand;
}

gr_cuda_product gr_cuda_arguments_of(const gr_gpu_product *product) {
    const gr_gpu_matrix *c = &product->matrices[GR_C];
    gr_cuda_product p = {.m = product->m,
                         .n = product->n,
                         .k = product->k,
                         .alpha = product->alpha,
                         .beta = product->beta,
                         .batch = product->batch,
                         .a = gr_cuda_operand_of(&product->matrices[GR_A]),
                         .b = gr_cuda_operand_of(&product->matrices[GR_B]),
                         .b_format = (int)product->b_format,
                         .c = gr_gpu_address(c->buffer, c->offset),
                         .c_dtype = product->c_dtype,
                         .c_row_stride = c->line_stride,
                         .c_column_stride = c->depth_stride,
                         // An epilogue's vectors lie along the caller's rows.
                         .c_takes_vectors = gr_gpu_aligns_vectors(product, GR_C, true) &&
                                            !(product->epilogue && product->transposed),
                         .transposed = product->transposed};
    memcpy(p.c_batch_strides, c->batch_strides, sizeof p.c_batch_strides);
    if (product->epilogue)
        memcpy(p.words, product->epilogue->words, sizeof p.words);
    return p;
}

bool gr_cuda_launch_gemm(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_product *product,
                         gr_error *error) {
    gr_cuda_product p = gr_cuda_arguments_of(product);
    work.arguments = &p;
    return gr_gpu_dispatch_gemm(device, work, product->epilogue, error);
}

bool gr_cuda_pack(gr_gpu_device *device, const gr_gpu_product *p, int which,
                  const gr_gpu_matrix *target, gr_error *error) {
    const gr_gpu_matrix *x = &p->matrices[which];
    bool k_major = target->depth_stride == 1;
    int64_t lines = gr_gpu_lines(p, which);
    gr_cuda_packing packing = {.batch = p->batch,
                               .source = gr_gpu_address(x->buffer, x->offset),
                               .dtype = p->dtype,
                               .precision = p->dtype == GR_F32 ? p->precision : GR_PRECISION_F32,
                               .outer_stride = k_major ? x->line_stride : x->depth_stride,
                               .inner_stride = k_major ? x->depth_stride : x->line_stride,
                               .outer = k_major ? lines : p->k,
                               .inner = k_major ? p->k : lines,
                               .padded = k_major ? target->line_stride : target->depth_stride,
                               .target = target->buffer->address};
    memcpy(packing.batch_strides, x->batch_strides, sizeof packing.batch_strides);
    int64_t count = p->batch.count * packing.outer * packing.padded;
    gr_gpu_kernel kernel = GR_CUDA_KERNEL(gr_ptx_gemm_pack, "gemm_pack");
    gr_gpu_work work = {.kernel = &kernel,
                        .grid = {{gr_divide_up(count, GR_PACK_THREADS)}, {GR_PACK_THREADS}, 0},
                        .arguments = &packing,
                        .effort.bytes =
                            gr_gpu_matrix_bytes(p, which) + (double)count * sizeof(float)};
    return gr_gpu_dispatch(device, &work, error);
}
