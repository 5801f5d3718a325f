// Holds `ref` in f64, which every other back end is compared with, to things outside the engine:
// each op to its definition in plain C, and each derivative to finite differences.
#include "op_cases.h"

#include "base/alloc.h"

#include <string.h>

static double defined_element(const op_row *op, const op_arrays *in, gr_shape shape, int index) {
    if (shape.rank == 1)
        return op->define(in, index, 0);
    if (shape.rank > 1) {
        int rows = (int)shape.sizes[shape.rank - 2], columns = (int)shape.sizes[shape.rank - 1];
        return op->define(in, index / columns % rows, index % columns);
    }
    double sum = 0;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            sum += op->define(in, i, j);
    return sum / (SIDE * SIDE);
}

static void equals_its_definition(void **state) {
    const op_row *op = *state;
    op_case square = {.name = "square", .shape = GR_SHAPE(SIDE, SIDE)};
    op_call call = prepare_op(context, op, square, GR_F64, GR_F64);
    op_arrays in = {0};
    void *arrays[] = {in.a, in.b, in.c};
    for (size_t n = 0; n < GR_COUNT(arrays) && call.leaves[n]; n++) {
        double *values = values_of(call.leaves[n]);
        memcpy(arrays[n], values, (size_t)gr_count(call.leaves[n]) * sizeof *values);
        gr_free(values);
    }

    gr_tensor *result = call_op(&call);
    int64_t count = gr_count(result);
    double *expected = must_allocate(count, sizeof *expected);
    for (int i = 0; i < count; i++)
        expected[i] = defined_element(op, &in, gr_shape_of(result), i);
    assert_true(count > 0);
    assert_array(result, expected, count, 1e-14);
    gr_free(expected);
}

static double loss_at(const op_call *call, gr_tensor *leaf, const double *values) {
    gr_scope scope = gr_scope_begin(context);
    gr_write(leaf, values, (size_t)gr_count(leaf) * sizeof *values);
    double loss = gr_item(weighted_loss(call, call_op(call)));
    gr_scope_end(scope);
    return loss;
}

// A central difference is off by about step² from the curve and by ε / step from rounding.
static void check_gradient(const op_call *call, gr_tensor *leaf) {
    const double step = 1e-5;
    double *values = values_of(leaf), *slopes = must_allocate(gr_count(leaf), sizeof *slopes);
    gr_record_gradients(context, false);
    for (int64_t i = 0; i < gr_count(leaf); i++) {
        double middle = values[i];
        values[i] = middle + step;
        double above = loss_at(call, leaf, values);
        values[i] = middle - step;
        slopes[i] = (above - loss_at(call, leaf, values)) / (2 * step);
        values[i] = middle;
    }
    gr_write(leaf, values, (size_t)gr_count(leaf) * sizeof *values);
    gr_record_gradients(context, true);
    assert_array(gr_grad(leaf), slopes, gr_count(leaf), 1e-7);
    gr_free(values);
    gr_free(slopes);
}

static void equals_finite_differences(void **state) {
    const op_row *op = *state;
    for (size_t i = 0; i < op_case_count; i++) {
        op_case form = op_cases[i];
        if (form.large || expected_outcome(op, form) != MUST_WORK)
            continue;
        describe_case("%s, %s", op->name, form.name);
        op_call call = prepare_op(context, op, form, GR_F64, GR_F64);
        if (op->traits & NO_GRADIENT) {
            gr_require_grad(call.leaves[0]);
            assert_refused(gr_backward(gr_sum(call_op(&call), GR_ALL_AXES)),
                           "depends on no tensor");
            continue;
        }
        gr_backward(weighted_loss(&call, call_op(&call)));
        for (int n = 0; n < op_arity(op); n++)
            if (has_gradient(&call, n))
                check_gradient(&call, call.leaves[n]);
    }
}

int main(void) {
    int failed = run_for_each_op("definitions", equals_its_definition, open_ref, close_ref);
    failed += run_for_each_op("derivatives", equals_finite_differences, open_ref, close_ref);
    return failed != 0;
}
