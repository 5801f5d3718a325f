// Attention's backward pass, which computes each tile of weights again from `log_totals`.
//
// A query's gradient is a sum over keys, and a key's a sum over queries. A unit of work that has a
// whole head of keys can keep both sums to itself. With too few such heads for the threads, some
// units take a block of queries and others a block of keys, and every tile is computed twice. Each
// sum takes its terms in the same order either way, so the choice changes no bit.
#include "cpu/attention/parts.h"

#include <math.h>
#include <string.h>

enum { BLOCK_QUERIES = 4 * GR_TILE_QUERIES, BLOCK_KEYS = 4 * GR_TILE_KEYS };
enum { PRODUCTS_TOGETHER = 5, PRODUCTS_APART = 7 }; // for each tile

typedef struct backward_plan {
    const gr_attention_work *work;
    int64_t block_keys, key_blocks; // the first units take one block of keys each
    int64_t key_units;
    int64_t query_blocks; // and any further units one of queries; 0 if there are none
} backward_plan;

typedef struct backward_unit {
    gr_head head;
    gr_range queries, keys; // the block of queries at hand, and all the unit's keys
    float *query_rows, *query_columns, *out_grad_rows, *out_grad_columns;
    float *key_rows, *value_rows;
    float *query_grads;             // NULL if they are another unit's
    float *key_grads, *value_grads; // likewise
    // A mean is that of the weights' gradients, weighted by the weights: out_grad · out.
    _Alignas(64) float log_totals[BLOCK_QUERIES], means[BLOCK_QUERIES];
} backward_unit;

static void clear_rows(const gr_head *head, float *rows, gr_range range) {
    memset(rows, 0, (size_t)(gr_size_of(range) * head->pitch) * sizeof *rows);
}

static void load_queries(backward_unit *unit, gr_range queries) {
    const gr_head *head = &unit->head;
    const gr_attention_work *work = head->work;
    int64_t first = queries.begin - unit->queries.begin, at = first * head->pitch;
    gr_load_rows(head, work->queries, queries, unit->query_rows + at);
    gr_transpose_rows(head, queries, unit->query_rows + at, unit->query_columns + at);
    gr_load_rows(head, work->out_grad, queries, unit->out_grad_rows + at);
    gr_transpose_rows(head, queries, unit->out_grad_rows + at, unit->out_grad_columns + at);

    // No keys are loaded yet, so their room is free.
    float *out_rows = unit->key_rows, *out_columns = unit->value_rows;
    gr_load_rows(head, work->out, queries, out_rows);
    gr_transpose_rows(head, queries, out_rows, out_columns);
    gr_best_kernels()->softmax.dot_columns(unit->out_grad_columns + at, out_columns,
                                           work->head_size, gr_tile_width(queries),
                                           unit->means + first);

    gr_tile log_totals = gr_rows_of(head, work->log_totals, queries.begin);
    for (int64_t i = 0; i < gr_tile_width(queries); i++)
        unit->log_totals[first + i] = i < gr_size_of(queries)
                                          ? ((float *)log_totals.data)[i * log_totals.row_stride]
                                          : INFINITY;
}

static void backward_tile(backward_unit *unit, gr_range queries, gr_range keys) {
    const gr_head *head = &unit->head;
    float scale = (float)head->work->scale;
    int64_t first = queries.begin - unit->queries.begin, at = first * head->pitch;
    _Alignas(64) float weights[GR_TILE_SCORES], grads[GR_TILE_SCORES];

    gr_score_tile(head, queries, keys, unit->key_rows, unit->query_columns + at, weights);
    gr_multiply_into_tile(head, queries, keys, 1, unit->value_rows, unit->out_grad_columns + at,
                          grads);
    gr_best_kernels()->softmax.backward(weights, grads, gr_size_of(keys), gr_tile_width(queries),
                                        unit->log_totals + first, unit->means + first);
    if (unit->query_grads)
        gr_add_to_queries(head, queries, keys, scale, grads, unit->key_rows,
                          unit->query_grads + at);
    if (unit->key_grads) {
        int64_t key_at = (keys.begin - unit->keys.begin) * head->pitch;
        gr_add_to_keys(head, queries, keys, scale, grads, unit->query_rows + at,
                       unit->key_grads + key_at);
        gr_add_to_keys(head, queries, keys, 1, weights, unit->out_grad_rows + at,
                       unit->value_grads + key_at);
    }
}

// Takes block number `number` of the head's queries past the unit's keys.
static void backward_block(backward_unit *unit, int64_t number) {
    const gr_head *head = &unit->head;
    const gr_attention_work *work = head->work;
    gr_range all = gr_piece(number * BLOCK_QUERIES, BLOCK_QUERIES, work->query_count);
    int64_t seen = gr_smaller(gr_keys_seen(head, all), unit->keys.end);
    unit->queries = all;
    if (unit->query_grads)
        clear_rows(head, unit->query_grads, all);
    if (seen > unit->keys.begin)
        for (int64_t first = all.begin; first < all.end; first += GR_TILE_QUERIES)
            load_queries(unit, gr_piece(first, GR_TILE_QUERIES, all.end));

    for (int64_t key = unit->keys.begin; key < seen; key += GR_TILE_KEYS) {
        gr_load_rows(head, work->keys, gr_piece(key, GR_TILE_KEYS, seen), unit->key_rows);
        gr_load_rows(head, work->values, gr_piece(key, GR_TILE_KEYS, seen), unit->value_rows);
        for (int64_t first = all.begin; first < all.end; first += GR_TILE_QUERIES) {
            gr_range queries = gr_piece(first, GR_TILE_QUERIES, all.end);
            gr_range keys = gr_piece(key, GR_TILE_KEYS, gr_keys_seen(head, queries));
            if (gr_size_of(keys) > 0)
                backward_tile(unit, queries, keys);
        }
    }
    if (unit->query_grads)
        gr_store_rows(head, work->query_grad, all, unit->query_grads);
}

static int64_t scratch_rows(const backward_plan *plan) {
    return 5 * BLOCK_QUERIES + 2 * GR_TILE_KEYS + 2 * plan->block_keys;
}

static backward_unit start_unit(const backward_plan *plan, int64_t head_index, float *scratch) {
    backward_unit unit = {.head = gr_head_at(plan->work, head_index)};
    const gr_head *head = &unit.head;
    unit.query_rows = gr_take_rows(head, &scratch, BLOCK_QUERIES);
    unit.query_columns = gr_take_rows(head, &scratch, BLOCK_QUERIES);
    unit.out_grad_rows = gr_take_rows(head, &scratch, BLOCK_QUERIES);
    unit.out_grad_columns = gr_take_rows(head, &scratch, BLOCK_QUERIES);
    unit.query_grads = gr_take_rows(head, &scratch, BLOCK_QUERIES);
    unit.key_rows = gr_take_rows(head, &scratch, GR_TILE_KEYS);
    unit.value_rows = gr_take_rows(head, &scratch, GR_TILE_KEYS);
    unit.key_grads = gr_take_rows(head, &scratch, plan->block_keys);
    unit.value_grads = gr_take_rows(head, &scratch, plan->block_keys);
    return unit;
}

// A block of keys, and all the queries of all the heads that read them.
static void run_key_unit(const backward_plan *plan, int64_t index, float *scratch) {
    const gr_attention_work *work = plan->work;
    int64_t group = work->heads / work->key_heads;
    backward_unit unit = start_unit(plan, index / plan->key_blocks * group, scratch);
    unit.keys =
        gr_piece(index % plan->key_blocks * plan->block_keys, plan->block_keys, work->key_count);
    if (plan->query_blocks > 0)
        unit.query_grads = NULL;
    clear_rows(&unit.head, unit.key_grads, unit.keys);
    clear_rows(&unit.head, unit.value_grads, unit.keys);
    for (int64_t member = 0, first = unit.head.number; member < group; member++) {
        unit.head.number = first + member;
        for (int64_t block = 0; block * BLOCK_QUERIES < work->query_count; block++)
            backward_block(&unit, block);
    }
    gr_store_rows(&unit.head, work->key_grad, unit.keys, unit.key_grads);
    gr_store_rows(&unit.head, work->value_grad, unit.keys, unit.value_grads);
}

static void run_query_unit(const backward_plan *plan, int64_t index, float *scratch) {
    backward_unit unit = start_unit(plan, index / plan->query_blocks, scratch);
    unit.keys = (gr_range){0, plan->work->key_count};
    unit.key_grads = unit.value_grads = NULL;
    backward_block(&unit, plan->query_blocks - 1 - index % plan->query_blocks);
}

static void run_unit(const void *context, int64_t unit, float *scratch) {
    const backward_plan *plan = context;
    if (unit < plan->key_units)
        run_key_unit(plan, unit, scratch);
    else
        run_query_unit(plan, unit - plan->key_units, scratch);
}

bool gr_attend_backward(gr_backend *self, const gr_attention_work *work, gr_error *error) {
    int threads = gr_tile_threads(work);
    int64_t key_heads = work->batch * work->key_heads;
    int64_t turns = gr_divide_up(key_heads, threads);
    bool apart = PRODUCTS_APART * key_heads < PRODUCTS_TOGETHER * turns * threads;
    backward_plan plan = {.work = work, .block_keys = apart ? BLOCK_KEYS : work->key_count};
    plan.key_blocks = gr_divide_up(work->key_count, plan.block_keys);
    plan.key_units = key_heads * plan.key_blocks;
    plan.query_blocks = apart ? gr_divide_up(work->query_count, BLOCK_QUERIES) : 0;
    int64_t units = plan.key_units + work->batch * work->heads * plan.query_blocks;
    return gr_run_units(
        self, (gr_units){run_unit, &plan, units, scratch_rows(&plan) * gr_row_pitch(work), threads},
        error);
}
