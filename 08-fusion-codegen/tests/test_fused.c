// Hands a device to the tests in fused/.
#include "fused/fused.h"

#include "base/alloc.h"
#include "base/random.h"
#include "probe.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

int64_t count_kernels(void) {
    int64_t before = recorder()->launches;
    assert_ok(context);
    return recorder()->launches - before;
}

void set_interpreting(bool on) {
    count_kernels();
    gr_forget_history(&recorder()->history);
    recorder()->has_no_compiler = on;
    recorder()->compiles_at_once = !on;
}

static gr_tensor *random_numbers(gr_context *owner, gr_shape shape, uint64_t seed, bool whole) {
    gr_random random = {seed};
    int64_t count = gr_shape_count(&shape);
    float *values = must_allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = whole ? (float)gr_random_below(&random, 7) - 3
                          : (float)gr_random_uniform(&random, -3, 3);
    gr_tensor *tensor = gr_from(owner, GR_F32, shape, values);
    gr_free(values);
    return tensor;
}

gr_tensor *small_numbers(gr_context *owner, gr_shape shape, uint64_t seed) {
    return random_numbers(owner, shape, seed, true);
}

gr_tensor *fractions(gr_context *owner, gr_shape shape, uint64_t seed) {
    return random_numbers(owner, shape, seed, false);
}

void assert_same_bits(gr_tensor *a, gr_tensor *b) {
    double *first = values_of(a), *second = values_of(b);
    assert_array(a, second, gr_count(b), 0);
    for (int64_t i = 0; i < gr_count(a); i++)
        assert_true(isnan(first[i]) || !signbit(first[i]) == !signbit(second[i]));
    gr_free(first);
    gr_free(second);
}

void assert_same(gr_tensor *got, gr_tensor *expected, double tolerance) {
    double *values = values_of(expected);
    assert_array(got, values, gr_count(expected), tolerance);
    gr_free(values);
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 4) {
        fprintf(stderr, "usage: %s DEVICE [PATTERN [RANDOM GRAPHS]]\n", argv[0]);
        return 2;
    }
    const char *locale = getenv("GRADUS_TEST_LOCALE");
    if (locale && (!setlocale(LC_NUMERIC, locale) || *localeconv()->decimal_point != ',')) {
        printf("skipped: there is no locale %s with a decimal comma\n", locale);
        return GR_TEST_SKIPPED;
    }
    probe found = probe_device(argv[1]);
    if (found.exit_status != 0)
        return found.exit_status;
    char name[64];
    snprintf(name, sizeof name, "fused:%s", argv[1]);
    setenv("GRADUS_FUSE", "always", 1);
    context = gr_open(name);
    gr_item(gr_negate(gr_exp(gr_zeros(context, GR_F32, GR_SCALAR))));
    if (!gr_ok(context) || recorder()->has_no_compiler) { // which it has said
        int status = gr_ok(context) ? GR_TEST_SKIPPED : 1;
        fputs(gr_error_message(context), stderr);
        gr_close(context);
        return status;
    }
    reference = gr_open("ref");
    cmocka_set_test_filter(argc > 2 ? argv[2] : NULL);
    graph_count = argc > 3 ? (int)strtol(argv[3], NULL, 10) : (int)scaled(60, 20);
    int failed = gr_run_tests("tests/fused/");
    failed += recorder()->has_no_compiler;
    gr_close(context);
    gr_close(reference);
    return failed != 0;
}
