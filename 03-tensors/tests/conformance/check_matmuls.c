// The matmul instruction.
#include "trial.h"

#include <math.h>

// Zeros give a dense f32 product with no batch.
typedef struct product {
    int64_t m, n, k;
    gr_shape batch;
    layout a, b, out;
    gr_dtype in_type, out_type;
    gr_precision precision;
} product;

static gr_shape matrices(gr_shape batch, int64_t rows, int64_t columns) {
    batch.sizes[batch.rank++] = rows;
    batch.sizes[batch.rank++] = columns;
    return batch;
}

static trial start(product p, double alpha, double beta) {
    describe_case("%s %s · %s → %s, layouts %d %d %d, alpha %g, beta %g, precision %d",
                  gr_element_name(p.in_type), gr_describe_shape(matrices(p.batch, p.m, p.k)).text,
                  gr_describe_shape(GR_SHAPE(p.k, p.n)).text, gr_element_name(p.out_type), p.a, p.b,
                  p.out, alpha, beta, p.precision);
    trial t = {.work = {.kind = GR_MATMUL, .matmul = {alpha, beta, p.precision}}};
    add_operand(&t, 0, p.in_type, matrices(p.batch, p.m, p.k), p.a);
    add_operand(&t, 1, p.in_type, matrices(p.batch, p.k, p.n), p.b);
    add_operand(&t, OUT, p.out_type, matrices(p.batch, p.m, p.n), p.out);
    fill_random(&t, 0, -1, 1);
    fill_random(&t, 1, -1, 1);
    if (beta == 0)
        fill_cycle(&t, OUT, DOUBLES(NAN), 1, 1);
    else
        fill_random(&t, OUT, -1, 1);
    // `ref` rounds the inputs as the device must, so only the sums' error is left at any precision.
    t.tolerance = epsilon_of(p.in_type == GR_F64 ? GR_F64 : GR_F32) * (4 + sqrt((double)p.k));
    t.least_scale = sqrt((double)p.k);
    return t;
}

static void check(product p, double alpha, double beta) {
    trial t = start(p, alpha, beta);
    run_trial(&t);
}

TEST_ON_DEVICE(matmul_of_odd_sizes) {
    static const int64_t sizes[][3] = {{1, 1, 1},   {1, 67, 19},  {67, 1, 19}, {19, 67, 1},
                                       {1, 1, 515}, {16, 16, 16}, {7, 5, 3},   {64, 64, 32},
                                       {3, 131, 9}, {131, 3, 9},  {33, 35, 17}};
    for (size_t i = 0; i < GR_COUNT(sizes); i++) {
        product p = {.m = sizes[i][0], .n = sizes[i][1], .k = sizes[i][2]};
        check(p, -0.5, 2);
        p.a = p.b = p.out = ALIGNED;
        check(p, 1, 0);
        p.b = TRANSPOSED;
        check(p, 1, 1);
    }
}

// Beta must be applied once, however the depth is split.
TEST_ON_DEVICE(matmul_of_several_blocks) {
    check((product){.m = scaled(261, 131), .n = scaled(267, 133), .k = scaled(131, 9)}, 1, 0);
    check((product){.m = 9, .n = 19, .k = scaled(4099, 1031), .a = TRANSPOSED}, 2, 0.5);
}

TEST_ON_DEVICE(matmul_ignores_the_output_at_beta_zero) {
    trial t = start((product){.m = 33, .n = 35, .k = 17}, 1, 0);
    fill_cycle(&t, 0, DOUBLES(1), 1, 1);
    fill_cycle(&t, 1, DOUBLES(1), 1, 1);
    t.tolerance = 0;
    run_trial_expecting(&t, DOUBLES(17), 1);
}

TEST_ON_DEVICE(matmul_keeps_nan_and_infinity_to_their_rows) {
    trial t = start((product){.m = 9, .n = 19, .k = 5}, 1, 0);
    fill_cycle(&t, 0, DOUBLES(1, NAN, INFINITY), 3, 5);
    fill_cycle(&t, 1, DOUBLES(2, 0), 2, 1);
    run_trial(&t);
}

TEST_ON_DEVICE(matmul_over_layouts) {
    for (layout a = 0; a < LAYOUT_COUNT; a++) {
        for (layout b = 0; b < LAYOUT_COUNT; b++) {
            product p = {.m = 7, .n = 19, .k = 5, .a = a, .b = b, .out = (a + b) % OUTPUT_LAYOUTS};
            check(p, 1.5, a % 2);
            p.batch = GR_SHAPE(2, 3);
            check(p, 1, b % 2);
        }
    }
    check((product){.m = 2, .n = 3, .k = 2, .batch = GR_SHAPE(2, 2, 1, 2, 2, 2), .a = REVERSED}, 1,
          0);
}

TEST_ON_DEVICE(matmul_in_every_type) {
    static const gr_dtype types[] = {GR_F32, GR_F16, GR_BF16};
    product p = {.m = 17, .n = 19, .k = 35, .batch = GR_SHAPE(2)};
    for (size_t in = 0; in < GR_COUNT(types); in++) {
        for (size_t out = 0; out < GR_COUNT(types); out++) {
            p.in_type = types[in];
            p.out_type = types[out];
            p.b = (in + out) % 2 ? TRANSPOSED : DENSE;
            check(p, 1, 0);
            check(p, 0.5, -1);
        }
    }
    p.in_type = p.out_type = GR_F64;
    for (int beta = 0; beta < 2 && device_has(GR_F64); beta++)
        check(p, 1.0 / 3, beta * 0.1);
}

TEST_ON_DEVICE(matmul_at_every_precision) {
    for (gr_precision precision = GR_PRECISION_F32; precision <= GR_PRECISION_F16; precision++) {
        product p = {.m = 17, .n = 19, .k = 35, .precision = precision};
        check(p, 1, 0);
        p.a = TRANSPOSED;
        check(p, -0.3, 1);
        p.in_type = GR_F16; // a precision applies to f32 inputs alone
        check(p, 1, 0);
        check((product){.m = 1, .n = 5, .k = 3, .precision = precision}, 1, 0);
    }
}

int check_matmuls(void) {
    return RUN_TESTS();
}
