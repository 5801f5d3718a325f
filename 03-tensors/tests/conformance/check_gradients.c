// What a step makes of a gradient at the edges of f32: huge, tiny, infinite or NaN.
#include "conformance.h"

#include "base/alloc.h"

#include <math.h>

// Two parameters that start at 0, so that one step of SGD at rate 1 shows the clipped gradient.
typedef struct pair {
    gr_module *module;
    gr_tensor *a, *b;
    gr_optimizer *optimizer;
} pair;

typedef enum method { PLAIN_SGD, MOMENTUM_SGD, ADAMW, METHOD_COUNT } method;

static pair create_pair(gr_dtype dtype, gr_shape shape, method how, double clip) {
    pair p = {.module = gr_module_create(context, dtype)};
    p.a = gr_module_add(p.module, "a", gr_zeros(context, dtype, shape));
    p.b = gr_module_add(p.module, "b", gr_zeros(context, dtype, GR_SCALAR));
    p.optimizer =
        how == ADAMW ? gr_adamw(p.module, 1) : gr_sgd(p.module, 1, how == MOMENTUM_SGD ? 0.9 : 0);
    gr_optimizer_set(p.optimizer, GR_WEIGHT_DECAY, how == PLAIN_SGD ? 0 : 0.1);
    gr_optimizer_set(p.optimizer, GR_CLIP_NORM, clip);
    return p;
}

// The gradient of a is `rest`, but for its last element.
static void step(const pair *p, double rest, double last, double of_b) {
    int64_t count = gr_count(p->a);
    double *values = must_allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = i < count - 1 ? rest : last;
    gr_scope scope = gr_scope_begin(context);
    gr_module_zero_grad(p->module);
    gr_tensor *slopes = tensor_of(context, gr_dtype_of(p->a), gr_shape_of(p->a), values);
    gr_backward(gr_sum(gr_mul(p->a, slopes), GR_ALL_AXES));
    gr_backward(gr_mul(p->b, tensor_of(context, gr_dtype_of(p->b), GR_SCALAR, &of_b)));
    gr_scope_end(scope);
    gr_free(values);
    gr_optimizer_step(p->optimizer);
}

// The gradient is (3, −4) · unit, with the 3 spread over all the elements of a.
static void check_clipping(gr_dtype dtype, gr_shape shape, double unit, double clip) {
    describe_case("%s: 5 × %g, clipped to %g", gr_describe_shape(shape).text, unit, clip);
    pair p = create_pair(dtype, shape, PLAIN_SGD, clip);
    double root = sqrt((double)gr_count(p.a)), each = 3 / root * unit;
    step(&p, each, each, -4 * unit);
    double length = fmin(5 * unit, clip), *a = values_of(p.a);
    assert_close(a[0] * root / length, -0.6, 2e-6);
    assert_close(a[gr_count(p.a) - 1] * root / length, -0.6, 2e-6);
    assert_close(gr_item(p.b) / length, 0.8, 2e-6);
    gr_free(a);
    gr_module_destroy(p.module);
}

TEST_ON_DEVICE(clipping_is_right_at_any_length) {
    static const double cases[][2] = {{1e19, 1},    {8e37, 1},      {8e37, 1e-10}, {1e19, 1e30},
                                      {1e-7, 1e-7}, {1e-25, 1e-26}, {1e-25, 1}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        check_clipping(GR_F32, GR_SHAPE(1), cases[i][0], cases[i][1]);
        check_clipping(GR_F32, GR_SHAPE(263), cases[i][0], cases[i][1]);
    }
    check_clipping(GR_F32, GR_SHAPE(63, 263), 1e19, 1); // which is measured row by row
    if (device_has(GR_F64)) {
        check_clipping(GR_F64, GR_SHAPE(3), 1e300, 1);
        check_clipping(GR_F64, GR_SHAPE(3), 1e-200, 1e-201);
    }

    pair p = create_pair(GR_F32, GR_SHAPE(1), PLAIN_SGD, 1);
    step(&p, 0, 0, 0);
    assert_values(p.b, 0, 0);
    gr_module_destroy(p.module);
}

static void assert_same_weights(const pair *got, const pair *expected) {
    double *values = values_of(expected->a);
    assert_array(got->a, values, gr_count(got->a), 0);
    assert_values(got->b, 0, gr_item(expected->b));
    gr_free(values);
}

// The twin never sees the bad gradients. That the two stay equal to the bit, through further steps,
// shows that the optimizer's state was held back as well as the weights.
static void check_held_back(method how, double clip) {
    static const double spoiled[][3] = {
        {1, INFINITY, 1}, {1, -INFINITY, 1}, {1, 1, NAN}, {INFINITY, -INFINITY, 1}};
    pair p = create_pair(GR_F32, GR_SHAPE(37), how, clip);
    pair twin = create_pair(GR_F32, GR_SHAPE(37), how, clip);
    for (size_t i = 0; i < GR_COUNT(spoiled); i++) {
        describe_case("optimizer %d, clipping at %g, gradient %zu", how, clip, i);
        step(&p, spoiled[i][0], spoiled[i][1], spoiled[i][2]);
        step(&p, 1, 1, 1); // still held back: the caller has not been told yet
        assert_int_equal(gr_synchronize(context), GR_NOT_FINITE);
        assert_refused(0, "gr_optimizer_step: a gradient is infinite or NaN");
        assert_same_weights(&p, &twin);
        step(&p, 1, -2, (double)i + 1);
        step(&twin, 1, -2, (double)i + 1);
    }
    assert_same_weights(&p, &twin);
    assert_true(gr_item(p.b) < 0);
    gr_module_destroy(p.module);
    gr_module_destroy(twin.module);
}

TEST_ON_DEVICE(a_gradient_that_is_not_finite_changes_nothing) {
    for (method how = 0; how < METHOD_COUNT; how++) {
        check_held_back(how, 0);
        check_held_back(how, 1);
    }
}

TEST_ON_DEVICE(a_step_with_no_gradient_is_no_failure) {
    for (int clip = 0; clip < 2; clip++) {
        pair p = create_pair(GR_F32, GR_SHAPE(0, 3), PLAIN_SGD, clip);
        gr_optimizer_step(p.optimizer);
        gr_backward(gr_sum(p.a, GR_ALL_AXES));
        gr_optimizer_step(p.optimizer);
        assert_values(p.b, 0, 0);
        gr_module_destroy(p.module);
    }
}

int check_gradients(void) {
    return RUN_TESTS();
}
