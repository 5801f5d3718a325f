// Wrong use of the API, and the message that each mistake gets.
#include "op_table.h"

#include <math.h>

#define ZEROS(...) gr_zeros(context, GR_F32, GR_SHAPE(__VA_ARGS__))

TEST_ON_REF(the_first_failure_sticks) {
    gr_tensor *x = ZEROS(2, 3);
    assert_null(gr_relu(gr_add(x, ZEROS(4))));
    assert_null(gr_sum(x, 9));
    assert_true(isnan(gr_item(x)));
    assert_int_equal(gr_synchronize(context), GR_INVALID);
    assert_string_equal(gr_error_message(context), "gr_add(f32 [2, 3], f32 [4]): shapes [2, 3] and "
                                                   "[4] do not broadcast: 3 meets 4");
    gr_clear_error(context);
    assert_string_equal(gr_error_message(context), "");
    assert_values(gr_sum(x, 1), 0, 0, 0);
}

TEST_ON_REF(unknown_devices) {
    static const char *const names[] = {"tpu", "", "ref:0", "REF", "reference"};
    for (size_t i = 0; i < GR_COUNT(names); i++) {
        gr_context *missing = gr_open(names[i]);
        gr_clear_error(missing); // this one holds for good
        assert_null(gr_zeros(missing, GR_F32, GR_SCALAR));
        assert_int_equal(gr_synchronize(missing), GR_DEVICE);
        assert_contains(gr_error_message(missing), "unknown device");
        assert_contains(gr_error_message(missing), "this build has auto, ref");
        gr_close(missing);
    }
    gr_context *best = gr_open(NULL);
    assert_string_equal(gr_device_name(best), "ref");
    gr_close(best);
}

TEST_ON_REF(null_is_passed_on) {
    assert_null(gr_zeros(NULL, GR_F32, GR_SCALAR));
    assert_null(
        gr_linear_forward(gr_linear_create(gr_module_create(NULL, GR_F32), "", 1, 1), NULL));
    assert_int_equal(gr_optimizer_step(gr_adamw(NULL, 0.1)), GR_INVALID);
    assert_int_equal(gr_backward(gr_keep(NULL)), GR_INVALID);
    assert_int_equal(gr_synchronize(NULL), GR_NO_MEMORY);
    assert_int_equal(gr_count(NULL), 0);
    gr_scope_end(gr_scope_begin(NULL));
    gr_release(NULL);
    gr_close(NULL);
    assert_refused(gr_from(context, GR_F32, GR_SHAPE(2), NULL), "the array of values is NULL");
    assert_refused(gr_print(ZEROS(1), NULL), "the stream is NULL");
}

static void operands_must_exist_and_share_a_context(void **state) {
    const op_row *op = *state;
    assert_null(op->call(NULL, NULL, NULL));
    if (op_arity(op) == 1)
        return;
    gr_context *other = gr_open("ref");
    gr_tensor *x = ZEROS(2, 2), *foreign = gr_zeros(other, GR_F32, GR_SHAPE(2, 2));
    assert_refused(op->call(NULL, x, NULL), "operand 1 is NULL");
    assert_refused(op->call(x, NULL, NULL), "operand 2 is NULL");
    assert_refused(op->call(x, foreign, NULL), "operand 2 belongs to another context");
    if (op->operands != LABELS)
        assert_refused(op->call(x, gr_cast(x, GR_F64), ZEROS(2)), "the types f32 and f64 differ");
    assert_ok(other);
    gr_close(other);
}

TEST_ON_REF(impossible_tensors) {
    const int64_t huge = INT64_C(1) << 32;
    assert_refused(ZEROS(2, -3), "shape [2, -3] has a negative size");
    assert_refused(ZEROS(huge, huge), "too many elements");
    assert_refused(ZEROS(0, huge, huge), "too many elements");
    assert_refused(gr_broadcast(ZEROS(1), GR_SHAPE(huge, huge)), "too many elements");
    assert_refused(gr_reshape(ZEROS(0), GR_SHAPE(huge, huge)), "too many elements");
    assert_refused(
        gr_add(gr_broadcast(ZEROS(1), GR_SHAPE(huge, 1)), gr_broadcast(ZEROS(1), GR_SHAPE(huge))),
        "too many elements");
    assert_refused(gr_matmul(ZEROS(huge, 0), ZEROS(0, huge)), "too many elements");
    assert_refused(gr_zeros(context, GR_F32, (gr_shape){.rank = 9}), "0 to 8 axes, not 9");
    assert_refused(gr_cast(ZEROS(1), (gr_dtype)7), "7 is not an element type");
    assert_refused(gr_uniform(context, GR_I32, GR_SCALAR, 0, 1), "real numbers, not i32");
    assert_refused(gr_uniform(context, GR_F32, GR_SCALAR, 1, 0), "from 1 to 0 is empty");
}

TEST_ON_REF(bad_axes_and_views) {
    gr_tensor *x = ZEROS(2, 3);
    assert_refused(gr_sum(x, 2), "gr_sum(f32 [2, 3]): axis 2 is out of range for 2 axes");
    assert_refused(gr_softmax(x, -3), "axis -3 is out of range");
    assert_refused(gr_transpose(x, 0, 2), "axis 2 is out of range");
    assert_refused(gr_unsqueeze(x, 3), "axis 3 is out of range");
    assert_refused(gr_max(ZEROS(2, 0), 1), "axis 1 is empty, so it has no maximum");
    assert_refused(gr_slice(x, 1, 0, 4, 1), "from 0 to 4 does not lie within axis 1, of size 3");
    assert_refused(gr_slice(x, 1, INT64_MIN, 3, 1), "does not lie within");
    assert_refused(gr_slice(x, 1, 0, 3, 0), "the step must be positive, not 0");
    assert_shape(gr_slice(x, 0, 0, 2, INT64_MAX), GR_SHAPE(1, 3));
    assert_refused(gr_permute(x, GR_SHAPE(0, 0)), "must name each axis once");
    assert_refused(gr_permute(x, GR_SHAPE(0)), "must name each axis once");
    assert_refused(gr_reshape(x, GR_SHAPE(5)), "does not hold the same number of elements");
    assert_refused(gr_reshape(x, GR_SHAPE(-1, -1)), "only one size may be -1");
    assert_refused(gr_reshape(x, GR_SHAPE(-1, 0)), "no one size in place of -1");
    assert_refused(gr_broadcast(x, GR_SHAPE(3)), "shape [2, 3] does not broadcast to [3]");
}

TEST_ON_REF(shapes_that_do_not_fit) {
    gr_tensor *x = ZEROS(2, 3);
    assert_refused(gr_matmul(x, x), "the inner sizes 3 and 2 differ");
    assert_refused(gr_matmul(ZEROS(2, 1, 1), ZEROS(3, 1, 1)), "do not broadcast");
    assert_refused(gr_affine(x, ZEROS(3), NULL), "the weight must have two axes");
    assert_refused(gr_affine(x, x, ZEROS(3)), "the bias must have shape [2]");
    assert_refused(gr_mse(ZEROS(2, 1), ZEROS(2)), "must have the same shape");
    assert_refused(gr_cross_entropy(x, gr_arange(context, GR_I64, 3)), "the labels must have");
    assert_refused(gr_cross_entropy(x, ZEROS(2)), "each label must be an integer, not f32");
}

TEST_ON_REF(bad_reads_and_writes) {
    float values[3] = {0};
    gr_tensor *x = VECTOR(1, 2);
    assert_refused(gr_read(x, values, sizeof values), "holds 8 bytes, but the array 12");
    assert_refused(gr_write(x, values, sizeof values), "holds 8 bytes, but the array 12");
    assert_refused(gr_item(x), "one element");
    assert_refused(gr_assign(x, ZEROS(2, 2)), "does not broadcast to [2]");
    assert_refused(gr_add_to(gr_broadcast(x, GR_SHAPE(2, 2)), x), "cannot write to a broadcast");
    assert_values(x, 0, 1, 2);
}

int main(void) {
    int failed = RUN_TESTS();
    failed +=
        run_for_each_op("operands", operands_must_exist_and_share_a_context, open_ref, close_ref);
    return failed != 0;
}
