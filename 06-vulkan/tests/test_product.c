// The top rung's tile sizes and its skinny shader, exactly. The conformance suite's products are
// too small to choose the larger ones.
#include "backend/vulkan_backend.h"
#include "base/random.h"
#include "base/testing.h"
#include "gpu/tests/weight_products.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ELEMENTS = 132 * 68 };

static gr_vulkan_device *device;

// Bit i of `layout` turns matrix i, of A, B and C, on its side.
static void check(uint32_t m, uint32_t n, uint32_t k, int layout, gr_gpu_path path) {
    static float values[3][MOST_ELEMENTS], got[MOST_ELEMENTS];
    const uint32_t lines[] = {m, n, m}, depths[] = {k, k, n};
    gr_gpu_product product = gr_gpu_dense_product(m, n, k, 2, -3);
    gr_gpu_matrix *layouts = product.matrices;
    gr_random random = {1};
    gr_error error = {0};
    for (int i = 0; i < 3; i++) {
        layouts[i].line_stride = layout >> i & 1 ? 1 : depths[i];
        layouts[i].depth_stride = layout >> i & 1 ? lines[i] : 1;
        for (int j = 0; j < MOST_ELEMENTS; j++)
            values[i][j] = (float)gr_random_below(&random, 9) - 4;
        layouts[i].buffer = gr_gpu_allocate(&device->gpu, sizeof got, &error);
        if (!layouts[i].buffer ||
            !gr_gpu_upload(&device->gpu, layouts[i].buffer, 0, values[i], sizeof got, &error))
            fail_msg("%s", error.message);
    }
    if (!gr_gpu_multiply(&device->gpu, &gr_vulkan_kernels, product, path, &error) ||
        !gr_gpu_download(&device->gpu, layouts[2].buffer, 0, got, sizeof got, &error))
        fail_msg("%s", error.message);
    for (int i = 0; i < 3; i++)
        gr_gpu_release(&device->gpu, layouts[i].buffer);

#define AT(i, line, depth) \
    values[i][(line)*layouts[i].line_stride + (depth)*layouts[i].depth_stride]
    for (uint32_t place = 0; place < m * n; place++) {
        uint32_t row = place / n, column = place % n;
        float sum = 0;
        for (uint32_t term = 0; term < k; term++)
            sum += AT(0, row, term) * AT(1, column, term);
        AT(2, row, column) = 2 * sum - 3 * AT(2, row, column);
    }
    for (int i = 0; i < MOST_ELEMENTS; i++)
        if (got[i] != values[2][i])
            fail_msg("%u x %u x %u, layout %d, path %d: element %d is %g, not %g", m, n, k, layout,
                     path, i, got[i], values[2][i]);
}

TEST(every_tile_size_reads_both_ways) {
    // Between them, these two layouts read A and B in both directions. Each costs a pipeline.
    for (gr_gpu_path path = GR_GPU_LARGE_TILES; path <= GR_GPU_SMALL_TILES; path++) {
        check(132, 68, 20, 0, path); // in vectors, with a tile over each edge
        check(132, 68, 20, 3, path);
        check(131, 67, 19, 6, path); // one element at a time
    }
}

TEST(skinny_products_take_every_layout) {
    for (int layout = 0; layout < 8; layout++) {
        check(1, 37, 133, layout, GR_GPU_BEST_PATH);
        check(45, 4, 7, layout, GR_GPU_BEST_PATH);
    }
}

int main(int argc, char **argv) {
    gr_error error = {0};
    const char *number = argc > 1 ? strchr(argv[1], ':') : NULL;
    device = gr_vulkan_open(number ? (int)strtol(number + 1, NULL, 10) : 0, &error);
    if (!device) {
        puts(error.message);
        return error.status == GR_DEVICE ? GR_TEST_SKIPPED : 1;
    }
    if (device->gpu.emulated && getenv("GRADUS_HARDWARE_ONLY")) {
        puts("skipped: there is no real GPU");
        gr_vulkan_close(device);
        return GR_TEST_SKIPPED;
    }
    int failed = RUN_TESTS() + check_weight_products(&device->gpu, &gr_vulkan_kernels);
    gr_vulkan_close(device);
    return failed;
}
