// The checker passes right stages and fails wrong ones, naming what is wrong.
#include "base/testing.h"

#include "harness/workloads/gemm.h"
#include "harness/workloads/gradient.h"
#include "harness/workloads/mlp.h"
#include "toy_stage.h"

#include "base/alloc.h"

#include <math.h>

static const gr_target TOY = {.stage = &toy_stage, .device = {.name = "cpu"}};

static int reset(void **state) {
    (void)state;
    toy_fault = "";
    toy_relu_threshold = 0;
    return 0;
}

static void expect_failure(const gr_workload *workload, const char *fault, const char *message) {
    gr_error error = {0};
    toy_fault = fault;
    if (workload->test(&TOY, &error))
        fail_msg("'%s' passed", fault);
    assert_contains(error.message, message);
}

TEST_WITH(a_right_stage_passes_every_workload, reset, NULL) {
    for (const gr_workload *const *workload = gr_workloads; *workload; workload++) {
        gr_error error = {0};
        if ((*workload)->offered(&toy_stage) && !(*workload)->test(&TOY, &error))
            fail_msg("%s", error.message);
    }
}

TEST_WITH(the_reference_gives_micrograds_values, reset, NULL) {
    double result[3];
    gr_gradient_reference(-4, 2, result);
    assert_close(result[0], 24.70408163265306, 1e-15);
    assert_close(result[1], 138.8338192419825, 1e-15);
    assert_close(result[2], 645.5772594752186, 1e-15);
}

TEST_WITH(wrong_gradients_fail, reset, NULL) {
    expect_failure(&gr_gradient_workload, "no result", "g at a = -4, b = 2: NaN or never written");
    expect_failure(&gr_gradient_workload, "accumulates", "dg/da");
    expect_failure(&gr_gradient_workload, "slightly off", "dg/db");
    expect_failure(&gr_gradient_workload, "four results", "wrote past the end");
}

TEST_WITH(wrong_kernels_fail, reset, NULL) {
    static const char *const FAULTS[][2] = {
        {"writes nothing", "NaN or never written"},
        {"writes NaN", "NaN or never written"},
        {"writes infinity", "got inf"},
        {"one too many", "wrote past the end of C"},
        {"adds to a guard", "wrote past the end of C"},
        {"one too early", "wrote before the start of C"},
        {"reads past B", "C[0, 0]: NaN"},
        {"changes A", "changed its input A"},
        {"reads C", "beta = 0: C[0, 0]: NaN"},
        {"reads A", "alpha = 0, beta = -2: C[0, 0]: NaN"},
        {"ignores alpha", "alpha = -0.75"},
        {"ignores beta", "beta = 1.5"},
        {"drops the tail", "rung dot: m = 1, n = 1, k = 1"},
        {"half precision", "expected"},
        {"refuses", "the toy is broken"},
    };
    for (size_t i = 0; i < GR_COUNT(FAULTS); i++)
        expect_failure(&gr_gemm_workload, FAULTS[i][0], FAULTS[i][1]);
}

TEST_WITH(a_large_product_is_checked_in_every_element, reset, NULL) {
    gr_gemm_shape shape = {.m = 300, .n = 270, .k = 260, .alpha = -1.5F, .beta = 0.5F};
    gr_error error = {0};
    double max_error = 0;
    gr_job *job = gr_checked_gemm(&TOY, 0, &shape, &max_error, &error);
    assert_non_null(job);
    job->destroy(job);
    assert_true(max_error > 0 && max_error < 1e-4);

    // None of these is in a row that is sampled anyway.
    static const char *const FAULTS[][2] = {{"one element off", "C[299, 134]"},
                                            {"writes NaN", "C[150, 0]"},
                                            {"writes infinity", "C[150, 0]"}};
    for (size_t i = 0; i < GR_COUNT(FAULTS); i++) {
        toy_fault = FAULTS[i][0];
        error = (gr_error){0};
        assert_null(gr_checked_gemm(&TOY, 0, &shape, &max_error, &error));
        assert_contains(error.message, FAULTS[i][1]);
    }
}

TEST_WITH(half_precision_fails_even_in_a_long_sum, reset, NULL) {
    gr_gemm_shape shape = {.m = 64, .n = 64, .k = 2048, .alpha = 1};
    gr_error error = {0};
    double max_error = 0;
    toy_fault = "half precision";
    assert_null(gr_checked_gemm(&TOY, 0, &shape, &max_error, &error));
}

TEST_WITH(wrong_trainers_fail, reset, NULL) {
    static const char *const FAULTS[][2] = {
        {"no loss", "SGD step 1: loss: NaN or never written"},
        {"loss off", "SGD step 1: loss"},
        {"no bias gradient", "gradient of layer 0's bias[0]"},
        {"one gradient off", "gradient of layer 0's weight[0, 1]"},
        {"stale gradients", "SGD step 2: gradient"},
        {"missing gradient", "bias[1]: NaN or never written"},
        {"extra gradient", "wrote past the end of the gradients"},
        {"no update", "SGD step 2: loss"},
        {"long steps", "SGD step 2: loss"},
        {"fixed batch size", "SGD step 3: loss"},
        {"no decay", "AdamW step"},
        {"no bias correction", "AdamW step 2: loss"},
        {"no predictions", "is not the likeliest"},
        {"wrong predictions", "is not the likeliest"},
    };
    for (size_t i = 0; i < GR_COUNT(FAULTS); i++)
        expect_failure(&gr_mlp_workload, FAULTS[i][0], FAULTS[i][1]);
}

// The first hidden unit's input is 0.1 + 0.2 − 0.3 + `bias`. Returns the second step's loss, or NaN
// if the check fails.
static float train_near_a_kink(float bias, float threshold) {
    const float parameters[] = {0.1F, 0.2F, -0.3F, 0.5F, 0.25F, 0.125F, bias, 0, // 3 to 2
                                1,    -1,   -1,    0.5F, 0,     0};              // 2 to 2
    gr_mlp_problem problem = {2, {3, 2, 2}, parameters, false, 0.1};
    gr_batch batch = {1, (const float[]){1, 1, 1}, (const int32_t[]){0}};
    gr_batch batches[] = {batch, batch, batch};
    float losses[3];
    double max_error = 0;
    gr_error error = {0};
    toy_relu_threshold = threshold;
    gr_job *job = gr_checked_mlp(&TOY, &problem, batches, 3, losses, &max_error, &error);
    if (!job)
        return NAN;
    job->destroy(job);
    assert_true(max_error < 1e-6);
    return losses[1];
}

TEST_WITH(a_relu_within_rounding_of_zero_may_go_either_way, reset, NULL) {
    float on = train_near_a_kink(0, -1e-7F);
    float off = train_near_a_kink(0, 1e-7F);
    assert_true(off - on > 0.1F); // both pass, though they have parted ways
}

TEST_WITH(a_relu_further_from_zero_may_not, reset, NULL) {
    assert_false(isnan(train_near_a_kink(1e-5F, 0)));
    assert_true(isnan(train_near_a_kink(1e-5F, 1e-4F)));
    assert_true(isnan(train_near_a_kink(-1e-5F, -1e-4F)));
}

TEST_WITH(initial_parameters_fill_pytorchs_range, reset, NULL) {
    gr_mlp_problem problem = {.layers = 2, .widths = {100, 25, 40}};
    gr_random random = {1};
    gr_error error = {0};
    float *parameters = gr_mlp_initial_parameters(&problem, &random, &error);
    double largest[2] = {0};
    for (int i = 0; i < 101 * 25 + 26 * 40; i++)
        largest[i >= 101 * 25] = fmax(largest[i >= 101 * 25], fabsf(parameters[i]));
    assert_close(largest[0], 0.1, 0.002);
    assert_close(largest[1], 0.2, 0.002);
    gr_free(parameters);
}
