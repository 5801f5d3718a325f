// FlashAttention on the CPU: what forward.c, backward.c and decode.c share.
//
// The scores exist one tile at a time, and transposed: a row for each key, and a column for each
// query. A vector then holds one score of several queries, so softmax never adds across its lanes.
#pragma once

#include "backend/attention.h"
#include "cpu/cpu.h"
#include "cpu/units.h"
#include "threads.h"

// Both are whole tiles of every micro-kernel.
enum { GR_TILE_QUERIES = 48, GR_TILE_KEYS = 96, GR_TILE_SCORES = GR_TILE_QUERIES * GR_TILE_KEYS };

enum { GR_FEW_QUERIES = 8 }; // up to which decode.c takes the place of forward.c

bool gr_attend_forward(gr_backend *self, const gr_attention_work *work, gr_error *error);
bool gr_attend_backward(gr_backend *self, const gr_attention_work *work, gr_error *error);
bool gr_attend_decoding(gr_backend *self, const gr_attention_work *work, gr_error *error);

static inline int64_t gr_size_of(gr_range range) {
    return range.end - range.begin;
}

// Up to `size` items from `begin` on, and none from `end` on.
static inline gr_range gr_piece(int64_t begin, int64_t size, int64_t end) {
    return (gr_range){begin, gr_smaller(begin + size, end)};
}

// ---- attention.c

// How many threads the tiles of all the heads are worth.
int gr_tile_threads(const gr_attention_work *work);

// ---- head.c

// One head of one sample.
typedef struct gr_head {
    const gr_attention_work *work;
    int64_t sample, number;
    int64_t length; // the sample's keys
    int64_t reach;  // the causal rule lets query i see the keys up to i + reach
    int64_t pitch;  // gr_row_pitch
} gr_head;

// `index` counts through the heads of all samples.
gr_head gr_head_at(const gr_attention_work *work, int64_t index);

// How many keys, from the first on, any of these queries may see.
int64_t gr_keys_seen(const gr_head *head, gr_range queries);

// The floats from one row to the next in scratch memory.
int64_t gr_row_pitch(const gr_attention_work *work);

// Takes so many rows off the front of the scratch memory.
float *gr_take_rows(const gr_head *head, float **scratch, int64_t rows);

// The head's part of one of the work's views, from `row` on.
gr_tile gr_rows_of(const gr_head *head, const gr_view *view, int64_t row);

// Copy rows of head_size elements between a view and f32 scratch.
void gr_load_rows(const gr_head *head, const gr_view *view, gr_range rows, float *to);
void gr_store_rows(const gr_head *head, const gr_view *view, gr_range rows, const float *from);

// Copies the mask as f32, with a dense row for each query.
void gr_load_mask(const gr_head *head, gr_range queries, gr_range keys, float *to);

// ---- tile.c

// A tile's columns: its queries, filled up to whole vectors.
int64_t gr_tile_width(gr_range queries);

// Transposes the scratch rows of a tile's queries into head_size × gr_tile_width.
void gr_transpose_rows(const gr_head *head, gr_range queries, const float *rows, float *columns);

// tile = alpha · key_rows · columns, with a row for each of the keys.
void gr_multiply_into_tile(const gr_head *head, gr_range queries, gr_range keys, float alpha,
                           const float *key_rows, const float *columns, float *tile);

// The scaled and masked scores, which are −∞ where a key is hidden.
void gr_score_tile(const gr_head *head, gr_range queries, gr_range keys, const float *key_rows,
                   const float *query_columns, float *scores);

// query_sums += alpha · tileᵀ · key_rows, and key_sums += alpha · tile · query_rows.
void gr_add_to_queries(const gr_head *head, gr_range queries, gr_range keys, float alpha,
                       const float *tile, const float *key_rows, float *query_sums);
void gr_add_to_keys(const gr_head *head, gr_range queries, gr_range keys, float alpha,
                    const float *tile, const float *query_rows, float *key_sums);

// ---- forward.c

// Divides a query's row of sums by its total, or clears it if the query saw no key. Writes the
// query's entry in `log_totals`.
void gr_finish_query(const gr_head *head, int64_t query, float largest, float total, float *sums);
