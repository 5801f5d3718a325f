// When to split k, and the two products that come of it.
#include "gpu/split.h"

#include "backend/element.h"

// A launch takes about as long as a processor needs to load this many bytes.
enum { LAUNCH_BYTES = 256 << 10 };

// A part's sum is written and read again, from memory that is about half as fast as the cache in
// which groups find each other's tiles.
enum { PART_BYTES = sizeof(float[2][2]) };

// Groups run in waves, and the last wave takes as long as a full one.
static gr_gpu_split plan(const gr_gpu_product *p, gr_gpu_tile_shape tile, int64_t processors,
                         int64_t parts) {
    int64_t k = gr_divide_up(p->k, parts * tile.depth) * tile.depth;
    int64_t waves = gr_divide_up(parts * gr_gpu_tile_count(p, tile.rows, tile.columns), processors);
    int64_t loads = (tile.rows + tile.columns) * k * (int64_t)gr_element_size(p->dtype);
    int64_t cost = waves * (loads + tile.rows * tile.columns * (int64_t)sizeof(float));
    if (parts > 1)
        cost += LAUNCH_BYTES + parts * p->batch.count * p->m * p->n * PART_BYTES / processors;
    return (gr_gpu_split){parts, parts > 1 ? k : p->k, cost};
}

gr_gpu_split gr_gpu_plan_split(const gr_gpu_product *product, gr_gpu_tile_shape tile,
                               int64_t processors, int64_t most_parts) {
    gr_gpu_split best = plan(product, tile, processors, 1);
    // After a few waves the last one hardly matters, and scratch memory would be large.
    if (product->batch.rank == GR_BATCH_AXES ||
        gr_gpu_tile_count(product, tile.rows, tile.columns) > 2 * processors)
        return best;
    for (int64_t parts = 2; parts <= most_parts && parts * tile.depth <= product->k; parts++) {
        gr_gpu_split other = plan(product, tile, processors, parts);
        if (other.cost < best.cost && (parts - 1) * other.k < product->k)
            best = other;
    }
    return best;
}

bool gr_gpu_stage_split(gr_gpu_device *device, const gr_gpu_product *product, gr_gpu_split split,
                        gr_gpu_stages *stages, gr_error *error) {
    const gr_gpu_batch *batch = &product->batch;
    int64_t parts = split.parts;
    gr_gpu_matrix sums = {.line_stride =
                              gr_divide_up(product->n, GR_GPU_PART_COLUMNS) * GR_GPU_PART_COLUMNS};
    sums.depth_stride = product->m * sums.line_stride;
    for (int axis = batch->rank; axis-- > 0; sums.depth_stride *= batch->sizes[axis])
        sums.batch_strides[axis] = sums.depth_stride;
    size_t bytes = (size_t)(parts * sums.depth_stride) * sizeof(float);
    sums.buffer = gr_gpu_allocate(device, bytes, error);
    *stages = (gr_gpu_stages){*product, *product, {sums.buffer, 0, bytes, false}};

    gr_gpu_product *p = &stages->sum;
    p->k = parts;
    p->dtype = GR_F32;
    p->matrices[GR_A] = sums;
    p->matrices[GR_B] = (gr_gpu_matrix){0};

    p = &stages->parts;
    p->alpha = 1, p->beta = 0;
    p->part_k = split.k;
    p->c_dtype = GR_F32;
    p->epilogue = NULL;
    p->matrices[GR_C] = sums;
    p->matrices[GR_C].depth_stride = 1;
    for (int axis = p->batch.rank++; axis >= 0; axis--) {
        p->batch.sizes[axis] = axis ? batch->sizes[axis - 1] : parts;
        for (gr_gpu_matrix *x = p->matrices; x <= p->matrices + GR_C; x++)
            x->batch_strides[axis] = axis ? x->batch_strides[axis - 1] : 0;
    }
    p->batch.count *= parts;
    p->matrices[GR_C].batch_strides[0] = sums.depth_stride;
    return sums.buffer != NULL;
}

gr_gpu_work gr_gpu_cover_sum(const gr_gpu_stages *stages, int64_t columns) {
    const gr_gpu_product *p = &stages->sum;
    double c_bytes = gr_gpu_matrix_bytes(p, GR_C) * (p->beta == 0 ? 1 : 2);
    double terms = (double)(p->k * p->batch.count * p->m * p->n);
    return (gr_gpu_work){
        .effort = {terms, terms * sizeof(float) + c_bytes},
        .grid.groups = {gr_gpu_tile_count(p, 1, columns)},
        .group_cost = columns * (p->k + 1) * (int64_t)sizeof(float) * GR_GPU_BYTE_COST,
        .arrays = {[GR_A] = stages->scratch, [GR_C] = gr_gpu_matrix_span(p, GR_C)}};
}
