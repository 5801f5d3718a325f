// The reduce instruction.
#include "trial.h"

#include <math.h>

static trial start(gr_reduce_op op, gr_dtype dtype, gr_shape shape, unsigned axes, layout in,
                   layout out) {
    describe_case("%s in %s of %s over axes 0x%x, layout %d to %d",
                  op == GR_REDUCE_SUM ? "sum" : "max", gr_element_name(dtype),
                  gr_describe_shape(shape).text, axes, in, out);
    trial t = {.work = {.kind = GR_REDUCE, .reduce = op}};
    add_operand(&t, 0, dtype, shape, in);
    int64_t terms = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (axes >> axis & 1) {
            terms *= shape.sizes[axis];
            shape.sizes[axis] = 1;
        }
    }
    add_operand(&t, OUT, dtype, shape, out);
    if (op == GR_REDUCE_SUM) {
        t.tolerance = 32 * epsilon_of(dtype == GR_F64 ? GR_F64 : GR_F32);
        // In f64 `ref` is no more exact than the device, and its error does grow.
        t.least_scale = dtype == GR_F64 ? (double)terms : sqrt((double)terms);
    }
    return t;
}

static void check_both_ops(gr_dtype dtype, gr_shape shape, unsigned axes, layout in, layout out) {
    trial sum = start(GR_REDUCE_SUM, dtype, shape, axes, in, out);
    fill_random(&sum, 0, -1, 1);
    run_trial(&sum);
    trial max = start(GR_REDUCE_MAX, dtype, shape, axes, in, out);
    fill_random(&max, 0, -9, -1); // below 0, which a careless start would return
    run_trial(&max);
}

TEST_ON_DEVICE(reduce_over_every_subset_of_axes) {
    for (unsigned axes = 0; axes < 16; axes++)
        for (layout in = 0; in < LAYOUT_COUNT; in++)
            check_both_ops(GR_F32, GR_SHAPE(3, 2, 5, 7), axes, in, (in + axes) % OUTPUT_LAYOUTS);
    for (unsigned axes = 0; axes < 256; axes += (unsigned)scaled(1, 17))
        check_both_ops(GR_F32, GR_SHAPE(2, 2, 2, 2, 2, 2, 2, 3), axes, REVERSED, DENSE);
    check_both_ops(GR_F32, GR_SCALAR, 0, DENSE, DENSE);
}

TEST_ON_DEVICE(reduce_in_every_type) {
    for (gr_dtype dtype = 0; (int)dtype < GR_DTYPE_COUNT; dtype++)
        for (unsigned axes = 1; axes < 4 && device_has(dtype); axes++)
            check_both_ops(dtype, GR_SHAPE(19, 67), axes, DENSE, DENSE);
}

TEST_ON_DEVICE(reduce_of_many_elements) {
    int64_t many = scaled(70001, 4099), side = scaled(521, 67);
    const gr_shape shapes[] = {GR_SHAPE(3, many), GR_SHAPE(many, 3), GR_SHAPE(side, side + 2)};
    for (size_t s = 0; s < GR_COUNT(shapes); s++)
        for (unsigned axes = 1; axes < 4; axes++)
            check_both_ops(GR_F32, shapes[s], axes, axes == 3 ? PADDED : DENSE, DENSE);
}

// A single f32 running total of these is off by 1 part in 7,000 or more.
TEST_ON_DEVICE(long_sums_stay_accurate) {
    int64_t length = scaled(1000003, 100003);
    for (unsigned axes = 1; axes < 3; axes++) {
        gr_shape shape = axes == 1 ? GR_SHAPE(length, 2) : GR_SHAPE(2, length);
        trial t = start(GR_REDUCE_SUM, GR_F32, shape, axes, DENSE, DENSE);
        fill_cycle(&t, 0, DOUBLES(0.1), 1, 1);
        t.tolerance = 1e-5;
        run_trial_expecting(&t, DOUBLES(0.1 * (double)length), 1);
    }
}

// Row i holds `odd_one` at place i, so it passes through every lane and through the tail.
static void check_diagonal(gr_reduce_op op, double odd_one, double rest, double expected) {
    enum { SIZE = 67 };
    double values[SIZE + 1] = {odd_one};
    for (int i = 1; i <= SIZE; i++)
        values[i] = rest;
    for (unsigned axes = 1; axes < 3; axes++) {
        trial t = start(op, GR_F32, GR_SHAPE(SIZE, SIZE), axes, DENSE, DENSE);
        fill_cycle(&t, 0, values, SIZE + 1, 1);
        run_trial_expecting(&t, &expected, 1);
    }
}

TEST_ON_DEVICE(reduce_of_nan_and_infinity) {
    check_diagonal(GR_REDUCE_MAX, NAN, 5, NAN);
    check_diagonal(GR_REDUCE_MAX, -INFINITY, -INFINITY, -INFINITY);
    check_diagonal(GR_REDUCE_SUM, INFINITY, 1, INFINITY); // compensated sums make this NaN
    check_diagonal(GR_REDUCE_SUM, INFINITY, -INFINITY, NAN);
}

int check_reduces(void) {
    return RUN_TESTS();
}
