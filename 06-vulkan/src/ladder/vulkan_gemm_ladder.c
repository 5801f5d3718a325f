// The rungs, and their dispatches.
#include "ladder/vulkan_gemm_ladder.h"

#define RUNG(text, file, rows, columns) GR_VULKAN_SHADER(gemm_##file);
#include "ladder/vulkan_gemm_rungs.h"
#undef RUNG

enum { THREADS = 256 };

const gr_vulkan_gemm_rung gr_vulkan_gemm_ladder[] = {
#define RUNG(text, file, rows, columns) {text, .tiles = {&gemm_##file, rows, columns, {0}}},
#include "ladder/vulkan_gemm_rungs.h"
#undef RUNG
    {"register-tiles", .path = GR_VULKAN_LARGE_TILES},
    {"tuned", .path = GR_VULKAN_BEST_PATH}, // the same, or smaller tiles, or the skinny shader
};
const int gr_vulkan_gemm_ladder_length =
    sizeof gr_vulkan_gemm_ladder / sizeof *gr_vulkan_gemm_ladder;

bool gr_vulkan_dense_product(const gr_vulkan_gemm *problem, gr_vulkan_product *product,
                             gr_error *error) {
    uint64_t n = (uint64_t)problem->n, k = (uint64_t)problem->k;
    *product = (gr_vulkan_product){.p = {.layouts = {{k, 1, {0}}, {1, n, {0}}, {n, 1, {0}}},
                                         .alpha = problem->alpha,
                                         .beta = problem->beta}};
    for (int i = 0; i < 3; i++) {
        product->buffers[i] = problem->buffers[i];
        product->offsets[i] = problem->offsets[i];
    }
    return gr_vulkan_size_product(product, problem->m, problem->n,
                                  problem->alpha == 0 ? 0 : problem->k, error);
}

bool gr_vulkan_run_gemm_rung(gr_vulkan_device *device, const gr_vulkan_gemm_rung *rung,
                             const gr_vulkan_gemm *problem, gr_error *error) {
    if (problem->m == 0 || problem->n == 0)
        return true;
    gr_vulkan_product product;
    if (!gr_vulkan_dense_product(problem, &product, error))
        return false;
    if (!rung->tiles.shader)
        return gr_vulkan_multiply(device, product, rung->path, error);
    if (device->most_threads < THREADS)
        return gr_fail(error, GR_UNSUPPORTED, "the rung needs %d threads in a workgroup", THREADS);
    return gr_vulkan_run_gemm(device, &rung->tiles, product, error);
}
