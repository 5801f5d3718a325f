// The `mlp` workload, on one layer of two classes whose parameters start at zero.
#include "mlp_stage.h"

#include "base/alloc.h"
#include "base/testing.h"

#include <math.h>

static const float zeros[6];
static const float inputs[] = {1, 0, 0, 2};
static const int32_t labels[] = {0, 1};
static const gr_batch batch = {2, inputs, labels};
static const gr_mlp_problem problem = {
    .layers = 1, .widths = {2, 2}, .parameters = zeros, .learning_rate = 1};

static int start(void **state) {
    *state = gr_mlp_stage.start_mlp("cpu", &problem, &(gr_error){0});
    return *state ? 0 : -1;
}

static int stop(void **state) {
    gr_trainer *trainer = *state;
    trainer->destroy(trainer);
    return 0;
}

TEST_WITH(steps_down_the_mean_gradient, start, stop) {
    gr_trainer *trainer = *state;
    gr_error error = {0};
    float loss, gradients[6];
    assert_true(trainer->step(trainer, &batch, &loss, &error));
    assert_true(trainer->gradients(trainer, gradients, &error));
    assert_close(loss, M_LN2, 1e-7);
    const double expected[] = {-0.25, 0.5, 0.25, -0.5, 0, 0};
    for (size_t i = 0; i < GR_COUNT(expected); i++)
        assert_close(gradients[i], expected[i], 0);

    int32_t classes[2];
    assert_true(trainer->predict(trainer, &(gr_batch){2, inputs, NULL}, classes, &error));
    assert_memory_equal(classes, labels, sizeof labels);
    assert_true(trainer->step(trainer, &batch, &loss, &error));
    assert_close(loss, (log1p(exp(-0.5)) + log1p(exp(-2))) / 2, 1e-7);
}

TEST_WITH(one_sample_warms_up_any_batch, start, stop) {
    gr_trainer *trainer = *state;
    gr_error error = {0};
    float loss;
    static const float many_inputs[2 * 500];
    static const int32_t many_labels[500];
    assert_true(trainer->step(trainer, &(gr_batch){1, inputs, labels}, &loss, &error));
    uint64_t allocations = gr_allocation_count();
    assert_true(trainer->step(trainer, &(gr_batch){500, many_inputs, many_labels}, &loss, &error));
    assert_int_equal(gr_allocation_count(), allocations);
}

TEST_WITH(a_bad_label_changes_nothing, start, stop) {
    gr_trainer *trainer = *state;
    gr_error error = {0};
    float loss;
    assert_false(trainer->step(trainer, &(gr_batch){2, inputs, (int32_t[]){0, 2}}, &loss, &error));
    assert_contains(error.message, "label 2 is out of range for 2 classes");
    assert_true(trainer->step(trainer, &batch, &loss, &(gr_error){0}));
    assert_close(loss, M_LN2, 1e-7);
}

TEST(adamw_is_refused) {
    gr_error error = {0};
    gr_mlp_problem with_adamw = problem;
    with_adamw.adamw = true;
    assert_null(gr_mlp_stage.start_mlp("cpu", &with_adamw, &error));
    assert_int_equal(error.status, GR_UNSUPPORTED);
}
