// The `cpu` back end against `ref`, on views large enough for tiles, tails, passes and threads.
#include "backend/element.h"
#include "backend/host.h"
#include "base/alloc.h"
#include "base/testing.h"
#include "cpu/cpu.h"
#include "cpu_fixture.h"

#include <math.h>

static const gr_shape shapes[] = {
    {0, {0}},        {1, {7}},       {1, {2049}},         {1, {40003}},
    {2, {128, 10}},  {2, {33, 67}},  {2, {3, 2051}},      {2, {131, 259}},
    {2, {4999, 3}},  {2, {70, 1}},   {3, {5, 41, 35}},    {3, {67, 2, 130}},
    {3, {2, 70, 3}}, {2, {5, 1100}}, {4, {3, 34, 5, 70}}, {8, {2, 3, 2, 2, 3, 2, 2, 5}},
};

static gr_shape any_shape(void) {
    return shapes[pick(GR_COUNT(shapes))];
}

static gr_view any_input(gr_dtype dtype, gr_shape shape, double low, double high) {
    return random_view(dtype, shape, pick(2) ? DENSE : (layout)pick(INPUT_LAYOUTS), low, high);
}

static gr_view any_output(gr_dtype dtype, gr_shape shape) {
    return random_view(dtype, shape, pick(2) ? DENSE : (layout)pick(OUTPUT_LAYOUTS), -3, 3);
}

// A result that differs in the last bit of an f32 may round to the next value of a shorter type.
static double tolerance_for(gr_dtype dtype, double for_f32) {
    return dtype == GR_BF16 ? 0x1p-7 : dtype == GR_F16 ? fmax(0x1p-10, for_f32) : for_f32;
}

static void check_map(gr_map_op op, int inputs, gr_dtype from, gr_dtype to, double tolerance) {
    gr_shape shape = any_shape();
    gr_instruction map = {.kind = GR_MAP, .out = any_output(to, shape), .inputs = inputs};
    map.map = op;
    for (int n = 0; n < inputs; n++) {
        int64_t kind = pick(6);
        if (kind == 0)
            map.in[n] = (gr_view){.dtype = from, .shape = shape, .constant = 1.7 * (double)pick(3)};
        else if (kind == 1 && from == to)
            map.in[n] = map.out;
        else
            map.in[n] = any_input(from, shape, -3, 3);
    }
    assert_like_ref(&map, tolerance);
    release_views();
}

#define OP(name, inputs, expression) {GR_MAP_##name, inputs},
static const struct op {
    gr_map_op op;
    int inputs;
} real_ops[] = {GR_MAP_OPS_SHARED(OP) GR_MAP_OPS_REAL(OP)},
  integer_ops[] = {GR_MAP_OPS_SHARED(OP) GR_MAP_OPS_INTEGER(OP)};

#define TEST_ON_CPU(name) TEST_WITH(name, open_cpu, close_cpu)

TEST_ON_CPU(every_map_over_any_views) {
    for (gr_dtype dtype = 0; dtype <= GR_U8; dtype++) {
        bool real = gr_is_real(dtype);
        const struct op *ops = real ? real_ops : integer_ops;
        size_t count = real ? GR_COUNT(real_ops) : GR_COUNT(integer_ops);
        double tolerance = tolerance_for(dtype, dtype == GR_F64 ? 0 : 1e-6);
        for (size_t n = 0; n < count; n++)
            for (int trial = 0; trial < (dtype == GR_F32 || dtype == GR_I64 ? 10 : 2); trial++)
                check_map(ops[n].op, ops[n].inputs, dtype, dtype, tolerance);
    }
}

TEST_ON_CPU(every_cast_is_exact) {
    for (gr_dtype from = 0; from <= GR_U8; from++) {
        for (gr_dtype to = 0; to <= GR_U8; to++) {
            for (int trial = 0; trial < 3; trial++)
                check_map(GR_MAP_COPY, 1, from, to, 0);
            check_map(GR_MAP_LESS, 2, from, to, 0);
        }
    }
}

TEST_ON_CPU(special_values_pass_through_every_op) {
    const double special[] = {0, -0.0, 1, NAN, INFINITY, -INFINITY, 1e-42, -1e19, 3e9};
    gr_shape shape = GR_SHAPE(1021);
    gr_instruction map = {.kind = GR_MAP, .out = random_view(GR_F32, shape, DENSE, 0, 0)};
    for (int n = 0; n < GR_MAX_INPUTS; n++) {
        map.in[n] = random_view(GR_F32, shape, DENSE, 0, 0);
        for (int64_t at = 0; at < shape.sizes[0]; at++)
            set_element(&map.in[n], map.in[n].offset + at, special[pick(GR_COUNT(special))]);
    }
    for (size_t n = 0; n < GR_COUNT(real_ops); n++) {
        map.map = real_ops[n].op;
        map.inputs = real_ops[n].inputs;
        assert_like_ref(&map, 1e-6);
    }
    map.map = GR_MAP_COPY;
    for (gr_dtype to = GR_I32; to <= GR_U8; to++) {
        map.out = random_view(to, shape, DENSE, 0, 0);
        assert_like_ref(&map, 0);
    }
    map.out = map.in[1];
    map.in[0] = random_view(GR_I64, shape, DENSE, -3e9, 3e9);
    assert_like_ref(&map, 0);
}

static gr_instruction reduction(gr_reduce_op op, gr_view in, int64_t axes) {
    gr_shape shape = in.shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1)
            shape.sizes[axis] = 1;
    return (gr_instruction){.kind = GR_REDUCE,
                            .out = any_output(in.dtype, shape),
                            .in = {in},
                            .inputs = 1,
                            .reduce = op};
}

TEST_ON_CPU(reductions_over_any_axes) {
    for (int trial = 0; trial < 600; trial++) {
        gr_dtype dtype = pick(2) ? GR_F32 : (gr_dtype)pick(GR_DTYPE_COUNT);
        gr_reduce_op op = (gr_reduce_op)pick(2);
        gr_view in = op == GR_REDUCE_SUM ? any_input(dtype, any_shape(), 0, 3)
                                         : any_input(dtype, any_shape(), -1000, -1);
        if (gr_is_real(dtype) && pick(4) == 0)
            set_element(&in, in.offset + pick(2) * in.strides[0], NAN);
        gr_instruction reduce = reduction(op, in, pick(256));
        double tolerance = tolerance_for(dtype, dtype == GR_F64 ? 1e-11 : 3e-6);
        assert_like_ref(&reduce, op == GR_REDUCE_SUM ? tolerance : 0);
        release_views();
    }
}

TEST_ON_CPU(a_nan_anywhere_wins_the_maximum) {
    gr_view in = random_view(GR_F32, GR_SHAPE(77, 77), DENSE, -1, 1);
    for (int64_t at = 0; at < 77; at++)
        set_element(&in, in.offset + at * 78, NAN);
    for (int64_t axes = 1; axes <= 2; axes++) {
        gr_instruction max = reduction(GR_REDUCE_MAX, in, axes);
        run_on_cpu(&max);
        for (int64_t at = 0; at < 77; at++)
            assert_true(
                isnan(element_of(&max.out, max.out.offset + at * max.out.strides[2 - axes])));
    }
}

TEST_ON_CPU(long_sums_do_not_stall) {
    const int64_t length = 20000000;
    gr_view ones = random_view(GR_F32, GR_SHAPE(length + 16), DENSE, 1, 1);
    gr_view rows = ones, columns = ones;
    rows.shape = GR_SHAPE(2, length);
    columns.shape = GR_SHAPE(length, 8);
    rows.strides[1] = columns.strides[1] = 1;
    gr_view tenths = random_view(GR_F32, GR_SHAPE(length), ONE_ELEMENT, 0.1, 0.1);

    const gr_instruction sums[] = {
        reduction(GR_REDUCE_SUM, rows, 2),
        reduction(GR_REDUCE_SUM, columns, 1),
        reduction(GR_REDUCE_SUM, tenths, 1),
    };
    for (size_t n = 0; n < GR_COUNT(sums); n++)
        run_on_cpu(&sums[n]);
    assert_close(element_of(&sums[0].out, sums[0].out.offset), length, 0);
    assert_close(element_of(&sums[1].out, sums[1].out.offset), length, 0);
    assert_close(element_of(&sums[2].out, sums[2].out.offset), 0.1 * length, 2e-6);
}

static gr_instruction product(gr_dtype from, gr_dtype to, const int64_t *sizes) {
    int64_t outer = sizes[0], inner = sizes[1], m = sizes[2], n = sizes[3], k = sizes[4];
    gr_instruction matmul = {.kind = GR_MATMUL, .inputs = 2};
    matmul.out = any_output(to, GR_SHAPE(outer, inner, m, n));
    matmul.in[0] = any_input(from, GR_SHAPE(outer, inner, m, k), -1, 1);
    matmul.in[1] = any_input(from, GR_SHAPE(outer, inner, k, n), -1, 1);
    if (pick(2))
        matmul.in[1].strides[1] = 0;
    if (pick(2))
        matmul.in[1].strides[0] = 0;
    matmul.matmul.alpha = pick(2) ? 1 : -0.5;
    matmul.matmul.beta = 0.5 * (double)pick(3);
    matmul.matmul.precision = pick(2) ? GR_PRECISION_F32 : (gr_precision)pick(4);
    return matmul;
}

TEST_ON_CPU(matmuls_of_any_views_and_types) {
    const int64_t sizes[][5] = {{1, 1, 33, 35, 17}, {2, 3, 1, 19, 40}, {3, 4, 24, 33, 31},
                                {2, 1, 9, 1, 5},    {1, 2, 5, 7, 1},   {1, 1, 70, 65, 66}};
    const gr_dtype types[] = {GR_F32, GR_F32, GR_F16, GR_BF16};
    for (int trial = 0; trial < 150; trial++) {
        gr_dtype from = types[pick(4)], to = types[pick(4)];
        gr_instruction matmul = product(from, to, sizes[pick(GR_COUNT(sizes))]);
        if (matmul.matmul.beta == 0)
            set_element(&matmul.out, matmul.out.offset, NAN);
        assert_like_ref(&matmul, tolerance_for(to, 2e-5));
        release_views();
    }
}

static void count_tile(void *counts, int64_t row, int64_t column, int64_t rows, int64_t columns) {
    for (int64_t i = row; i < row + rows; i++)
        for (int64_t j = column; j < column + columns; j++)
            ((int(*)[300])counts)[i][j]++;
}

TEST_ON_CPU(few_rows_times_halves_span_several_slabs) {
    gr_backend *cpu = gr_cpu_driver.open(0, &(gr_error){0});
    for (int trial = 0; trial < 12; trial++) {
        gr_instruction matmul =
            product(trial % 2 ? GR_F16 : GR_BF16, GR_F32, (int64_t[]){1, 2, 3, 300, 300});
        assert_like_ref(&matmul, 2e-4);
        int counts[2 * 3][300] = {0};
        assert_true(gr_cpu_matmul_then(cpu, &matmul, count_tile, counts, &(gr_error){0}));
        for (int i = 0; i < 2 * 3 * 300; i++)
            assert_int_equal(counts[i / 300][i % 300], 1);
        release_views();
    }
    cpu->ops->close(cpu);
}

static gr_instruction indexed(gr_instruction_kind kind, gr_dtype dtype, bool bad_indices) {
    gr_shape shape = pick(4) ? any_shape() : GR_SHAPE(70, 777);
    if (shape.rank == 0)
        shape = GR_SHAPE(1);
    gr_shape table = shape;
    int axis = pick(2) ? 0 : (int)pick(shape.rank);
    int64_t size = table.sizes[axis] = 1 + pick(9);

    gr_instruction work = {.kind = kind, .inputs = 2};
    work.out = any_output(dtype, kind == GR_GATHER ? shape : table);
    work.in[0] = any_input(dtype, kind == GR_GATHER ? table : shape, -3, 3);
    work.in[1] = random_view(pick(2) ? GR_I32 : GR_I64, shape, pick(2) ? SAME_COLUMNS : TRANSPOSED,
                             0, (double)size);
    for (int later = axis + 1; later < shape.rank; later++)
        if (pick(2))
            work.in[1].strides[later] = 0;
    if (bad_indices)
        set_element(&work.in[1], work.in[1].offset, pick(2) ? -1 : (double)size);
    work.indexed.axis = axis;
    work.indexed.fault = random_view(GR_I32, GR_SHAPE(3), DENSE, 0, 0).buffer;
    work.indexed.tag = 7;
    return work;
}

TEST_ON_CPU(gathers_and_scatters_are_exact) {
    for (int trial = 0; trial < 240; trial++) {
        bool bad = pick(4) == 0;
        gr_instruction work = trial % 2 ? indexed(GR_GATHER, (gr_dtype)pick(GR_DTYPE_COUNT), bad)
                                        : indexed(GR_SCATTER_ADD, GR_F32, bad);
        run_on_cpu(&work);
        const gr_index_fault *fault = gr_host_memory(work.indexed.fault);
        assert_int_equal(fault->tag, bad ? 7 : 0);
        assert_int_equal(fault->index,
                         bad ? (int32_t)element_of(&work.in[1], work.in[1].offset) : 0);
        assert_like_ref(&work, 0);
        release_views();
    }
}

// Neither A nor C is as the kernels want it, so both go through scratch. The weights are all 0.
static gr_instruction product_with_weights(void) {
    gr_instruction matmul = {.kind = GR_MATMUL, .inputs = 2, .matmul = {.alpha = 1}};
    matmul.in[0] = random_view(GR_F32, GR_SHAPE(9, 128), TRANSPOSED, -1, 1);
    matmul.in[1] = random_view(GR_F32, GR_SHAPE(128, 100), TRANSPOSED, 0, 0);
    matmul.in[1].offset = 0;
    matmul.in[1].format = GR_WEIGHTS_Q4_0;
    matmul.out = random_view(GR_F16, GR_SHAPE(9, 100), DENSE, 0, 0);
    return matmul;
}

// The sum is worth two threads and the product all of them. No thread may be lost in between.
TEST_ON_CPU(a_warm_instruction_allocates_nothing) {
    const gr_instruction steps[] = {
        reduction(GR_REDUCE_SUM, random_view(GR_F32, GR_SHAPE(200, 200), DENSE, 0, 1), 3),
        product(GR_BF16, GR_F16, (int64_t[]){2, 3, 80, 80, 80}),
        product_with_weights(),
    };
    uint64_t before = 0;
    for (int round = 0; round < 2; round++) {
        before = gr_allocation_count();
        for (size_t n = 0; n < GR_COUNT(steps); n++)
            run_on_cpu(&steps[n]);
    }
    assert_int_equal(gr_allocation_count(), before);
}
