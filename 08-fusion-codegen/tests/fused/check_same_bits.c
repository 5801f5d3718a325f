// A trace has the same bits whether it is compiled or interpreted, and IEEE 754's at the edges.
#include "student.h"

#include "tensor/compute.h"

#include <math.h>

static gr_tensor *apply(gr_map_op op, gr_tensor *a, gr_tensor *b, gr_tensor *c) {
    return gr_map_operands_into(gr_empty_like(a), op, (gr_tensor *[]){a, b, c});
}

// Each follows a product and precedes a sum, with either of which a compiler might merge it.
TEST_ON_DEVICE(maps_round_alike) {
    gr_tensor *x = fractions(context, GR_SHAPE(1000), 1), *results[2];
    gr_tensor *y = gr_exp(fractions(context, GR_SHAPE(1000), 2));
    for (gr_map_op op = GR_MAP_MUL_ADD; op <= GR_MAP_COS; op++) {
        for (int compiled = 0; compiled < 2; compiled++) {
            set_interpreting(!compiled);
            gr_scope scope = gr_scope_begin(context);
            gr_tensor *a = gr_mul(op == GR_MAP_SQRT || op == GR_MAP_LOG ? y : x, y);
            gr_tensor *b = apply(op, a, op <= GR_MAP_DIV ? y : NULL, op < GR_MAP_DIV ? x : NULL);
            results[compiled] = gr_scope_return(scope, gr_add(b, x));
        }
        describe_case("%s", gr_map_name(op));
        assert_same_bits(results[0], results[1]);
    }
}

TEST_ON_DEVICE(an_epilogue_leaves_the_product_as_it_was) {
    const int64_t sizes[][2] = {{40, 40}, {3, 40}, {40, 3}};
    for (size_t i = 0; i < 2 * GR_COUNT(sizes); i++) {
        int64_t m = sizes[i / 2][0], n = sizes[i / 2][1];
        gr_tensor *a = fractions(context, GR_SHAPE(m, 140), 1), *results[2];
        gr_tensor *b = fractions(context, GR_SHAPE(140, n), 2);
        gr_tensor *c = fractions(context, GR_SHAPE(m, n), 3);
        for (int compiled = 0; compiled < 2; compiled++) {
            set_interpreting(!compiled);
            gr_scope scope = gr_scope_begin(context);
            gr_tensor *product =
                gr_product_into(gr_copy(c), a, b, i % 2 ? 0.3 : 0, GR_PRECISION_F32);
            results[compiled] = gr_scope_return(scope, gr_add(product, c));
        }
        describe_case("case %zu", i);
        assert_same_bits(results[0], results[1]);
    }
}

TEST_ON_DEVICE(reductions_have_one_order) {
    const gr_shape shapes[] = {{2, {5, 1}},    {2, {70, 3}},      {2, {3, 31}},   {2, {2, 200}},
                               {2, {2, 2100}}, {3, {40, 3, 257}}, {2, {257, 256}}};
    const unsigned axes[] = {1, 2, 3, 4, 6, 7};
    for (size_t i = 0; i < GR_COUNT(shapes); i++) {
        gr_tensor *x = fractions(context, shapes[i], i), *results[2][2 * GR_COUNT(axes)] = {0};
        for (int compiled = 0; compiled < 2; compiled++) {
            set_interpreting(!compiled);
            for (size_t j = 0; j < 2 * GR_COUNT(axes) && axes[j / 2] >> shapes[i].rank == 0; j++) {
                gr_scope scope = gr_scope_begin(context);
                gr_tensor *terms = j % 2 ? gr_cast(gr_scale(x, 0.7), GR_BF16) : x; // or alone
                results[compiled][j] =
                    gr_scope_return(scope, gr_reduce(GR_REDUCE_SUM, terms, axes[j / 2]));
            }
            count_kernels();
        }
        for (size_t j = 0; j < 2 * GR_COUNT(axes) && results[0][j]; j++) {
            describe_case("%s, axes %u", gr_describe_shape(shapes[i]).text, axes[j / 2]);
            assert_same_bits(results[0][j], results[1][j]);
        }
    }
}

// As a resumed run does: what the other has long since compiled, this one meets for the first time.
TEST_ON_DEVICE(training_does_not_depend_on_when_it_compiles) {
    student students[2];
    for (int i = 0; i < 2; i++) {
        students[i] = make_student(context);
        for (int step = 0; step < 6; step++) {
            set_interpreting(i == 0 && step % 4 < 2);
            give_batch(&students[i], step);
            train_student(&students[i]);
        }
    }
    for (int i = 0; i < gr_module_size(students[0].model); i++)
        assert_same_bits(gr_module_parameter(students[0].model, i),
                         gr_module_parameter(students[1].model, i));
    free_student(&students[0]);
    free_student(&students[1]);
}

// ---- What a compiler may take for an identity, though it is none in floating point

static gr_tensor *with(gr_map_op op, gr_tensor *a, double b) {
    return apply(op, a, gr_constant(a, b), NULL);
}

static gr_tensor *zero_from(gr_tensor *x, int way) {
    if (way == 0)
        return gr_constant(x, 0);
    if (way == 1)
        return apply(GR_MAP_LESS, x, x, NULL);
    gr_tensor *whole = gr_cast(x, GR_I32);
    return gr_cast(apply(GR_MAP_SUB, whole, whole, NULL), GR_F32);
}

static void assert_edges(gr_scope scope, gr_tensor *y, const char *name, const float expected[5]) {
    describe_case("%s", name);
    y = gr_scope_return(scope, y);
    assert_int_equal(count_kernels(), 1);
    assert_same_bits(y, gr_from(context, GR_F32, GR_SHAPE(5), expected));
}

#define EDGES(expression, ...)                                                      \
    do {                                                                            \
        gr_scope scope = gr_scope_begin(context);                                   \
        assert_edges(scope, expression, #expression, (const float[]){__VA_ARGS__}); \
    } while (0)

TEST_ON_DEVICE(nothing_is_simplified_away) {
    const float inf = INFINITY;
    gr_tensor *x = VECTOR(NAN, INFINITY, -0.0, 0, -2), *one = VECTOR(1, 1, 1, 1, 1);
    count_kernels();
    for (int way = 0; way < 3; way++) {
        EDGES(with(GR_MAP_ADD, apply(GR_MAP_MUL, x, zero_from(x, way), NULL), 1), NAN, NAN, 1, 1,
              1);
        EDGES(gr_div(one, apply(GR_MAP_ADD, x, zero_from(x, way), NULL)), NAN, 0, inf, inf, -0.5F);
    }
    EDGES(gr_negate(with(GR_MAP_MUL, x, 0)), NAN, NAN, 0, -0.0F, 0);
    EDGES(gr_negate(with(GR_MAP_SUB, x, -0.0)), NAN, -inf, -0.0F, -0.0F, 2);
    EDGES(gr_add(gr_sub(x, x), one), NAN, NAN, 1, 1, 1);
    EDGES(gr_add(gr_negate(x), x), NAN, NAN, 0, 0, 0);
    EDGES(gr_sub(gr_add(x, one), gr_add(one, x)), NAN, NAN, 0, 0, 0);
    EDGES(gr_add(gr_div(x, x), one), NAN, NAN, NAN, NAN, 2);
    EDGES(gr_div(gr_zeros(context, GR_F32, GR_SHAPE(5)), gr_negate(x)), NAN, -0.0F, NAN, NAN, 0);
    EDGES(gr_negate(apply(GR_MAP_MUL_ADD, x, gr_constant(x, 0), one)), NAN, NAN, -1, -1, -1);
    EDGES(gr_negate(apply(GR_MAP_MUL_ADD, x, one, gr_constant(x, 0))), NAN, -inf, -0.0F, -0.0F, 2);
    EDGES(gr_add(apply(GR_MAP_EQUAL, x, x, NULL), one), 1, 2, 2, 2, 2);
    EDGES(gr_negate(with(GR_MAP_MIN, x, 1)), NAN, -1, 0, -0.0F, 2);
}
