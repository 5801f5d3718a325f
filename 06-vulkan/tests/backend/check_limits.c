// Lavapipe's limits are the least that Vulkan allows, and Debian's cuts loops off near 65,535
// iterations. Everything here is beyond one of those, and sums whole numbers, which is exact.
#include "checks.h"

#include "base/alloc.h"

enum { LONG = 300007 };

static gr_tensor *ones(gr_shape shape) {
    return gr_full(context, GR_F32, shape, 1);
}

TEST_ON_DEVICE(long_reductions) {
    assert_values(gr_sum(ones(GR_SHAPE(2, LONG)), 1), 0, LONG, LONG);
    assert_values(gr_sum(ones(GR_SHAPE(LONG, 2)), 0), 0, LONG, LONG);
    gr_tensor *counting = gr_arange(context, GR_I64, LONG);
    assert_values(gr_sum(counting, 0), 0, LONG * (LONG - 1.0) / 2);
    assert_values(gr_max(counting, 0), 0, LONG - 1);
}

// Every term of a line goes to one element, so one thread meets them all.
static void check_long_scatter(int64_t lines, layout indices) {
    trial t = {.work = {.kind = GR_SCATTER_ADD, .indexed = {.axis = 0, .tag = 1}}};
    add_operand(&t, 0, GR_F32, GR_SHAPE(LONG, lines), DENSE);
    add_operand(&t, 1, GR_I32, GR_SHAPE(LONG, lines), indices);
    add_operand(&t, OUT, GR_F32, GR_SHAPE(2, lines), DENSE);
    fill_cycle(&t, 0, DOUBLES(1, 2, 3, 5, 7, 11, 13), 7, 5);
    fill_cycle(&t, 1, DOUBLES(1), 1, 1);
    fill_cycle(&t, OUT, DOUBLES(4), 1, 1);
    run_trial(&t);
}

TEST_ON_DEVICE(long_scatters) {
    check_long_scatter(2, SAME_COLUMNS);
    check_long_scatter(8, DENSE);
}

TEST_ON_DEVICE(long_products) {
    assert_values(gr_matmul(ones(GR_SHAPE(1, LONG)), ones(GR_SHAPE(LONG, 2))), 0, LONG, LONG);
    enum { SIDE = 17, DEPTH = 70001 };
    gr_tensor *product = gr_matmul(ones(GR_SHAPE(SIDE, DEPTH)), ones(GR_SHAPE(DEPTH, SIDE)));
    gr_tensor *right = gr_equal(product, gr_full(context, GR_F32, GR_SCALAR, DEPTH));
    assert_values(gr_sum(right, GR_ALL_AXES), 0, SIDE * SIDE);
}

// GPT-2's embedding, of 147 MiB. Every instruction here spans it from the first row to the last.
TEST_ON_DEVICE(a_tensor_beyond_the_range_of_a_descriptor) {
    enum { ROWS = 50257, WIDTH = 768 };
    float *zeros = must_allocate((int64_t)ROWS * WIDTH, sizeof *zeros);
    gr_tensor *table = gr_from(context, GR_F32, GR_SHAPE(ROWS, WIDTH), zeros);
    gr_free(zeros);
    gr_tensor *edge = gr_slice(table, 1, WIDTH - 4, WIDTH, 1);
    gr_assign(edge, gr_full(context, GR_F32, GR_SCALAR, 2));

    gr_tensor *rows = gr_from(context, GR_I32, GR_SHAPE(3, 1), (int32_t[]){ROWS - 1, 0, ROWS - 1});
    gr_instruction scatter = {
        .kind = GR_SCATTER_ADD,
        .out = table->view,
        .in = {ones(GR_SHAPE(3, WIDTH))->view, gr_broadcast(rows, GR_SHAPE(3, WIDTH))->view},
        .inputs = 2,
        .indexed = {0, gr_zeros(context, GR_I32, GR_SHAPE(3))->view.buffer, 1}};
    assert_true(context->backend->ops->run(context->backend, &scatter, &context->error));

    gr_tensor *sums = gr_sum(gr_gather_rows(table, gr_reshape(rows, GR_SHAPE(3))), 1);
    assert_values(sums, 0, 2 * WIDTH + 8, WIDTH + 8, 2 * WIDTH + 8);
    assert_values(gr_sum(edge, GR_ALL_AXES), 0, 4 * (2 * ROWS + 3));
    assert_values(gr_slice(gr_matmul(edge, ones(GR_SHAPE(4, 1))), 0, -2, ROWS, 1), 0, 8, 16);
}

// The terms are a small array, repeated, so only their number is large.
TEST_ON_DEVICE(more_terms_than_32_bits_count) {
    if (context->backend->emulated)
        skip();
    enum { SIDE = 65537 };
    gr_tensor *square = gr_broadcast(gr_arange(context, GR_I64, SIDE), GR_SHAPE(SIDE, SIDE));
    assert_values(gr_sum(square, GR_ALL_AXES), 0, SIDE * (SIDE * (SIDE - 1.0) / 2));
}

int check_limits(void) {
    return RUN_TESTS();
}
