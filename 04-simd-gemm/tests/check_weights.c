// Products with random blocks of each weight format, against the table of decoders and f64.
#include "check_weights.h"

#include "backend/element.h"
#include "gemm/weights.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 3, RANDOM_BYTES = -1 };
static const float GUARD = 1234.5F;

typedef struct weight_case {
    gr_weight_format format;
    int64_t m, n, k;
    float alpha, beta;
    int byte; // RANDOM_BYTES, or the one that fills the blocks; each row of A is then constant
} weight_case;

// B ends where its allocation does, so a sanitizer sees a load past it. The gaps of A are NaN.
typedef struct operands {
    gr_weight_gemm gemm;
    float *a, *rounded_a, *old_c;
    uint8_t *b_memory;
    _Atomic int64_t reported; // elements of C
} operands;

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    if (!memory)
        abort();
    return memory;
}

static uint32_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 40);
}

static float random_real(void) { // in [−1, 1)
    return (float)random_bits() * 0x1p-23F - 1;
}

static bool is_quantized(gr_weight_format format) {
    return gr_layout_of_weights(format).block_elements > 1;
}

// Each run is whole steps, one of them 127, and up to 0.45 of a step that rounding must remove.
static void fill_row(const weight_case *spec, int64_t row, float *a, float *rounded) {
    for (int64_t first = 0; first < spec->k; first += GR_RUN) {
        float step = random_bits() % 16 == 0 ? 0 : 0.02F + 0.01F * random_real();
        int64_t largest = first + random_bits() % GR_RUN;
        for (int64_t p = first; p < first + GR_RUN && p < spec->k; p++) {
            bool is_extreme = p == largest || spec->byte != RANDOM_BYTES;
            float steps = is_extreme ? (row % 2 ? -127 : 127) : roundf(126 * random_real());
            a[p] = step * (steps + (is_extreme ? 0 : 0.45F * random_real()));
            rounded[p] = is_quantized(spec->format) ? step * steps : a[p];
        }
    }
}

// Any bytes are a block, but its f16 fields should be numbers. Some of them are subnormal.
static void fill_block(const weight_case *spec, int64_t column, uint8_t *block) {
    gr_weight_format format = spec->format;
    for (int at = 0; at < gr_layout_of_weights(format).block_bytes; at++)
        block[at] = (uint8_t)(spec->byte == RANDOM_BYTES ? random_bits() : (uint32_t)spec->byte);
    int fields = format >= GR_WEIGHTS_Q4_1 && format <= GR_WEIGHTS_Q5_K ? 2 : 1;
    for (int64_t field = 0; field < fields; field++) {
        float value = random_real() * (column % 5 == 4 ? 1e-5F : 0.5F);
        uint16_t bits = format == GR_WEIGHTS_BF16 ? gr_f32_to_bf16(value) : gr_f32_to_f16(value);
        memcpy(block + (format == GR_WEIGHTS_Q6_K ? 208 : 2 * field), &bits, sizeof bits);
    }
}

static void count_tile(void *context, int64_t row, int64_t column, int64_t rows, int64_t columns) {
    operands *o = context;
    bool inside = row + rows <= o->gemm.m && column + columns <= o->gemm.n;
    o->reported += inside ? rows * columns : -1;
}

static void make_operands(const weight_case *spec, operands *o) {
    int64_t m = spec->m, n = spec->n, k = spec->k;
    int64_t block_bytes = gr_layout_of_weights(spec->format).block_bytes;
    int64_t used_bytes = (int64_t)gr_weight_bytes(spec->format, k);
    int64_t column_bytes = used_bytes + n % 2 * block_bytes;
    *o = (operands){.a = allocate(m * (k + GAP), sizeof(float)),
                    .rounded_a = allocate(m * k, sizeof(float)),
                    .old_c = allocate(m * (n + GAP), sizeof(float)),
                    .b_memory = allocate(2 + (n - 1) * column_bytes + used_bytes, 1)};
    for (int64_t i = 0; i < m; i++) {
        fill_row(spec, i, o->a + i * (k + GAP), o->rounded_a + i * k);
        for (int64_t p = k; p < k + GAP; p++)
            o->a[i * (k + GAP) + p] = NAN;
        for (int64_t j = 0; j < n + GAP; j++)
            o->old_c[i * (n + GAP) + j] = j >= n ? GUARD : spec->beta == 0 ? NAN : random_real();
    }
    for (int64_t j = 0; j < n; j++)
        for (int64_t at = 0; at < used_bytes; at += block_bytes)
            fill_block(spec, j, o->b_memory + 2 + j * column_bytes + at);
    o->gemm = (gr_weight_gemm){.m = m,
                               .n = n,
                               .k = k,
                               .alpha = spec->alpha,
                               .beta = spec->beta,
                               .a = o->a,
                               .a_row_stride = k + GAP,
                               .format = spec->format,
                               .b = o->b_memory + 2,
                               .column_bytes = column_bytes,
                               .c_row_stride = n + GAP,
                               .tile_done = count_tile,
                               .context = o};
}

static void free_operands(operands *o) {
    free(o->a);
    free(o->rounded_a);
    free(o->old_c);
    free(o->b_memory);
}

// Rows `top` to `top + rows` of C, in new memory.
static float *multiply(operands *o, const gr_weight_kernel *kernel, int threads, int64_t top,
                       int64_t rows) {
    gr_weight_gemm g = o->gemm;
    g.m = rows;
    g.a += top * g.a_row_stride;
    g.c = allocate(rows * g.c_row_stride, sizeof(float));
    memcpy(g.c, o->old_c + top * g.c_row_stride, (size_t)(rows * g.c_row_stride) * sizeof(float));
    o->reported = 0;
    if (!gr_weight_gemm_run_with(&g, kernel, threads, &(gr_error){0}))
        abort();
    return g.c;
}

static bool matches_f64(const operands *o, const float *c) {
    const gr_weight_gemm *g = &o->gemm;
    float *weights = allocate(g->k, sizeof(float));
    bool right = true;
    for (int64_t j = 0; j < g->n; j++) {
        gr_decode_weights(g->format, (const uint8_t *)g->b + j * g->column_bytes, 0, g->k, weights);
        for (int64_t i = 0; i < g->m; i++) {
            double sum = 0, size = 0;
            for (int64_t p = 0; p < g->k; p++) {
                double term = (double)g->alpha * o->rounded_a[i * g->k + p] * weights[p];
                sum += term;
                size += fabs(term);
            }
            int64_t at = i * g->c_row_stride + j;
            double old = g->beta == 0 ? 0 : (double)g->beta * o->old_c[at];
            right &= fabs(c[at] - (sum + old)) <= 2e-6 * (size + fabs(old));
        }
    }
    for (int64_t i = 0; i < g->m; i++)
        for (int64_t j = g->n; j < g->c_row_stride; j++)
            right &= c[i * g->c_row_stride + j] == GUARD;
    free(weights);
    return right;
}

static bool holds(bool condition, const weight_case *spec, const char *claim) {
    if (!condition)
        fprintf(stderr, "%s, %d × %d × %d: expected %s\n", gr_layout_of_weights(spec->format).name,
                (int)spec->m, (int)spec->n, (int)spec->k, claim);
    return condition;
}

static bool case_is_right(const gr_weight_kernel *kernel, weight_case spec) {
    operands o;
    make_operands(&spec, &o);
    float *c = multiply(&o, kernel, 3, 0, spec.m);
    bool right = holds(matches_f64(&o, c), &spec, "the product in f64") &&
                 holds(o.reported == spec.m * spec.n, &spec, "tiles that cover C once");
    int64_t row = spec.m / 2;
    float *alone = multiply(&o, kernel, 1, row, 1);
    bool same = memcmp(alone, c + row * o.gemm.c_row_stride, (size_t)spec.n * sizeof(float)) == 0;
    right &= holds(same, &spec, "the same bits from one row on one thread");
    free(alone);
    free(c);
    free_operands(&o);
    return right;
}

// Rows 0 to 2 hold a NaN or an infinity. Row 3 is so small that 127 ÷ its largest overflows.
static bool extremes_are_right(const gr_weight_kernel *kernel, gr_weight_format format) {
    weight_case spec = {format, 4, 5, 256, 1, 0, RANDOM_BYTES};
    operands o;
    make_operands(&spec, &o);
    const float bad[] = {NAN, INFINITY, -INFINITY};
    for (int64_t i = 0; i < 3; i++)
        o.a[i * o.gemm.a_row_stride + 100 * i + 7] = bad[i];
    for (int64_t p = 0; p < spec.k; p++)
        o.a[3 * o.gemm.a_row_stride + p] *= 1e-38F;

    float *c = multiply(&o, kernel, 1, 0, spec.m);
    bool right = true;
    for (int64_t i = 0; i < spec.m; i++)
        for (int64_t j = 0; j < spec.n; j++) {
            float result = c[i * o.gemm.c_row_stride + j];
            right &= i < 3 ? !isfinite(result) : fabsf(result) < 1e-30F;
        }
    free(c);
    free_operands(&o);
    return holds(right, &spec, "nothing finite from what is not, and little from little");
}

static bool format_is_right(const gr_weight_kernel *kernel, gr_weight_format format) {
    // A depth of f16 or bf16 may end within a vector.
    int64_t unit = is_quantized(format) ? gr_layout_of_weights(format).block_elements : 21;
    const weight_case cases[] = {
        {format, 1, 1, unit, 1, 0, RANDOM_BYTES},
        {format, 1, 101, 2 * unit, -0.75F, 0.5F, RANDOM_BYTES},
        {format, 3, 19, 2 * unit, 1, 0, RANDOM_BYTES},
        {format, 11, 35, 3 * unit, 1.5F, -2, RANDOM_BYTES},
        // The largest sums of either sign, which would saturate in too few bits.
        {format, 2, 4, unit, 1, 0, 0xFF},
        {format, 2, 4, unit, 1, 0, 0x7F},
        {format, 2, 4, unit, 1, 0, 0x80},
    };
    bool right = extremes_are_right(kernel, format);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        right &= case_is_right(kernel, cases[i]);
    return right;
}

bool weights_are_right(const gr_weight_kernel *kernel) {
    // Several strips that threads share unevenly, a row of two tiles, and a depth of two passes.
    const weight_case large[] = {
        {GR_WEIGHTS_Q4_0, GR_MAX_STRIP_ROWS + 3, 70, 32, 1, 0, RANDOM_BYTES},
        {GR_WEIGHTS_F16, GR_MAX_STRIP_ROWS + 3, 70, 16, 1, 1, RANDOM_BYTES},
        {GR_WEIGHTS_Q8_0, 1, 1600, 32, 1, 0, RANDOM_BYTES},
        {GR_WEIGHTS_Q5_0, 2, 2, 33 << 10, 2, 0.5F, RANDOM_BYTES},
    };
    bool right = true;
    for (size_t i = 0; i < sizeof large / sizeof large[0]; i++)
        right &= case_is_right(kernel, large[i]);
    for (gr_weight_format format = GR_WEIGHTS_F16; format < GR_WEIGHT_FORMATS; format++)
        right &= format_is_right(kernel, format);
    printf("weights in %s: %s\n", kernel->name, right ? "right" : "WRONG");
    return right;
}
