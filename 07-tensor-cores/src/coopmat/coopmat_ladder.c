// The rungs, and their dispatches.
#include "coopmat/coopmat_ladder.h"

GR_VULKAN_SHADER(coopmat_direct);
GR_VULKAN_SHADER(coopmat_pack);
GR_VULKAN_SHADER(coopmat_shared_tiles);

enum { PADDING = 32, SUBGROUPS = 4, SHARED_LINE_BYTES = 80 }; // as in the shaders

const gr_coopmat_rung gr_coopmat_ladder[] = {
    {"coopmat", &coopmat_direct, 1},
    {"coopmat-shared", &coopmat_shared_tiles, 4},
};

static bool fits(const gr_vulkan_device *device, gr_vulkan_shape shape, int64_t side) {
    int64_t tiles = 2 * side * (shape.m + shape.n) * SHARED_LINE_BYTES;
    return tiles + (int64_t)sizeof(float[SUBGROUPS]) * shape.m * shape.n <= device->shared_bytes;
}

// A driver that cuts loops off would cut the one over k. lavapipe 26.2, if it is forced to
// subgroups of 16, still offers matrices of 8 × 8 and then crashes in compiling them.
bool gr_coopmat_takes(const gr_vulkan_device *device, gr_vulkan_shape shape) {
    return PADDING % shape.m == 0 && PADDING % shape.n == 0 && PADDING % shape.k == 0 &&
           shape.k % 8 == 0 && fits(device, shape, 1) &&
           SUBGROUPS * device->subgroup_size <= device->most_threads &&
           device->most_iterations == INT64_MAX &&
           !(device->emulated && device->subgroup_size > shape.m);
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

// Also gives the elements of the whole batch.
static gr_vulkan_layout packed_layout(const gr_vulkan_product_arguments *p, int which,
                                      size_t *count) {
    gr_vulkan_layout layout = {.line_stride = (uint64_t)padded(p->k), .depth_stride = 1};
    *count = layout.line_stride * (size_t)padded(which ? p->n : p->m);
    for (uint32_t axis = p->batch_rank; axis-- > 0; *count *= p->batch_sizes[axis])
        layout.batch_strides[axis] = *count;
    return layout;
}

bool gr_coopmat_pack(gr_vulkan_device *device, const gr_vulkan_product *product, int which,
                     gr_vulkan_buffer **packed, gr_error *error) {
    const gr_vulkan_product_arguments *p = &product->p;
    size_t count;
    packed_layout(p, which, &count);
    *packed = NULL;
    if (count == 0)
        return true;
    *packed = gr_vulkan_allocate(device, 2 * count, error);
    const gr_vulkan_layout *source = &p->layouts[which];
    gr_vulkan_work work = {
        .shader = &coopmat_pack,
        .constants = {(uint32_t)which, source->depth_stride <= source->line_stride},
        .groups = (int64_t)count / PADDING / PADDING,
        .arrays[3] = {*packed, 0, 2 * count, true},
        .arguments = p,
        .argument_bytes = sizeof *p};
    work.arrays[which] = gr_vulkan_matrix_bytes(product, which);
    return *packed && gr_vulkan_dispatch(device, &work, error);
}

bool gr_coopmat_dispatch(gr_vulkan_device *device, const gr_coopmat_rung *rung,
                         gr_vulkan_shape shape, gr_vulkan_product product,
                         gr_vulkan_buffer *const packed[2], gr_error *error) {
    gr_vulkan_product_arguments *p = &product.p;
    // Smaller tiles for a smaller product, or for less shared memory.
    uint32_t side = rung->side;
    while (side > 1 &&
           (!fits(device, shape, side) || (p->m <= side * shape.m && p->n <= side * shape.n)))
        side /= 2;
    gr_vulkan_work work = {
        .shader = rung->shader,
        .constants = {SUBGROUPS * (uint32_t)device->subgroup_size, shape.m, shape.n, shape.k, side},
        .whole_subgroups = true,
        .groups = gr_divide_up(p->m, 2 * (int64_t)side * shape.m) *
                  gr_divide_up(p->n, 2 * (int64_t)side * shape.n),
        .arrays[2] = gr_vulkan_matrix_bytes(&product, 2),
        .arguments = p,
        .argument_bytes = sizeof *p};
    for (uint32_t axis = 0; axis < p->batch_rank; axis++)
        work.groups *= p->batch_sizes[axis];
    for (int which = 0; which < 2; which++) {
        size_t count;
        p->layouts[which] = packed_layout(p, which, &count);
        work.arrays[which] = (gr_vulkan_array){packed[which], 0, 2 * count, false};
    }
    return gr_vulkan_finish_product(device, work, p, error);
}

bool gr_coopmat_multiply(gr_vulkan_device *device, const gr_coopmat_rung *rung,
                         gr_vulkan_shape shape, gr_vulkan_product product, gr_error *error) {
    gr_vulkan_buffer *packed[2] = {0};
    bool done = gr_coopmat_pack(device, &product, 0, &packed[0], error) &&
                gr_coopmat_pack(device, &product, 1, &packed[1], error) &&
                gr_coopmat_dispatch(device, rung, shape, product, packed, error);
    gr_vulkan_release(device, packed[0]);
    gr_vulkan_release(device, packed[1]);
    return done;
}
