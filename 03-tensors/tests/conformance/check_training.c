// Whole training steps: their results, their memory, and what a failure does to them.
#include "conformance.h"

#include "base/alloc.h"
#include "base/random.h"

enum { BATCH = 9, INPUTS = 11, HIDDEN = 19, CLASSES = 3 };

typedef enum method { PLAIN_SGD, MOMENTUM_SGD, ADAMW, METHOD_COUNT } method;

typedef struct model {
    gr_context *owner;
    gr_module *module;
    gr_linear *first, *second;
    gr_optimizer *optimizer;
} model;

static model create_model(gr_context *owner, method how) {
    describe_case("optimizer %d", how);
    gr_seed(owner, 5);
    model m = {.owner = owner, .module = gr_module_create(owner, GR_F32)};
    m.first = gr_linear_create(m.module, "0", INPUTS, HIDDEN);
    m.second = gr_linear_create(m.module, "2", HIDDEN, CLASSES);
    m.optimizer = how == ADAMW ? gr_adamw(m.module, 0.01)
                               : gr_sgd(m.module, 0.1, how == MOMENTUM_SGD ? 0.9 : 0);
    gr_optimizer_set(m.optimizer, GR_WEIGHT_DECAY, how == PLAIN_SGD ? 0 : 0.1);
    return m;
}

// One step on batch `number`, whose last label is `last_label`. It reads nothing back.
static void train(const model *m, int number, int32_t last_label) {
    float samples[BATCH * INPUTS];
    int32_t labels[BATCH];
    gr_random_fill(&(gr_random){(uint64_t)number}, samples, GR_COUNT(samples), -1, 1);
    for (int i = 0; i < BATCH; i++)
        labels[i] = i == BATCH - 1 ? last_label : (i + number) % CLASSES;

    gr_scope scope = gr_scope_begin(m->owner);
    gr_tensor *x = gr_from(m->owner, GR_F32, GR_SHAPE(BATCH, INPUTS), samples);
    gr_tensor *logits = gr_linear_forward(m->second, gr_relu(gr_linear_forward(m->first, x)));
    gr_module_zero_grad(m->module);
    gr_backward(gr_cross_entropy(logits, gr_from(m->owner, GR_I32, GR_SHAPE(BATCH), labels)));
    gr_optimizer_step(m->optimizer);
    gr_scope_end(scope);
}

static void assert_same_weights(const model *got, const model *expected, double tolerance) {
    assert_int_equal(gr_module_size(got->module), 4);
    for (int i = 0; i < 4; i++) {
        gr_tensor *parameter = gr_module_parameter(expected->module, i);
        double *values = values_of(parameter);
        assert_array(gr_module_parameter(got->module, i), values, gr_count(parameter), tolerance);
        gr_free(values);
    }
}

TEST_ON_DEVICE(training_agrees_with_ref) {
    for (method how = 0; how < METHOD_COUNT; how++) {
        model m = create_model(context, how), exact = create_model(reference, how);
        for (int step = 0; step < 5; step++) {
            gr_optimizer_set(m.optimizer, GR_LEARNING_RATE, 0.02 / (1 + step));
            gr_optimizer_set(exact.optimizer, GR_LEARNING_RATE, 0.02 / (1 + step));
            train(&m, step, 0);
            train(&exact, step, 0);
        }
        assert_same_weights(&m, &exact, 1e-5);
        gr_module_destroy(m.module);
        gr_module_destroy(exact.module);
    }
}

TEST_ON_DEVICE(a_warm_step_allocates_nothing) {
    for (method how = 0; how < METHOD_COUNT; how++) {
        model m = create_model(context, how);
        uint64_t warm = 0;
        for (int step = 0; step < 8; step++) {
            if (step == 3)
                warm = gr_allocation_count();
            gr_optimizer_set(m.optimizer, GR_LEARNING_RATE, 0.02 / (1 + step));
            train(&m, step, 0);
            assert_ok(context);
        }
        assert_int_equal(gr_allocation_count(), warm);
        gr_module_destroy(m.module);
    }
}

// The twin never sees the bad batch. That the two stay equal to the bit, through further steps,
// shows that the optimizer's state was held back as well as the weights.
static void check_held_back(method how, int good_steps, int32_t label, const char *message) {
    model m = create_model(context, how), twin = create_model(context, how);
    for (int step = 0; step < good_steps + 2; step++) {
        if (step == good_steps) {
            train(&m, 100, label);
            train(&m, 101, 0); // still held back: the caller has not been told yet
            assert_refused(gr_synchronize(context), message);
            assert_same_weights(&m, &twin, 0);
        }
        train(&m, step, 0);
        train(&twin, step, 0);
    }
    assert_same_weights(&m, &twin, 0);
    gr_module_destroy(m.module);
    gr_module_destroy(twin.module);
}

TEST_ON_DEVICE(a_bad_label_holds_back_the_optimizer) {
    for (method how = 0; how < METHOD_COUNT; how++) {
        check_held_back(how, 0, -1, "gr_cross_entropy: label -1 is out of range for 3 classes");
        check_held_back(how, 2, 3, "gr_cross_entropy: label 3 is out of range for 3 classes");
    }
}

TEST_ON_DEVICE(a_failure_holds_back_the_optimizer_until_it_is_cleared) {
    model m = create_model(context, ADAMW), twin = create_model(context, ADAMW);
    train(&m, 0, 0);
    train(&twin, 0, 0);
    assert_null(gr_add(VECTOR(1, 2), VECTOR(1, 2, 3)));
    assert_int_equal(gr_optimizer_step(m.optimizer), GR_INVALID);
    assert_refused(train(&m, 100, 0), "gr_add(f32 [2], f32 [3])");
    train(&m, 1, 0);
    train(&twin, 1, 0);
    assert_same_weights(&m, &twin, 0);
    gr_module_destroy(m.module);
    gr_module_destroy(twin.module);
}

int check_training(void) {
    return RUN_TESTS();
}
