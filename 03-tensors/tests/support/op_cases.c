// Builds an op's operands for a case.
#include "op_cases.h"

#include "base/alloc.h"
#include "base/random.h"
#include "tensor/core.h"

#include <math.h>

const op_case op_cases[] = {
    {"dense", {2, {5, 7}}, AS_STORED, 0, false},
    {"transposed", {3, {2, 5, 3}}, AXES_REVERSED, 0, false},
    {"sliced", {2, {3, 5}}, EVERY_OTHER, 0, false},
    {"repeated columns", {2, {4, 3}}, LAST_REPEATED, 0, false},
    {"repeated rows", {3, {2, 3, 4}}, FIRST_REPEATED, 0, false},
    {"second broadcast", {3, {2, 3, 4}}, AS_STORED, 0x5, false},
    {"first broadcast", {3, {1, 3, 1}}, AS_STORED, 0x2, false},
    {"vector", {1, {9}}, AS_STORED, 0, false},
    {"scalar", {0, {0}}, AS_STORED, 0, false},
    {"no rows", {2, {0, 3}}, AS_STORED, 0, false},
    {"no columns", {2, {3, 0}}, AS_STORED, 0, false},
    {"eight axes", {8, {2, 1, 2, 2, 1, 2, 2, 3}}, AXES_REVERSED, 0x8, false},
    {"odd", {2, {17, 67}}, AS_STORED, 0, true},
    {"large", {2, {259, 261}}, AS_STORED, 0x1, true},
};
const size_t op_case_count = GR_COUNT(op_cases);

// Gives size 1 to the axes in `thin_axes`, and more than 1 to those that `shape` leaves free.
static gr_shape partner_of(gr_shape shape, unsigned thin_axes, int axes) {
    for (int axis = 0; thin_axes && axis < axes; axis++) {
        if (thin_axes >> axis & 1)
            shape.sizes[axis] = 1;
        else if (shape.sizes[axis] == 1 && shape.rank < GR_MAX_RANK)
            shape.sizes[axis] = 2;
    }
    return shape;
}

static gr_shape operand_shape(const op_row *op, op_case form, int operand) {
    gr_shape shape = form.shape;
    int rank = shape.rank;
    int64_t k = rank > 0 ? shape.sizes[rank - 1] : 1, n = form.large ? 35 : SIDE;
    if (operand == 0 || op->operands == PAIR)
        return shape;
    if (op->operands == TWO)
        return partner_of(shape, form.thin_axes, rank);
    if (op->operands == LABELS) {
        shape.rank = rank > 0 ? rank - 1 : 0;
        return shape;
    }
    if (op->operands == ROWS)
        return GR_SHAPE(k);
    if (op->operands == AFFINE)
        return operand == 1 ? GR_SHAPE(n, k) : GR_SHAPE(n);
    if (rank < 2)
        return GR_SHAPE(k, n);
    shape = partner_of(shape, form.thin_axes, rank - 2);
    shape.sizes[rank - 2] = k;
    shape.sizes[rank - 1] = n;
    return shape;
}

static gr_shape stored_shape(gr_shape shape, op_layout layout) {
    gr_shape stored = shape;
    for (int axis = 0, last = shape.rank - 1; axis <= last; axis++) {
        if (layout == AXES_REVERSED)
            stored.sizes[axis] = shape.sizes[last - axis];
        else if (layout == EVERY_OTHER)
            stored.sizes[axis] = 2 * shape.sizes[axis] + 1;
        else if ((layout == LAST_REPEATED && axis == last) || (layout == FIRST_REPEATED && !axis))
            stored.sizes[axis] = 1;
    }
    return stored;
}

static gr_tensor *view_of(gr_tensor *leaf, gr_shape shape, op_layout layout) {
    if (layout == LAST_REPEATED || layout == FIRST_REPEATED)
        return gr_broadcast(leaf, shape);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (layout == EVERY_OTHER)
            leaf = gr_slice(leaf, axis, 1, 2 * shape.sizes[axis] + 1, 2);
        else if (layout == AXES_REVERSED && axis < shape.rank / 2)
            leaf = gr_transpose(leaf, axis, -1 - axis);
    }
    return leaf;
}

static double draw(gr_random *random, op_domain domain, gr_dtype dtype) {
    static const double ranges[][2] = {
        [ANY] = {-2, 2}, [POSITIVE] = {0.25, 3}, [NOT_ZERO] = {0.5, 2}, [PROBABILITY] = {0.1, 0.9}};
    double value = gr_random_uniform(random, ranges[domain][0], ranges[domain][1]);
    if (domain == NOT_ZERO && gr_random_below(random, 2))
        value = -value;
    uint64_t element;
    gr_store_real(&element, dtype, 0, gr_is_real(dtype) ? value : 50 * value);
    return element_at(&element, dtype, 0);
}

static bool is_label(const op_row *op, int operand) {
    return op->operands == LABELS && operand == 1;
}

op_call prepare_op(gr_context *owner, const op_row *op, op_case form, gr_dtype drawn_as,
                   gr_dtype dtype) {
    op_call call = {.op = op, .form = form};
    gr_random random = {1};
    double classes = form.shape.rank > 0 ? (double)form.shape.sizes[form.shape.rank - 1] : 1;
    for (int n = 0; n < op_arity(op); n++) {
        call.shapes[n] = operand_shape(op, form, n);
        gr_shape stored = stored_shape(call.shapes[n], form.layout);
        int64_t count = gr_shape_count(&stored);
        double *values = must_allocate(count, sizeof *values);
        for (int64_t i = 0; i < count; i++)
            values[i] = is_label(op, n) ? floor(gr_random_uniform(&random, 0, classes))
                                        : draw(&random, op->domain, drawn_as);
        call.leaves[n] = tensor_of(owner, is_label(op, n) ? GR_I64 : dtype, stored, values);
        gr_free(values);
        if (has_gradient(&call, n))
            gr_require_grad(call.leaves[n]);
    }
    return call;
}

bool has_gradient(const op_call *call, int operand) {
    return operand < op_arity(call->op) && !(call->op->traits & NO_GRADIENT) &&
           gr_is_real(gr_dtype_of(call->leaves[operand]));
}

gr_tensor *call_op(const op_call *call) {
    gr_tensor *operands[3] = {0};
    for (int n = 0; n < op_arity(call->op); n++)
        operands[n] = view_of(call->leaves[n], call->shapes[n], call->form.layout);
    return call->op->call(operands[0], operands[1], operands[2]);
}

gr_tensor *weighted_loss(const op_call *call, gr_tensor *result) {
    gr_random random = {2};
    int64_t count = gr_count(result);
    double *weights = must_allocate(count, sizeof *weights);
    for (int64_t i = 0; i < count; i++)
        weights[i] = draw(&random, NOT_ZERO, GR_BF16);
    // A mean of many terms has gradients so small that any tolerance would pass them.
    if (count == 1)
        weights[0] *= exp2(ilogb((double)gr_shape_count(&call->form.shape) + 1));
    gr_tensor *factors =
        tensor_of(call->leaves[0]->context, gr_dtype_of(result), gr_shape_of(result), weights);
    gr_free(weights);
    return gr_sum(gr_mul(result, factors), GR_ALL_AXES);
}

op_outcome expected_outcome(const op_row *op, op_case form) {
    if ((op->traits & NEEDS_AXIS && form.shape.rank == 0) ||
        (op->traits & ADDS_AXIS && form.shape.rank == GR_MAX_RANK))
        return MUST_FAIL;
    return op->traits & NEEDS_ELEMENTS && gr_shape_count(&form.shape) == 0 ? MAY_FAIL : MUST_WORK;
}
