// Climbs the GEMM ladder: one square product on every rung, checked and then timed.
// Usage: 04-ladder [SIZE]
#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "isa.h"
#include "simd_gemm_stage.h"
#include "threads.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_SIZE = 4096 };

// Compares one element from each row and column with the same sum in f64.
static bool check(const gr_gemm_problem *g, gr_error *error) {
    for (int64_t i = 0; i < g->m; i++) {
        int64_t j = g->n - 1 - i;
        double exact = 0;
        for (int64_t p = 0; p < g->k; p++)
            exact += (double)g->a[i * g->k + p] * g->b[p * g->n + j];
        float got = g->c[i * g->n + j];
        if (!(fabs(got - exact) <= 4 * FLT_EPSILON * (double)g->k))
            return gr_fail(error, GR_INVALID, "an element is %g, not %g", got, exact);
    }
    return true;
}

// The fastest of as many runs as fit in half a second, or of the first thousand.
static bool measure(gr_job *job, const gr_gemm_problem *g, double *seconds, gr_error *error) {
    *seconds = INFINITY;
    double end = gr_seconds() + 0.5;
    for (int run = 0; run == 0 || (run < 1000 && gr_seconds() < end); run++) {
        double start = gr_seconds();
        if (!job->run(job, error))
            return false;
        *seconds = fmin(*seconds, gr_seconds() - start);
    }
    return check(g, error);
}

static bool climb(const gr_gemm_problem *g, gr_error *error) {
    const gr_stage *stage = &gr_simd_gemm_stage;
    printf("%d x %d x %d, %s, %d thread(s)\n", (int)g->m, (int)g->n, (int)g->k,
           gr_isa_name(gr_best_isa()), gr_thread_count());
    printf("%-16s%10s%10s\n", "rung", "ms", "GFLOPS");
    gr_rung_info rung;
    for (int index = 0; stage->rung("cpu", index, &rung); index++) {
        if (g->m > 2 * rung.largest_size) {
            printf("%-16s%20s\n", rung.name, "too slow");
            continue;
        }
        for (int64_t i = 0; i < g->m * g->n; i++)
            g->c[i] = NAN; // or a rung that wrote nothing would pass on the last one's result
        gr_job *job = stage->start_gemm("cpu", index, g, error);
        double seconds;
        bool right = job && measure(job, g, &seconds, error);
        if (job)
            job->destroy(job);
        if (!right)
            return gr_error_prefix(error, "%s", rung.name);
        printf("%-16s%10.2f%10.1f\n", rung.name, 1e3 * seconds,
               2e-9 * (double)(g->m * g->n * g->k) / seconds);
        fflush(stdout);
    }
    return true;
}

int main(int argc, char **argv) {
    char *end = "";
    long size = argc > 1 ? strtol(argv[1], &end, 10) : 1024;
    if (argc > 2 || *end || size < 1 || size > LARGEST_SIZE) {
        fprintf(stderr, "usage: %s [SIZE], where SIZE is from 1 to %d\n", argv[0], LARGEST_SIZE);
        return 2;
    }
    size_t count = (size_t)(size * size);
    float *memory = gr_alloc_aligned(3 * count, sizeof(float));
    gr_error error = {0};
    if (memory) {
        gr_random_fill(&(gr_random){1}, memory, 2 * count, -1, 1);
        gr_gemm_problem g = {size, size, size, 1, 0, memory, memory + count, memory + 2 * count};
        climb(&g, &error);
    } else {
        gr_fail(&error, GR_NO_MEMORY, "out of memory");
    }
    gr_free(memory);
    if (error.status != GR_OK)
        fprintf(stderr, "%s: %s\n", argv[0], error.message);
    return error.status != GR_OK;
}
