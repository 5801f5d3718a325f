// The table of ops. To test a new op on every back end, and its derivative too, add a row.
#include "op_table.h"

#include "tensor/core.h"

#include <math.h>

static double total(const double *row) {
    double sum = 0;
    for (int k = 0; k < SIDE; k++)
        sum += row[k];
    return sum;
}

static double dot(const double *row, const double *other) {
    double sum = 0;
    for (int k = 0; k < SIDE; k++)
        sum += row[k] * other[k];
    return sum;
}

static double sum_exp(const double *row) {
    double sum = 0;
    for (int k = 0; k < SIDE; k++)
        sum += exp(row[k]);
    return sum;
}

static int best(const double *row) {
    int place = 0;
    for (int k = 1; k < SIDE; k++)
        place = row[k] > row[place] ? k : place;
    return place;
}

static int best_of_all(const double (*rows)[SIDE]) {
    int top = 0;
    for (int i = 1; i < SIDE; i++)
        top = rows[i][best(rows[i])] > rows[top][best(rows[top])] ? i : top;
    return top * SIDE + best(rows[top]);
}

typedef struct line {
    double of[SIDE];
} line;

static line column(const double (*rows)[SIDE], int j) {
    line result;
    for (int k = 0; k < SIDE; k++)
        result.of[k] = rows[k][j];
    return result;
}

static double logistic(double x) {
    return 1 / (1 + exp(-x));
}

static double surprise(double p, double target) {
    return -target * log(p) - (1 - target) * log(1 - p);
}

static gr_tensor *odd_columns(gr_tensor *x) {
    gr_shape shape = gr_shape_of(x);
    int64_t size = shape.rank > 0 ? shape.sizes[shape.rank - 1] : 0;
    return gr_slice(x, -1, size > 0, size, 2);
}

static gr_tensor *first_axis_last(gr_tensor *x) {
    gr_shape order = gr_shape_of(x);
    for (int axis = 0; axis < order.rank; axis++)
        order.sizes[axis] = (axis + 1) % order.rank;
    return gr_permute(x, order);
}

static gr_tensor *three_copies(gr_tensor *x) {
    gr_shape shape = gr_shape_of(gr_unsqueeze(x, 0));
    shape.sizes[0] = 3;
    return gr_broadcast(x, shape);
}

static gr_tensor *flat_and_back(gr_tensor *x) {
    return gr_reshape(gr_reshape(x, GR_SHAPE(gr_count(x))), gr_shape_of(x));
}

// b where a is negative, and a + b elsewhere.
static gr_tensor *add_unless_negative(gr_tensor *a, gr_tensor *b) {
    gr_tensor *sum = gr_add(a, b);
    return sum ? gr_where(gr_less(a, gr_sub(a, a)), b, sum) : NULL;
}

// The first column of a, then all of b but its last.
static gr_tensor *first_column_then(gr_tensor *a, gr_tensor *b) {
    gr_shape shape = gr_shape_of(a);
    int64_t size = shape.rank > 0 ? shape.sizes[shape.rank - 1] : 0, one = size > 0;
    gr_tensor *pieces[] = {gr_slice(a, -1, 0, one, 1), gr_slice(b, -1, 0, size - one, 1),
                           gr_slice(a, -1, 0, 0, 1)};
    return gr_concat(pieces, 3, -1);
}

// [..., k] as [k, the rest], with at most 7 of the rest.
static gr_tensor *columns_as_rows(gr_tensor *x) {
    gr_shape shape = gr_shape_of(x);
    int64_t size = shape.rank > 0 ? shape.sizes[shape.rank - 1] : 0;
    gr_tensor *rows = gr_reshape(x, GR_SHAPE(-1, size));
    int64_t count = gr_shape_of(rows).sizes[0];
    return gr_transpose(gr_slice(rows, 0, 0, count < 7 ? count : 7, 1), 0, 1);
}

static double standard_score(const double *row, int j, double epsilon) {
    double mean = total(row) / SIDE;
    return (row[j] - mean) / sqrt(dot(row, row) / SIDE - mean * mean + epsilon);
}

// Turns each pair (a[..., j], b[..., j]) by 3 · j / 4, and gives the middle of the result.
static gr_tensor *turned_pairs(gr_tensor *a, gr_tensor *b) {
    gr_shape shape = gr_shape_of(a), leading = shape;
    if (!a || shape.rank == 0)
        return gr_rope(a, b);
    int64_t size = shape.sizes[--leading.rank];
    gr_shape rows = GR_SHAPE(gr_shape_count(&leading), 1, size);
    gr_tensor *pairs = gr_concat((gr_tensor *[]){gr_reshape(a, rows), gr_reshape(b, rows)}, 2, 1);
    gr_tensor *steps = gr_arange(a->context, gr_dtype_of(a) == GR_F64 ? GR_F64 : GR_F32, size);
    gr_tensor *position = gr_full(a->context, GR_I32, GR_SCALAR, 3);
    gr_tensor *y = gr_rope(pairs, gr_rope_rotations(position, gr_scale(steps, 0.25)));
    y = gr_reshape(y, GR_SHAPE(rows.sizes[0], 2 * size));
    return gr_reshape(gr_slice(y, 1, size / 2, size / 2 + size, 1), shape);
}

static double turned_pair(const double *a, const double *b, int place) {
    int j = place % SIDE;
    double cosine = cos(0.75 * j), sine = sin(0.75 * j);
    return place < SIDE ? a[j] * cosine - b[j] * sine : a[j] * sine + b[j] * cosine;
}

// A row is X(name, operands, domain, traits, call, definition). In the call, a, b and c are
// tensors. In the definition they are arrays, x is a[i][j] and y is b[i][j].
// clang-format off
#define OPS(X)                                                                                     \
    X(slice, ONE, ANY, INTEGERS | NEEDS_AXIS, odd_columns(a), a[i][1 + 2 * j])                     \
    X(transpose, ONE, ANY, INTEGERS | NEEDS_AXIS, gr_transpose(a, 0, -1), a[j][i])                 \
    X(permute, ONE, ANY, INTEGERS, first_axis_last(a), a[j][i])                                    \
    X(reshape, ONE, ANY, INTEGERS, flat_and_back(a), x)                                            \
    X(unsqueeze, ONE, ANY, INTEGERS | ADDS_AXIS, gr_unsqueeze(a, 0), x)                            \
    X(broadcast, ONE, ANY, INTEGERS | ADDS_AXIS, three_copies(a), x)                               \
    X(copy, ONE, ANY, INTEGERS, gr_copy(a), x)                                                     \
    X(cast, ONE, ANY, INTEGERS, gr_cast(a, gr_dtype_of(a)), x)                                     \
    X(truncate, ONE, ANY, INTEGERS | NO_GRADIENT, gr_cast(a, GR_I32), trunc(x))                    \
                                                                                                   \
    X(negate, ONE, ANY, INTEGERS, gr_negate(a), -x)                                                \
    X(add, TWO, ANY, INTEGERS, gr_add(a, b), x + y)                                                \
    X(sub, TWO, ANY, INTEGERS, gr_sub(a, b), x - y)                                                \
    X(mul, TWO, ANY, INTEGERS, gr_mul(a, b), (x * y))                                              \
    X(square, ONE, ANY, INTEGERS, gr_mul(a, a), (x * x))                                           \
    X(div, TWO, NOT_ZERO, 0, gr_div(a, b), x / y)                                                  \
    X(scale, ONE, ANY, 0, gr_scale(a, -0.3), -0.3 * x)                                             \
    X(shift, ONE, ANY, 0, gr_shift(a, 0.7), x + 0.7)                                               \
    X(exp, ONE, ANY, 0, gr_exp(a), exp(x))                                                         \
    X(log, ONE, POSITIVE, 0, gr_log(a), log(x))                                                    \
    X(sqrt, ONE, POSITIVE, 0, gr_sqrt(a), sqrt(x))                                                 \
    X(tanh, ONE, ANY, 0, gr_tanh(a), tanh(x))                                                      \
    X(sigmoid, ONE, ANY, 0, gr_sigmoid(a), logistic(x))                                            \
    X(relu, ONE, NOT_ZERO, 0, gr_relu(a), fmax(x, 0))                                              \
    X(silu, ONE, ANY, 0, gr_silu(a), (x * logistic(x)))                                            \
    X(gelu, ONE, ANY, 0, gr_gelu(a), x / 2 * (1 + erf(x / sqrt(2))))                               \
    X(gelu_tanh, ONE, ANY, 0, gr_gelu_tanh(a),                                                     \
      x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * pow(x, 3)))))                             \
                                                                                                   \
    X(sum_last, ONE, ANY, INTEGERS | NEEDS_AXIS, gr_sum(a, -1), total(a[i]))                       \
    X(sum_first, ONE, ANY, INTEGERS | NEEDS_AXIS, gr_sum(a, 0), total(column(a, i).of))            \
    X(sum_all, ONE, ANY, INTEGERS, gr_sum(a, GR_ALL_AXES), (x * SIDE * SIDE))                      \
    X(mean_last, ONE, ANY, NEEDS_AXIS, gr_mean(a, -1), total(a[i]) / SIDE)                         \
    X(mean_first, ONE, ANY, NEEDS_AXIS, gr_mean(a, 0), total(column(a, i).of) / SIDE)              \
    X(mean_all, ONE, ANY, 0, gr_mean(a, GR_ALL_AXES), x)                                           \
    X(max_last, ONE, ANY, INTEGERS | NEEDS_AXIS | NEEDS_ELEMENTS, gr_max(a, -1), a[i][best(a[i])]) \
    X(max_first, ONE, ANY, INTEGERS | NEEDS_AXIS | NEEDS_ELEMENTS, gr_max(a, 0),                   \
      a[best(column(a, i).of)][i])                                                                 \
    X(max_all, ONE, ANY, INTEGERS | NEEDS_ELEMENTS, gr_max(a, GR_ALL_AXES),                        \
      a[best_of_all(a) / SIDE][best_of_all(a) % SIDE])                                             \
    X(argmax_last, ONE, ANY, INTEGERS | NO_GRADIENT | NEEDS_AXIS | NEEDS_ELEMENTS,                 \
      gr_argmax(a, -1), best(a[i]))                                                                \
    X(argmax_first, ONE, ANY, INTEGERS | NO_GRADIENT | NEEDS_AXIS | NEEDS_ELEMENTS,                \
      gr_argmax(a, 0), best(column(a, i).of))                                                      \
    X(argmax_all, ONE, ANY, INTEGERS | NO_GRADIENT | NEEDS_ELEMENTS,                               \
      gr_argmax(a, GR_ALL_AXES), best_of_all(a))                                                   \
    X(softmax_last, ONE, ANY, NEEDS_AXIS, gr_softmax(a, -1), exp(x) / sum_exp(a[i]))               \
    X(softmax_first, ONE, ANY, NEEDS_AXIS, gr_softmax(a, 0), exp(x) / sum_exp(column(a, j).of))    \
                                                                                                   \
    X(log_softmax_last, ONE, ANY, NEEDS_AXIS, gr_log_softmax(a, -1), x - log(sum_exp(a[i])))       \
    X(log_softmax_first, ONE, ANY, NEEDS_AXIS, gr_log_softmax(a, 0),                               \
      x - log(sum_exp(column(a, j).of)))                                                           \
    X(rms_norm, ROWS, ANY, NEEDS_AXIS, gr_add(gr_rms_norm(a, b, 0.1), c),                          \
      x / sqrt(dot(a[i], a[i]) / SIDE + 0.1) * b[0][j] + c[j])                                     \
    X(rope, PAIR, ANY, NEEDS_AXIS, turned_pairs(a, b), turned_pair(a[i], b[i], SIDE / 2 + j))      \
    X(normalize, ROWS, ANY, NEEDS_AXIS, gr_normalize(a, b, c, 0.1),                                \
      standard_score(a[i], j, 0.1) * b[0][j] + c[j])                                               \
                                                                                                   \
    X(equal, TWO, ANY, INTEGERS | NO_GRADIENT, gr_equal(a, gr_where(gr_less(a, b), a, b)), x <= y) \
    X(not_equal, TWO, ANY, INTEGERS | NO_GRADIENT,                                                 \
      gr_not_equal(a, gr_where(gr_less(a, b), a, b)), x > y)                                       \
    X(less, TWO, ANY, INTEGERS | NO_GRADIENT, gr_less(a, b), x < y)                                \
    X(less_equal, TWO, ANY, INTEGERS | NO_GRADIENT, gr_less_equal(a, b), x <= y)                   \
    X(greater, TWO, ANY, INTEGERS | NO_GRADIENT, gr_greater(a, b), x > y)                          \
    X(greater_equal, TWO, ANY, INTEGERS | NO_GRADIENT, gr_greater_equal(a, b), x >= y)             \
    X(where, TWO, NOT_ZERO, INTEGERS, add_unless_negative(a, b),                                   \
      x < 0 ? y : x + y)                                                                           \
    X(concat, PAIR, ANY, INTEGERS | NEEDS_AXIS, first_column_then(a, b),                           \
      j == 0 ? x : b[i][j - 1])                                                                    \
    X(gather, LABELS, ANY, INTEGERS | NEEDS_AXIS | NEEDS_ELEMENTS,                                 \
      gr_gather(a, -1, gr_unsqueeze(b, -1)), a[i][(int)b[0][i]])                                   \
    X(gather_rows, LABELS, ANY, INTEGERS | NEEDS_AXIS | NEEDS_ELEMENTS,                            \
      gr_gather_rows(columns_as_rows(a), b), a[j][(int)b[0][i]])                                   \
                                                                                                   \
    X(matmul, PRODUCT, ANY, NEEDS_AXIS, gr_matmul(a, b), dot(a[i], column(b, j).of))               \
    X(affine, AFFINE, ANY, NEEDS_AXIS, gr_affine(a, b, c), dot(a[i], b[j]) + c[j])                 \
                                                                                                   \
    X(mse, PAIR, ANY, 0, gr_mse(a, b), pow(x - y, 2))                                              \
    X(binary_cross_entropy, PAIR, PROBABILITY, 0, gr_binary_cross_entropy(a, b), surprise(x, y))   \
    X(binary_cross_entropy_with_logits, PAIR, ANY, 0, gr_binary_cross_entropy_with_logits(a, b),   \
      surprise(logistic(x), y))                                                                    \
    X(cross_entropy, LABELS, ANY, NEEDS_AXIS | NEEDS_ELEMENTS, gr_cross_entropy(a, b),             \
      log(sum_exp(a[i])) - a[i][(int)b[0][i]])
// clang-format on

#define FUNCTIONS(name, operands, domain, traits, call, definition)           \
    static gr_tensor *call_##name(gr_tensor *a, gr_tensor *b, gr_tensor *c) { \
        (void)b, (void)c;                                                     \
        return call;                                                          \
    }                                                                         \
    static double define_##name(const op_arrays *in, int i, int j) {          \
        const double(*a)[SIDE] = in->a, (*b)[SIDE] = in->b, *c = in->c;       \
        double x = a[i][j], y = b[i][j];                                      \
        (void)c, (void)x, (void)y;                                            \
        return definition;                                                    \
    }
OPS(FUNCTIONS)

#define ROW(name, operands, domain, traits, call, definition) \
    {#name, operands, domain, traits, call_##name, define_##name},
static const op_row op_table[] = {OPS(ROW)};

int op_arity(const op_row *op) {
    return op->operands == ONE ? 1 : op->operands == AFFINE || op->operands == ROWS ? 3 : 2;
}

int run_for_each_op(const char *group, CMUnitTestFunction test, CMFixtureFunction setup,
                    CMFixtureFunction teardown) {
    struct CMUnitTest tests[GR_COUNT(op_table)];
    for (size_t i = 0; i < GR_COUNT(op_table); i++)
        tests[i] =
            (struct CMUnitTest){op_table[i].name, test, setup, teardown, (void *)&op_table[i]};
    return cmocka_run_group_tests_name(group, tests, NULL, NULL);
}
