// The rungs, and their launches.
#include "ladder/gemm_ladder.h"

#include "gemm/tiles.h"

#define RUNG(text, file, side, x, y) extern const unsigned char gr_ptx_gemm_##file[];
#include "ladder/gemm_rungs.h"
#undef RUNG

const gr_cuda_gemm_rung gr_cuda_gemm_ladder[] = {
#define RUNG(text, file, side, x, y) \
    {text, .kernel = {gr_ptx_gemm_##file, "gemm_" #file}, side, {x, y}},
#include "ladder/gemm_rungs.h"
#undef RUNG
    {"warp-tiles", .path = GR_CUDA_LARGE_TILES},
    {"tuned", .path = GR_CUDA_BEST_PATH}, // the same, or smaller tiles, or the skinny kernels
};
const int gr_cuda_gemm_ladder_length = sizeof gr_cuda_gemm_ladder / sizeof *gr_cuda_gemm_ladder;

gr_cuda_product gr_cuda_dense_product(const gr_cuda_gemm *p) {
    return (gr_cuda_product){.m = p->m,
                             .n = p->n,
                             .k = p->k,
                             .alpha = p->alpha,
                             .beta = p->beta,
                             .batch.count = 1,
                             .a = {.start = p->a, .line_stride = p->k, .depth_stride = 1},
                             .b = {.start = p->b, .line_stride = 1, .depth_stride = p->n},
                             .c = p->c,
                             .c_row_stride = p->n,
                             .c_column_stride = 1};
}

bool gr_cuda_run_gemm_rung(gr_cuda_device *device, const gr_cuda_gemm_rung *rung,
                           gr_cuda_gemm problem, gr_error *error) {
    if (problem.m == 0 || problem.n == 0)
        return true;
    if (problem.alpha == 0) // then A and B are not read, and a NaN in them does no harm
        problem.k = 0;
    if (!rung->kernel.ptx)
        return gr_cuda_multiply(device, gr_cuda_dense_product(&problem), GR_F32, GR_PRECISION_F32,
                                rung->path, error);

    int64_t tiles =
        gr_divide_up(problem.m, rung->tile_side) * gr_divide_up(problem.n, rung->tile_side);
    gr_cuda_grid grid = {{tiles}, {rung->threads[0], rung->threads[1]}, 0};
    return gr_cuda_launch(device, &rung->kernel, grid, &problem, error);
}
