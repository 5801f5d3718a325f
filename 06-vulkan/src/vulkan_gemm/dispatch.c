// From a product and a shader to dispatches.
#include "vulkan_gemm/product.h"

#include "tensor/element.h"

#include <string.h>

bool gr_vulkan_size_product(gr_vulkan_product *product, int64_t m, int64_t n, int64_t k,
                            gr_error *error) {
    if (m > INT32_MAX || n > INT32_MAX || k > INT32_MAX)
        return gr_fail(error, GR_UNSUPPORTED, "a matrix on Vulkan must have sides below 2^31");
    product->p.m = (uint32_t)m;
    product->p.n = (uint32_t)n;
    product->p.k = (uint32_t)k;
    return true;
}

gr_vulkan_array gr_vulkan_matrix_bytes(const gr_vulkan_product *product, int which) {
    const gr_vulkan_product_arguments *p = &product->p;
    const gr_vulkan_layout *layout = &p->layouts[which];
    uint64_t lines = which == 1 ? p->n : p->m, depth = which == 2 ? p->n : p->k;
    if (depth == 0)
        return (gr_vulkan_array){0};
    uint64_t last = (lines - 1) * layout->line_stride + (depth - 1) * layout->depth_stride;
    for (uint32_t axis = 0; axis < p->batch_rank; axis++)
        last += (p->batch_sizes[axis] - 1) * layout->batch_strides[axis];
    size_t size = which == 2 ? sizeof(float) : gr_element_size((gr_dtype)p->dtype);
    return (gr_vulkan_array){product->buffers[which], product->offsets[which], (last + 1) * size,
                             which == 2};
}

bool gr_vulkan_finish_product(gr_vulkan_device *device, gr_vulkan_work work,
                              gr_vulkan_product_arguments *p, gr_error *error) {
    const gr_vulkan_epilogue *epilogue = device->epilogue;
    if (epilogue) {
        memcpy(p->words, epilogue->words, sizeof p->words);
        work.addressed = epilogue->arrays;
        work.addressed_count = epilogue->array_count;
        work.shader = epilogue->shader_for(epilogue->context, work.shader,
                                           gr_vulkan_is_far(device, &work), error);
    }
    return work.shader && gr_vulkan_dispatch(device, &work, error);
}

bool gr_vulkan_run_gemm(gr_vulkan_device *device, const gr_vulkan_gemm_shader *shader,
                        gr_vulkan_product product, gr_error *error) {
    gr_vulkan_product_arguments *p = &product.p;
    gr_vulkan_work work = {.shader = shader->shader, .arguments = p, .argument_bytes = sizeof *p};
    for (int i = 0; i < GR_VULKAN_CONSTANTS; i++)
        work.constants[i] = shader->constants[i];
    work.groups = gr_divide_up(p->m, shader->rows) * gr_divide_up(p->n, shader->columns);
    for (uint32_t axis = 0; axis < p->batch_rank; axis++)
        work.groups *= p->batch_sizes[axis];

    // Even if the driver unrolls nothing, no shader loops 128 times for each k. A multiple of four
    // keeps the vectors of the next piece aligned.
    int64_t longest = device->most_iterations / 128 / 4 * 4, left = p->k;
    size_t size = gr_element_size((gr_dtype)p->dtype);
    do {
        p->k = (uint32_t)(left < longest ? left : longest);
        for (int i = 0; i < 3; i++)
            work.arrays[i] = gr_vulkan_matrix_bytes(&product, i);
        if (!(p->k == left ? gr_vulkan_finish_product(device, work, p, error)
                           : gr_vulkan_dispatch(device, &work, error)))
            return false;
        for (int i = 0; i < 2; i++)
            product.offsets[i] += p->k * p->layouts[i].depth_stride * size;
        p->beta = 1; // the next piece adds to this one
        left -= p->k;
    } while (left > 0);
    return true;
}
