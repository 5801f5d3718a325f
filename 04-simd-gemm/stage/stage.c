// Chapter 04 for the harness: the three ladders, and the engine on the cpu back end.
#include "simd_gemm_stage.h"

#include "attention_ladder/ladder.h"
#include "engine_stage.h"
#include "ladder/ladder.h"
#include "openblas.h"
#include "quantized_ladder/ladder.h"

static const gr_cpu_rung *find_rung(int index) {
    static const gr_cpu_rung baseline = {
        {.name = "openblas", .is_baseline = true, .largest_size = 4096}, gr_openblas_gemm};
    if (index >= 0 && index < gr_cpu_ladder_length)
        return &gr_cpu_ladder[index];
    return index == gr_cpu_ladder_length && gr_openblas_installed() ? &baseline : NULL;
}

static bool describe_rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    const gr_cpu_rung *rung = find_rung(index);
    if (rung)
        *info = rung->info;
    return rung != NULL;
}

static gr_job *start_gemm(const char *device, int index, const gr_gemm_problem *problem,
                          gr_error *error) {
    const gr_cpu_rung *rung = find_rung(index);
    if (!rung) {
        gr_fail(error, GR_INVALID, "the ladder on %s has no rung %d", device, index);
        return NULL;
    }
    return gr_host_gemm_job(rung->multiply, problem, error);
}

const gr_stage gr_simd_gemm_stage = {
    .chapter = "04-simd-gemm",
    .devices = gr_host_devices,
    .rung = describe_rung,
    .start_gemm = start_gemm,
    .attention_rung = gr_cpu_attention_rung,
    .start_attention = gr_cpu_start_attention,
    .quantized_rung = gr_cpu_quantized_rung,
    .start_quantized = gr_cpu_start_quantized,
    GR_ENGINE_WORKLOADS,
};
