// The matmul instruction, as a product for the top rung.
#include "vulkan_gemm/product.h"

#include "tensor/element.h"

bool gr_vulkan_product_of(const gr_instruction *work, gr_vulkan_product *product, gr_error *error) {
    const gr_view *views[] = {&work->in[0], &work->in[1], &work->out};
    const int64_t *sizes = work->out.shape.sizes;
    int rows = work->out.shape.rank - 2, columns = rows + 1;
    *product = (gr_vulkan_product){.p = {.alpha = (float)work->matmul.alpha,
                                         .beta = (float)work->matmul.beta,
                                         .dtype = views[0]->dtype,
                                         .precision = work->matmul.precision,
                                         .batch_rank = (uint32_t)rows}};
    for (int i = 0; i < 3; i++) {
        gr_vulkan_layout *layout = &product->p.layouts[i];
        layout->line_stride = (uint64_t)views[i]->strides[i == 1 ? columns : rows];
        layout->depth_stride = (uint64_t)views[i]->strides[i == 1 ? rows : columns];
        for (int axis = 0; axis < rows; axis++)
            layout->batch_strides[axis] = sizes[axis] == 1 ? 0 : (uint64_t)views[i]->strides[axis];
        product->buffers[i] = (gr_vulkan_buffer *)views[i]->buffer;
        product->offsets[i] = (size_t)views[i]->offset * gr_element_size(views[i]->dtype);
    }
    for (int axis = 0; axis < rows; axis++) {
        if (sizes[axis] > INT32_MAX)
            return gr_fail(error, GR_UNSUPPORTED, "a batch on Vulkan must be smaller than 2^31");
        product->p.batch_sizes[axis] = (uint32_t)sizes[axis];
    }
    return gr_vulkan_size_product(product, sizes[rows], sizes[columns],
                                  views[0]->shape.sizes[columns], error);
}

bool gr_vulkan_matmul(gr_vulkan_device *device, const gr_instruction *work, gr_error *error) {
    gr_vulkan_product product;
    return gr_vulkan_product_of(work, &product, error) &&
           gr_vulkan_multiply(device, product, GR_VULKAN_BEST_PATH, error);
}
