// The rungs, and their dispatches.
#include "coopmat/coopmat_ladder.h"

#include "cards.h"
#include "gpu/split.h"

GR_VULKAN_SHADER(coopmat_add_splits);
GR_VULKAN_SHADER(coopmat_direct);
GR_VULKAN_SHADER(coopmat_pack);
GR_VULKAN_SHADER(coopmat_shared_tiles);

enum { PADDING = 32, DEPTH = 32, CHUNK = 8, SUBGROUPS = 4, SUM_THREADS = 128 }; // as in the shaders

// Vulkan does not say how many workgroups a device runs at once. This is a middling card's number.
enum { PROCESSORS = 64 };

const gr_coopmat_rung gr_coopmat_ladder[] = {
    {"coopmat", &coopmat_direct, 1, false},
    {"coopmat-shared", &coopmat_shared_tiles, 4, true},
};

// Each line has a spare chunk, and the lines may lie either way.
static int64_t tile_bytes(int64_t lines) {
    return 2 * (lines * DEPTH + CHUNK * (lines > DEPTH ? lines : DEPTH));
}

static bool fits(const gr_vulkan_device *device, gr_vulkan_shape shape, int64_t side) {
    int64_t tiles = tile_bytes(2 * side * shape.m) + tile_bytes(2 * side * shape.n);
    return tiles + (int64_t)sizeof(float[SUBGROUPS]) * shape.m * shape.n <= device->shared_bytes;
}

// A driver that cuts loops off would cut the one over k. lavapipe 26.2, if it is forced to
// subgroups of 16, still offers matrices of 8 × 8 and then crashes in compiling them.
bool gr_coopmat_takes(const gr_vulkan_device *device, gr_vulkan_shape shape) {
    return !gr_lacks_tensor_cores(device->gpu.model) && PADDING % shape.m == 0 &&
           PADDING % shape.n == 0 && PADDING % shape.k == 0 &&
           (shape.m | shape.n | shape.k) % CHUNK == 0 && fits(device, shape, 1) &&
           SUBGROUPS * device->subgroup_size <= device->most_threads &&
           device->gpu.most_iterations == INT64_MAX &&
           !(device->gpu.emulated && device->subgroup_size > shape.m);
}

const gr_vulkan_shape *gr_coopmat_best_shape(const gr_vulkan_device *device) {
    const gr_vulkan_shape *best = NULL;
    for (const gr_vulkan_shape *x = device->shapes; x < device->shapes + device->shape_count; x++)
        if (gr_coopmat_takes(device, *x) &&
            (!best || x->m * x->n * x->k > best->m * best->n * best->k))
            best = x;
    return best;
}

static int64_t padded(int64_t length) {
    return gr_divide_up(length, PADDING) * PADDING;
}

static int64_t packed_count(const gr_gpu_product *p, int which) {
    return padded(p->k) * padded(gr_gpu_lines(p, which));
}

gr_gpu_matrix gr_coopmat_packed(const gr_gpu_product *p, int which) {
    gr_gpu_matrix layout = {.line_stride = padded(p->k), .depth_stride = 1};
    int64_t stride = packed_count(p, which);
    for (int axis = p->batch.rank; axis-- > 0; stride *= p->batch.sizes[axis])
        layout.batch_strides[axis] = stride;
    return layout;
}

static gr_gpu_span packed_span(const gr_gpu_product *p, int which, gr_gpu_buffer *buffer,
                               bool written) {
    return (gr_gpu_span){buffer, 0, 2 * (size_t)(p->batch.count * packed_count(p, which)), written};
}

bool gr_coopmat_pack(gr_vulkan_device *device, const gr_gpu_product *product, int which,
                     gr_gpu_matrix *packed, gr_error *error) {
    int64_t count = product->batch.count * packed_count(product, which);
    *packed = gr_coopmat_packed(product, which);
    if (count == 0)
        return true;
    packed->buffer = gr_gpu_allocate(&device->gpu, 2 * (size_t)count, error);
    gr_gpu_work work = {.kernel = &coopmat_pack,
                        .constants = {(uint32_t)which, gr_gpu_along_lines(product, which)},
                        .grid.groups = {count / PADDING / PADDING},
                        .group_cost = (int64_t)PADDING * PADDING / 4 * GR_GPU_ELEMENT_COST,
                        .arrays[3] = packed_span(product, which, packed->buffer, true)};
    work.arrays[which] = gr_gpu_matrix_span(product, which);
    gr_gpu_product plain = *product;
    plain.epilogue = NULL;
    return packed->buffer && gr_vulkan_dispatch_gemm(&device->gpu, work, &plain, error);
}

// Is it f16, in aligned chunks along k or else across it?
static bool lies_in_chunks(const gr_gpu_product *p, int which, bool k_major) {
    const gr_gpu_matrix *x = &p->matrices[which];
    int64_t lines = k_major ? gr_gpu_lines(p, which) : p->k;
    int64_t strides = lines == 1 ? 0 : k_major ? x->line_stride : x->depth_stride;
    for (int axis = 0; axis < p->batch.rank; axis++)
        strides |= x->batch_strides[axis];
    return p->dtype == GR_F16 && (k_major ? x->depth_stride : x->line_stride) == 1 &&
           strides % CHUNK == 0 && x->offset % sizeof(uint16_t[CHUNK]) == 0;
}

static bool dispatch_tiles(gr_vulkan_device *device, const gr_coopmat_rung *rung, gr_gpu_work work,
                           gr_gpu_tile_shape tile, const gr_gpu_product *p, gr_error *error) {
    gr_gpu_cover_tiles(&work, p, tile.rows, tile.columns);
    for (int which = GR_A; which <= GR_B && !rung->in_place; which++) // it reads the padding too
        work.arrays[which] = packed_span(p, which, p->matrices[which].buffer, false);
    return gr_vulkan_dispatch_gemm(&device->gpu, work, p, error);
}

bool gr_coopmat_dispatch(gr_vulkan_device *device, const gr_coopmat_rung *rung,
                         gr_vulkan_shape shape, const gr_gpu_product *p, gr_error *error) {
    // Smaller tiles for a smaller product, or for less shared memory.
    uint32_t side = rung->side;
    while (side > 1 && (!fits(device, shape, side) ||
                        (p->m <= (int64_t)side * shape.m && p->n <= (int64_t)side * shape.n)))
        side /= 2;
    gr_gpu_tile_shape tile = {2 * (int64_t)side * shape.m, 2 * (int64_t)side * shape.n, DEPTH};
    gr_gpu_work work = {.kernel = rung->shader,
                        .constants = {SUBGROUPS * (uint32_t)device->subgroup_size, shape.m, shape.n,
                                      shape.k, side, lies_in_chunks(p, GR_A, true),
                                      lies_in_chunks(p, GR_B, true)},
                        .whole_subgroups = true};
    gr_gpu_split split =
        gr_gpu_plan_split(p, tile, PROCESSORS, rung->in_place ? GR_GPU_MOST_PARTS : 1);
    if (split.parts == 1)
        return dispatch_tiles(device, rung, work, tile, p, error);

    gr_gpu_stages stages;
    if (!gr_gpu_stage_split(&device->gpu, p, split, &stages, error))
        return false;
    gr_gpu_work sum = gr_gpu_cover_sum(&stages, SUM_THREADS);
    sum.kernel = &coopmat_add_splits;
    bool done = dispatch_tiles(device, rung, work, tile, &stages.parts, error) &&
                gr_vulkan_dispatch_gemm(&device->gpu, sum, &stages.sum, error);
    gr_gpu_release(&device->gpu, stages.scratch.buffer);
    return done;
}

bool gr_coopmat_multiply(gr_vulkan_device *device, const gr_coopmat_rung *rung,
                         gr_vulkan_shape shape, gr_gpu_product product, gr_error *error) {
    if (!gr_gpu_along_lines(&product, GR_C))
        gr_gpu_transpose(&product);
    gr_gpu_product ready = product;
    ready.dtype = GR_F16;
    gr_gpu_matrix packed[2] = {0};
    bool done = true;
    for (int which = GR_A; done && which <= GR_B; which++) {
        if (!rung->in_place ||
            !(lies_in_chunks(&product, which, true) || lies_in_chunks(&product, which, false))) {
            done = gr_coopmat_pack(device, &product, which, &packed[which], error);
            ready.matrices[which] = packed[which];
        }
    }
    done = done && gr_coopmat_dispatch(device, rung, shape, &ready, error);
    gr_gpu_release(&device->gpu, packed[GR_A].buffer);
    gr_gpu_release(&device->gpu, packed[GR_B].buffer);
    return done;
}
