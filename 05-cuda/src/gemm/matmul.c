// The matmul instruction, as a product for the top rung.
#include "gemm/product.h"

#include "cuda/plan.h"

gr_cuda_product gr_cuda_product_of(const gr_instruction *work) {
    const gr_view *a = &work->in[0], *b = &work->in[1], *c = &work->out;
    int rows = c->shape.rank - 2, columns = rows + 1;
    gr_cuda_product p = {
        .m = c->shape.sizes[rows],
        .n = c->shape.sizes[columns],
        .k = a->shape.sizes[columns],
        .alpha = (float)work->matmul.alpha,
        .beta = (float)work->matmul.beta,
        .batch.count = 1,
        .a = {gr_cuda_array_of(a).start, a->strides[rows], a->strides[columns], {0}},
        .b = {gr_cuda_array_of(b).start, b->strides[columns], b->strides[rows], {0}},
        .c = gr_cuda_array_of(c).start,
        .c_row_stride = c->strides[rows],
        .c_column_stride = c->strides[columns],
    };
    for (int axis = 0; axis < rows; axis++) {
        if (c->shape.sizes[axis] == 1)
            continue;
        int place = p.batch.rank++;
        p.batch.count *= p.batch.sizes[place] = c->shape.sizes[axis];
        p.a.batch_strides[place] = a->strides[axis];
        p.b.batch_strides[place] = b->strides[axis];
        p.c_batch_strides[place] = c->strides[axis];
    }
    return p;
}

bool gr_cuda_matmul(gr_cuda_device *device, const gr_instruction *work, gr_error *error) {
    return gr_cuda_multiply(device, gr_cuda_product_of(work), work->in[0].dtype,
                            work->matmul.precision, GR_CUDA_BEST_PATH, error);
}
