// From a product and a rung to a launch.
#include "mma/mma_ladder.h"

#include "tensor/provider.h"
#include "tensor/walk.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST = 1 << 30 }; // the kernels count lines, tiles and a line's bytes in 32 bits

static int64_t tile_count(const gr_cuda_product *p, const gr_mma_tiling *tiles) {
    return p->batch.count * gr_divide_up(p->m, tiles->rows) * gr_divide_up(p->n, tiles->columns);
}

// A multiprocessor's share of the tiles, times the lines that it loads for each.
static int64_t cost(const gr_cuda_device *device, const gr_cuda_product *p,
                    const gr_mma_tiling *tiles) {
    return gr_divide_up(tile_count(p, tiles), device->multiprocessors) *
           (tiles->rows + tiles->columns);
}

// Describes the operand as bytes × lines × matrices, to be copied a swizzled tile at a time.
static bool encode_map(gr_cuda_device *device, gr_mma_job *job, int which, int tile_lines,
                       gr_error *error) {
    static const char name[] = "cuTensorMapEncodeTiled";
    __typeof__(cuTensorMapEncodeTiled) *encode =
        (__typeof__(encode))gr_cuda_symbol(device->api, name);
    if (!encode)
        return gr_fail(error, GR_UNSUPPORTED, "the driver lacks %s", name);
    const gr_mma_operand *x = &job->operands[which];
    const cuuint64_t sizes[] = {job->depth, x->lines, x->item_pitch ? job->p.batch.count : 1};
    const cuuint64_t strides[] = {x->pitch, x->item_pitch ? x->item_pitch : x->pitch * x->lines};
    const cuuint32_t box[] = {GR_TILE_BYTES, tile_lines, 1}, steps[] = {1, 1, 1};
    void *start = (void *)(uintptr_t)x->start; // NOLINT(performance-no-int-to-ptr): the API's way
    _Alignas(128) CUtensorMap map;
    CUresult result = encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 3, start, sizes, strides, box,
                             steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    memcpy(job->maps[which], &map, sizeof map);
    return gr_cuda_check(device->api, result, name, error);
}

bool gr_mma_launch(gr_cuda_device *device, const gr_mma_rung *rung, const gr_cuda_product *p,
                   const gr_mma_operand operands[2], gr_precision precision, gr_error *error) {
    const char *obstacle = gr_mma_obstacle(device, rung, precision);
    if (obstacle)
        return gr_fail(error, GR_UNSUPPORTED, "%s cannot run on %s: %s", rung->name, device->name,
                       obstacle);
    const gr_mma_tiling *tiles = &rung->tiles, *narrow = &rung->narrow_tiles;
    if (narrow->kernel && cost(device, p, narrow) < cost(device, p, tiles))
        tiles = narrow;
    int64_t blocks = tile_count(p, tiles), depth = p->k * gr_mma_element_bytes(precision);
    if (p->m > LONGEST || p->n > LONGEST || depth > LONGEST || blocks > LONGEST)
        return gr_fail(error, GR_UNSUPPORTED,
                       "tensor cores take up to 2^30 rows, columns, tiles and bytes along k");

    gr_mma_job job = {.operands = {operands[0], operands[1]},
                      .depth = (int)gr_divide_up(depth, GR_CHUNK_BYTES) * GR_CHUNK_BYTES,
                      .p = *p};
    if (rung->hopper)
        blocks = gr_smaller(blocks, device->multiprocessors);
    if (rung->hopper && depth > 0 &&
        !(gr_cuda_enter(device, error) && encode_map(device, &job, 0, tiles->rows, error) &&
          encode_map(device, &job, 1, tiles->columns, error)))
        return false;

    char name[48];
    snprintf(name, sizeof name, "%s_%s", tiles->kernel, gr_precision_name(precision));
    gr_cuda_kernel kernel = {device->architecture < 80 ? rung->turing_ptx : rung->ptx, name};
    gr_cuda_grid grid = {{blocks}, {rung->threads}, (size_t)rung->shared_bytes};
    const char *target = rung->hopper ? "90a" : device->architecture < 80 ? "75" : "80";
    return gr_cuda_add_epilogue(device, (gr_cuda_gemm_source){rung->file, target}, &kernel, &job.p,
                                error) &&
           gr_cuda_launch(device, &kernel, grid, &job, error);
}

bool gr_mma_multiply(gr_cuda_device *device, const gr_mma_rung *rung, gr_cuda_product p,
                     gr_dtype dtype, gr_precision precision, gr_error *error) {
    p = gr_cuda_orient(p, p.c_row_stride < p.c_column_stride);
    gr_mma_input a = {0}, b = {0};
    bool done =
        gr_mma_prepare(device, rung, &p, 0, dtype, precision, &a, error) &&
        gr_mma_prepare(device, rung, &p, 1, dtype, precision, &b, error) &&
        gr_mma_launch(device, rung, &p, (gr_mma_operand[]){a.operand, b.operand}, precision, error);
    gr_cuda_release(device, a.scratch);
    gr_cuda_release(device, b.scratch);
    return done;
}
