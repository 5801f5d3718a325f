// From a product and a rung to its launches.
#include "mma/mma_ladder.h"

#include "backend/element.h"
#include "backend/extension.h"

#include <stdio.h>
#include <string.h>

extern const unsigned char gr_ptx_mma_add_splits[];

static gr_mma_plan plan_tiling(const gr_cuda_device *device, const gr_mma_rung *rung,
                               const gr_mma_tiling *tiling, const gr_gpu_product *p) {
    gr_gpu_tile_shape tile = {tiling->rows, tiling->columns,
                              GR_TILE_BYTES / (int64_t)gr_element_size(p->dtype)};
    int64_t most_parts = rung->splits ? GR_GPU_MOST_PARTS : 1;
    return (gr_mma_plan){tiling, gr_gpu_plan_split(p, tile, device->multiprocessors, most_parts)};
}

gr_mma_plan gr_mma_plan_product(const gr_cuda_device *device, const gr_mma_rung *rung,
                                const gr_gpu_product *p) {
    gr_mma_plan best = plan_tiling(device, rung, rung->tilings, p);
    for (int i = 1; i < GR_MMA_TILINGS && rung->tilings[i].kernel; i++) {
        gr_mma_plan other = plan_tiling(device, rung, &rung->tilings[i], p);
        if (other.split.cost < best.split.cost)
            best = other;
    }
    return best;
}

// Describes the operand as bytes × lines × matrices, to be copied a swizzled box at a time.
static bool encode_map(gr_cuda_device *device, gr_mma_arguments *arguments, int which,
                       gr_error *error) {
    static const char name[] = "cuTensorMapEncodeTiled";
    __typeof__(cuTensorMapEncodeTiled) *encode =
        (__typeof__(encode))gr_cuda_symbol(device->api, name);
    if (!encode)
        return gr_fail(error, GR_UNSUPPORTED, "the driver lacks %s", name);
    const gr_mma_operand *x = &arguments->operands[which];
    const cuuint64_t sizes[] = {x->line_bytes, x->lines, x->item_pitch ? arguments->items : 1};
    const cuuint64_t strides[] = {x->pitch, x->item_pitch ? x->item_pitch : x->pitch * x->lines};
    const cuuint32_t box[] = {GR_TILE_BYTES, GR_BOX_LINES, 1}, steps[] = {1, 1, 1};
    void *start = (void *)(uintptr_t)x->start; // NOLINT(performance-no-int-to-ptr): the API's way
    _Alignas(128) CUtensorMap map;
    CUresult result = encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 3, start, sizes, strides, box,
                             steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    memcpy(arguments->maps[which], &map, sizeof map);
    return gr_cuda_check(device->api, result, name, error);
}

static bool encode_maps(gr_cuda_device *device, gr_mma_arguments *arguments, gr_error *error) {
    return gr_cuda_enter(device, error) &&
           gr_cuda_leave(device, encode_map(device, arguments, GR_A, error) &&
                                     encode_map(device, arguments, GR_B, error));
}

// `p` is the product whose arguments these are.
static bool launch_tiles(gr_cuda_device *device, const gr_mma_rung *rung,
                         const gr_mma_tiling *tiling, const gr_gpu_product *p,
                         const gr_mma_arguments *arguments, gr_precision precision,
                         gr_error *error) {
    char name[48];
    snprintf(name, sizeof name, "%s_%s", tiling->kernel, gr_precision_name(precision));
    bool turing = device->architecture < 80;
    gr_gpu_kernel kernel = {name,
                            {turing ? rung->turing_ptx : rung->ptx},
                            .source = rung->file,
                            .target = rung->hopper ? "90a"
                                      : turing     ? "75"
                                                   : "80"};
    gr_gpu_work work = {.kernel = &kernel,
                        .grid = {{0}, {rung->threads}, (size_t)rung->shared_bytes},
                        .arguments = arguments};
    int64_t cluster = rung->clusters ? GR_WGMMA_CLUSTER : 1;
    gr_gpu_cover_tiles(&work, p, cluster * tiling->rows, tiling->columns);
    if (rung->hopper)
        work.grid.groups[0] =
            cluster * gr_smaller(work.grid.groups[0], device->multiprocessors / cluster);
    return gr_gpu_dispatch_gemm(&device->gpu, work, p->epilogue, error);
}

static bool add_splits(gr_cuda_device *device, const gr_gpu_stages *stages, gr_error *error) {
    static const gr_gpu_kernel kernel = {
        "mma_add_splits", {gr_ptx_mma_add_splits}, .source = "mma/add_splits.cu", .target = "75"};
    gr_gpu_work work = gr_gpu_cover_sum(stages, INT64_C(4) * GR_MMA_SUM_THREADS);
    work.kernel = &kernel;
    work.grid.threads[0] = GR_MMA_SUM_THREADS;
    return gr_cuda_launch_gemm(&device->gpu, work, &stages->sum, error);
}

static bool can_launch(const gr_cuda_device *device, const gr_mma_rung *rung,
                       const gr_gpu_product *p, gr_precision precision, gr_error *error) {
    const char *obstacle = gr_mma_obstacle(device, rung, precision);
    if (obstacle)
        return gr_fail(error, GR_UNSUPPORTED, "%s cannot run on %s: %s", rung->name,
                       device->gpu.name, obstacle);
    int64_t depth = p->k * (int64_t)gr_element_size(gr_mma_dtype(precision));
    if (p->m > GR_MMA_LONGEST || p->n > GR_MMA_LONGEST || depth > GR_MMA_LONGEST ||
        gr_gpu_tile_count(p, rung->tilings->rows, rung->tilings->columns) > GR_MMA_LONGEST)
        return gr_fail(error, GR_UNSUPPORTED,
                       "tensor cores take up to 2^30 rows, columns, tiles and bytes along k");
    return true;
}

static bool launch(gr_cuda_device *device, const gr_mma_rung *rung, const gr_gpu_product *p,
                   gr_precision precision, gr_error *error) {
    gr_mma_plan plan = gr_mma_plan_product(device, rung, p);
    gr_mma_arguments arguments = {
        .operands = {gr_mma_operand_of(rung, p, GR_A), gr_mma_operand_of(rung, p, GR_B)},
        .depth = (int)(plan.split.k * (int64_t)gr_element_size(p->dtype)),
        .items = (unsigned)p->batch.count,
        .p = gr_cuda_arguments_of(p)};
    if (rung->hopper && p->k > 0 && !encode_maps(device, &arguments, error))
        return false;
    if (plan.split.parts == 1)
        return launch_tiles(device, rung, plan.tiling, p, &arguments, precision, error);

    gr_gpu_stages stages;
    if (!gr_gpu_stage_split(&device->gpu, p, plan.split, &stages, error))
        return false;
    arguments.p = gr_cuda_arguments_of(&stages.parts);
    arguments.p.n = arguments.p.c_row_stride; // with its padding, so that the sum can read vectors
    bool done =
        launch_tiles(device, rung, plan.tiling, &stages.parts, &arguments, precision, error) &&
        add_splits(device, &stages, error);
    gr_gpu_release(&device->gpu, stages.scratch.buffer);
    return done;
}

bool gr_mma_launch(gr_cuda_device *device, const gr_mma_rung *rung, const gr_gpu_product *p,
                   gr_precision precision, gr_error *error) {
    return can_launch(device, rung, p, precision, error) &&
           launch(device, rung, p, precision, error);
}

bool gr_mma_multiply(gr_cuda_device *device, const gr_mma_rung *rung, gr_gpu_product p,
                     gr_precision precision, gr_error *error) {
    if (!gr_gpu_along_lines(&p, GR_C))
        gr_gpu_transpose(&p);
    gr_gpu_product ready = p;
    ready.dtype = gr_mma_dtype(precision);
    gr_gpu_matrix packed[2] = {0};
    bool done = can_launch(device, rung, &p, precision, error);
    for (int which = GR_A; done && which <= GR_B; which++) {
        if (gr_mma_must_pack(rung, &p, which)) {
            done = gr_mma_pack(device, &p, which, precision, &packed[which], error);
            ready.matrices[which] = packed[which];
        }
    }
    done = done && launch(device, rung, &ready, precision, error);
    gr_gpu_release(&device->gpu, packed[GR_A].buffer);
    gr_gpu_release(&device->gpu, packed[GR_B].buffer);
    return done;
}
