// The map instruction: every op in every type, casts, constants, layouts and in-place forms.
#include "trial.h"

#include <math.h>

typedef struct map_op {
    const char *name;
    gr_map_op op;
    int inputs;
    bool reals, integers;
} map_op;

#define SHARED(name, inputs, expression) {#name, GR_MAP_##name, inputs, true, true},
#define REAL(name, inputs, expression) {#name, GR_MAP_##name, inputs, true, false},
#define INTEGER(name, inputs, expression) {#name, GR_MAP_##name, inputs, false, true},
static const map_op ops[] = {GR_MAP_OPS_SHARED(SHARED) GR_MAP_OPS_REAL(REAL)
                                 GR_MAP_OPS_INTEGER(INTEGER)};

// Long enough for the unrolled body of a vector loop, and with a tail at any width.
enum { LONG = 263 };

static trial start(const map_op *op, gr_dtype dtype) {
    trial t = {.work = {.kind = GR_MAP, .map = op->op}};
    if (gr_is_real(dtype) && (!op->integers || op->op == GR_MAP_MUL_ADD))
        t.tolerance = 8 * epsilon_of(dtype == GR_F64 ? GR_F64 : GR_F32);
    // Near a root of these, the error is that of the terms that cancel.
    if (op->op == GR_MAP_MUL_ADD || op->op == GR_MAP_LOG || op->op == GR_MAP_COS)
        t.least_scale = 1;
    return t;
}

static void add_random(trial *t, int operand, gr_dtype dtype, gr_shape shape, layout how) {
    add_operand(t, operand, dtype, shape, how);
    fill_random(t, operand, t->work.map == GR_MAP_LOG || t->work.map == GR_MAP_SQRT ? 0 : -3, 3);
}

static void for_each_op_and_type(void (*check)(const map_op *op, gr_dtype dtype)) {
    for (size_t i = 0; i < GR_COUNT(ops); i++) {
        for (gr_dtype dtype = 0; (int)dtype < GR_DTYPE_COUNT; dtype++) {
            describe_case("%s in %s", ops[i].name, gr_element_name(dtype));
            if (device_has(dtype) && (gr_is_real(dtype) ? ops[i].reals : ops[i].integers))
                check(&ops[i], dtype);
        }
    }
}

static void check_dense(const map_op *op, gr_dtype dtype, int64_t length, layout how) {
    trial t = start(op, dtype);
    for (int n = 0; n < op->inputs; n++)
        add_random(&t, n, dtype, GR_SHAPE(length), how);
    add_operand(&t, OUT, dtype, GR_SHAPE(length), how);
    run_trial(&t);
}

static void check_lengths(const map_op *op, gr_dtype dtype) {
    check_dense(op, dtype, 1, DENSE);
    check_dense(op, dtype, LONG, DENSE);
    check_dense(op, dtype, LONG, ALIGNED);
}

TEST_ON_DEVICE(map_of_random_values) {
    for_each_op_and_type(check_lengths);
}

// Every combination of the values, across the inputs.
static void check_edges(const map_op *op, gr_dtype dtype) {
    static const double reals[] = {0,    -0.0,     1,         -1,  0x1p-13, 88,
                                   -200, INFINITY, -INFINITY, NAN, 0.5};
    static const double integers[] = {0,         1,      -1,     255,     256, INT32_MAX,
                                      INT32_MIN, 0x1p32, 0x1p63, -0x1p63, -7};
    int64_t count = GR_COUNT(reals), run = 1;
    gr_shape shape = GR_SHAPE(op->inputs == 3 ? count * count * count : count * count);
    trial t = start(op, dtype);
    for (int n = 0; n < op->inputs; n++, run *= count) {
        add_operand(&t, n, dtype, shape, DENSE);
        fill_cycle(&t, n, gr_is_real(dtype) ? reals : integers, count, run);
    }
    add_operand(&t, OUT, dtype, shape, DENSE);
    run_trial(&t);
}

TEST_ON_DEVICE(map_of_edge_values) {
    for_each_op_and_type(check_edges);
}

static void check_constants(const map_op *op, gr_dtype dtype) {
    gr_shape shape = GR_SHAPE(3, 23);
    for (int constant = 0; constant < op->inputs; constant++) {
        trial t = start(op, dtype);
        for (int n = 0; n < op->inputs; n++) {
            if (n == constant) // no half type holds the first, and no u8 the second
                add_constant(&t, n, dtype, shape, gr_is_real(dtype) ? 1.0 / 3 : 300);
            else
                add_random(&t, n, dtype, shape, DENSE);
        }
        add_operand(&t, OUT, dtype, shape, DENSE);
        run_trial(&t);
    }
}

TEST_ON_DEVICE(map_with_constants) {
    for_each_op_and_type(check_constants);
}

static void check_in_place(const map_op *op, gr_dtype dtype) {
    for (int target = 0; target < op->inputs; target++) {
        gr_shape shape = GR_SHAPE(3, 23);
        trial t = start(op, dtype);
        for (int n = 0; n < op->inputs; n++) {
            if (n == target)
                add_constant(&t, n, dtype, shape, 0);
            else
                add_random(&t, n, dtype, shape, DENSE);
        }
        t.in_place[target] = true;
        add_random(&t, OUT, dtype, shape, target == 1 ? PADDED : DENSE);
        run_trial(&t);
    }
}

TEST_ON_DEVICE(map_in_place) {
    for_each_op_and_type(check_in_place);
}

static void check_layout(const map_op *op, gr_dtype dtype, gr_shape shape, layout in, layout out) {
    describe_case("%s in %s of %s, layout %d to %d", op->name, gr_element_name(dtype),
                  gr_describe_shape(shape).text, in, out);
    trial t = start(op, dtype);
    for (int n = 0; n < op->inputs; n++)
        add_random(&t, n, dtype, shape, (in + 3 * n) % LAYOUT_COUNT);
    add_operand(&t, OUT, dtype, shape, out);
    run_trial(&t);
}

TEST_ON_DEVICE(map_over_layouts) {
    const gr_shape shapes[] = {GR_SCALAR, GR_SHAPE(37), GR_SHAPE(5, 37), GR_SHAPE(3, 1, 5, 2),
                               GR_SHAPE(2, 2, 2, 2, 2, 2, 2, 3)};
    for (size_t s = 0; s < GR_COUNT(shapes); s++) {
        for (layout out = 0; (int)out < OUTPUT_LAYOUTS; out++) {
            for (layout in = 0; in < LAYOUT_COUNT; in++)
                check_layout(&ops[GR_MAP_MUL_ADD], GR_F32, shapes[s], in, out);
            // These two count in row-major order, however the output is stored.
            check_layout(&ops[GR_MAP_INDEX], GR_I64, shapes[s], DENSE, out);
            check_layout(&ops[GR_MAP_RANDOM], GR_I64, shapes[s], DENSE, out);
            // Narrow elements share a word with their neighbours.
            check_layout(&ops[GR_MAP_COPY], GR_U8, shapes[s], REVERSED, out);
            check_layout(&ops[GR_MAP_COPY], GR_F16, shapes[s], STEPPED, out);
        }
    }
}

// Large enough to be split among threads.
TEST_ON_DEVICE(map_of_many_elements) {
    gr_shape shape = GR_SHAPE(scaled(521, 11), 523);
    check_layout(&ops[GR_MAP_EXP], GR_F32, shape, DENSE, DENSE);
    check_layout(&ops[GR_MAP_ADD], GR_F32, shape, TRANSPOSED, PADDED);
    check_layout(&ops[GR_MAP_INDEX], GR_I32, shape, DENSE, TRANSPOSED);
    check_layout(&ops[GR_MAP_RANDOM], GR_I64, shape, DENSE, DENSE);
}

static void check_cast(gr_dtype from, gr_dtype to, gr_map_op op) {
    static const double edges[] = {
        0,     -0.0,  0.9,        -0.9,       -1.5,   255.9,    256,       2049,       2051,
        65519, 65520, 1.00390625, 1.01171875, 6e-8,   2e-8,     3e-5,      0x1p24 + 1, 3e9,
        -3e9,  1e19,  -1e19,      1e300,      0x1p31, INFINITY, -INFINITY, NAN,        -129};
    describe_case("%s from %s to %s", ops[op].name, gr_element_name(from), gr_element_name(to));
    for (int random = 0; random < 2; random++) {
        trial t = start(&ops[op], from);
        for (int n = 0; n < ops[op].inputs; n++) {
            add_operand(&t, n, from, GR_SHAPE(LONG), DENSE);
            if (random)
                fill_random(&t, n, -300, 300);
            else
                fill_cycle(&t, n, edges, GR_COUNT(edges), 1 + n);
        }
        add_operand(&t, OUT, to, GR_SHAPE(LONG), DENSE);
        run_trial(&t);
    }
}

TEST_ON_DEVICE(map_between_types) {
    for (gr_dtype from = 0; (int)from < GR_DTYPE_COUNT; from++) {
        for (gr_dtype to = 0; (int)to < GR_DTYPE_COUNT; to++) {
            if (!device_has(from) || !device_has(to))
                continue;
            check_cast(from, to, GR_MAP_COPY);
            check_cast(from, to, GR_MAP_ADD); // the sum is not rounded to the inputs' type
            check_cast(from, to, from == GR_I64 ? GR_MAP_RANDOM : GR_MAP_LESS);
        }
        if (device_has(from))
            check_layout(&ops[GR_MAP_INDEX], from, GR_SHAPE(LONG), DENSE, DENSE);
    }
}

TEST_ON_DEVICE(f64_is_offered_or_refused_by_name) {
    gr_backend *backend = context->backend;
    if (backend->has_f64) {
        assert_values(gr_shift(gr_full(context, GR_F64, GR_SCALAR, 1), 0x1p-52), 0, 1 + 0x1p-52);
        return;
    }
    assert_refused(gr_zeros(context, GR_F64, GR_SHAPE(3)), "f64");
    assert_refused(gr_cast(VECTOR(1, 2), GR_F64), backend->name);

    gr_view view = gr_zeros(context, GR_I64, GR_SHAPE(3))->view;
    view.dtype = GR_F64;
    gr_instruction work = {
        .kind = GR_MAP, .out = view, .in = {view}, .inputs = 1, .map = GR_MAP_EXP};
    assert_refused(backend->ops->run(backend, &work, &context->error), "f64");
}

int check_maps(void) {
    return RUN_TESTS();
}
