// Makes test products and checks their results.
#include "product.h"

#include "base/alloc.h"
#include "base/random.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FENCE = 67 }; // odd, so that C is not aligned
static const float GUARD = -12345;

static float *filled(size_t count, float value) {
    float *memory = gr_alloc(count, sizeof(float));
    if (!memory)
        abort();
    for (size_t i = 0; i < count; i++)
        memory[i] = value;
    return memory;
}

// Chooses the strides, and returns how many floats the matrix spans.
static size_t lay_out(layout kind, int64_t rows, int64_t columns, gr_output_matrix *matrix) {
    const int64_t strides[LAYOUT_COUNT][2] = {
        [DENSE] = {columns, 1},       [PADDED] = {columns + 3, 1},
        [TRANSPOSED] = {1, rows + 5}, [SCATTERED] = {2 * columns + 1, 2},
        [REVERSED] = {-columns, -1},  [REPEATED] = {0, 1},
    };
    *matrix = (gr_output_matrix){NULL, strides[kind][0], strides[kind][1]};
    if (rows == 0 || columns == 0)
        return 1;
    return (size_t)llabs((rows - 1) * matrix->row_stride + (columns - 1) * matrix->column_stride) +
           1;
}

static void fill(gr_output_matrix matrix, int64_t rows, int64_t columns, gr_random *random) {
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            matrix.data[i * matrix.row_stride + j * matrix.column_stride] =
                random ? (float)gr_random_uniform(random, -1, 1) : NAN;
}

static gr_matrix make_input(layout kind, int64_t rows, int64_t columns, gr_random *random,
                            float **memory) {
    gr_output_matrix matrix;
    size_t span = lay_out(kind, rows, columns, &matrix);
    *memory = filled(span, NAN);
    matrix.data = *memory + (kind == REVERSED ? span - 1 : 0);
    fill(matrix, rows, columns, random);
    return (gr_matrix){matrix.data, matrix.row_stride, matrix.column_stride};
}

product product_make(product_case spec) {
    gr_random random = {(uint64_t)(spec.m * 1000003 + spec.n * 1009 + spec.k)};
    gr_random *inputs = spec.alpha == 0 ? NULL : &random;
    product p = {
        .gemm = {.m = spec.m, .n = spec.n, .k = spec.k, .alpha = spec.alpha, .beta = spec.beta}};
    p.gemm.a = make_input(spec.a, spec.m, spec.k, inputs, &p.a_memory);
    p.gemm.b = make_input(spec.b, spec.k, spec.n, inputs, &p.b_memory);

    size_t span = lay_out(spec.c, spec.m, spec.n, &p.gemm.c);
    p.c_floats = FENCE + span + FENCE;
    p.c_memory = filled(p.c_floats, GUARD);
    p.gemm.c.data = p.c_memory + FENCE + (spec.c == REVERSED ? span - 1 : 0);
    fill(p.gemm.c, spec.m, spec.n, spec.beta == 0 ? NULL : &random);
    p.old_c = memcpy(filled(p.c_floats, 0), p.c_memory, p.c_floats * sizeof(float));
    return p;
}

void product_free(product *p) {
    gr_free(p->a_memory);
    gr_free(p->b_memory);
    gr_free(p->c_memory);
    gr_free(p->old_c);
}

// Rounding errors grow about as the square root of a sum's length.
static bool element_is_right(const product *p, int64_t i, int64_t j) {
    const gr_gemm *g = &p->gemm;
    const float *c = g->c.data + i * g->c.row_stride + j * g->c.column_stride;
    double exact = g->beta == 0 ? 0 : (double)g->beta * p->old_c[c - p->c_memory];
    double magnitude = fabs(exact);
    for (int64_t q = 0; q < g->k && g->alpha != 0; q++) {
        double term = (double)g->alpha * g->a.data[i * g->a.row_stride + q * g->a.column_stride] *
                      g->b.data[q * g->b.row_stride + j * g->b.column_stride];
        exact += term;
        magnitude += fabs(term);
    }
    if (fabs(*c - exact) <= FLT_EPSILON * (2 + sqrt((double)g->k)) * magnitude)
        return true;
    fprintf(stderr, "C[%d, %d] is %.9g, not %.9g\n", (int)i, (int)j, *c, exact);
    return false;
}

static bool guards_are_whole(const product *p) {
    for (size_t i = 0; i < p->c_floats; i++)
        if (p->old_c[i] == GUARD && p->c_memory[i] != GUARD) {
            fprintf(stderr, "a store fell outside C, at %td\n", p->c_memory + i - p->gemm.c.data);
            return false;
        }
    return true;
}

bool product_is_right(const product *p) {
    const gr_gemm *g = &p->gemm;
    bool right = guards_are_whole(p);
    for (int64_t i = 0; right && i < g->m; i++)
        for (int64_t j = 0; right && j < g->n; j++)
            right = element_is_right(p, i, j);
    if (!right)
        fprintf(stderr, "in %d x %d x %d, alpha %g, beta %g, strides %d,%d %d,%d %d,%d\n",
                (int)g->m, (int)g->n, (int)g->k, g->alpha, g->beta, (int)g->a.row_stride,
                (int)g->a.column_stride, (int)g->b.row_stride, (int)g->b.column_stride,
                (int)g->c.row_stride, (int)g->c.column_stride);
    return right;
}
