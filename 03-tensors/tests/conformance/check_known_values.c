// Inputs that other engines have got wrong, with the right results written out. Each runs short,
// and again at an odd length that reaches both the body and the tail of a vector loop.
#include "conformance.h"

#include "base/alloc.h"

#include <math.h>

enum { LONG = 263 };

// The test runs once with each form as its state.
static const bool forms[] = {false, true};
#define IN_FORM(id, test, form) LIST_TEST(id, #id, test, begin_test, end_test, (void *)&forms[form])
#define IN_BOTH_FORMS(test) \
    IN_FORM(test##_short, test, 0) IN_FORM(test##_long, test, 1) TEST_BODY(test)

static int64_t length_for(void **state, int64_t short_length) {
    return *(const bool *)*state ? LONG : short_length;
}

// The values, repeated in the long form.
#define CYCLE(...) \
    cycle(length_for(state, LENGTH(__VA_ARGS__)), DOUBLES(__VA_ARGS__), LENGTH(__VA_ARGS__))
static gr_tensor *cycle(int64_t length, const double *values, int64_t count) {
    double all[LONG];
    for (int64_t i = 0; i < length; i++)
        all[i] = values[i % count];
    return tensor_of(context, GR_F32, GR_SHAPE(length), all);
}

// Two rows that hold the three values, one at its start and one at its end, and otherwise `rest`.
#define ROWS(rest, ...) rows(length_for(state, 3), DOUBLES(__VA_ARGS__), rest)
static gr_tensor *rows(int64_t length, const double *values, double rest) {
    double all[2 * LONG];
    for (int64_t i = 0; i < 2 * length; i++)
        all[i] = i < 3 ? values[i] : i >= 2 * length - 3 ? values[i - (2 * length - 3)] : rest;
    return tensor_of(context, GR_F32, GR_SHAPE(2, length), all);
}

#define assert_same(got, expected, tolerance) check_same(got, expected, tolerance, __LINE__)
static void check_same(gr_tensor *got, gr_tensor *expected, double tolerance, int line) {
    double *values = values_of(expected);
    check_array(got, values, gr_count(expected), tolerance, __FILE__, line);
    gr_free(values);
}

static gr_tensor *total(gr_tensor *x) {
    return gr_sum(x, GR_ALL_AXES);
}

static void check_curve(gr_tensor *(*op)(gr_tensor *), gr_tensor *x, gr_tensor *values,
                        gr_tensor *slopes, double tolerance) {
    gr_tensor *y = op(gr_require_grad(x));
    gr_backward(total(y));
    assert_same(y, values, tolerance);
    assert_same(gr_grad(x), slopes, tolerance);
}

static gr_tensor *square(gr_tensor *x) {
    return gr_mul(x, x);
}

static gr_tensor *square_plus_fourth(gr_tensor *x) {
    gr_tensor *u = square(x);
    return gr_add(u, square(u));
}

IN_BOTH_FORMS(gradients_add_up) {
    gr_tensor *x = gr_require_grad(CYCLE(5)), *y = total(gr_shift(gr_scale(x, 2), 1));
    gr_backward_keep(y);
    gr_backward(y);
    assert_same(gr_grad(x), CYCLE(4), 0);
    check_curve(square_plus_fourth, CYCLE(3), CYCLE(90), CYCLE(114), 0);
}

IN_BOTH_FORMS(gradients_at_corners) {
    check_curve(square, CYCLE(-3), CYCLE(9), CYCLE(-6), 0);
    check_curve(gr_relu, CYCLE(0, -1, 2), CYCLE(0, 0, 2), CYCLE(0, 0, 1), 0);
    gr_tensor *x = gr_require_grad(ROWS(-1, 1, 3, 3));
    gr_backward(total(gr_max(x, 1)));
    assert_same(gr_grad(x), ROWS(0, 0, 0.5, 0.5), 1e-7);
    assert_values(gr_argmax(x, 1), 0, 1, length_for(state, 3) - 2);
}

IN_BOTH_FORMS(an_overwritten_input_is_reported) {
    gr_tensor *x = gr_require_grad(CYCLE(1, 2)), *factor = CYCLE(3, 4);
    gr_tensor *loss = total(gr_mul(x, factor));
    gr_assign(factor, CYCLE(0, 0));
    assert_refused(gr_backward(loss), "that gr_mul saved has been overwritten");
}

IN_BOTH_FORMS(activations_far_out) {
    check_curve(gr_sigmoid, CYCLE(200, -200), CYCLE(1, 0), CYCLE(0, 0), 1e-30);
    check_curve(gr_tanh, CYCLE(100, -100), CYCLE(1, -1), CYCLE(0, 0), 0);
    check_curve(gr_gelu, CYCLE(-20, 20, 1), CYCLE(0, 20, 0.8413447), CYCLE(0, 1, 1.0833154), 5e-7);
    check_curve(gr_gelu_tanh, CYCLE(-20, 20, 1), CYCLE(0, 20, 0.8411920), CYCLE(0, 1, 1.0829641),
                5e-7);
}

IN_BOTH_FORMS(softmax_far_out) {
    const double none = -INFINITY;
    assert_same(gr_softmax(ROWS(none, none, 0, 0), 1), ROWS(0, 0, 0.5, 0.5), 1e-7);
    assert_same(gr_softmax(ROWS(none, 1000, 1000, -1000), 1), ROWS(0, 0.5, 0.5, 0), 1e-7);
    assert_same(gr_softmax(ROWS(none, none, none, none), 1), ROWS(NAN, NAN, NAN, NAN), 0);
}

IN_BOTH_FORMS(losses_far_out) {
    gr_tensor *logits = gr_require_grad(ROWS(0, 1000, 0, -1000));
    gr_tensor *labels = gr_cast(VECTOR(2, length_for(state, 3) - 1), GR_I32);
    gr_tensor *loss = gr_cross_entropy(logits, labels);
    gr_backward(loss);
    assert_values(loss, 1e-7, 2000);
    assert_same(gr_grad(logits), ROWS(0, 0.5, 0, -0.5), 1e-7);
    assert_values(gr_binary_cross_entropy(CYCLE(0), CYCLE(1)), 3e-7, 100);
    assert_values(gr_binary_cross_entropy_with_logits(CYCLE(-200), CYCLE(1)), 3e-7, 200);
}

// The usual tolerance is absolute below 1, so these are first scaled up to their expected size.
static void check_small(gr_tensor *got, double unit, gr_tensor *expected) {
    assert_same(gr_scale(got, 1 / unit), expected, 1e-5);
}

IN_BOTH_FORMS(sure_and_right_answers_keep_their_small_losses) {
    const double tail = 2.0611536e-9; // exp(−20)
    gr_tensor *x = gr_require_grad(CYCLE(20, -20));
    gr_tensor *loss = gr_binary_cross_entropy_with_logits(x, CYCLE(1, 0));
    gr_backward(loss);
    check_small(loss, tail, VECTOR(1));
    check_small(gr_grad(x), tail / (double)gr_count(x), CYCLE(-1, 1));
    check_small(gr_binary_cross_entropy_with_logits(CYCLE(15), CYCLE(1)), 3.0590228e-7, VECTOR(1));
    check_small(gr_binary_cross_entropy(CYCLE(1e-10), CYCLE(0)), 1e-10, VECTOR(1));

    gr_tensor *logits = gr_require_grad(ROWS(-INFINITY, 0, 20, 0));
    loss = gr_cross_entropy(logits, gr_cast(VECTOR(1, length_for(state, 3) - 2), GR_I32));
    gr_backward(loss);
    check_small(loss, tail, VECTOR(2));
    check_small(gr_grad(logits), tail / 2, ROWS(0, 1, -2, 1));
}

IN_BOTH_FORMS(gelu_tanh_keeps_its_left_tail) {
    gr_tensor *x = gr_require_grad(CYCLE(-6)), *y = gr_gelu_tanh(x);
    gr_backward(total(y));
    check_small(y, -8.4396467e-11, CYCLE(1));
    check_small(gr_grad(x), -7.7099739e-10, CYCLE(1));
}

IN_BOTH_FORMS(nan_is_never_lost) {
    static const double orders[][3] = {{2, NAN, 5}, {5, NAN, 2}, {NAN, 2, 5},
                                       {NAN, 5, 2}, {2, 5, NAN}, {5, 2, NAN}};
    for (size_t i = 0; i < GR_COUNT(orders); i++)
        assert_values(gr_max(rows(length_for(state, 3), orders[i], 1), 1), 0, NAN, NAN);
    assert_same(gr_relu(CYCLE(NAN, -1, 1)), CYCLE(NAN, 0, 1), 0);
}

IN_BOTH_FORMS(adding_a_transpose_in_place) {
    int64_t side = length_for(state, 8) / 4, count = side * side;
    gr_tensor *a = gr_reshape(gr_shift(gr_arange(context, GR_F32, count), 1), GR_SHAPE(side, side));
    gr_add_to(a, gr_transpose(a, 0, 1));
    double *expected = must_allocate(count, sizeof *expected);
    for (int64_t i = 0; i < side; i++)
        for (int64_t j = 0; j < side; j++)
            expected[i * side + j] = (double)((i + j) * (side + 1) + 2); // 2, 5, 5, 8 when short
    assert_array(a, expected, count, 0);
    gr_free(expected);
}

IN_BOTH_FORMS(sums_of_nothing) {
    int64_t n = length_for(state, 3);
    assert_same(gr_sum(gr_zeros(context, GR_F32, GR_SHAPE(0, n)), 0), CYCLE(0, 0, 0), 0);
    gr_tensor *product = gr_matmul(gr_zeros(context, GR_F32, GR_SHAPE(2, 0)),
                                   gr_zeros(context, GR_F32, GR_SHAPE(0, n)));
    assert_shape(product, GR_SHAPE(2, n));
    assert_same(product, ROWS(0, 0, 0, 0), 0);
}

IN_BOTH_FORMS(rounding_to_half_types) {
    assert_same(gr_cast(CYCLE(1.00390625, 1.01171875), GR_BF16), CYCLE(1, 1.015625), 0);
    assert_same(gr_cast(CYCLE(65519, 65520, 6e-8, 2e-8), GR_F16),
                CYCLE(65504, INFINITY, 0x1p-24, 0), 0);
    uint32_t bits[LONG]; // a NaN whose payload lies wholly in the bits that are dropped
    for (int i = 0; i < LONG; i++)
        bits[i] = 0x7F800001;
    gr_tensor *faint = gr_from(context, GR_F32, GR_SHAPE(length_for(state, 1)), bits);
    assert_same(gr_cast(faint, GR_BF16), CYCLE(NAN), 0);
    assert_same(gr_cast(faint, GR_F16), CYCLE(NAN), 0);
}

IN_BOTH_FORMS(two_steps_of_adamw) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_tensor *p = gr_module_add(module, "p", CYCLE(1, -2));
    gr_optimizer *optimizer = gr_adamw(module, 0.1);
    for (int step = 0; step < 2; step++) {
        gr_module_zero_grad(module);
        gr_backward(total(square(p)));
        gr_optimizer_step(optimizer);
    }
    assert_same(p, CYCLE(0.7985191, -1.7962726), 3e-7);
    gr_module_destroy(module);
}

IN_BOTH_FORMS(awkward_constants) {
    static const double constants[] = {1e-8, 1.0 / 3, -0.0, -INFINITY, NAN};
    for (size_t i = 0; i < GR_COUNT(constants); i++)
        assert_same(gr_scale(CYCLE(1), constants[i]), CYCLE(constants[i]), 0);
    assert_same(gr_div(CYCLE(1), gr_scale(CYCLE(1), -0.0)), CYCLE(-INFINITY), 0);
}

IN_BOTH_FORMS(a_value_and_its_gradient_are_both_stored) {
    check_curve(gr_log, CYCLE(1, 2, 4, 0.5, 8, 10),
                CYCLE(0, M_LN2, 2 * M_LN2, -M_LN2, 3 * M_LN2, M_LN10),
                CYCLE(1, 0.5, 0.25, 2, 0.125, 0.1), 3e-7);
}

IN_BOTH_FORMS(a_result_survives_its_own_sum) {
    double sum = length_for(state, 2) == 2 ? 10 : 5 * LONG - 1;
    for (int run = 0; run < 3; run++) {
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *c = gr_add(CYCLE(1, 2), CYCLE(3, 4)), *d = gr_div(c, total(c));
        assert_same(d, CYCLE(4 / sum, 6 / sum), 1e-7);
        assert_same(c, CYCLE(4, 6), 0);
        gr_scope_end(scope);
    }
}

IN_BOTH_FORMS(sums_wider_than_their_type_or_subgroup) {
    int64_t extra = length_for(state, 0), n = 64 + extra;
    assert_values(total(gr_shift(gr_arange(context, GR_F32, n), 1)), 0, 0.5 * n * (n + 1));
    // In steps of 32, bf16's nearest to 4096 + 263 is 4352.
    assert_values(total(gr_full(context, GR_BF16, GR_SHAPE(4096 + extra), 1)), 0,
                  extra ? 4352 : 4096);
}

// A running total in f32 stops at 2²⁴, which makes this mean 0.8389.
TEST_ON_DEVICE(the_mean_of_twenty_million_ones) {
    int64_t count = scaled(20000000, 20001);
    gr_tensor *ones = gr_full(context, GR_F32, GR_SHAPE(count, 2), 1);
    assert_values(gr_mean(ones, 0), 2e-7, 1, 1);
    assert_values(gr_mean(gr_reshape(ones, GR_SHAPE(2, count)), 1), 2e-7, 1, 1);
}

// Never scaled down: software Vulkan has the limit of 65,535 groups that this passes.
TEST_ON_DEVICE(a_fill_of_more_groups_than_one_launch_holds) {
    enum { COUNT = (1 << 24) + 1 };
    float *values = must_allocate(COUNT, sizeof *values);
    gr_read(gr_full(context, GR_F32, GR_SHAPE(COUNT), 7), values, COUNT * sizeof *values);
    int written = 0;
    for (int i = 0; i < COUNT; i++)
        written += values[i] == 7;
    gr_free(values);
    assert_int_equal(written, COUNT);
}

TEST_ON_DEVICE(a_view_of_more_elements_than_an_int_counts) {
    enum { SIDE = 46341 };
    gr_tensor *view = gr_broadcast(gr_arange(context, GR_F32, SIDE), GR_SHAPE(SIDE, SIDE));
    assert_int_equal(gr_count(view), 2147488281);
    assert_values(gr_slice(gr_slice(view, 0, -1, SIDE, 1), 1, -2, SIDE, 1), 0, SIDE - 2, SIDE - 1);
}

// test_tape.c has the chain of a million. Here it need only outlast any queue of deferred work.
TEST_ON_DEVICE(a_long_chain) {
    int64_t length = scaled(20000, 2000);
    gr_tensor *x = gr_require_grad(VECTOR(0)), *one = VECTOR(1), *y = x;
    for (int64_t i = 0; i < length; i++)
        y = gr_add(y, one);
    gr_backward(y);
    assert_values(y, 0, length);
    assert_values(gr_grad(x), 0, 1);
}

IN_BOTH_FORMS(a_seed_gives_the_same_numbers_on_every_device) {
    gr_shape shape = GR_SHAPE(length_for(state, 3));
    gr_seed(context, 42);
    gr_seed(reference, 42);
    for (int draw = 0; draw < 2; draw++)
        assert_same(gr_uniform(context, GR_F32, shape, -0.3, 0.7),
                    gr_uniform(reference, GR_F32, shape, -0.3, 0.7), 0);
    assert_same(gr_dropout(gr_full(context, GR_F32, shape, 1), 0.3),
                gr_dropout(gr_full(reference, GR_F32, shape, 1), 0.3), 0);
    assert_same(gr_normal(context, GR_F32, shape, 0, 1), gr_normal(reference, GR_F32, shape, 0, 1),
                1e-5);
}

IN_BOTH_FORMS(layer_norm_far_from_zero) {
    int64_t length = length_for(state, 3) / 3 * 3;
    gr_tensor *ones = gr_full(context, GR_F32, GR_SHAPE(length), 1);
    gr_tensor *x = cycle(length, DOUBLES(10000, 10001, 10002), 3);
    assert_same(gr_normalize(x, ones, gr_scale(ones, 0), 1e-5),
                cycle(length, DOUBLES(-1.2247357, 0, 1.2247357), 3), 1e-6);
}

// With n = 0, the gradient is (g − mean(g)) / √epsilon.
IN_BOTH_FORMS(layer_norm_of_equal_elements_is_zero) {
    int64_t length = length_for(state, 3) == 3 ? 3 : 768;
    gr_tensor *ones = gr_full(context, GR_F32, GR_SHAPE(length), 1);
    gr_tensor *levels = F32(GR_SHAPE(4, 1), 1000.1, 60000.7, -0.1, 1.1e30);
    gr_tensor *x = gr_require_grad(gr_mul(levels, ones));
    gr_tensor *y = gr_normalize(x, ones, gr_scale(ones, 0), 1e-4);
    gr_tensor *places = gr_arange(context, GR_F32, length);
    gr_backward(total(gr_mul(y, places)));
    assert_same(y, gr_zeros(context, GR_F32, gr_shape_of(x)), 0);
    gr_tensor *slopes = gr_scale(gr_shift(places, -0.5 * (double)(length - 1)), 100);
    assert_same(gr_grad(x), gr_broadcast(slopes, gr_shape_of(x)), 1e-6);
}

// The elements are neighbours in f32, 2⁻⁸ apart, so their mean lies between two that it can hold.
IN_BOTH_FORMS(layer_norm_of_nearly_equal_elements) {
    int64_t length = length_for(state, 3) / 3 * 3;
    gr_tensor *ones = gr_full(context, GR_F32, GR_SHAPE(length), 1);
    gr_tensor *x = cycle(length, DOUBLES(60000.5, 60000.5, 60000.5 + 0x1p-8), 3);
    assert_same(gr_normalize(x, ones, gr_scale(ones, 0), 0),
                cycle(length, DOUBLES(-M_SQRT1_2, -M_SQRT1_2, M_SQRT2), 3), 2e-6);
}

IN_BOTH_FORMS(gathered_rows_add_their_gradients) {
    gr_shape shape = GR_SHAPE(3, length_for(state, 1));
    gr_tensor *table = gr_require_grad(gr_zeros(context, GR_F32, shape));
    gr_backward(total(gr_gather_rows(table, gr_cast(VECTOR(1, 1, 0), GR_U8))));
    assert_same(gr_grad(table), gr_broadcast(F32(GR_SHAPE(3, 1), 1, 2, 0), shape), 0);

    gr_gather_rows(table, gr_cast(VECTOR(1, 3), GR_I32));
    assert_refused(gr_synchronize(context), "gr_gather_rows: index 3 is out of range for 3 rows");
    gr_gather(table, 0, gr_cast(F32(GR_SHAPE(1, 1), -1), GR_I64));
    assert_refused(gr_synchronize(context), "gr_gather: index -1 is out of range for 3 elements");
}

IN_BOTH_FORMS(masks_and_nan) {
    gr_tensor *x = CYCLE(NAN, 1, 2), *one = VECTOR(1);
    assert_same(gr_not_equal(x, one), CYCLE(1, 0, 1), 0);
    assert_same(gr_greater_equal(x, one), CYCLE(0, 1, 1), 0);
    assert_same(gr_greater(x, one), CYCLE(0, 0, 1), 0);
    assert_same(gr_less_equal(x, one), CYCLE(0, 1, 0), 0);
    assert_same(gr_less(x, one), CYCLE(0, 0, 0), 0);
    assert_same(gr_where(gr_equal(x, x), x, one), CYCLE(1, 1, 2), 0);
    assert_same(gr_where(CYCLE(0.25, 0, -3), gr_cast(one, GR_I32), gr_cast(VECTOR(7), GR_I32)),
                CYCLE(1, 7, 1), 0);
    assert_same(gr_log_softmax(ROWS(-INFINITY, 1000, 0, -1000), 1),
                ROWS(-INFINITY, 0, -1000, -2000), 0);
}

int check_known_values(void) {
    return RUN_TESTS();
}
