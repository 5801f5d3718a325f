// Climbs the quantized ladder: a linear layer on every rung, checked and then timed.
// Usage: 04-quantized [TOKENS]
#include "harness/workloads/quantized.h"
#include "isa.h"
#include "simd_gemm_stage.h"
#include "threads.h"
#include "timing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_TOKENS = 4096, MOST_RUNS = 20 };

static bool print_rung(const gr_case *item, gr_quantized_shape shape, gr_error *error) {
    double seconds;
    if (!time_case(item, MOST_RUNS, &seconds, error))
        return false;
    size_t block_bytes = item->is_baseline ? GR_BLOCK_LENGTH * sizeof(float) : sizeof(gr_q4_block);
    double bytes = (double)(shape.outputs * shape.inputs) / GR_BLOCK_LENGTH * (double)block_bytes;
    printf("%-16s%10.2f%10.1f%18.1f\n", item->rung, 1e3 * seconds, 1e-9 * item->flops / seconds,
           1e-9 * bytes / seconds);
    fflush(stdout);
    return true;
}

int main(int argc, char **argv) {
    char *end = "";
    long tokens = argc > 1 ? strtol(argv[1], &end, 10) : 1;
    if (argc > 2 || *end || tokens < 1 || tokens > MOST_TOKENS) {
        fprintf(stderr, "usage: %s [TOKENS], where TOKENS is from 1 to %d\n", argv[0], MOST_TOKENS);
        return 2;
    }
    gr_quantized_shape shape = gr_quantized_benchmark_shape(tokens);
    printf("%ld token(s), %" PRId64 " x %" PRId64 " weights, %s, %d thread(s)\n", tokens,
           shape.outputs, shape.inputs, gr_isa_name(gr_best_isa()), gr_thread_count());
    printf("%-16s%10s%10s%18s\n", "rung", "ms", "GFLOPS", "GB/s of weights");
    gr_target cpu = {.stage = &gr_simd_gemm_stage, .device = {.name = "cpu"}};
    for (int rung = 0; cpu.stage->quantized_rung("cpu", rung, &(gr_rung_info){0}); rung++) {
        gr_case item = gr_quantized_case(&cpu, rung, tokens);
        gr_error error = {0};
        if (!print_rung(&item, shape, &error)) {
            fprintf(stderr, "%s: %s\n", argv[0], error.message);
            return 1;
        }
    }
    return 0;
}
