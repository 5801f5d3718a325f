// The kernels of tensor_cores.cu, on the driver that the argument names.
#include "base/testing.h"
#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { K = 16, MOST = 512 };

extern const unsigned char tensor_core_kernels[];
static CUmodule module;

// The kernel's `orders` say of A, B and C whether each is stored by rows or by columns.
static void check(const char *kernel, int m, int n, const char *orders) {
    float a[MOST], b[MOST], c[MOST], old[MOST];
    for (int i = 0; i < MOST; i++) {
        a[i] = (float)(i * 7 % 11 - 5);
        b[i] = (float)(i * 5 % 13 - 6);
        c[i] = old[i] = (float)(i % 17);
    }
    assert_int_equal(RUN(module, kernel, 1, 32, BUFFER(a), BUFFER(b), BUFFER(c)), CUDA_SUCCESS);
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++) {
            int place = orders[2] == 'r' ? i * n + j : j * m + i;
            float sum = old[place];
            for (int k = 0; k < K; k++)
                sum += a[orders[0] == 'r' ? i * K + k : k * m + i] *
                       b[orders[1] == 'r' ? k * n + j : j * K + k];
            assert_close(c[place], sum, 0);
        }
    }
}

TEST(wmma_takes_every_shape_and_order) {
    check("square_f16_sums", 16, 16, "crr");
    check("tall_f16", 32, 8, "rrc");
    check("wide_f16", 8, 32, "ccr");
    check("tall_bf16", 32, 8, "ccr");
    check("wide_bf16", 8, 32, "rrc");
}

TEST(the_setting_moves_the_elements_of_a_fragment) {
    if (!strstr(device.name, "gpusim"))
        skip();
    float a[256], held[32];
    for (int i = 0; i < 256; i++)
        a[i] = (float)i;
    assert_int_equal(RUN(module, "peek", 1, 32, BUFFER(a), BUFFER(held)), CUDA_SUCCESS);
    const char *layout = getenv("GPUSIM_WMMA_LAYOUT");
    assert_close(held[2], layout && *layout == '1' ? 221 : 17, 0);
}

TEST(sums_are_cut_off) {
    float result[32];
    assert_int_equal(RUN(module, "cut_off", 1, 32, BUFFER(result)), CUDA_SUCCESS);
    assert_close(result[0], 1, 0);
}

int main(int argc, char **argv) {
    device_open(argc > 1 ? argv[1] : "cuda");
    if (device.architecture < 80) {
        puts("skipped: these kernels need compute capability 8.0");
        return GR_TEST_SKIPPED;
    }
    module = device_load(tensor_core_kernels);
    return RUN_TESTS();
}
