// The matmul instruction, as a product for the top rung.
#include "gemm/product.h"

#include "cuda/instructions.h"
#include "cuda/plan.h"

static bool multiply_into(gr_cuda_device *device, const gr_instruction *work, const gr_view *c,
                          gr_error *error) {
    const gr_view *a = &work->in[0], *b = &work->in[1];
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
    return gr_cuda_multiply(device, p, a->dtype, work->matmul.precision, GR_CUDA_BEST_PATH, error);
}

static bool convert(gr_cuda_device *device, const gr_view *to, const gr_view *from,
                    gr_error *error) {
    gr_instruction copy = {
        .kind = GR_MAP, .map = GR_MAP_COPY, .out = *to, .in = {*from}, .inputs = 1};
    return gr_cuda_map(device, &copy, error);
}

bool gr_cuda_matmul(gr_cuda_device *device, const gr_instruction *work, gr_error *error) {
    if (work->out.dtype == GR_F32)
        return multiply_into(device, work, &work->out, error);

    // The kernels store f32, so a narrower output is computed beside it and then rounded.
    gr_view wide = {.dtype = GR_F32, .shape = work->out.shape};
    int64_t count = 1;
    for (int axis = wide.shape.rank - 1; axis >= 0; axis--) {
        wide.strides[axis] = count;
        count *= wide.shape.sizes[axis];
    }
    gr_cuda_buffer *scratch = gr_cuda_allocate(device, (size_t)count * sizeof(float), error);
    wide.buffer = (gr_buffer *)scratch;
    bool done = scratch && (work->matmul.beta == 0 || convert(device, &wide, &work->out, error)) &&
                multiply_into(device, work, &wide, error) &&
                convert(device, &work->out, &wide, error);
    gr_cuda_release(device, scratch);
    return done;
}
