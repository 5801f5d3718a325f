// The loops around the micro-kernel, on one thread. A block of B waits in the L2 cache while all
// of A goes by, one strip of tile_rows rows at a time.
#include "gemm/lookahead.h"
#include "gemm/parts.h"

enum {
    SMALL_FLOATS = 8 << 10, // an operand that spans no more stays in L1 however it is laid out
    SHALLOW_DEPTH = 16,
    LOOKAHEAD_ROWS = 96, // with fewer, a block is done too soon to fetch the next meanwhile
};

// A block as the micro-kernel reads it, packed or in place: a run of panels, each one tile wide.
typedef struct panels {
    gr_matrix first;
    int64_t stride; // from one panel to the next
} panels;

// Rows `from` to `from + depth` and columns `column` to `column + columns` of B.
typedef struct b_block {
    int64_t from, depth, column, columns;
    panels b;
    const float *edge; // the last panel, where only that is packed; or NULL
    gr_lookahead next_a, next_b;
} b_block;

static bool spans_at_most(int64_t floats, int64_t depth, int64_t step) {
    return step >= 0 && step <= floats && depth * step <= floats;
}

static bool is_small(int64_t depth, int64_t step) {
    return spans_at_most(SMALL_FLOATS, depth, step);
}

// The kernel loads whole vectors from B's rows. If they are contiguous, a copy pays only when the
// block is too spread out for the cache, and for a last panel that ends within a vector.
static void prepare_b(const gr_gemm *g, const gr_gemm_kernel *kernel, b_block *block,
                      float *memory) {
    gr_matrix b = gr_matrix_from(g->b, block->from, block->column);
    int64_t width = kernel->tile_columns;
    bool near = g->m <= GR_FEW_ROWS ? block->depth <= SHALLOW_DEPTH ||
                                          spans_at_most(GR_L2_FLOATS, block->depth, b.row_stride)
                                    : is_small(block->depth, b.row_stride);
    if (b.column_stride != 1 || !near) {
        gr_pack_panels(b, block->depth, block->columns, width, memory);
        block->b = (panels){{memory, width, 1}, block->depth * width};
        return;
    }
    block->b = (panels){b, width};
    if (!gr_takes_columns(kernel, block->columns)) {
        int64_t left = block->columns % width;
        gr_pack_panels(gr_matrix_from(b, 0, block->columns - left), block->depth, left, width,
                       memory);
        block->edge = memory;
    }
}

// The kernel takes A one element at a time, so any strides will do. A copy pays only when each
// step along the depth would touch another cache line, and several tiles will use the strip.
static bool should_pack_a(const gr_gemm *g, const gr_gemm_kernel *kernel, const b_block *block) {
    return g->a.column_stride != 1 && !is_small(block->depth, g->a.column_stride) &&
           block->columns > kernel->tile_columns;
}

static panels prepare_a(const gr_gemm *g, const gr_gemm_kernel *kernel, const b_block *block,
                        int64_t row, int64_t rows, float *memory) {
    gr_matrix a = gr_matrix_from(g->a, row, block->from);
    int64_t height = kernel->tile_rows;
    if (!should_pack_a(g, kernel, block))
        return (panels){a, height * a.row_stride};
    gr_pack_panels(gr_matrix_transposed(a), block->depth, rows, height, memory);
    return (panels){{memory, 1, height}, block->depth * height};
}

// Multiplies one strip of A, which starts at `row`, by the block.
static void multiply_strip(const gr_gemm *g, const gr_gemm_kernel *kernel, b_block *block,
                           int64_t row, gr_matrix a) {
    gr_micro_tile tile = {
        .rows = gr_smaller(kernel->tile_rows, g->m - row),
        .depth = block->depth,
        .alpha = g->alpha,
        .beta = block->from == 0 ? g->beta : 1, // later blocks add to what the first one stored
        .a = a.data,
        .a_row_stride = a.row_stride,
        .a_step = a.column_stride,
        .b_step = block->b.first.row_stride,
        .c_row_stride = g->c.row_stride,
    };
    float *c = g->c.data + row * g->c.row_stride + block->column * g->c.column_stride;

    // The next strip may be as far away as main memory. Each tile asks for a slice of it, since
    // all at once would fill the queue of misses and stall the kernel.
    int64_t next_rows = gr_smaller(kernel->tile_rows, g->m - row - tile.rows);
    int64_t fetched = a.column_stride == 1 && !is_small(g->m, a.row_stride) ? 0 : block->depth;
    int64_t slice = fetched ? 0 : gr_divide_up(block->depth * kernel->tile_columns, block->columns);

    for (int64_t j = 0, panel = 0; j < block->columns; j += kernel->tile_columns, panel++) {
        for (; fetched < gr_smaller((panel + 1) * slice, block->depth); fetched += GR_LINE_FLOATS)
            for (int64_t i = 0; i < next_rows; i++)
                __builtin_prefetch(a.data + (tile.rows + i) * a.row_stride + fetched);
        gr_fetch_ahead(&block->next_a);
        gr_fetch_ahead(&block->next_b);
        tile.columns = gr_smaller(kernel->tile_columns, block->columns - j);
        tile.b = block->b.first.data + panel * block->b.stride;
        if (block->edge && tile.columns < kernel->tile_columns) {
            tile.b = block->edge;
            tile.b_step = kernel->tile_columns;
        }
        tile.c = c + j * g->c.column_stride;
        gr_multiply_tile(kernel, &tile, g->c.column_stride);
    }
    if (g->tile_done && block->from + block->depth == g->k)
        g->tile_done(g->context, row, block->column, tile.rows, block->columns);
}

static int64_t count_tiles(const gr_gemm_kernel *kernel, int64_t rows, int64_t columns) {
    return gr_divide_up(rows, kernel->tile_rows) * gr_divide_up(columns, kernel->tile_columns);
}

static void multiply_block(const gr_gemm *g, const gr_gemm_kernel *kernel, b_block *block,
                           float *memory) {
    for (int64_t row = 0; row < g->m; row += kernel->block_rows) {
        int64_t rows = gr_smaller(kernel->block_rows, g->m - row);
        panels a = prepare_a(g, kernel, block, row, rows, memory);
        int64_t next_rows = gr_smaller(kernel->block_rows, g->m - row - rows);
        if (next_rows > 0 && should_pack_a(g, kernel, block))
            block->next_a = gr_look_ahead(gr_matrix_from(g->a, row + rows, block->from), next_rows,
                                          block->depth, count_tiles(kernel, rows, block->columns));
        for (int64_t i = 0, panel = 0; i < rows; i += kernel->tile_rows, panel++) {
            gr_matrix strip = a.first;
            strip.data += panel * a.stride;
            multiply_strip(g, kernel, block, row + i, strip);
        }
    }
}

// The next block starts at (from, column), and is about as large as this one.
static void look_ahead_in_b(const gr_gemm *g, const gr_gemm_kernel *kernel, b_block *block,
                            int64_t from, int64_t column) {
    if (g->m >= LOOKAHEAD_ROWS)
        block->next_b = gr_look_ahead(
            gr_matrix_from(g->b, from, column), gr_smaller(block->depth, g->k - from),
            gr_smaller(block->columns, g->n - column), count_tiles(kernel, g->m, block->columns));
}

void gr_gemm_blocked(const gr_gemm *g, const gr_gemm_kernel *kernel, float *workspace) {
    // A shallow block may be wider, in the same room.
    int64_t depth = gr_even_size(g->k, kernel->block_depth, 4);
    int64_t room = kernel->block_depth * kernel->block_columns;
    int64_t widest = gr_smaller(room / depth, 4 * kernel->block_columns);
    int64_t columns = gr_even_size(g->n, widest, kernel->tile_columns);
    float *a_memory = workspace;
    float *b_memory = workspace + kernel->block_rows * kernel->block_depth;

    for (int64_t column = 0; column < g->n; column += columns)
        for (int64_t from = 0; from < g->k; from += depth) {
            b_block block = {.from = from,
                             .depth = gr_smaller(depth, g->k - from),
                             .column = column,
                             .columns = gr_smaller(columns, g->n - column)};
            prepare_b(g, kernel, &block, b_memory);
            if (from + depth < g->k)
                look_ahead_in_b(g, kernel, &block, from + depth, column);
            else if (column + columns < g->n)
                look_ahead_in_b(g, kernel, &block, 0, column + columns);
            multiply_block(g, kernel, &block, a_memory);
        }
}

// With so few rows of A, a copy of B costs as much as the product. Shallow blocks are read in place
// instead: each of their rows is a stream that the processor's prefetcher follows.
void gr_gemm_shallow(const gr_gemm *g, const gr_gemm_kernel *kernel, float *workspace) {
    gr_gemm_kernel shallow = *kernel;
    shallow.block_depth = gr_smaller(SHALLOW_DEPTH, kernel->block_depth);
    shallow.block_columns = 4 * kernel->block_columns;
    gr_gemm_blocked(g, &shallow, workspace);
}
