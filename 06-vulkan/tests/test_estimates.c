// GPT-2's largest instructions, at their real sizes and under the default budget. Running them on a
// CPU would take hours, so device/faulty_loader.c drops each dispatch and only the submissions
// remain.
#include "backend/vulkan_backend.h"
#include "support.h"
#include "tensor/core.h"

#include <stdlib.h>

enum { TOKENS = 1024, WIDTH = 768, WORDS = 50257 };

static gr_gpu_counts *counts;

static int open_idle(void **state) {
    (void)state;
    context = gr_open("vulkan:0");
    assert_ok(context);
    counts = &gr_vulkan_device_of(context->backend)->gpu.counts;
    setenv("VULKAN_FAULT", "idle", 1);
    return 0;
}

static int close_idle(void **state) {
    (void)state;
    gr_close(context);
    unsetenv("VULKAN_FAULT");
    return 0;
}

static gr_tensor *matrix(gr_dtype dtype, int64_t rows, int64_t columns) {
    gr_tensor *x = gr_zeros(context, dtype, GR_SHAPE(rows, columns));
    assert_ok(context);
    *counts = (gr_gpu_counts){0};
    return x;
}

// At 40 GFLOPS and 5 GB a second, that work leaves each submission under half a second, and is not
// cut so finely that submitting would cost more than running.
static void assert_shared_out(double operations, double bytes) {
    assert_ok(context);
    double seconds = operations / 40e9 + bytes / 5e9, each = seconds / (double)counts->submissions;
    assert_true(counts->submissions > 1);
    assert_true(each < 0.5 && each > 0.02);
    assert_true(counts->largest_cost <= GR_GPU_SMALLEST_BUDGET);
}

#define WHILE_IDLE(test) TEST_WITH(test, open_idle, close_idle)

WHILE_IDLE(the_product_that_gives_the_logits) {
    gr_matmul(matrix(GR_F32, TOKENS, WIDTH), gr_transpose(matrix(GR_F32, WORDS, WIDTH), 0, 1));
    assert_shared_out(2.0 * TOKENS * WIDTH * WORDS, 0);
}

WHILE_IDLE(its_gradient_which_is_long_along_k) {
    gr_matmul(matrix(GR_F32, TOKENS, WORDS), matrix(GR_F32, WORDS, WIDTH));
    assert_shared_out(2.0 * TOKENS * WIDTH * WORDS, 0);
}

WHILE_IDLE(a_product_with_few_tiles_and_a_huge_k) {
    enum { SIDE = 32, DEPTH = 1 << 25 };
    gr_tensor *a = gr_broadcast(matrix(GR_F32, 1, 1), GR_SHAPE(SIDE, DEPTH));
    gr_matmul(a, gr_transpose(a, 0, 1));
    assert_shared_out(2.0 * SIDE * SIDE * DEPTH, 0);
}

WHILE_IDLE(attention_over_a_long_sequence) {
    enum { HEADS = 12, LENGTH = 8192, SIZE = 64 };
    gr_tensor *x = gr_reshape(matrix(GR_F32, LENGTH, WIDTH), GR_SHAPE(1, HEADS, LENGTH, SIZE));
    gr_scaled_dot_product_attention(x, x, x, NULL, 0, false, 0, NULL);
    assert_shared_out(4.0 * HEADS * LENGTH * LENGTH * SIZE, 0);
}

WHILE_IDLE(attention_with_few_queries_and_a_huge_number_of_keys) {
    enum { QUERIES = 16, KEYS = 1 << 24, SIZE = 64 };
    gr_tensor *row = matrix(GR_F32, 1, SIZE);
    gr_tensor *keys = gr_broadcast(row, GR_SHAPE(1, 1, KEYS, SIZE));
    gr_scaled_dot_product_attention(gr_broadcast(row, GR_SHAPE(1, 1, QUERIES, SIZE)), keys, keys,
                                    NULL, 0, false, 0, NULL);
    assert_shared_out(4.0 * QUERIES * KEYS * SIZE, 0);
}

WHILE_IDLE(maps_and_sums_of_the_logits) {
    enum { RUNS = 12 };
    gr_tensor *logits = matrix(GR_F32, TOKENS, WORDS);
    for (int i = 0; i < RUNS; i++)
        gr_add_to(logits, logits);
    assert_shared_out(0, RUNS * 8.0 * TOKENS * WORDS);

    *counts = (gr_gpu_counts){0};
    for (int i = 0; i < 2 * RUNS; i++)
        gr_sum(logits, i % 2);
    assert_shared_out(0, 2 * RUNS * 4.0 * TOKENS * WORDS);
}

WHILE_IDLE(lookups_and_their_gradients) {
    enum { RUNS = 8, COUNT = 64 * TOKENS };
    gr_tensor *table = gr_require_grad(matrix(GR_F32, TOKENS, WIDTH));
    gr_tensor *rows = gr_reshape(matrix(GR_I32, COUNT, 1), GR_SHAPE(COUNT));
    for (int i = 0; i < RUNS; i++) {
        gr_scope scope = gr_scope_begin(context);
        gr_backward(gr_sum(gr_gather_rows(table, rows), GR_ALL_AXES));
        gr_scope_end(scope);
    }
    // The gather reads and writes each element, the sum reads it, and the scatter reads and writes.
    assert_shared_out(0, RUNS * 20.0 * COUNT * WIDTH);
}
