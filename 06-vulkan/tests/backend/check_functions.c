// The shaders' own division and elementary functions, against the C library's.
#include "checks.h"

#include "base/random.h"

#include <float.h>

enum { COUNT = 1 << 15 };

// Any bits at all make a real: every exponent is as likely as any other, and some are NaNs.
static void fill_bits(trial *t, int operand) {
    gr_random random = {(uint64_t)operand + 1};
    uint32_t *words = t->arrays[operand];
    for (int i = 0; i < COUNT; i++)
        words[i] = (uint32_t)gr_random_next(&random);
}

// Over the reals up to `reach`, or with 0, over all of them.
static void check(gr_map_op op, double reach, double epsilons) {
    describe_case("op %d up to %g", op, reach);
    trial t = {.work = {.kind = GR_MAP, .map = op}, .tolerance = epsilons * FLT_EPSILON};
    t.least_scale = op == GR_MAP_COS ? 0x1p-6 : 0;
    for (int n = 0; n < (op == GR_MAP_DIV ? 2 : 1); n++) {
        add_operand(&t, n, GR_F32, GR_SHAPE(COUNT), ALIGNED);
        if (reach > 0)
            fill_random(&t, n, -reach, reach);
        else
            fill_bits(&t, n);
    }
    add_operand(&t, OUT, GR_F32, GR_SHAPE(COUNT), ALIGNED);
    run_trial(&t);
}

TEST_ON_DEVICE(every_function_is_close_everywhere) {
    const struct {
        gr_map_op op;
        double epsilons;
    } bounds[] = {{GR_MAP_DIV, 1},  {GR_MAP_SQRT, 1}, {GR_MAP_EXP, 2}, {GR_MAP_LOG, 2},
                  {GR_MAP_TANH, 4}, {GR_MAP_ERF, 4},  {GR_MAP_COS, 4}};
    const double reaches[] = {0, 2, 10, 110};
    for (size_t i = 0; i < GR_COUNT(bounds); i++)
        for (size_t r = 0; r < GR_COUNT(reaches); r++)
            check(bounds[i].op, reaches[r], bounds[i].epsilons);
}

TEST_ON_DEVICE(whole_quotients_and_roots_are_exact) {
    gr_tensor *n = gr_shift(gr_arange(context, GR_F32, 4096), 1), *squares = gr_mul(n, n);
    assert_values(gr_sum(gr_equal(gr_div(squares, n), n), 0), 0, 4096);
    assert_values(gr_sum(gr_equal(gr_sqrt(squares), n), 0), 0, 4096);
}

int check_functions(void) {
    return RUN_TESTS();
}
