// Reduced precision, and what the optimizer does to gradients: loss scaling, clipping, freezing.
#include "conformance.h"

#include "optim/optimizer.h"

#include <math.h>

static gr_tensor *total(gr_tensor *x) {
    return gr_sum(x, GR_ALL_AXES);
}

// 1 + 2⁻⁸ + 2⁻¹² is 1 + 2⁻⁸ in ten bits of fraction, and rounds up to 1 + 2⁻⁷ in seven.
TEST_ON_DEVICE(a_product_rounds_its_inputs_both_ways) {
    const double fine = 1 + 0x1p-8 + 0x1p-12;
    const double rounded[] = {[GR_PRECISION_F32] = fine,
                              [GR_PRECISION_TF32] = 1 + 0x1p-8,
                              [GR_PRECISION_BF16] = 1 + 0x1p-7,
                              [GR_PRECISION_F16] = 1 + 0x1p-8};
    for (gr_precision p = GR_PRECISION_F32; p <= GR_PRECISION_F16; p++) {
        describe_case("precision %d", p);
        gr_set_precision(context, p);
        gr_tensor *x = gr_full(context, GR_F32, GR_SHAPE(1, 512), fine);
        gr_tensor *w = gr_require_grad(gr_full(context, GR_F32, GR_SHAPE(512, 1), 1));
        gr_tensor *y = gr_matmul(x, w);
        gr_set_precision(context, GR_PRECISION_F32); // backward keeps the forward pass's
        gr_backward(y);
        assert_values(y, 0, 512 * rounded[p]);
        assert_values(gr_slice(gr_grad(w), 0, 0, 1, 1), 0, rounded[p]);
        assert_values(gr_slice(x, 1, 0, 1, 1), 0, fine);
    }
    assert_refused(gr_set_precision(context, (gr_precision)9), "9 is not a precision");
}

TEST_ON_DEVICE(half_types_sum_in_f32) {
    gr_tensor *ones = gr_full(context, GR_BF16, GR_SHAPE(1, 1024), 1);
    assert_values(gr_matmul(ones, gr_transpose(ones, 0, 1)), 0, 1024);
    assert_values(gr_mean(gr_full(context, GR_F16, GR_SHAPE(4), 60000), 0), 0, 60000);

    gr_tensor *table = gr_require_grad(gr_zeros(context, GR_BF16, GR_SHAPE(2, 1)));
    gr_backward(total(gr_gather_rows(table, gr_zeros(context, GR_I32, GR_SHAPE(1024)))));
    assert_values(gr_grad(table), 0, 1024, 0);
}

// One weight under SGD at rate 1, whose gradient reaches it through a product.
typedef struct problem {
    gr_module *module;
    gr_tensor *weight;
    gr_optimizer *optimizer;
} problem;

static problem create_problem(void) {
    problem p = {.module = gr_module_create(context, GR_F32)};
    p.weight = gr_module_add(p.module, "weight", F32(GR_SHAPE(1, 1), 0));
    p.optimizer = gr_sgd(p.module, 1, 0);
    return p;
}

static void step_in_f16(const problem *p, double slope, bool scale_loss) {
    gr_set_precision(context, GR_PRECISION_F16);
    gr_tensor *loss = gr_scale(gr_matmul(F32(GR_SHAPE(1, 1), 1), p->weight), slope);
    gr_module_zero_grad(p->module);
    if (scale_loss)
        gr_optimizer_backward(p->optimizer, loss);
    else
        gr_backward(loss);
    gr_optimizer_step(p->optimizer);
    gr_set_precision(context, GR_PRECISION_F32);
}

TEST_ON_DEVICE(scaling_saves_a_small_gradient) {
    problem p = create_problem();
    step_in_f16(&p, 0x1p-30, false);
    assert_values(p.weight, 0, 0);
    assert_close(gr_optimizer_loss_scale(p.optimizer), 1, 0);
    step_in_f16(&p, 0x1p-30, true);
    assert_values(p.weight, 0, -0x1p-30);
    gr_module_destroy(p.module);
}

TEST_ON_DEVICE(an_overflow_skips_the_step_and_halves_the_scale) {
    problem p = create_problem();
    for (int step = 1; step <= 2; step++) { // 2 · 65536 and 2 · 32768 are past f16's 65504
        step_in_f16(&p, 2, true);
        assert_values(p.weight, 0, 0);
        assert_close(gr_optimizer_loss_scale(p.optimizer), 65536 >> step, 0);
    }
    step_in_f16(&p, 2, true);
    assert_values(p.weight, 0, -2);
    step_in_f16(&p, NAN, true);
    assert_values(p.weight, 0, -2);
    assert_close(gr_optimizer_loss_scale(p.optimizer), 8192, 0);

    gr_assign(p.optimizer->good_steps, F32(GR_SCALAR, 1998));
    step_in_f16(&p, 1, true);
    assert_close(gr_optimizer_loss_scale(p.optimizer), 8192, 0);
    for (int step = 0; step < 2; step++) {
        step_in_f16(&p, 1, true);
        assert_close(gr_optimizer_loss_scale(p.optimizer), 16384, 0);
    }
    assert_values(p.weight, 0, -5);
    assert_int_equal(gr_optimizer_skipped_steps(p.optimizer), 3);
    gr_module_destroy(p.module);
}

TEST_ON_DEVICE(a_gradient_that_no_scale_helps_is_reported) {
    problem p = create_problem();
    step_in_f16(&p, 0.5, true);
    gr_assign(p.optimizer->loss_scale, F32(GR_SCALAR, 0x1p-23));
    step_in_f16(&p, NAN, true);
    assert_ok(context);
    step_in_f16(&p, NAN, true);
    assert_refused(gr_synchronize(context), "a gradient is infinite or NaN");
    assert_values(p.weight, 0, -0.5);
    gr_module_destroy(p.module);
}

// The precision is set back before backward, as a caller may do once the forward pass is over.
static gr_tensor *loss_in_f16(gr_tensor *weight, double slope) {
    gr_set_precision(context, GR_PRECISION_F16);
    gr_tensor *product = gr_matmul(F32(GR_SHAPE(1, 1), 1), weight);
    gr_set_precision(context, GR_PRECISION_F32);
    return gr_scale(product, slope);
}

TEST_ON_DEVICE(scaled_and_plain_passes_add_up) {
    const double tiny = 0x1p-30;
    problem p = create_problem();
    gr_backward(gr_scale(p.weight, tiny));
    gr_optimizer_backward(p.optimizer, loss_in_f16(p.weight, tiny));
    gr_optimizer_backward(p.optimizer, gr_scale(p.weight, tiny));
    assert_values(gr_grad(p.weight), 0, 3 * tiny);
    gr_optimizer_step(p.optimizer);
    gr_optimizer_step(p.optimizer);
    assert_values(p.weight, 0, -6 * tiny);

    gr_module_zero_grad(p.module);
    assert_refused(gr_assign(gr_grad(p.weight), VECTOR(1)), "no gradient has come yet");
    gr_module_destroy(p.module);
}

TEST_ON_DEVICE(a_second_optimizer_gets_true_gradients) {
    problem p = create_problem(), other = create_problem();
    const double slopes[] = {0.25, 2}; // the second overflows
    for (size_t i = 0; i < GR_COUNT(slopes); i++) {
        gr_module_zero_grad(other.module);
        gr_optimizer_backward(p.optimizer, loss_in_f16(gr_add(p.weight, other.weight), slopes[i]));
        gr_optimizer_step(other.optimizer);
        assert_values(other.weight, 0, -0.25);
        assert_int_equal(gr_optimizer_skipped_steps(other.optimizer), i);
    }
    gr_module_destroy(p.module);
    gr_module_destroy(other.module);
}

TEST_ON_DEVICE(adamw_survives_a_square_that_overflows) {
    problem p = create_problem();
    gr_optimizer *adamw = gr_adamw(p.module, 0.1);
    for (int step = 0; step < 2; step++) {
        gr_module_zero_grad(p.module);
        gr_backward(gr_scale(p.weight, step == 0 ? 1e30 : 1));
        gr_optimizer_step(adamw);
    }
    assert_values(p.weight, 0, 0); // m / √∞
    gr_module_destroy(p.module);
}

TEST_ON_DEVICE(clipping_sees_the_unscaled_gradient) {
    problem p = create_problem();
    gr_optimizer_set(p.optimizer, GR_CLIP_NORM, 0.25);
    step_in_f16(&p, 0.125, true);
    assert_values(p.weight, 0, -0.125);
    step_in_f16(&p, 0.5, true);
    assert_values(p.weight, 1e-6, -0.375);
    gr_module_destroy(p.module);
}

TEST_ON_DEVICE(clipping_takes_all_parameters_as_one_vector) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_tensor *a = gr_module_add(module, "a", VECTOR(0)),
              *b = gr_module_add(module, "b", VECTOR(0));
    gr_optimizer *optimizer = gr_sgd(module, 1, 0);
    gr_optimizer_set(optimizer, GR_CLIP_NORM, 1);
    gr_backward(gr_add(gr_scale(a, 3), gr_scale(b, -4)));
    gr_optimizer_step(optimizer);
    assert_values(a, 1e-6, -0.6);
    assert_values(b, 1e-6, 0.8);
    assert_values(gr_grad(a), 0, 3);
    gr_module_destroy(module);
}

// Under a constant gradient, AdamW moves a weight by exactly the rate, if its corrections are
// right.
TEST_ON_DEVICE(a_thawed_parameter_starts_afresh) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_tensor *a = gr_module_add(module, "layer.a", VECTOR(0));
    gr_tensor *b = gr_module_add(module, "layer2.b", VECTOR(0, 0));
    gr_optimizer *optimizer = gr_adamw(module, 0.1);
    gr_optimizer_set(optimizer, GR_WEIGHT_DECAY, 0);
    for (int step = 0; step < 6; step++) {
        bool frozen = step == 2 || step == 3;
        gr_module_freeze(module, "layer", frozen);
        gr_module_zero_grad(module);
        gr_backward(total(gr_add(gr_scale(a, step < 2 ? 100 : 1), b)));
        gr_optimizer_step(optimizer);
        assert_int_equal(optimizer->moments[0].of[0] == NULL, frozen);
        assert_int_equal(gr_module_trained_weights(module), frozen ? 2 : 3);
    }
    assert_int_equal(gr_module_weights(module), 3);
    assert_values(a, 1e-5, -0.4);
    assert_values(b, 1e-5, -0.6, -0.6);
    assert_refused(gr_module_freeze(module, "lay", true), "no parameter or layer is named \"lay\"");
    gr_module_destroy(module);
}

int check_precision(void) {
    return RUN_TESTS();
}
