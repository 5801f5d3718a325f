// The fast paths of gpu/plan.h. Most of the conformance suite's operands are misaligned or
// small on purpose, so they reach the general kernels.
#include "trial.h"

#include "base/random.h"
#include "gpu/walk.h"

static void multiply_and_add(gr_shape shape, layout second, layout third) {
    describe_case("%s, layouts %d and %d", gr_describe_shape(shape).text, second, third);
    trial t = {.work = {.kind = GR_MAP, .map = GR_MAP_MUL_ADD}};
    const layout layouts[] = {ALIGNED, second, third, ALIGNED};
    for (int operand = 0; operand <= OUT; operand++) {
        if (layouts[operand] == LAYOUT_COUNT) {
            add_constant(&t, operand, GR_F32, shape, 3);
            continue;
        }
        add_operand(&t, operand, GR_F32, shape, layouts[operand]);
        if (operand != OUT)
            fill_cycle(&t, operand, DOUBLES(1, -2, 3, 5, -7, 11, 13), 7 - 2 * operand, 1);
    }
    run_trial(&t);
}

TEST_ON_DEVICE(maps_by_vectors) {
    const layout constant = LAYOUT_COUNT;
    multiply_and_add(GR_SHAPE(9, 132), ALIGNED, ALIGNED);
    multiply_and_add(GR_SHAPE(9, 132), SAME_COLUMNS, constant);
    multiply_and_add(GR_SHAPE(9, 132), SAME_ROWS, ALIGNED);
    multiply_and_add(GR_SHAPE(8, 131), SAME_COLUMNS, ALIGNED);
    for (int64_t remainder = 1; remainder < 4; remainder++)
        multiply_and_add(GR_SHAPE((1 << 16) + remainder), ALIGNED,
                         remainder == 1 ? constant : ALIGNED);
}

// Sums of small integers are exact in any order.
static void check_reduce(gr_dtype dtype, gr_shape shape, unsigned axes) {
    for (gr_reduce_op op = GR_REDUCE_SUM; op <= GR_REDUCE_MAX; op++) {
        describe_case("op %d of %s over 0x%x", op, gr_describe_shape(shape).text, axes);
        trial t = {.work = {.kind = GR_REDUCE, .reduce = op}};
        add_operand(&t, 0, dtype, shape, ALIGNED);
        fill_cycle(&t, 0, DOUBLES(1, -2, 3, 5, -7, 11, -10), 7, 1);
        gr_shape kept = shape;
        for (int axis = 0; axis < shape.rank; axis++)
            if (axes >> axis & 1)
                kept.sizes[axis] = 1;
        add_operand(&t, OUT, dtype, kept, REVERSED);
        run_trial(&t);
    }
}

TEST_ON_DEVICE(reduces_by_vectors_and_in_several_passes) {
    check_reduce(GR_F32, GR_SHAPE(37, 4), 2);
    check_reduce(GR_F32, GR_SHAPE(5, 772), 2);
    check_reduce(GR_F32, GR_SHAPE(2, 32772), 2);
    check_reduce(GR_F32, GR_SHAPE(3, 601, 35), 2);
    check_reduce(GR_BF16, GR_SHAPE(601, 35), 1);
    check_reduce(GR_I32, GR_SHAPE(3, 8209), 2);
    check_reduce(GR_F32, GR_SHAPE(scaled(2100000, 300), 17), 1); // on a GPU, three passes
}

// The sums are rounded, so any other order gives other bits. The last index is bad.
static void check_scatter(gr_shape table, int axis, int64_t count, layout indices) {
    describe_case("%s, axis %d, layout %d", gr_describe_shape(table).text, axis, indices);
    trial t = {.work = {.kind = GR_SCATTER_ADD, .indexed = {.axis = axis, .tag = 7}}};
    gr_shape shape = table;
    shape.sizes[axis] = count;
    add_operand(&t, 0, GR_F32, shape, DENSE);
    add_operand(&t, 1, GR_I64, shape, indices);
    add_operand(&t, OUT, GR_F32, table, DENSE);
    fill_random(&t, 0, -1, 1);
    fill_random(&t, OUT, -1, 1);
    gr_random random = {5};
    for (int64_t i = 0; i < gr_shape_count(&shape); i++)
        set_integer(&t, 1, i, (int64_t)gr_random_below(&random, (uint64_t)table.sizes[axis]));
    set_integer(&t, 1, gr_shape_count(&shape) - 1, -3);
    run_trial(&t);
    assert_int_equal(t.fault.index, -3);
}

TEST_ON_DEVICE(scatter_adds_shared_among_owners) {
    check_scatter(GR_SHAPE(23, 70), 0, 301, SAME_COLUMNS);
    check_scatter(GR_SHAPE(3, 11, 9), 1, 100, SAME_COLUMNS);
    check_scatter(GR_SHAPE(40, 7), 1, 65, SAME_ROWS);
    check_scatter(GR_SHAPE(5, 6), 1, 97, DENSE);
    check_scatter(GR_SHAPE(50), 0, 1000, DENSE);
    check_scatter(GR_SHAPE(scaled(70001, 2), 3, 8), 1, 33,
                  SAME_COLUMNS); // past CUDA's limit along y
}

TEST_ON_DEVICE(results_repeat_bit_for_bit) {
    enum { ROWS = 9, COLUMNS = 40 };
    int64_t count = scaled(100003, 503);
    gr_tensor *table = gr_require_grad(gr_zeros(context, GR_F32, GR_SHAPE(ROWS, COLUMNS)));
    gr_tensor *rows = gr_cast(gr_uniform(context, GR_F32, GR_SHAPE(count), 0, ROWS - 0.5), GR_I32);
    gr_tensor *x = gr_uniform(context, GR_F32, GR_SHAPE(count, COLUMNS), -1, 1);
    float results[3][(ROWS + 1) * COLUMNS + 1];
    for (size_t run = 0; run < GR_COUNT(results); run++) {
        gr_zero_grad(table);
        gr_backward(gr_sum(gr_mul(gr_gather_rows(table, rows), x), GR_ALL_AXES));
        gr_tensor *parts[] = {gr_reshape(gr_grad(table), GR_SHAPE(-1)), gr_sum(x, 0),
                              gr_reshape(gr_sum(x, GR_ALL_AXES), GR_SHAPE(1))};
        gr_read(gr_concat(parts, 3, 0), results[run], sizeof results[run]);
        assert_ok(context);
        assert_memory_equal(results[run], results[0], sizeof results[0]);
    }
}

TEST_ON_DEVICE(the_magic_number_divides_any_place) {
    __extension__ typedef unsigned __int128 wide;
    gr_random random = {1};
    for (int i = 0; i < 100000; i++) {
        uint64_t size = 2 + (gr_random_next(&random) >> (2 + i % 62));
        gr_view view = {.shape = GR_SHAPE((int64_t)size)};
        gr_walk_axis axis =
            gr_plan_walk((const gr_view *[]){&view}, 1, GR_EVERY_AXIS, GR_ROW_MAJOR).axes[0];
        uint64_t last = INT64_MAX / size * size;
        const uint64_t places[] = {size - 1, size, last - 1, last, gr_random_next(&random) >> 1};
        for (size_t p = 0; p < GR_COUNT(places); p++) {
            uint64_t high = (uint64_t)((wide)places[p] * axis.magic >> 64);
            assert_int_equal((places[p] + high) >> axis.shift, places[p] / size);
        }
    }
}

int check_gpu_paths(void) {
    return RUN_TESTS();
}
