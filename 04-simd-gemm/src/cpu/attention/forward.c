// Attention's forward pass. A unit of work is a block of one head's queries, which meets the keys
// one tile at a time. A query's arithmetic is the same in a block of any size.
#include "cpu/attention/parts.h"

#include <math.h>
#include <string.h>

// A larger block loads the keys less often, and a smaller one leaves more units to share out.
enum { MOST_BLOCK_QUERIES = 8 * GR_TILE_QUERIES, UNITS_PER_THREAD = 4 };

typedef struct forward_plan {
    const gr_attention_work *work;
    int64_t block_queries, blocks;
} forward_plan;

typedef struct query_block {
    gr_head head;
    gr_range queries;
    float *query_columns; // transposed, tile by tile
    float *key_rows, *value_rows;
    // Over the keys so far: the largest score, Σ exp(score − largest), and that sum with each term
    // multiplied by its key's value.
    _Alignas(64) float largest[MOST_BLOCK_QUERIES], totals[MOST_BLOCK_QUERIES];
    float *sums;
} query_block;

static void start_block(query_block *block) {
    const gr_head *head = &block->head;
    gr_range all = block->queries;
    for (int64_t first = all.begin; first < all.end; first += GR_TILE_QUERIES) {
        gr_range queries = gr_piece(first, GR_TILE_QUERIES, all.end);
        gr_load_rows(head, head->work->queries, queries, block->key_rows);
        gr_transpose_rows(head, queries, block->key_rows,
                          block->query_columns + (first - all.begin) * head->pitch);
    }
    for (int64_t i = 0; i < gr_tile_width(all); i++) {
        block->largest[i] = -INFINITY;
        block->totals[i] = 0;
    }
    memset(block->sums, 0, (size_t)(gr_size_of(all) * head->pitch) * sizeof(float));
}

static void attend_tile(query_block *block, gr_range queries, gr_range keys) {
    const gr_softmax_kernels *softmax = &gr_best_kernels()->softmax;
    const gr_head *head = &block->head;
    int64_t first = queries.begin - block->queries.begin;
    float *sums = block->sums + first * head->pitch;
    _Alignas(64) float tile[GR_TILE_SCORES], shrink[GR_TILE_QUERIES];

    gr_score_tile(head, queries, keys, block->key_rows, block->query_columns + first * head->pitch,
                  tile);
    softmax->advance(tile, gr_size_of(keys), gr_tile_width(queries), block->largest + first,
                     block->totals + first, shrink);
    softmax->scale_rows(sums, gr_size_of(queries), head->pitch, shrink);
    gr_add_to_queries(head, queries, keys, 1, tile, block->value_rows, sums);
}

static void finish_block(query_block *block) {
    const gr_head *head = &block->head;
    for (int64_t i = 0; i < gr_size_of(block->queries); i++)
        gr_finish_query(head, block->queries.begin + i, block->largest[i], block->totals[i],
                        block->sums + i * head->pitch);
    gr_store_rows(head, head->work->out, block->queries, block->sums);
}

void gr_finish_query(const gr_head *head, int64_t query, float largest, float total, float *sums) {
    if (total == 0)
        memset(sums, 0, (size_t)head->pitch * sizeof *sums);
    else
        gr_best_kernels()->softmax.scale_rows(sums, 1, head->pitch, &(float){1 / total});
    gr_tile row = gr_rows_of(head, head->work->log_totals, query);
    float *log_total = row.data;
    *log_total = total == 0 ? INFINITY : largest + logf(total);
    if (head->work->log_totals->shape.rank == 4)
        log_total[row.column_stride] = total == 0 ? 1 : total * expf(largest - *log_total);
}

static void attend_block(const void *context, int64_t unit, float *scratch) {
    const forward_plan *plan = context;
    const gr_attention_work *work = plan->work;
    // A head's last queries see the most keys, so they go first.
    int64_t number = plan->blocks - 1 - unit % plan->blocks;
    gr_range all = gr_piece(number * plan->block_queries, plan->block_queries, work->query_count);
    query_block block = {.head = gr_head_at(work, unit / plan->blocks), .queries = all};
    const gr_head *head = &block.head;
    block.query_columns = gr_take_rows(head, &scratch, plan->block_queries);
    block.sums = gr_take_rows(head, &scratch, plan->block_queries);
    block.key_rows = gr_take_rows(head, &scratch, GR_TILE_KEYS);
    block.value_rows = gr_take_rows(head, &scratch, GR_TILE_KEYS);

    start_block(&block);
    for (int64_t key = 0, seen = gr_keys_seen(head, all); key < seen; key += GR_TILE_KEYS) {
        gr_load_rows(head, work->keys, gr_piece(key, GR_TILE_KEYS, seen), block.key_rows);
        gr_load_rows(head, work->values, gr_piece(key, GR_TILE_KEYS, seen), block.value_rows);
        for (int64_t first = all.begin; first < all.end; first += GR_TILE_QUERIES) {
            gr_range queries = gr_piece(first, GR_TILE_QUERIES, all.end);
            gr_range keys = gr_piece(key, GR_TILE_KEYS, gr_keys_seen(head, queries));
            if (gr_size_of(keys) > 0)
                attend_tile(&block, queries, keys);
        }
    }
    finish_block(&block);
}

bool gr_attend_forward(gr_backend *self, const gr_attention_work *work, gr_error *error) {
    int threads = gr_tile_threads(work);
    int64_t heads = work->batch * work->heads;
    int64_t blocks = gr_divide_up((int64_t)UNITS_PER_THREAD * threads, heads);
    int64_t tiles = gr_divide_up(work->query_count, blocks * GR_TILE_QUERIES);
    forward_plan plan = {work, gr_smaller(tiles * GR_TILE_QUERIES, MOST_BLOCK_QUERIES), 0};
    plan.blocks = gr_divide_up(work->query_count, plan.block_queries);
    int64_t rows = 2 * (plan.block_queries + GR_TILE_KEYS);
    return gr_run_units(
        self,
        (gr_units){attend_block, &plan, heads * plan.blocks, rows * gr_row_pitch(work), threads},
        error);
}
