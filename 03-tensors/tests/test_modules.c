// Modules, layers and the optimizers' settings.
#include "support.h"

#include <math.h>

TEST_ON_REF(parameters_have_pytorchs_names_and_outlive_scopes) {
    gr_scope scope = gr_scope_begin(context);
    gr_module *module = gr_module_create(context, GR_F64);
    gr_linear *layer = gr_linear_create(module, "0", 100, 30);
    gr_tensor *initial = VECTOR(1, 2), *gain = gr_module_add(module, "gain", initial);
    gr_assign(initial, VECTOR(0));
    gr_scope_end(scope);

    assert_int_equal(gr_module_size(module), 3);
    assert_string_equal(gr_module_name(module, 0), "0.weight");
    assert_shape(gr_module_parameter(module, 0), GR_SHAPE(30, 100));
    assert_shape(gr_module_find(module, "0.bias"), GR_SHAPE(30));
    assert_values(gr_max(gr_module_parameter(module, 0), GR_ALL_AXES), 1e-3, 0.1); // 1 / √inputs
    assert_values(gain, 0, 1, 2);
    assert_int_equal(gr_dtype_of(gain), GR_F64);
    assert_shape(gr_linear_forward(layer, gr_zeros(context, GR_F64, GR_SHAPE(2, 4, 100))),
                 GR_SHAPE(2, 4, 30));
}

TEST_ON_REF(wrong_modules) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_linear *layer = gr_linear_create(module, "a", 2, 3);
    assert_refused(gr_module_create(context, GR_I32), "parameters must be real, not i32");
    assert_refused(gr_linear_create(module, "a", 2, 3), "\"a.weight\" is taken");
    assert_refused(gr_linear_create(module, "b", 0, 3), "at least one input");
    assert_refused(gr_module_add(module, "", VECTOR(1)), "is empty");
    assert_refused(gr_module_add(module, NULL, VECTOR(1)), "the name is NULL");
    assert_refused(gr_module_parameter(module, 2), "number 2 is out of range for 2 parameters");
    assert_refused(gr_module_name(module, -1), "number -1 is out of range");
    assert_refused(gr_module_find(module, "b.bias"), "no parameter is named \"b.bias\"");
    assert_refused(gr_linear_forward(layer, VECTOR(1, 2, 3)), "the weight's 2 inputs");
    assert_int_equal(gr_module_size(module), 2);
}

// The gradient of `p` is always 2.
static void step(gr_module *module, gr_optimizer *optimizer, gr_tensor *p) {
    gr_module_zero_grad(module);
    gr_backward(gr_scale(p, 2));
    assert_int_equal(gr_optimizer_step(optimizer), GR_OK);
}

TEST_ON_REF(sgd_follows_its_settings) {
    gr_module *module = gr_module_create(context, GR_F64);
    gr_tensor *p = gr_module_add(module, "p", VECTOR(1));
    gr_tensor *unused = gr_module_add(module, "unused", VECTOR(1));
    gr_optimizer *sgd = gr_sgd(module, 0.1, 0.5);
    step(module, sgd, p);
    assert_values(p, 1e-15, 0.8);
    gr_optimizer_set(sgd, GR_LEARNING_RATE, 0.2);
    gr_optimizer_set(sgd, GR_WEIGHT_DECAY, 0.25);
    step(module, sgd, p);
    assert_values(p, 1e-15, 0.8 - 0.2 * (0.5 * 2 + 2 + 0.25 * 0.8));
    assert_values(gr_grad(p), 0, 2);
    assert_values(unused, 0, 1);
    gr_optimizer_destroy(sgd);
}

TEST_ON_REF(adamw_follows_its_settings) {
    gr_module *module = gr_module_create(context, GR_F64);
    gr_tensor *p = gr_module_add(module, "p", VECTOR(1));
    gr_optimizer *adamw = gr_adamw(module, 0.1);
    gr_optimizer_set(adamw, GR_WEIGHT_DECAY, 0.5);
    gr_optimizer_set(adamw, GR_MOMENTUM, 0.5);
    gr_optimizer_set(adamw, GR_BETA2, 0.75);
    gr_optimizer_set(adamw, GR_EPSILON, 2);
    step(module, adamw, p);
    assert_values(p, 1e-15, 0.95 - 0.1 * 2 / (2 + 2));
    gr_backward(gr_scale(p, 2)); // now 4
    gr_optimizer_step(adamw);
    double mean = 2.5 / (1 - 0.5 * 0.5), square = 4.75 / (1 - 0.75 * 0.75);
    assert_values(p, 1e-15, 0.9 * 0.95 - 0.1 * mean / (sqrt(square) + 2));
}

TEST_ON_REF(wrong_settings) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_optimizer *sgd = gr_sgd(module, 0.1, 0), *adamw = gr_adamw(module, 0.1);
    assert_refused(gr_sgd(module, -1, 0),
                   "the learning rate must be finite and at least 0, not -1");
    assert_refused(gr_adamw(module, NAN), "the learning rate must be finite");
    assert_refused(gr_sgd(module, 0.1, 1), "the momentum must be at least 0 and below 1");
    assert_refused(gr_optimizer_set(sgd, GR_BETA2, 0.9), "SGD has no beta2");
    assert_refused(gr_optimizer_set(adamw, GR_EPSILON, 0), "epsilon must be");
    assert_refused(gr_optimizer_set(adamw, (gr_setting)7, 0), "7 is not a setting");
    assert_refused(gr_adamw(gr_module_create(context, GR_BF16), 0.1), "train them in f32");
    assert_int_equal(gr_optimizer_step(adamw), GR_OK); // with no parameter at all
}
