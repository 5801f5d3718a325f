// The tape: what it records, what backward frees, and what it refuses.
#include "support.h"

#include "tensor/core.h"

static gr_tensor *total(gr_tensor *x) {
    return gr_sum(x, GR_ALL_AXES);
}

TEST_ON_REF(a_chain_of_a_million_needs_no_stack) {
    gr_tensor *x = gr_require_grad(VECTOR(0)), *one = VECTOR(1), *y = gr_keep(x);
    for (int i = 0; i < 1000000; i++) {
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *next = gr_keep(gr_add(y, one));
        gr_scope_end(scope);
        gr_release(y);
        y = next;
    }
    gr_scope scope = gr_scope_begin(context);
    gr_backward(y);
    assert_values(y, 0, 1000000);
    assert_values(gr_grad(x), 0, 1);
    gr_scope_end(scope);
    gr_release(y); // the last reference to the whole chain
    assert_null(context->tape_end);
}

TEST_ON_REF(two_graphs_share_the_tape) {
    gr_tensor *x = gr_require_grad(VECTOR(3)), *y = gr_require_grad(VECTOR(5));
    gr_tensor *xx = gr_mul(x, x), *yy = gr_mul(y, y), *xxx = gr_mul(xx, x), *yyx = gr_mul(yy, x);
    gr_backward(xxx);
    assert_values(gr_grad(x), 0, 27);
    assert_values(gr_grad(y), 0, 0);
    gr_backward(yyx);
    assert_values(gr_grad(x), 0, 52);
    assert_values(gr_grad(y), 0, 30);
}

TEST_ON_REF(a_shared_gradient_is_not_added_to_in_place) {
    gr_tensor *x = gr_require_grad(VECTOR(1, 2)), *a = gr_scale(x, 2), *b = gr_scale(x, 3);
    gr_tensor *early = gr_scale(a, 10);
    gr_backward(total(gr_mul(gr_add(gr_add(a, b), early), VECTOR(1, 2))));
    assert_values(gr_grad(x), 0, 25, 50);
}

TEST_ON_REF(a_gradient_stays_at_one_address) {
    gr_tensor *x = gr_require_grad(VECTOR(1, 2));
    gr_backward(total(x));
    gr_tensor *grad = gr_grad(x);
    gr_backward(gr_matmul(x, x));
    assert_values(grad, 0, 3, 5);
    gr_zero_grad(x);
    assert_values(gr_grad(x), 0, 0, 0);
    gr_backward(total(gr_slice(x, 0, 1, 2, 1)));
    assert_values(grad, 0, 0, 1);
}

TEST_ON_REF(a_second_backward_needs_keep) {
    gr_tensor *x = gr_require_grad(VECTOR(3)), *y = gr_mul(x, x);
    gr_backward(y);
    assert_refused(gr_backward(y), "freed what gr_mul had saved; use gr_backward_keep");
    assert_values(gr_grad(x), 0, 6);
}

TEST_ON_REF(an_overwritten_result_or_parameter_is_reported) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_tensor *p = gr_module_add(module, "p", VECTOR(1, 2)), *y = gr_exp(p);
    gr_write(gr_slice(gr_detach(y), 0, 0, 1, 1), (float[]){0}, sizeof(float));
    assert_refused(gr_backward(total(y)), "that gr_exp saved has been overwritten");

    gr_tensor *loss = total(gr_mul(p, p));
    gr_backward_keep(loss);
    gr_optimizer_step(gr_sgd(module, 0.1, 0));
    assert_refused(gr_backward(loss), "that gr_mul saved has been overwritten");
}

TEST_ON_REF(nothing_is_recorded_in_no_gradient_mode) {
    gr_tensor *x = gr_require_grad(VECTOR(3));
    assert_refused(gr_assign(x, VECTOR(4)), "no gradient passes through a write");
    assert_true(gr_record_gradients(context, false));
    assert_int_equal(gr_assign(x, VECTOR(4)), GR_OK);
    gr_tensor *y = gr_mul(x, x);
    assert_null(context->tape_end);
    assert_false(gr_record_gradients(context, true));
    assert_refused(gr_backward(y), "while gradients were not recorded");
    gr_backward(gr_mul(gr_mul(y, x), gr_detach(x)));
    assert_values(gr_grad(x), 0, 64);
}

TEST_ON_REF(gradients_cross_a_cast) {
    gr_tensor *x = gr_require_grad(VECTOR(3)), *wide = gr_cast(x, GR_F64);
    gr_backward(gr_cast(gr_mul(wide, wide), GR_BF16));
    assert_values(gr_grad(x), 0, 6);
    assert_int_equal(gr_dtype_of(gr_grad(x)), GR_F32);
}

TEST_ON_REF(wrong_use) {
    gr_tensor *x = gr_require_grad(VECTOR(1, 2));
    assert_refused(gr_backward(x), "the loss must have one element");
    assert_refused(gr_require_grad(gr_exp(x)), "it is the result of gr_exp");
    assert_refused(gr_require_grad(gr_arange(context, GR_I32, 2)), "needs real numbers");
    assert_refused(gr_grad(gr_exp(x)), "keeps a gradient");
}
