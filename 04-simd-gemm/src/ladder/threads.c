// Each thread takes a band of C's rows. No two write the same element, so none waits for another.
#include "ladder/ladder.h"

#include "gemm/parts.h"
#include "threads.h"

#include <stdatomic.h>

typedef struct shared_product {
    const gr_gemm_problem *whole;
    atomic_bool failed;
} shared_product;

static void multiply_band(void *context, int task, int tasks) {
    shared_product *shared = context;
    gr_gemm_problem band = *shared->whole;
    gr_range rows = gr_share(band.m, gr_gemm_kernel_for(gr_best_isa())->tile_rows, task, tasks);
    band.m = rows.end - rows.begin;
    band.a += rows.begin * band.k;
    band.c += rows.begin * band.n;
    gr_error error = {0};
    if (!gr_rung_packing(&band, &error))
        shared->failed = true;
}

bool gr_rung_threads(const gr_gemm_problem *g, gr_error *error) {
    shared_product shared = {.whole = g};
    gr_parallel(gr_thread_count(), multiply_band, &shared);
    return !shared.failed || gr_fail(error, GR_NO_MEMORY, "out of memory for a matrix product");
}
