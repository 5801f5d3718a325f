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

TEST(loops_diverge_and_meet_again) {
    check_scalar("run_nested_loops", nested_loops);
}

TEST(threads_have_their_own_arrays) {
    check_scalar("run_local_array", local_array);
}

TEST(functions_recurse) {
    check_scalar("run_recursion", recursion);
}

TEST(structures_pass_by_value) {
    check_scalar("run_structures", structures);
}

TEST(switches_jump) {
    check_scalar("run_many_cases", many_cases);
}

TEST(lanes_call_different_pointers) {
    uint32_t (*functions[])(uint32_t) = {nested_loops, many_cases, structures};
    uint32_t values[45] = {0};
    LAUNCH("function_pointers", 1, 45, BUFFER(values));
    for (uint32_t t = 0; t < GR_COUNT(values); t++) {
        assert_int_equal(values[t], functions[t % 3](t));
    }
}

TEST(parts_of_a_warp_shuffle_and_vote) {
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

TEST(named_barriers_order_producers_and_consumers) {
    uint32_t sums[64] = {0};
    LAUNCH("named_barriers", 1, 128, BUFFER(sums));
    for (uint32_t t = 0; t < 64; t++) {
        assert_int_equal(sums[t], 15 * (127 - t));
    }
}

TEST(barriers_count_and_vote) {
    uint32_t out[70][3] = {0}, expected[3] = {14, 2, 1};
    LAUNCH("counting_barriers", 1, 70, BUFFER(out));
    for (int t = 0; t < 70; t++) {
        assert_memory_equal(out[t], expected, sizeof expected);
    }
}

TEST(ldmatrix_deals_out_pairs_of_elements) {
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

TEST(atomics_lose_nothing) {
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

TEST(lanes_take_turns_at_a_lock) {
    uint32_t lock[1] = {0}, total[1] = {0};
    LAUNCH("spin_lock", 2, 40, BUFFER(lock), BUFFER(total));
    assert_int_equal(total[0], 79 * 80 / 2);
}

TEST(the_last_block_sees_the_others_sums) {
    uint32_t partial[9] = {0}, total[1] = {0};
    LAUNCH("last_block_sums", 9, 64, BUFFER(partial), BUFFER(total));
    assert_int_equal(total[0], 575 * 576 / 2);
}

TEST(variables_start_as_declared) {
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

TEST(the_maths_library_keeps_its_bounds) {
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

TEST(printf_reaches_standard_output) {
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
    device_open(argc > 1 ? argv[1] : "cuda");
    ptx = programs_optimized;
    int failed = RUN_TESTS();
    ptx = programs_debug;
    failed += RUN_TESTS();
    device_reset();
    return failed;
}
