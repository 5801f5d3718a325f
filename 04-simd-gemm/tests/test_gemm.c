// The tuned product: its threads, its callback and its memory.
#include "product.h"

#include "base/alloc.h"
#include "base/testing.h"
#include "gemm/parts.h"
#include "threads.h"

#include <pthread.h>
#include <stdatomic.h>

// One for each way through the planner, with enough work for several threads.
static const product_case cases[] = {
    {131, 277, 301, 1.5F, 0.5F, DENSE, DENSE, PADDED},
    {301, 21, 270, 1, 0, TRANSPOSED, TRANSPOSED, DENSE},
    {70, 150, 90, 1, 1, PADDED, DENSE, TRANSPOSED},
    {50, 1100, 20, 1, 0, DENSE, PADDED, SCATTERED},
    {13, 301, 1101, 1, 0.5F, DENSE, TRANSPOSED, PADDED},
    {301, 10, 259, 2, 0, PADDED, TRANSPOSED, DENSE},
    {23, 301, 259, 1, 1, DENSE, PADDED, DENSE},
    {1, 4200, 37, 2, 0, DENSE, DENSE, DENSE},
    {3, 4200, 37, 2, 1, TRANSPOSED, TRANSPOSED, PADDED},
    {4, 37, 4200, 1, 0, SCATTERED, TRANSPOSED, DENSE},
    {900, 2, 130, 1, -1, DENSE, DENSE, DENSE},
    {900, 1, 130, 1, 0, TRANSPOSED, DENSE, DENSE},
    {9, 11, 0, 1, 2, DENSE, DENSE, PADDED},
    {9, 11, 5, 0, 0, DENSE, DENSE, TRANSPOSED},
    {0, 11, 5, 1, 0, DENSE, DENSE, DENSE},
};

static void run_on(const gr_gemm *gemm, int threads) {
    gr_error error = {0};
    assert_true(gr_gemm_run_with(gemm, gr_gemm_kernel_for(gr_best_isa()), threads, &error));
}

// The first, so that nothing else has warmed the workspace.
TEST(a_warm_call_allocates_nothing) {
    product warm_up = product_make(cases[0]);
    run_on(&warm_up.gemm, 2);
    product_free(&warm_up);
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        product p = product_make(cases[i]);
        uint64_t before = gr_allocation_count();
        run_on(&p.gemm, 2);
        assert_int_equal(gr_allocation_count(), before);
        product_free(&p);
    }
}

TEST(threads_do_not_change_a_bit) {
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        product alone = product_make(cases[i]);
        run_on(&alone.gemm, 1);
        assert_true(product_is_right(&alone));
        for (int threads = 2; threads <= 7; threads++) {
            product shared = product_make(cases[i]);
            run_on(&shared.gemm, threads);
            assert_memory_equal(shared.c_memory, alone.c_memory, alone.c_floats * sizeof(float));
            product_free(&shared);
        }
        product_free(&alone);
    }
}

typedef struct epilogue {
    gr_output_matrix c;
    atomic_llong elements;
} epilogue;

static void negate_tile(void *context, int64_t row, int64_t column, int64_t rows, int64_t columns) {
    epilogue *self = context;
    for (int64_t i = row; i < row + rows; i++)
        for (int64_t j = column; j < column + columns; j++)
            self->c.data[i * self->c.row_stride + j * self->c.column_stride] *= -1;
    self->elements += rows * columns;
}

// An element that was reported early, twice or never would not end up negated.
TEST(each_element_is_reported_once_when_final) {
    for (size_t i = 0; i < GR_COUNT(cases); i++)
        for (int threads = 1; threads <= 4; threads += 3) {
            product p = product_make(cases[i]);
            epilogue negation = {.c = p.gemm.c};
            p.gemm.tile_done = negate_tile;
            p.gemm.context = &negation;
            run_on(&p.gemm, threads);
            assert_int_equal(negation.elements, p.gemm.m * p.gemm.n);
            p.gemm.alpha *= -1;
            p.gemm.beta *= -1;
            assert_true(product_is_right(&p));
            product_free(&p);
        }
}

// Counts the products that went wrong.
static void *multiply_all(void *wrong) {
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        product p = product_make(cases[i]);
        gr_error error = {0};
        *(atomic_int *)wrong += !(gr_gemm_run(&p.gemm, &error) && product_is_right(&p));
        product_free(&p);
    }
    return NULL;
}

// Under LeakSanitizer this also shows that a thread's workspace goes with it.
TEST(several_threads_may_call_at_once) {
    atomic_int wrong = 0;
    pthread_t callers[3];
    for (size_t i = 0; i < GR_COUNT(callers); i++)
        assert_int_equal(pthread_create(&callers[i], NULL, multiply_all, &wrong), 0);
    for (size_t i = 0; i < GR_COUNT(callers); i++)
        assert_int_equal(pthread_join(callers[i], NULL), 0);
    assert_int_equal(wrong, 0);
}

static void multiply_inside(void *wrong, int task, int tasks) {
    (void)task;
    *(atomic_int *)wrong += tasks > 1 && gr_thread_count() != 1;
    multiply_all(wrong);
}

TEST(a_call_inside_parallel_work_stays_on_its_thread) {
    atomic_int wrong = 0;
    gr_parallel(2, multiply_inside, &wrong);
    assert_int_equal(wrong, 0);
}

TEST(shares_cover_the_items_in_whole_grains) {
    for (int64_t count = 0; count < 50; count++)
        for (int parts = 1; parts < 9; parts++) {
            int64_t next = 0;
            for (int part = 0; part < parts; part++) {
                gr_range share = gr_share(count, 6, part, parts);
                assert_int_equal(share.begin, next);
                assert_true(share.end == count || share.end % 6 == 0);
                assert_in_range(share.end - share.begin, 0, count / parts + 6);
                next = share.end;
            }
            assert_int_equal(next, count);
        }
}
