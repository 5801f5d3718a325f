// Holds the vector exp, log, tanh and erf to their stated error, and the vector conversions to the
// scalar ones, in every table of kernels that this processor can run.
// Given a function's name, it tries that one on every float of size 2⁻¹² to 128 and every 61st of
// the rest.
#include "base/testing.h"
#include "cpu/kernels.h"
#include "cpu/vector_math.h"
#include "isa.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { BATCH = 4096 };

static const char *chosen;

static const struct function {
    const char *name;
    gr_map_op op;
    double (*exact)(double);
    double most_ulps;
} functions[] = {
    {"exp", GR_MAP_EXP, exp, 1.1},
    {"log", GR_MAP_LOG, log, 1.0},
    {"tanh", GR_MAP_TANH, tanh, 1.1},
    {"erf", GR_MAP_ERF, erf, 1.4},
};

static struct table {
    gr_isa isa;
    const gr_cpu_kernels *kernels;
} tables[GR_ISA_COUNT];
static int table_count;

static void add_table(gr_isa isa, const gr_cpu_kernels *kernels) {
    if (gr_isa_supported(isa))
        tables[table_count++] = (struct table){isa, kernels};
}

static void apply(gr_map_kernel *kernel, float *out, float *in, int64_t count) {
    kernel(out, (void *[GR_MAX_INPUTS]){in}, count, 0);
}

// Fills `values` with the next floats of the sweep, and returns how many there are.
static int next_batch(uint64_t *bits, float *values) {
    int count = 0;
    for (; count < BATCH && *bits <= UINT32_MAX; count++) {
        float size = fabsf(values[count] = gr_lane_float((uint32_t)*bits));
        *bits += !chosen ? 4093 : size >= 0x1p-12F && size < 128 ? 1 : 61;
    }
    return count;
}

// One unit in the last place is the distance between the two floats around the exact value.
static double ulps_between(float got, double exact) {
    float rounded = (float)exact;
    if (!isfinite(rounded) || !isfinite(got))
        return got == rounded || (isnan(got) && isnan(rounded)) ? 0 : INFINITY;
    double power_of_two = gr_lane_float(gr_lane_bits(rounded) & 0x7F800000);
    if (power_of_two > fabs(exact))
        power_of_two /= 2;
    return fabs(got - exact) * 0x1p23 / (power_of_two < 0x1p-126 ? 0x1p-126 : power_of_two);
}

TEST(errors_stay_within_their_bounds) {
    int checked = 0;
    for (const struct function *f = functions; f < functions + GR_COUNT(functions); f++) {
        if (chosen && strcmp(chosen, f->name) != 0)
            continue;
        double worst[GR_ISA_COUNT] = {0};
        float x[BATCH], y[GR_ISA_COUNT][BATCH] = {{0}};
        uint64_t bits = 0;
        for (int count; (count = next_batch(&bits, x)) > 0;) {
            for (int t = 0; t < table_count; t++)
                apply(tables[t].kernels->map[GR_F32][f->op], y[t], x, count);
            for (int j = 0; j < count; j++) {
                double exact = f->exact(x[j]);
                for (int t = 0; t < table_count; t++) {
                    double ulps = ulps_between(y[t][j], exact);
                    worst[t] = ulps > worst[t] ? ulps : worst[t];
                }
            }
        }
        for (int t = 0; t < table_count; t++) {
            printf("%-4s %-8s %.3f ULP\n", f->name, gr_isa_name(tables[t].isa), worst[t]);
            assert_true(worst[t] <= f->most_ulps);
            checked++;
        }
    }
    assert_true(checked > 0);
}

static void assert_same_float(float got, float expected) {
    if (!isnan(got) || !isnan(expected))
        assert_int_equal(gr_lane_bits(got), gr_lane_bits(expected));
}

TEST(special_values_are_exact) {
    float x[] = {0, -0.0F, INFINITY, -INFINITY, NAN, -NAN, 0x1p-149F, -0x1p-149F, -200, -3e38F};
    float y[GR_COUNT(x)];
    for (int t = 0; t < table_count; t++) {
        for (const struct function *f = functions; f < functions + GR_COUNT(functions); f++) {
            apply(tables[t].kernels->map[GR_F32][f->op], y, x, GR_COUNT(x));
            for (size_t j = 0; j < GR_COUNT(x); j++)
                assert_same_float(y[j], (float)f->exact(x[j]));
        }
        apply(tables[t].kernels->map[GR_F32][GR_MAP_LOG], y, &(float){1}, 1);
        assert_same_float(y[0], 0);
    }
}

TEST(a_tail_gives_what_the_body_gives) {
    float x[BATCH], body[BATCH], tail;
    for (int j = 0; j < BATCH; j++)
        x[j] = j % 2 ? gr_lane_float((uint32_t)j * 1048573) : (float)j / 300 - 6;
    for (int t = 0; t < table_count; t++) {
        for (const struct function *f = functions; f < functions + GR_COUNT(functions); f++) {
            gr_map_kernel *kernel = tables[t].kernels->map[GR_F32][f->op];
            apply(kernel, body, x, BATCH);
            for (int j = 0; j < BATCH; j++) {
                apply(kernel, &tail, &x[j], 1);
                assert_same_float(tail, body[j]);
            }
        }
    }
}

static void convert(gr_move_kernel *move, void *to, void *from, int64_t count) {
    move(&(gr_tile){to, 0, 1}, &(gr_tile){from, 0, 1}, 1, count);
}

static void assert_rounds_like_ref(const gr_cpu_kernels *kernels, float *x, int count) {
    uint16_t f16[BATCH], bf16[BATCH];
    convert(kernels->move[GR_F32][GR_F16], f16, x, count);
    convert(kernels->move[GR_F32][GR_BF16], bf16, x, count);
    for (int j = 0; j < count; j++) {
        assert_int_equal(f16[j], gr_f32_to_f16(x[j]));
        assert_int_equal(bf16[j], gr_f32_to_bf16(x[j]));
    }
    float y[BATCH];
    for (gr_precision precision = 0; precision <= GR_PRECISION_F16; precision++) {
        apply(kernels->round[precision], y, x, count);
        for (int j = 0; j < count; j++)
            assert_same_float(y[j], gr_round_to_precision(x[j], precision));
    }
}

// Every value of the short types is below, and so is every tie, with the float on each side of it.
TEST(conversions_equal_the_scalar_ones) {
    for (int t = 0; t < table_count; t++) {
        for (uint32_t high = 0; high <= UINT16_MAX; high++) {
            float x[48], wide;
            for (uint32_t j = 0; j < GR_COUNT(x); j++)
                x[j] = gr_lane_float((high << 16) + (j / 3 << 12) + j % 3 - 1);
            assert_rounds_like_ref(tables[t].kernels, x, GR_COUNT(x));

            uint16_t bits = (uint16_t)high;
            convert(tables[t].kernels->move[GR_F16][GR_F32], &wide, &bits, 1);
            assert_same_float(wide, gr_f16_to_f32(bits));
            convert(tables[t].kernels->move[GR_BF16][GR_F32], &wide, &bits, 1);
            assert_same_float(wide, gr_bf16_to_f32(bits));
        }
    }
}

int main(int argc, char **argv) {
    chosen = argc > 1 ? argv[1] : NULL;
    add_table(GR_ISA_PORTABLE, &gr_portable_kernels);
#ifdef __x86_64__
    add_table(GR_ISA_AVX2, &gr_avx2_kernels);
    add_table(GR_ISA_AVX512, &gr_avx512_kernels);
#endif
    return RUN_TESTS();
}
