// The harness's wider tolerances for half-precision inputs still catch a stage that is coarser than
// it says.
#include "base/testing.h"
#include "engine_stage.h"
#include "halves.h"
#include "harness/workloads/mlp.h"

static gr_precision used;

static gr_trainer *start_mlp(const char *device, const gr_mlp_problem *problem, gr_error *error) {
    return gr_engine_start_mixed_mlp(device, problem, used, error);
}

static bool passes(gr_precision precision, const gr_number_format *declared) {
    used = precision;
    gr_stage stage = {.chapter = "toy", .start_mlp = start_mlp, .mlp_inputs = declared};
    return gr_mlp_workload.test(&(gr_target){&stage, .device.name = "cpu"}, &(gr_error){0});
}

TEST(a_stage_is_held_to_the_precision_that_it_declares) {
    assert_true(passes(GR_PRECISION_F16, &gr_formats[GR_PRECISION_F16]));
    assert_true(passes(GR_PRECISION_BF16, &gr_formats[GR_PRECISION_BF16]));
    assert_false(passes(GR_PRECISION_BF16, &gr_formats[GR_PRECISION_F16]));
    assert_false(passes(GR_PRECISION_F16, NULL));
}
