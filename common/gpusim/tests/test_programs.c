// Runs programs.cu, as nvcc optimizes it and as it builds it for a debugger, and checks the results
// on the host. The argument is "cuda" or the path of a driver.
#include "base/testing.h"
#include "device.h"
#include "maths.h"
#include "scalar.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

extern const unsigned char programs_optimized[], programs_debug[];

static const unsigned char *ptx;

// A fresh module for each launch, since a fault takes all modules with it.
#define LAUNCH(...) assert_int_equal(RUN(device_load(ptx), __VA_ARGS__), CUDA_SUCCESS)

static void check_scalar(const char *kernel, uint32_t (*function)(uint32_t)) {
    uint32_t values[192] = {0};
    LAUNCH(kernel, 2, 96, BUFFER(values));
    for (uint32_t t = 0; t < GR_COUNT(values); t++) {
        assert_int_equal(values[t], function(t ^ 1));
    }
}

static void loops_diverge_and_meet_again(void **state) {
    (void)state;
    check_scalar("run_nested_loops", nested_loops);
}

static void threads_have_their_own_arrays(void **state) {
    (void)state;
    check_scalar("run_local_array", local_array);
}

static void functions_recurse(void **state) {
    (void)state;
    check_scalar("run_recursion", recursion);
}

static void structures_pass_by_value(void **state) {
    (void)state;
    check_scalar("run_structures", structures);
}

static void switches_jump(void **state) {
    (void)state;
    check_scalar("run_many_cases", many_cases);
}

static void lanes_call_different_pointers(void **state) {
    (void)state;
    uint32_t (*functions[])(uint32_t) = {nested_loops, many_cases, structures};
    uint32_t values[45] = {0};
    LAUNCH("function_pointers", 1, 45, BUFFER(values));
    for (uint32_t t = 0; t < GR_COUNT(values); t++) {
        assert_int_equal(values[t], functions[t % 3](t));
    }
}

static void parts_of_a_warp_shuffle_and_vote(void **state) {
    (void)state;
    const uint32_t thirds = 0x09249249, odd = 0xaaaaaaaa;
    uint32_t out[5][32] = {0};
    LAUNCH("partial_masks", 1, 32, BUFFER(out));
    for (uint32_t t = 0; t < 28; t++) {
        if (t % 3 == 0) {
            assert_int_equal(out[0][t], (t + 3) % 30 * ((t + 3) % 30));
            assert_int_equal(out[1][t], thirds & odd);
            assert_int_equal(out[2][t], 1);
        } else {
            assert_int_equal(out[1][t], 0x0fffffff & ~thirds & 0xffu << t / 8 * 8);
        }
        assert_int_equal(out[t % 2 ? 3 : 4][t], t % 2 ? 3 * (t - 1 + 200) : t + 1 + 100 + 1);
    }
}

static void named_barriers_order_producers_and_consumers(void **state) {
    (void)state;
    uint32_t sums[64] = {0};
    LAUNCH("named_barriers", 1, 128, BUFFER(sums));
    for (uint32_t t = 0; t < 64; t++) {
        assert_int_equal(sums[t], 15 * (127 - t));
    }
}

static void barriers_count_and_vote(void **state) {
    (void)state;
    uint32_t out[70][3] = {0}, expected[3] = {14, 2, 1};
    LAUNCH("counting_barriers", 1, 70, BUFFER(out));
    for (int t = 0; t < 70; t++) {
        assert_memory_equal(out[t], expected, sizeof expected);
    }
}

static void ldmatrix_deals_out_pairs_of_elements(void **state) {
    (void)state;
    uint16_t out[32][6][2] = {0};
    LAUNCH("load_matrices", 1, 32, BUFFER(out));
    for (int t = 0; t < 32; t++) {
        for (int i = 0; i < 12; i++) {
            int matrix = i / 2, group = t / 4, within = t % 4 * 2 + i % 2;
            int row = 31 - 8 * (matrix % 4) - (matrix < 4 ? group : within);
            assert_int_equal(out[t][matrix][i % 2], 8 * row + (matrix < 4 ? within : group));
        }
    }
}

static void atomics_lose_nothing(void **state) {
    (void)state;
    uint32_t histogram[8] = {0}, expected[8] = {[7] = 150}, tickets[150] = {0}, seen[150] = {0};
    double sum = 0;
    LAUNCH("atomics", 3, 50, BUFFER(histogram), {&sum, sizeof sum}, BUFFER(tickets));
    for (int t = 0; t < 150; t++) {
        expected[t * t % 7]++;
        assert_in_range(tickets[t], 0, 149);
        assert_int_equal(seen[tickets[t]]++, 0);
    }
    assert_memory_equal(histogram, expected, sizeof expected);
    assert_close(sum, 0.5 * 149 * 150 / 2, 0);
}

static void lanes_take_turns_at_a_lock(void **state) {
    (void)state;
    uint32_t lock[1] = {0}, total[1] = {0};
    LAUNCH("spin_lock", 2, 40, BUFFER(lock), BUFFER(total));
    assert_int_equal(total[0], 79 * 80 / 2);
}

static void the_last_block_sees_the_others_sums(void **state) {
    (void)state;
    uint32_t partial[9] = {0}, total[1] = {0};
    LAUNCH("last_block_sums", 9, 64, BUFFER(partial), BUFFER(total));
    assert_int_equal(total[0], 575 * 576 / 2);
}

static void variables_start_as_declared(void **state) {
    (void)state;
    const int16_t from_host[4] = {-7, 300, -32768, 5};
    const int expected[4][5] = {
        {-7, 1, 0, 'w', 0}, {300, -3, 1, 'a', 10}, {-32768, 0, 4, 'r', 4}, {5, 0, 9, 'p', 5}};
    int out[4][5] = {0};
    CUmodule module = device_load(ptx);
    CUdeviceptr address;
    size_t bytes;
    MUST(cuModuleGetGlobal(&address, &bytes, module, "from_host"));
    assert_int_equal(bytes, sizeof from_host);
    MUST(cuMemcpyHtoD(address, from_host, bytes));
    assert_int_equal(RUN(module, "variables", 1, 4, BUFFER(out)), CUDA_SUCCESS);
    assert_memory_equal(out, expected, sizeof expected);
}

static void the_maths_library_keeps_its_bounds(void **state) {
    (void)state;
#define ROW(name, low, high, ulps) {#name, name##l, low, high, ulps},
    static const struct {
        const char *name;
        long double (*exact)(long double);
        double low, high, ulps;
    } functions[] = {MATHS_FUNCTIONS(ROW)};
    enum { POINTS = 64, COUNT = GR_COUNT(functions) * POINTS, DOUBLE_ULPS = 2 };
    float arguments[COUNT], singles[COUNT];
    double doubles[COUNT];
    for (int i = 0; i < COUNT; i++) {
        double low = functions[i / POINTS].low, high = functions[i / POINTS].high;
        arguments[i] = (float)(low + (high - low) * (i % POINTS) / (POINTS - 1));
        doubles[i] = singles[i] = arguments[i];
    }
    LAUNCH("maths", COUNT / POINTS, POINTS, BUFFER(singles), BUFFER(doubles));
    for (int i = 0; i < COUNT; i++) {
        long double exact = functions[i / POINTS].exact(arguments[i]);
        float single = fabsf((float)exact);
        double wide = fabs((double)exact), ulps = functions[i / POINTS].ulps;
        if (!(fabsf(singles[i] - (float)exact) <= ulps * (nextafterf(single, INFINITY) - single)) ||
            !(fabs(doubles[i] - (double)exact) <=
              DOUBLE_ULPS * (nextafter(wide, INFINITY) - wide))) {
            fail_msg("%s(%.9g) gave %.9g and %.17g, not %.17Lg", functions[i / POINTS].name,
                     arguments[i], singles[i], doubles[i], exact);
        }
    }
}

static void printf_reaches_standard_output(void **state) {
    (void)state;
    int number[1] = {-3};
    char text[200] = "";
    FILE *capture = tmpfile();
    assert_non_null(capture);
    fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    dup2(fileno(capture), STDOUT_FILENO);
    CUresult result = RUN(device_load(ptx), "print", 1, 64, BUFFER(number));
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    assert_true(pread(fileno(capture), text, sizeof text - 1, 0) >= 0);
    fclose(capture);
    assert_int_equal(result, CUDA_SUCCESS);
    assert_string_equal(text, "-3|   33|ff  |-1099511627776|z|warp|-4.50|1.000000e-03|100%\n"
                              "no arguments\n");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_diverge_and_meet_again),
        cmocka_unit_test(threads_have_their_own_arrays),
        cmocka_unit_test(functions_recurse),
        cmocka_unit_test(structures_pass_by_value),
        cmocka_unit_test(switches_jump),
        cmocka_unit_test(lanes_call_different_pointers),
        cmocka_unit_test(parts_of_a_warp_shuffle_and_vote),
        cmocka_unit_test(named_barriers_order_producers_and_consumers),
        cmocka_unit_test(barriers_count_and_vote),
        cmocka_unit_test(ldmatrix_deals_out_pairs_of_elements),
        cmocka_unit_test(atomics_lose_nothing),
        cmocka_unit_test(lanes_take_turns_at_a_lock),
        cmocka_unit_test(the_last_block_sees_the_others_sums),
        cmocka_unit_test(variables_start_as_declared),
        cmocka_unit_test(the_maths_library_keeps_its_bounds),
        cmocka_unit_test(printf_reaches_standard_output),
    };
    device_open(argc > 1 ? argv[1] : "cuda");
    ptx = programs_optimized;
    int failed = cmocka_run_group_tests_name("optimized", tests, NULL, NULL);
    ptx = programs_debug;
    failed += cmocka_run_group_tests_name("debug", tests, NULL, NULL);
    device_reset();
    return failed;
}
