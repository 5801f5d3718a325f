// The distributions of the random tensors, and the schedule.
#include "support.h"

#include <math.h>

enum { DRAWS = 100000 };

static double mean(gr_tensor *x) {
    return gr_item(gr_mean(gr_cast(x, GR_F64), GR_ALL_AXES));
}

// Each bound is about four standard errors.
TEST_ON_REF(normal_values_have_the_normal_moments) {
    gr_tensor *z = gr_scale(gr_shift(gr_normal(context, GR_F32, GR_SHAPE(DRAWS), 3, 2), -3), 0.5);
    gr_tensor *square = gr_mul(z, z);
    assert_close(mean(z), 0, 0.013);
    assert_close(mean(square), 1, 0.018);
    assert_close(mean(gr_mul(square, square)) - 3, 0, 0.13);
    assert_close(mean(gr_less(square, VECTOR(1))), erf(M_SQRT1_2), 0.006);
    assert_close(mean(gr_mul(z, gr_normal(context, GR_F32, GR_SHAPE(DRAWS), 0, 1))), 0, 0.013);
    assert_refused(gr_normal(context, GR_F32, GR_SCALAR, 0, -1), "deviation must be at least 0");
    assert_refused(gr_normal(context, GR_I32, GR_SCALAR, 0, 1), "real numbers, not i32");
}

TEST_ON_REF(dropout_keeps_the_mean) {
    gr_tensor *x = gr_require_grad(gr_full(context, GR_F32, GR_SHAPE(DRAWS), 1));
    gr_tensor *y = gr_dropout(x, 0.25), *zero = VECTOR(0);
    gr_backward(gr_sum(y, 0));
    assert_close(mean(gr_equal(y, zero)), 0.25, 0.006);
    assert_close(mean(y), 1, 0.008);
    assert_close(mean(gr_equal(gr_grad(x), y)), 1, 0);
    assert_close(mean(gr_equal(gr_dropout(x, 0.25), y)), 0.625, 0.007); // a new mask each time
    assert_close(mean(gr_equal(gr_dropout(x, 0), x)), 1, 0);
    assert_close(mean(gr_equal(gr_dropout(x, 1), zero)), 1, 0);
    assert_refused(gr_dropout(x, 1.5), "the rate must be from 0 to 1, not 1.5");
}

TEST_ON_REF(the_schedule_rises_then_falls) {
    const int64_t steps[] = {0, 3, 4, 9, 14, 99};
    const double rates[] = {0.25, 1, 1, 0.55, 0.1, 0.1};
    for (size_t i = 0; i < GR_COUNT(steps); i++)
        assert_close(gr_warmup_cosine(steps[i], 4, 14, 1, 0.1), rates[i], 1e-15);
    assert_close(gr_warmup_cosine(0, 0, 10, 1, 0), 1, 0);
    assert_close(gr_warmup_cosine(5, 5, 5, 1, 0.5), 0.5, 0);
}
