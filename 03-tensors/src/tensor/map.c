// Issuing maps.
#include "tensor/compute.h"
#include "tensor/loan.h"

#define INPUT_COUNT(name, inputs, expression) inputs,
static const int input_counts[] = {GR_MAP_OPS(INPUT_COUNT)};

gr_tensor *gr_run(gr_tensor *out, const gr_instruction *instruction) {
    gr_context *context = out->context;
    if (!gr_ok(context) || !gr_begin_write(out))
        return NULL;
    return context->backend->ops->run(context->backend, instruction, &context->error) ? out : NULL;
}

static bool check_operands(gr_map_op op, gr_tensor *const *operands) {
    for (int i = 0; i < input_counts[op]; i++)
        if (!gr_check_same_type(operands[0], operands[i]))
            return false;
    return true;
}

static bool repeats_elements(const gr_view *view) {
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->shape.sizes[axis] > 1 && view->strides[axis] == 0)
            return true;
    return false;
}

static int64_t last_offset(const gr_view *view) {
    int64_t offset = view->offset;
    for (int axis = 0; axis < view->shape.rank; axis++)
        offset += (view->shape.sizes[axis] - 1) * view->strides[axis];
    return offset;
}

// Could writing one element of `out` spoil an element of `in` that is still to be read?
static bool is_hazard(const gr_view *out, const gr_view *in) {
    if (in->buffer != out->buffer || last_offset(in) < out->offset || last_offset(out) < in->offset)
        return false;
    bool same = in->offset == out->offset;
    for (int axis = 0; axis < out->shape.rank; axis++)
        same = same && (out->shape.sizes[axis] == 1 || in->strides[axis] == out->strides[axis]);
    return !same;
}

static bool stretch(const gr_tensor *operand, const gr_shape *shape, gr_view *view) {
    if (!operand)
        return false;
    *view = operand->view;
    return gr_stretch_view(operand->context, view, shape);
}

gr_tensor *gr_map_operands_into(gr_tensor *out, gr_map_op op, gr_tensor *const *operands) {
    if (!out || !check_operands(op, operands))
        return NULL;
    gr_instruction map = {.kind = GR_MAP, .map = op, .out = out->view, .inputs = input_counts[op]};
    for (int i = 0; i < map.inputs; i++)
        if (!stretch(operands[i], &map.out.shape, &map.in[i]))
            return NULL;
    if (gr_count(out) == 0)
        return out;
    if (repeats_elements(&map.out))
        return gr_refuse(out->context, "cannot write to a broadcast view, whose elements repeat");

    for (int i = 0; i < map.inputs; i++) {
        bool hazard = is_hazard(&map.out, &map.in[i]) ||
                      gr_storages_overlap(out->storage, operands[i]->storage);
        if (hazard && !stretch(gr_map(GR_MAP_COPY, operands[i]), &map.out.shape, &map.in[i]))
            return NULL;
    }
    return gr_run(out, &map);
}

gr_tensor *gr_map_operands(gr_map_op op, gr_tensor *const *operands) {
    if (!operands[0] || !check_operands(op, operands))
        return NULL;
    gr_context *context = operands[0]->context;
    gr_shape shape = operands[0]->view.shape;
    for (int i = 1; i < input_counts[op]; i++)
        if (!gr_join_shapes(context, &shape, &operands[i]->view.shape))
            return NULL;
    return gr_map_operands_into(gr_empty(context, operands[0]->view.dtype, shape), op, operands);
}

gr_tensor *gr_fill(gr_tensor *out, double value) {
    return gr_map_into(out, GR_MAP_COPY, gr_constant(out, value));
}

gr_tensor *gr_convert(gr_tensor *x, gr_dtype dtype) {
    if (!x || x->view.dtype == dtype)
        return x;
    return gr_map_into(gr_empty(x->context, dtype, x->view.shape), GR_MAP_COPY, x);
}

gr_tensor *gr_widen(gr_tensor *x) {
    gr_dtype dtype = gr_dtype_of(x);
    return dtype == GR_F16 || dtype == GR_BF16 ? gr_convert(x, GR_F32) : x;
}
