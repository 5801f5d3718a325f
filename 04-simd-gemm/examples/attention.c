// Climbs the attention ladder: GPT-2's 12 heads on every rung, checked and then timed.
// Usage: 04-attention [LENGTH]
#include "harness/workloads/attention.h"
#include "isa.h"
#include "simd_gemm_stage.h"
#include "threads.h"
#include "timing.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST = 8192, MOST_RUNS = 1000 };

int main(int argc, char **argv) {
    char *end = "";
    long length = argc > 1 ? strtol(argv[1], &end, 10) : 1024;
    if (argc > 2 || *end || length < 1 || length > LONGEST) {
        fprintf(stderr, "usage: %s [LENGTH], where LENGTH is from 1 to %d\n", argv[0], LONGEST);
        return 2;
    }
    printf("12 heads of %ld x 64, %s, %d thread(s)\n", length, gr_isa_name(gr_best_isa()),
           gr_thread_count());
    printf("%-16s%10s%10s\n", "rung", "ms", "GFLOPS");
    gr_target cpu = {.stage = &gr_simd_gemm_stage, .device = {.name = "cpu"}};
    for (int rung = 0; cpu.stage->attention_rung("cpu", rung, &(gr_rung_info){0}); rung++) {
        gr_case item = gr_attention_case(&cpu, rung, length);
        gr_error error = {0};
        double seconds;
        if (!time_case(&item, MOST_RUNS, &seconds, &error)) {
            fprintf(stderr, "%s: %s\n", argv[0], error.message);
            return 1;
        }
        printf("%-16s%10.2f%10.1f\n", item.rung, 1e3 * seconds, 1e-9 * item.flops / seconds);
        fflush(stdout);
    }
    return 0;
}
