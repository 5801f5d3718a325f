// Every op of the table, on every case and type: values, gradients and failures, against `ref`
// in f64.
#include "conformance.h"
#include "op_cases.h"

#include "base/alloc.h"

#include <gradus/quantize.h>

#include <math.h>
#include <stdlib.h>

// Rounding errors add up like a random walk. Half types sum in f32, and round only the result.
static double tolerance_for(gr_dtype dtype, op_case form) {
    if (dtype == GR_F16 || dtype == GR_BF16)
        return 4 * epsilon_of(dtype);
    return epsilon_of(dtype) * (16 + 2 * sqrt((double)gr_shape_count(&form.shape)));
}

static void compare(gr_tensor *got, gr_tensor *expected, double tolerance) {
    double *values = values_of(expected);
    assert_shape(got, gr_shape_of(expected));
    assert_array(got, values, gr_count(expected), tolerance);
    gr_free(values);
}

static void check_refusal(const op_call *call, op_outcome outcome) {
    if (outcome == MUST_WORK)
        assert_ok(reference);
    assert_refused(call_op(call), "gr_");
    gr_clear_error(reference);
}

static void check_case(const op_row *op, op_case form, gr_dtype dtype) {
    describe_case("%s, %s, %s", op->name, form.name, gr_element_name(dtype));
    op_outcome outcome = expected_outcome(op, form);
    op_call call = prepare_op(context, op, form, dtype, dtype);
    op_call exact = prepare_op(reference, op, form, dtype, gr_is_real(dtype) ? GR_F64 : dtype);
    gr_tensor *expected = call_op(&exact);
    if (!expected || outcome == MUST_FAIL) {
        check_refusal(&call, outcome);
        return;
    }

    gr_tensor *result = call_op(&call);
    if (has_gradient(&call, 0)) {
        gr_backward(weighted_loss(&call, result));
        gr_backward(weighted_loss(&exact, expected));
    }
    double tolerance = tolerance_for(dtype, form);
    compare(result, expected, gr_is_real(gr_dtype_of(expected)) ? tolerance : 0);
    assert_int_equal(gr_dtype_of(result),
                     gr_dtype_of(expected) == GR_F64 ? dtype : gr_dtype_of(expected));
    for (int n = 0; n < op_arity(op); n++) {
        describe_case("%s, %s, %s, gradient %d", op->name, form.name, gr_element_name(dtype), n);
        if (has_gradient(&call, n))
            compare(gr_grad(call.leaves[n]), gr_grad(exact.leaves[n]), tolerance);
    }
}

static void check_in_scope(const op_row *op, op_case form, gr_dtype dtype) {
    gr_scope scope = gr_scope_begin(context), exact_scope = gr_scope_begin(reference);
    check_case(op, form, dtype);
    gr_scope_end(scope);
    gr_scope_end(exact_scope);
}

// One operand is kept as weights are, in a format that holds its values exactly.
static void check_formatted_operand(const op_row *op, op_case form, int operand) {
    describe_case("%s, operand %d formatted", op->name, operand);
    op_call call = prepare_op(context, op, form, GR_BF16, GR_F32);
    op_call exact = prepare_op(reference, op, form, GR_BF16, GR_F64);
    if (!gr_is_real(gr_dtype_of(call.leaves[operand])))
        return;
    call.leaves[operand] = gr_quantize(call.leaves[operand], "bf16");
    gr_tensor *result = call_op(&call), *expected = call_op(&exact);
    compare(result, expected, tolerance_for(GR_F32, form));

    int other = operand == 0 ? 1 : 0;
    if (!has_gradient(&call, other))
        return;
    gr_backward(weighted_loss(&call, result));
    gr_backward(weighted_loss(&exact, expected));
    compare(gr_grad(call.leaves[other]), gr_grad(exact.leaves[other]), tolerance_for(GR_F32, form));
}

// f32 meets every case. The layouts do not depend on the type, so the others meet one.
static void agrees_with_ref(void **state) {
    const op_row *op = *state;
    for (size_t i = 0; i < op_case_count; i++)
        if (gr_shape_count(&op_cases[i].shape) <= scaled(INT64_MAX, 2000))
            check_in_scope(op, op_cases[i], GR_F32);

    const op_case form = {.name = "transposed", .shape = GR_SHAPE(3, 7), .layout = AXES_REVERSED};
    for (gr_dtype dtype = GR_F64; (int)dtype < GR_DTYPE_COUNT; dtype++) {
        if (device_has(dtype) && (gr_is_real(dtype) || op->traits & INTEGERS)) {
            check_in_scope(op, form, dtype);
        } else if (!gr_is_real(dtype)) {
            op_call call = prepare_op(context, op, form, dtype, dtype);
            assert_refused(call_op(&call), "needs real numbers");
        }
    }
    for (int operand = 0; operand < scaled(op_arity(op), 1); operand++)
        check_formatted_operand(op, form, operand);
}

int check_ops(void) {
    if (getenv("GRADUS_SKIP_OP_TABLE")) {
        printf("The table of ops is skipped, as GRADUS_SKIP_OP_TABLE asks.\n");
        return 0;
    }
    return run_for_each_op("ops", agrees_with_ref, begin_test, end_test);
}
