// The gather and scatter-add instructions.
#include "trial.h"

#include "base/random.h"

enum { TAG = 7, INDICES = 1 };

static const gr_instruction_kind kinds[] = {GR_GATHER, GR_SCATTER_ADD};

// Looks up `count` good indices along one axis of a table.
static trial start(gr_instruction_kind kind, gr_dtype dtype, gr_dtype index_type, gr_shape table,
                   int axis, int64_t count, layout how) {
    describe_case("%s in %s by %s, table %s, axis %d, layout %d",
                  kind == GR_GATHER ? "gather" : "scatter-add", gr_element_name(dtype),
                  gr_element_name(index_type), gr_describe_shape(table).text, axis, how);
    trial t = {.work = {.kind = kind, .indexed = {.axis = axis, .tag = TAG}}};
    gr_shape shape = table;
    shape.sizes[axis] = count;
    add_operand(&t, 0, dtype, kind == GR_GATHER ? table : shape,
                how ? (how + 3) % LAYOUT_COUNT : 0);
    add_operand(&t, INDICES, index_type, shape, how);
    add_operand(&t, OUT, dtype, kind == GR_GATHER ? shape : table, how % OUTPUT_LAYOUTS);
    fill_random(&t, 0, -1, 1);
    if (kind == GR_SCATTER_ADD)
        fill_random(&t, OUT, -1, 1);
    gr_random random = {3};
    for (int64_t i = 0; i < gr_shape_count(&shape); i++)
        set_integer(&t, INDICES, i, (int64_t)gr_random_below(&random, (uint64_t)table.sizes[axis]));
    return t;
}

static void run_without_fault(trial t) {
    run_trial(&t);
    assert_int_equal(t.fault.tag, 0);
}

TEST_ON_DEVICE(indexing_over_layouts) {
    for (size_t k = 0; k < GR_COUNT(kinds); k++) {
        for (int axis = 0; axis < 3; axis++)
            for (layout how = 0; how < LAYOUT_COUNT; how++)
                run_without_fault(start(kinds[k], GR_F32, axis % 2 ? GR_I32 : GR_I64,
                                        GR_SHAPE(3, 5, 7), axis, 9, how));
        run_without_fault(
            start(kinds[k], GR_F32, GR_I32, GR_SHAPE(2, 2, 2, 3, 2, 2, 2, 2), 3, 2, REVERSED));
        run_without_fault(
            start(kinds[k], GR_F32, GR_I32, GR_SHAPE(13, 131), 0, scaled(1031, 19), SAME_COLUMNS));
        run_without_fault(
            start(kinds[k], GR_F32, GR_I64, GR_SHAPE(scaled(70001, 263), 10), 1, 1, DENSE));
    }
}

TEST_ON_DEVICE(indexing_in_every_type) {
    for (gr_dtype dtype = 0; (int)dtype < GR_DTYPE_COUNT; dtype++) {
        for (int axis = 0; axis < 2 && device_has(dtype); axis++) {
            run_without_fault(start(GR_GATHER, dtype, GR_I32, GR_SHAPE(5, 37), axis, 11, DENSE));
            if (!gr_is_real(dtype))
                continue;
            trial t = start(GR_SCATTER_ADD, dtype, GR_I64, GR_SHAPE(5, 37), axis, 11, DENSE);
            // A half type may round after each term or after the last; these sums need neither.
            if (gr_element_size(dtype) == 2) {
                fill_cycle(&t, 0, DOUBLES(1, 2.5, 4, 0.5, 7), 5, 1);
                fill_cycle(&t, OUT, DOUBLES(3, 1, 2), 3, 1);
            }
            run_without_fault(t);
        }
    }
}

TEST_ON_DEVICE(scatter_add_counts_repeated_rows) {
    trial t = start(GR_SCATTER_ADD, GR_F32, GR_I32, GR_SHAPE(3), 0, 3, DENSE);
    fill_cycle(&t, 0, DOUBLES(1), 1, 1);
    fill_cycle(&t, INDICES, DOUBLES(1, 1, 0), 3, 1);
    fill_cycle(&t, OUT, DOUBLES(0), 1, 1);
    run_trial_expecting(&t, DOUBLES(1, 2, 0), 3);
}

// In rising order each 2²⁴ swallows the 1 before it and the 1 after it, and only the last 3 stays.
TEST_ON_DEVICE(scatter_add_sums_in_rising_order) {
    static const double terms[] = {1, 0x1p24, 1, -0x1p24};
    enum { COUNT = 4 * 131 + 1, COLUMNS = 5 };
    double column[COUNT];
    for (int i = 0; i < COUNT; i++)
        column[i] = i == COUNT - 1 ? 3 : terms[i % 4];
    trial t = start(GR_SCATTER_ADD, GR_F32, GR_I32, GR_SHAPE(1, COLUMNS), 0, COUNT, DENSE);
    fill_cycle(&t, 0, column, COUNT, COLUMNS);
    fill_cycle(&t, OUT, DOUBLES(0), 1, 1);
    run_trial_expecting(&t, DOUBLES(3), 1);
}

TEST_ON_DEVICE(bad_indices_raise_the_flag) {
    static const struct {
        int64_t index;
        gr_dtype type;
        int32_t reported;
    } bad[] = {
        {5, GR_I32, 5},
        {-1, GR_I32, -1},
        {INT32_MIN, GR_I32, INT32_MIN},
        {-1, GR_I64, -1},
        {(INT64_C(1) << 32) + 1, GR_I64, INT32_MAX}, // its low half is a good index
        {INT64_MIN, GR_I64, INT32_MIN},
    };
    for (size_t k = 0; k < GR_COUNT(kinds); k++) {
        for (size_t i = 0; i < GR_COUNT(bad); i++) {
            trial t = start(kinds[k], GR_F32, bad[i].type, GR_SHAPE(67, 5), 1, 3, DENSE);
            set_integer(&t, INDICES, i % 2 ? 0 : 67 * 3 - 1, bad[i].index);
            run_trial(&t);
            assert_int_equal(t.fault.tag, TAG);
            assert_int_equal(t.fault.index, bad[i].reported);
            assert_int_equal(t.fault.size, 5);
        }
    }
}

TEST_ON_DEVICE(good_indices_leave_the_flag_alone) {
    const gr_index_fault earlier = {TAG + 1, 12, 10};
    for (size_t k = 0; k < GR_COUNT(kinds); k++) {
        trial t = start(kinds[k], GR_F32, GR_I32, GR_SHAPE(4, 5), 1, 3, DENSE);
        t.fault = earlier;
        run_trial(&t);
        assert_memory_equal(&t.fault, &earlier, sizeof earlier);
    }
}

int check_indexing(void) {
    return RUN_TESTS();
}
