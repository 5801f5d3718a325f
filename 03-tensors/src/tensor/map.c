// Issuing maps.
#include "tensor/compute.h"
#include "tensor/external.h"

#define INPUT_COUNT(name, inputs, expression) inputs,
static const int input_counts[] = {GR_MAP_OPS(INPUT_COUNT)};

gr_tensor *gr_run(gr_tensor *out, const gr_instruction *instruction) {
    gr_context *context = out->context;
    if (!gr_ok(context) || !gr_begin_write(out))
        return NULL;
    if (context->transaction.is_open)
        return gr_add_to_transaction(context, instruction) ? out : NULL;
    return context->backend->ops->run(context->backend, instruction, &context->error) ? out : NULL;
}

static bool check_operands(gr_map_op op, gr_tensor *const *operands) {
    for (int i = 1; i < input_counts[op]; i++)
        if (!gr_check_same_type(operands[0], operands[i]))
            return false;
    return input_counts[op] == 0 || operands[0];
}

bool gr_check_output(const gr_tensor *out) {
    for (int axis = 0; axis < out->view.shape.rank; axis++)
        if (out->view.shape.sizes[axis] > 1 && out->view.strides[axis] == 0)
            return gr_fail(&out->context->error, GR_INVALID,
                           "cannot write to a broadcast view, whose elements repeat");
    return true;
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
    *view = gr_stored_view(operand);
    return gr_stretch_view(operand->context, view, shape);
}

// A map's inputs share one type. Narrow ones are read as they lie if they all agree.
static gr_dtype input_type(gr_tensor *const *operands, int inputs) {
    const gr_tensor *first = NULL;
    for (int i = 0; i < inputs; i++) {
        if (!operands[i]->storage)
            continue;
        if (first && gr_stored_type(operands[i]) != gr_stored_type(first))
            return GR_F32;
        first = operands[i];
    }
    return gr_stored_type(first ? first : operands[0]);
}

// The operands' types have been checked.
static gr_tensor *issue_map(gr_tensor *out, gr_map_op op, gr_tensor *const *operands) {
    int inputs = input_counts[op];
    gr_instruction map; // no initializer: clearing it would take a tenth of a small map's time
    map.kind = GR_MAP, map.map = op, map.out = gr_stored_view(out), map.inputs = inputs;
    for (int i = inputs; i < GR_MAX_INPUTS; i++)
        map.in[i].buffer = NULL;
    gr_dtype type = input_type(operands, inputs);
    for (int i = 0; i < inputs; i++) {
        gr_tensor *operand = operands[i]->storage ? gr_stored_as(operands[i], type) : operands[i];
        if (!stretch(operand, &map.out.shape, &map.in[i]))
            return NULL;
        map.in[i].dtype = type; // a constant's too
    }
    if (gr_count(out) == 0)
        return out;
    if (!gr_check_output(out))
        return NULL;

    for (int i = 0; i < inputs; i++) {
        bool hazard = is_hazard(&map.out, &map.in[i]) ||
                      gr_storages_overlap(out->storage, operands[i]->storage);
        if (hazard && !stretch(gr_dense_copy(operands[i]), &map.out.shape, &map.in[i]))
            return NULL;
    }
    return gr_run(out, &map);
}

gr_tensor *gr_map_operands_into(gr_tensor *out, gr_map_op op, gr_tensor *const *operands) {
    return out && check_operands(op, operands) ? issue_map(out, op, operands) : NULL;
}

gr_tensor *gr_map_operands(gr_map_op op, gr_tensor *const *operands) {
    if (!operands[0] || !check_operands(op, operands))
        return NULL;
    gr_context *context = operands[0]->context;
    gr_shape shape = operands[0]->view.shape;
    for (int i = 1; i < input_counts[op]; i++)
        if (!gr_join_shapes(context, &shape, &operands[i]->view.shape))
            return NULL;
    gr_tensor *out = gr_empty(context, operands[0]->view.dtype, shape);
    return out ? issue_map(out, op, operands) : NULL;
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
    return dtype == GR_F16 || dtype == GR_BF16 ? gr_convert(x, GR_F32) : gr_stored_as(x, GR_F32);
}
