// The rungs, and which of them a device can climb.
#include "mma/mma_ladder.h"

#include "cards.h"

extern const unsigned char gr_ptx_mma_wmma[], gr_ptx_mma_wmma_turing[], gr_ptx_mma_wmma_shared[],
    gr_ptx_mma_wmma_shared_turing[], gr_ptx_mma_mma_ldmatrix[], gr_ptx_mma_mma_ldmatrix_turing[],
    gr_ptx_mma_async_pipeline[], gr_ptx_mma_wgmma_tma[], gr_ptx_mma_wgmma_cluster[];

#define FROM_TURING(name, side)                                          \
    gr_ptx_mma_##name##_turing, gr_ptx_mma_##name, "mma/" #name ".cu", { \
        { #name, side, side }                                            \
    }
#define WGMMA(columns) \
    { "wgmma_" #columns, GR_WGMMA_ROWS, columns }
#define ON_HOPPER(name)                                                                \
    .ptx = gr_ptx_mma_##name, "mma/" #name ".cu", .threads = GR_WGMMA_THREADS,         \
    .shared_bytes = GR_WGMMA_RING_BYTES + GR_WGMMA_STRIP_BYTES + GR_WGMMA_SPARE_BYTES, \
    .transposes = true, .hopper = true

const gr_mma_rung gr_mma_ladder[] = {
    {"wmma", FROM_TURING(wmma, GR_WMMA_SIDE), .threads = GR_WMMA_THREADS, .whole_fragments = true},
    {"wmma-shared", FROM_TURING(wmma_shared, GR_MMA_SIDE), .threads = GR_MMA_THREADS},
    {"mma-ldmatrix", FROM_TURING(mma_ldmatrix, GR_MMA_SIDE), .threads = GR_MMA_THREADS,
     .transposes = true, .splits = true},
    {"async-pipeline", .ptx = gr_ptx_mma_async_pipeline, "mma/async_pipeline.cu",
     .tilings = {{"async_pipeline", GR_MMA_SIDE, GR_MMA_SIDE}}, .threads = GR_MMA_THREADS,
     .shared_bytes = GR_MMA_STAGES * 2 * GR_MMA_SIDE * GR_TILE_BYTES, .transposes = true,
     .splits = true},
    {"wgmma-tma", ON_HOPPER(wgmma_tma), .tilings = {WGMMA(256)}},
    {"wgmma-fitted", ON_HOPPER(wgmma_tma), .tilings = {WGMMA(256), WGMMA(192), WGMMA(64)},
     .splits = true},
    {"wgmma-cluster", ON_HOPPER(wgmma_cluster), .splits = true, .clusters = true,
     .tilings = {{"wgmma_cluster_256", GR_WGMMA_ROWS, 256},
                 {"wgmma_cluster_192", GR_WGMMA_ROWS, 192}}},
};
const int gr_mma_ladder_length = sizeof gr_mma_ladder / sizeof *gr_mma_ladder;

const char *gr_mma_obstacle(const gr_cuda_device *device, const gr_mma_rung *rung,
                            gr_precision precision) {
    if (precision == GR_PRECISION_F32)
        return "tensor cores do not multiply f32";
    if (gr_lacks_tensor_cores(device->gpu.model))
        return "the card has no tensor cores";
    if (rung->hopper && device->architecture != 90)
        return "wgmma needs compute capability 9.0";
    if (device->architecture < 80 && !rung->turing_ptx)
        return "cp.async needs compute capability 8.0";
    if (device->architecture < 80 && precision != GR_PRECISION_F16)
        return "bf16 and tf32 need compute capability 8.0";
    if (rung->shared_bytes > device->shared_bytes_limit)
        return "the device has too little shared memory";
    return NULL;
}

const gr_mma_rung *gr_mma_best_rung(const gr_cuda_device *device, gr_precision precision) {
    for (int i = gr_mma_ladder_length - 1; i >= 0; i--)
        if (!gr_mma_ladder[i].clusters && !gr_mma_obstacle(device, &gr_mma_ladder[i], precision))
            return &gr_mma_ladder[i];
    return NULL;
}
