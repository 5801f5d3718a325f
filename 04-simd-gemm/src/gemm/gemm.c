// Plans a product: which way round, by which method, and how C is shared among threads.
#include "gemm/parts.h"

#include "threads.h"

#include <math.h>
#include <stdatomic.h>
#include <stddef.h>

// Multiply-adds that repay the waking of one more thread.
static const double WORK_PER_THREAD = 100e3;
// What it costs, in multiply-adds, to bring in an element of A, and to read or pack one of B.
// A transposed A is packed too.
static const double COST_OF_A = 2, COST_OF_B = 6;
// Likewise to pack an element of a transposed B, and to add up the lanes of a dot product.
static const double COST_OF_TRANSPOSING = 12, COST_OF_LANES = 64;
enum { DOT_ROWS = 64 }; // more would not stay in the L2 cache

typedef struct gemm_plan {
    gr_gemm gemm;
    bool transposed; // `gemm` is the transpose of what the caller asked for
    gr_gemm_method *method;
    const gr_gemm_kernel *kernel;
    int64_t height; // a thread's part of C is a multiple of this high
    atomic_bool failed;
} gemm_plan;

void gr_scale_matrix(gr_output_matrix c, int64_t rows, int64_t columns, float beta) {
    if (beta == 1)
        return;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++) {
            float *element = c.data + i * c.row_stride + j * c.column_stride;
            *element = beta == 0 ? 0 : beta * *element;
        }
}

// Cᵀ = Bᵀ·Aᵀ is the same work, and only the strides change.
static gr_gemm transpose(const gr_gemm *g) {
    gr_gemm result = *g;
    result.m = g->n;
    result.n = g->m;
    result.a = gr_matrix_transposed(g->b);
    result.b = gr_matrix_transposed(g->a);
    result.c = (gr_output_matrix){g->c.data, g->c.column_stride, g->c.row_stride};
    return result;
}

// A product with few rows, and a `b` that is contiguous one way or the other, and long that way.
static bool is_skinny(int64_t m, int64_t n, int64_t k, gr_matrix b) {
    return m <= GR_SKINNY_ROWS && (b.row_stride == 1 ? k >= 16 : b.column_stride == 1 && n >= 32);
}

// Both costs are in multiply-adds for each element of C. The dot kernel must add up a vector's
// lanes for each. The micro-kernel must pack B for its m rows, and computes the padding of the last
// vector.
static bool suits_dots(const gr_gemm *g, const gr_gemm_kernel *kernel) {
    if (!kernel->dots || g->a.column_stride != 1 || g->b.row_stride != 1 ||
        gr_smaller(g->m, g->n) > DOT_ROWS)
        return false;
    double padding = (double)(-g->n & (kernel->lanes - 1)) / (double)g->n;
    return COST_OF_LANES < (double)g->k * (COST_OF_TRANSPOSING / (double)g->m + padding);
}

static void choose_method(const gr_gemm *g, gemm_plan *plan) {
    bool few_rows = is_skinny(g->m, g->n, g->k, g->b);
    bool few_columns = is_skinny(g->n, g->m, g->k, gr_matrix_transposed(g->a));
    if (few_rows || few_columns) {
        plan->method = gr_gemm_skinny;
        plan->transposed = !few_rows;
    } else if (suits_dots(g, plan->kernel)) {
        plan->method = gr_gemm_dots;
        plan->transposed = g->n < g->m;
    } else if (g->m <= GR_FEW_ROWS && g->b.column_stride == 1 && g->c.column_stride == 1 &&
               g->k * g->n > GR_L2_FLOATS) {
        plan->method = gr_gemm_shallow;
    } else {
        plan->method = gr_gemm_blocked; // which stores vectors along C's rows
        plan->transposed = g->c.column_stride != 1 && g->c.row_stride == 1;
    }
    plan->gemm = plan->transposed ? transpose(g) : *g;
    // The skinny method loads B again for each row of A, and the dot kernel once for several.
    if (plan->method == gr_gemm_skinny && plan->gemm.m > 1 && suits_dots(&plan->gemm, plan->kernel))
        plan->method = gr_gemm_dots;
    plan->height = plan->method == gr_gemm_dots ? DOT_ROWS : plan->kernel->tile_rows;
}

// Threads take the cells of a grid over C, and share nothing. Returns the number of the grid's
// rows that leaves the busiest thread with the least to do.
static int choose_grid_rows(const gemm_plan *plan, int threads) {
    const gr_gemm *g = &plan->gemm;
    int64_t height = plan->height, lanes = plan->kernel->lanes;
    double cost_of_a = g->a.column_stride == 1 ? COST_OF_A : COST_OF_B;
    int best = 1;
    double least = INFINITY;
    for (int grid_rows = 1; grid_rows <= threads && g->m > height; grid_rows++) {
        if (threads % grid_rows != 0)
            continue;
        double rows = (double)(gr_divide_up(g->m, height * grid_rows) * height);
        int64_t width =
            gr_divide_up(g->n, (int64_t)GR_LINE_FLOATS * threads / grid_rows) * GR_LINE_FLOATS;
        // A last tile of one vector waits for its loads, and costs about half as much again.
        if (width % plan->kernel->tile_columns == lanes)
            width += lanes / 2;
        double columns = (double)width;
        double cost = rows * columns + cost_of_a * rows + COST_OF_B * columns;
        if (cost < least) {
            least = cost;
            best = grid_rows;
        }
    }
    return best;
}

// One thread's part of C.
typedef struct grid_cell {
    const gemm_plan *plan;
    gr_range rows, columns;
} grid_cell;

// Turns a tile of the cell back into one of the caller's C.
static void report_tile(void *context, int64_t row, int64_t column, int64_t rows, int64_t columns) {
    const grid_cell *cell = context;
    const gr_gemm *g = &cell->plan->gemm;
    int64_t top = cell->rows.begin + row, left = cell->columns.begin + column;
    int64_t height = rows, width = columns;
    if (cell->plan->transposed)
        g->tile_done(g->context, left, top, width, height);
    else
        g->tile_done(g->context, top, left, height, width);
}

static void multiply_cell(void *context, int task, int tasks) {
    gemm_plan *plan = context;
    float *workspace = gr_thread_workspace();
    gr_gemm part = plan->gemm;
    grid_cell cell = {plan, {0, part.m}, {0, part.n}};
    if (tasks > 1) {
        int grid_rows = choose_grid_rows(plan, tasks);
        cell.rows = gr_share(part.m, plan->height, task % grid_rows, grid_rows);
        // Columns are shared out by cache lines. Tiles of 48 would cut 256 into 144 and 112.
        cell.columns = gr_share(part.n, GR_LINE_FLOATS, task / grid_rows, tasks / grid_rows);
    }
    part.m = cell.rows.end - cell.rows.begin;
    part.n = cell.columns.end - cell.columns.begin;
    if (part.m == 0 || part.n == 0)
        return;
    part.a = gr_matrix_from(part.a, cell.rows.begin, 0);
    part.b = gr_matrix_from(part.b, 0, cell.columns.begin);
    part.c.data += cell.rows.begin * part.c.row_stride + cell.columns.begin * part.c.column_stride;
    part.tile_done = part.tile_done ? report_tile : NULL;
    part.context = &cell;

    if (workspace)
        plan->method(&part, plan->kernel, workspace);
    else
        plan->failed = true;
}

bool gr_gemm_run_with(const gr_gemm *g, const gr_gemm_kernel *kernel, int threads,
                      gr_error *error) {
    if (g->m == 0 || g->n == 0)
        return true;
    if (g->k == 0 || g->alpha == 0) {
        gr_scale_matrix(g->c, g->m, g->n, g->beta);
        if (g->tile_done)
            g->tile_done(g->context, 0, 0, g->m, g->n);
        return true;
    }

    gemm_plan plan = {.kernel = kernel};
    choose_method(g, &plan);
    double work = ((double)plan.gemm.m + COST_OF_B) * (double)plan.gemm.n * (double)g->k;
    if (work < threads * WORK_PER_THREAD)
        threads = (int)(work / WORK_PER_THREAD);
    gr_parallel(threads, multiply_cell, &plan);
    return !plan.failed || gr_fail(error, GR_NO_MEMORY, "out of memory for a matrix product");
}

bool gr_gemm_run(const gr_gemm *gemm, gr_error *error) {
    return gr_gemm_run_with(gemm, gr_gemm_kernel_for(gr_best_isa()), gr_thread_count(), error);
}
