// A product with an f16 or bf16 output, from instructions that a back end has anyway.
#include "tensor/backend.h"

static bool convert(gr_backend *backend, const gr_view *to, const gr_view *from, gr_error *error) {
    gr_instruction copy = {
        .kind = GR_MAP, .map = GR_MAP_COPY, .out = *to, .in = {*from}, .inputs = 1};
    return backend->ops->run(backend, &copy, error);
}

bool gr_matmul_through_f32(gr_backend *backend, const gr_instruction *matmul, gr_error *error) {
    gr_instruction wide = *matmul;
    gr_view *sums = &wide.out;
    *sums = (gr_view){.dtype = GR_F32, .shape = matmul->out.shape};
    int64_t count = 1;
    for (int axis = sums->shape.rank - 1; axis >= 0; axis--) {
        sums->strides[axis] = count;
        count *= sums->shape.sizes[axis];
    }
    sums->buffer = backend->ops->allocate(backend, (size_t)count * sizeof(float), error);
    if (!sums->buffer)
        return false;
    bool done = (matmul->matmul.beta == 0 || convert(backend, sums, &matmul->out, error)) &&
                backend->ops->run(backend, &wide, error) &&
                convert(backend, &matmul->out, sums, error);
    backend->ops->release(backend, sums->buffer);
    return done;
}
