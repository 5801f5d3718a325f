// The loops around the kernels for weights. A is cut into strips of rows. A thread rounds a strip
// into its own workspace, where it stays in the cache while the weights go by.
#include "gemm/weights.h"

#include "gemm/parts.h"

#include <stdatomic.h>

enum {
    STRIP_BYTES = 256 << 10,    // of rounded runs: half of a small L2 cache
    FEWEST_STRIP_ROWS = 32,     // which repay the unpacking of a weight
    DEEPEST = 32 << 10,         // a strip of that many rows still fits the workspace
    SHARE_COLUMNS = 32,         // threads share a strip in multiples of the widest kernel
    TILE_COLUMNS = 96,          // finished at a time
    FEW_ROWS_COLUMNS = 1536,    // likewise, where longer streams matter more
    WORK_PER_THREAD = 32 << 10, // multiply-adds that repay the waking of one more thread
};
_Static_assert(sizeof(gr_rounded_run) * DEEPEST / GR_RUN * FEWEST_STRIP_ROWS <=
                   sizeof(float) * GR_WORKSPACE_FLOATS,
               "the deepest strip must fit");

typedef struct weight_plan {
    gr_weight_gemm gemm;
    const gr_weight_kernel *kernel;
    int64_t strip_rows;
    atomic_bool failed;
} weight_plan;

static void multiply_strip(const weight_plan *plan, int64_t top, gr_range columns,
                           gr_rounded_run *runs) {
    const gr_weight_gemm *g = &plan->gemm;
    gr_weight_tile tile = {
        .rows = gr_smaller(plan->strip_rows, g->m - top),
        .depth = g->k,
        .alpha = g->alpha,
        .beta = g->beta,
        .a = g->a + top * g->a_row_stride,
        .a_row_stride = g->a_row_stride,
        .runs = runs,
        .format = g->format,
        .column_bytes = g->column_bytes,
        .c_row_stride = g->c_row_stride,
    };
    bool quantized = gr_layout_of_weights(g->format).block_elements > 1;
    if (quantized)
        plan->kernel->round(&tile, runs);

    int64_t width = tile.rows <= GR_FEW_WEIGHT_ROWS ? FEW_ROWS_COLUMNS : TILE_COLUMNS;
    for (int64_t first = columns.begin; first < columns.end; first += width) {
        tile.columns = gr_smaller(width, columns.end - first);
        tile.b = (const uint8_t *)g->b + first * g->column_bytes;
        tile.c = g->c + top * g->c_row_stride + first;
        (quantized ? plan->kernel->multiply_quantized : plan->kernel->multiply_halves)(&tile);
        if (g->tile_done)
            g->tile_done(g->context, top, first, tile.rows, tile.columns);
    }
}

// Lay the strips of C end to end, and give each thread an equal length. In decoding, that is a
// share of the one strip's columns. In a long prompt it is whole strips, each rounded only once.
static void multiply_share(void *context, int task, int tasks) {
    weight_plan *plan = context;
    gr_rounded_run *runs = (gr_rounded_run *)gr_thread_workspace();
    if (!runs) {
        plan->failed = true;
        return;
    }
    const gr_weight_gemm *g = &plan->gemm;
    int64_t width = gr_divide_up(g->n, SHARE_COLUMNS) * SHARE_COLUMNS;
    int64_t strips = gr_divide_up(g->m, plan->strip_rows);
    gr_range share = gr_share(strips * width, SHARE_COLUMNS, task, tasks);
    for (int64_t at = share.begin; at < share.end;) {
        int64_t strip = at / width, start = strip * width;
        gr_range columns = {at - start, gr_smaller(g->n, share.end - start)};
        multiply_strip(plan, strip * plan->strip_rows, columns, runs);
        at = start + width;
    }
}

static int64_t choose_strip_rows(const gr_weight_gemm *g) {
    int64_t fit = STRIP_BYTES / (gr_divide_up(g->k, GR_RUN) * (int64_t)sizeof(gr_rounded_run));
    int64_t most = fit < FEWEST_STRIP_ROWS ? FEWEST_STRIP_ROWS : gr_smaller(fit, GR_MAX_STRIP_ROWS);
    return gr_even_size(g->m, most / 4 * 4, 4);
}

bool gr_weight_gemm_run_with(const gr_weight_gemm *g, const gr_weight_kernel *kernel, int threads,
                             gr_error *error) {
    double repaid = (double)g->m * (double)g->n * (double)g->k / WORK_PER_THREAD;
    if (repaid < threads)
        threads = (int)repaid;

    gr_weight_layout layout = gr_layout_of_weights(g->format);
    for (int64_t from = 0; from < g->k; from += DEEPEST) {
        weight_plan plan = {.gemm = *g, .kernel = kernel};
        plan.gemm.k = gr_smaller(DEEPEST, g->k - from);
        plan.gemm.a += from;
        plan.gemm.b = (const uint8_t *)g->b + from / layout.block_elements * layout.block_bytes;
        plan.gemm.beta = from == 0 ? g->beta : 1; // later parts add to what the first one stored
        plan.gemm.tile_done = from + DEEPEST >= g->k ? g->tile_done : NULL;
        plan.strip_rows = choose_strip_rows(&plan.gemm);
        gr_parallel(threads, multiply_share, &plan);
        if (plan.failed)
            return gr_fail(error, GR_NO_MEMORY, "out of memory for a matrix product");
    }
    return true;
}

bool gr_weight_gemm_run(const gr_weight_gemm *gemm, gr_error *error) {
    return gr_weight_gemm_run_with(gemm, gr_weight_kernel_for(gr_best_isa()), gr_thread_count(),
                                   error);
}
