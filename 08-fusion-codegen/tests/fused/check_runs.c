// Each way in which a GPU's threads can share a kernel gives the interpreter's bits. The CPU, which
// has one way, takes the same cases.
#include "fused.h"

#include "backend/element.h"
#include "tensor/compute.h"

// Columns `first` on of a wider matrix.
typedef struct window {
    gr_dtype dtype;
    int64_t rows, columns, stride, first;
    int run, held_strips; // that a GPU's kernel should have
} window;

typedef gr_tensor *function(gr_tensor *x);

static gr_tensor *view_of(gr_tensor *matrix, window w) {
    return gr_slice(matrix, 1, w.first, w.first + w.columns, 1);
}

static const gr_kernel_ir *first_kernel(void) {
    return recorder()->history.traces[0].program->launches[0].kernel->ir;
}

static void describe(window w) {
    describe_case("%s %d x %d, stride %d, from %d", gr_element_name(w.dtype), (int)w.rows,
                  (int)w.columns, (int)w.stride, (int)w.first);
}

static void assert_form(window w) {
    if (!recorder()->launcher->fusing.for_gpu)
        return;
    assert_int_equal(first_kernel()->run, w.run);
    assert_int_equal(first_kernel()->held_strips, w.held_strips);
    assert_int_equal(first_kernel()->is_wide, recorder()->launcher->fusing.index_limit == 0);
}

// The result replaces the window. All of the matrix is compared, so a store beside it would show.
static void assert_in_place(function *f, window w) {
    gr_tensor *matrices[2];
    describe(w);
    for (int compiled = 0; compiled < 2; compiled++) {
        matrices[compiled] = gr_cast(fractions(context, GR_SHAPE(w.rows, w.stride), 1), w.dtype);
        set_interpreting(!compiled);
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *x = view_of(matrices[compiled], w);
        gr_map_into(x, GR_MAP_COPY, f(gr_widen(x)));
        gr_scope_end(scope);
    }
    assert_int_equal(count_kernels(), 1);
    assert_form(w);
    assert_same_bits(matrices[0], matrices[1]);
}

static gr_tensor *cube(gr_tensor *x) {
    return gr_mul(gr_mul(x, x), x);
}

TEST_ON_DEVICE(runs_end_where_their_rows_do) {
    const window windows[] = {
        {GR_F32, 3, 800, 800, 0, 4, 0}, {GR_F32, 1, 2051, 2060, 4, 4, 0},
        {GR_F32, 1, 700, 702, 1, 1, 0}, {GR_BF16, 70, 72, 88, 8, 8, 0},
        {GR_F16, 19, 37, 48, 0, 8, 0},  {GR_BF16, 19, 40, 44, 0, 1, 0},
    };
    for (size_t i = 0; i < GR_COUNT(windows); i++)
        assert_in_place(cube, windows[i]);
}

// With a sum that rounds in f32, and shows it in a half: these terms cancel but for their errors.
static gr_tensor *two_phases(gr_tensor *x) {
    gr_tensor *shifted = gr_scale(gr_sub(x, gr_reduce(GR_REDUCE_MAX, x, 2)), 0.3);
    gr_tensor *mean =
        gr_scale(gr_reduce(GR_REDUCE_SUM, shifted, 2), 1.0 / (double)gr_shape_of(x).sizes[1]);
    return gr_mul(x, gr_reduce(GR_REDUCE_SUM, gr_sub(shifted, mean), 2));
}

TEST_ON_DEVICE(rows_have_one_order_for_any_run) {
    bool has_large_teams = recorder()->launcher->fusing.largest_team > GR_THREADS;
    const window windows[] = {
        {GR_F32, 5, 768, 768, 0, 4, 3},
        {GR_BF16, 3, 1541, 1544, 0, 8, 2},
        {GR_F32, 21, 50, 52, 0, 4, 1},
        {GR_F32, 2, 1031, 1031, 0, 1, 0},
        {GR_BF16, 2, 16401, 16408, 0, 8, has_large_teams ? 3 : 0},
        {GR_F32, 1, 33001, 33004, 0, 4, 0},
    };
    for (size_t i = 0; i < GR_COUNT(windows); i++)
        assert_in_place(two_phases, windows[i]);
}

static gr_tensor *column_sums(gr_tensor *x) {
    return gr_reduce(GR_REDUCE_SUM, gr_scale(x, 0.3), 1);
}

// As in layer norm's gradient, the terms wait for their row's reduction.
static gr_tensor *sums_of_both(gr_tensor *x) {
    return gr_reduce(GR_REDUCE_SUM, gr_mul(x, gr_reduce(GR_REDUCE_SUM, x, 2)), 1);
}

static void assert_sums(function *f, window w, int gpu_kernels) {
    gr_tensor *sums[3];
    describe(w);
    for (int way = 0; way < 3; way++) {
        gr_context *owner = way ? context : reference;
        gr_tensor *matrix = gr_cast(fractions(owner, GR_SHAPE(w.rows, w.stride), 2), w.dtype);
        set_interpreting(way == 1);
        gr_scope scope = gr_scope_begin(owner);
        sums[way] = gr_scope_return(scope, f(gr_widen(view_of(matrix, w))));
    }
    assert_int_equal(count_kernels(), recorder()->launcher->fusing.for_gpu ? gpu_kernels : 1);
    assert_form(w);
    assert_same_bits(sums[1], sums[2]);
    assert_same(sums[2], sums[0], 1e-3);
}

TEST_ON_DEVICE(columns_are_summed_in_bands) {
    assert_sums(column_sums, (window){GR_BF16, 37, 1100, 1104, 0, 8, 1}, 2);
    assert_sums(column_sums, (window){GR_F32, 1030, 20, 20, 0, 1, 1}, 3);
    assert_sums(sums_of_both, (window){GR_F32, 45, 300, 300, 0, 4, 2}, 2);
    assert_sums(sums_of_both, (window){GR_F32, 9, 67, 67, 0, 1, 1}, 1);
}

// Four axes, none of which joins its neighbour, so that a thread has three divisions to do.
static void assert_permuted(void) {
    gr_tensor *x = fractions(context, GR_SHAPE(7, 3, 5, 12), 1), *results[2];
    for (int compiled = 0; compiled < 2; compiled++) {
        set_interpreting(!compiled);
        gr_scope scope = gr_scope_begin(context);
        results[compiled] = gr_scope_return(scope, cube(gr_transpose(x, 0, 2)));
    }
    assert_same_bits(results[0], results[1]);
}

TEST_ON_DEVICE(indices_of_either_width_find_their_elements) {
    assert_permuted();
    gr_fusing *fusing = &recorder()->launcher->fusing, usual = *fusing;
    fusing->index_limit = 0;
    assert_permuted();
    assert_in_place(cube, (window){GR_F16, 19, 37, 48, 0, 8, 0});
    assert_in_place(two_phases, (window){GR_F32, 2, 4102, 4104, 0, 4, 0});
    assert_sums(column_sums, (window){GR_F32, 37, 300, 300, 0, 4, 1}, 2);
    *fusing = usual;
}

TEST_ON_DEVICE(a_list_of_column_numbers_is_as_good_as_read) {
    gr_tensor *x = fractions(context, GR_SHAPE(9, 70), 1), *results[2];
    for (int compiled = 0; compiled < 2; compiled++) {
        set_interpreting(!compiled);
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *list = gr_map_into(gr_empty(context, GR_F32, GR_SHAPE(70)), GR_MAP_INDEX, NULL);
        results[compiled] = gr_scope_return(scope, gr_negate(gr_mul(x, list)));
    }
    assert_same_bits(results[0], results[1]);
}

// A product in halves, with a padded row, then a bias and an activation: both halves are kept.
TEST_ON_DEVICE(epilogues_read_and_store_halves) {
    const int64_t m = 24, k = 16, n = 40;
    gr_tensor *a = gr_cast(fractions(context, GR_SHAPE(m, k), 1), GR_BF16), *kept[2][2];
    gr_tensor *b = gr_cast(fractions(context, GR_SHAPE(k, n), 2), GR_BF16);
    gr_tensor *bias = fractions(context, GR_SHAPE(n), 3);
    for (int compiled = 0; compiled < 2; compiled++) {
        kept[compiled][0] = gr_zeros(context, GR_BF16, GR_SHAPE(m, n + 8));
        set_interpreting(!compiled);
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *product = gr_empty(context, GR_BF16, GR_SHAPE(m, n));
        gr_product_into(product, a, b, 0, GR_PRECISION_BF16);
        gr_tensor *sum = gr_map_into(gr_slice(kept[compiled][0], 1, 0, n, 1), GR_MAP_ADD,
                                     gr_widen(product), bias);
        kept[compiled][1] = gr_scope_return(scope, gr_cast(cube(gr_widen(sum)), GR_F16));
    }
    assert_int_equal(count_kernels(), 1);
    assert_same_bits(kept[0][0], kept[1][0]);
    assert_same_bits(kept[0][1], kept[1][1]);
}
