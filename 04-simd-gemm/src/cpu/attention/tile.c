// The products that lead to a tile of scores and away from it, on the GEMM's micro-kernel.
#include "cpu/attention/parts.h"

#include "gemm/parts.h"

#include <math.h>

static int64_t whole_vectors(int64_t floats) {
    return gr_divide_up(floats, GR_SOFTMAX_LANES) * GR_SOFTMAX_LANES;
}

// A product whose operands are in the cache already, and whose rows are whole vectors.
static void multiply(gr_micro_tile whole) {
    const gr_gemm_kernel *kernel = gr_gemm_kernel_for(gr_best_isa());
    int64_t columns = gr_even_size(whole.columns, kernel->tile_columns, kernel->lanes);
    gr_micro_tile tile = whole;
    for (int64_t j = 0; j < whole.columns; j += columns)
        for (int64_t i = 0; i < whole.rows; i += kernel->tile_rows) {
            tile.rows = gr_smaller(kernel->tile_rows, whole.rows - i);
            tile.columns = gr_smaller(columns, whole.columns - j);
            tile.a = whole.a + i * whole.a_row_stride;
            tile.b = whole.b + j;
            tile.c = whole.c + i * whole.c_row_stride + j;
            kernel->multiply(&tile);
        }
}

int64_t gr_tile_width(gr_range queries) {
    return whole_vectors(gr_size_of(queries));
}

void gr_transpose_rows(const gr_head *head, gr_range queries, const float *rows, float *columns) {
    gr_pack_panels((gr_matrix){rows, 1, head->pitch}, head->work->head_size, gr_size_of(queries),
                   gr_tile_width(queries), columns);
}

// NOLINTBEGIN(readability-non-const-parameter): the results are written through the gr_micro_tile

void gr_multiply_into_tile(const gr_head *head, gr_range queries, gr_range keys, float alpha,
                           const float *key_rows, const float *columns, float *tile) {
    int64_t width = gr_tile_width(queries);
    multiply((gr_micro_tile){.rows = gr_size_of(keys),
                             .columns = width,
                             .depth = head->work->head_size,
                             .alpha = alpha,
                             .a = key_rows,
                             .a_row_stride = head->pitch,
                             .a_step = 1,
                             .b = columns,
                             .b_step = width,
                             .c = tile,
                             .c_row_stride = width});
}

// sums += alpha · weights · rows, where `weights` is count × depth.
static void add_weighted_rows(const gr_head *head, int64_t count, int64_t depth, float alpha,
                              gr_matrix weights, const float *rows, float *sums) {
    multiply((gr_micro_tile){.rows = count,
                             .columns = whole_vectors(head->work->head_size),
                             .depth = depth,
                             .alpha = alpha,
                             .beta = 1,
                             .a = weights.data,
                             .a_row_stride = weights.row_stride,
                             .a_step = weights.column_stride,
                             .b = rows,
                             .b_step = head->pitch,
                             .c = sums,
                             .c_row_stride = head->pitch});
}

// NOLINTEND(readability-non-const-parameter)

void gr_add_to_queries(const gr_head *head, gr_range queries, gr_range keys, float alpha,
                       const float *tile, const float *key_rows, float *query_sums) {
    add_weighted_rows(head, gr_size_of(queries), gr_size_of(keys), alpha,
                      (gr_matrix){tile, 1, gr_tile_width(queries)}, key_rows, query_sums);
}

void gr_add_to_keys(const gr_head *head, gr_range queries, gr_range keys, float alpha,
                    const float *tile, const float *query_rows, float *key_sums) {
    add_weighted_rows(head, gr_size_of(keys), gr_size_of(queries), alpha,
                      (gr_matrix){tile, gr_tile_width(queries), 1}, query_rows, key_sums);
}

static void apply_mask(const gr_head *head, gr_range queries, gr_range keys, float *scores) {
    _Alignas(64) float rows[GR_TILE_SCORES], tile[GR_TILE_SCORES];
    int64_t count = gr_size_of(keys), width = gr_tile_width(queries);
    gr_load_mask(head, queries, keys, rows);
    gr_pack_panels((gr_matrix){rows, 1, count}, count, gr_size_of(queries), width, tile);
    gr_best_kernels()->softmax.mask(scores, tile, count * width, head->work->mask->dtype == GR_U8);
}

void gr_score_tile(const gr_head *head, gr_range queries, gr_range keys, const float *key_rows,
                   const float *query_columns, float *scores) {
    gr_multiply_into_tile(head, queries, keys, (float)head->work->scale, key_rows, query_columns,
                          scores);
    if (head->work->mask)
        apply_mask(head, queries, keys, scores);
    int64_t width = gr_tile_width(queries), last_seen_by_all = queries.begin + head->reach;
    for (int64_t key = keys.end - 1; key >= keys.begin && key > last_seen_by_all; key--)
        for (int64_t query = 0; query < key - last_seen_by_all; query++)
            scores[(key - keys.begin) * width + query] = -INFINITY;
}
