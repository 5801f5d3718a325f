// Attention for a few queries, as in decoding. They would not fill a vector, and blocks of them
// would leave threads idle. So here a vector runs along one key, and a unit of work is a span of
// keys. Each unit leaves a partial softmax for each query, and a second job merges those.
#include "cpu/attention/parts.h"

#include "cpu/tiles.h"

#include <math.h>
#include <string.h>

enum { SPAN_KEYS = 256 };

// A query's softmax over one span.
typedef struct partial {
    float largest, total; // the largest score, and Σ exp(score − largest)
    float sums[];         // that sum, with each term multiplied by its key's value
} partial;

typedef struct decode_plan {
    const gr_attention_work *work;
    int64_t spans;   // of the longest sample
    float *partials; // [spans, batch, heads, query_count]
} decode_plan;

static int64_t partial_floats(const gr_attention_work *work) {
    return (int64_t)(sizeof(partial) / sizeof(float)) + gr_row_pitch(work);
}

static partial *partial_at(const decode_plan *plan, const gr_head *head, int64_t span,
                           int64_t query) {
    const gr_attention_work *work = plan->work;
    int64_t heads_before = (span * work->batch + head->sample) * work->heads + head->number;
    return (partial *)(plan->partials +
                       (heads_before * work->query_count + query) * partial_floats(work));
}

// The kernels read rows of f32 or f16 as they lie, if those are whole vectors. Any others are
// copied to `room`, and filled up with zeros.
static gr_cached_rows cached_rows(const gr_head *head, const gr_view *view, gr_range rows,
                                  float *room) {
    int64_t size = gr_divide_up(head->work->head_size, GR_SOFTMAX_LANES) * GR_SOFTMAX_LANES;
    gr_tile tile = gr_rows_of(head, view, rows.begin);
    if (view->dtype != GR_BF16 && tile.column_stride == 1 && size == head->work->head_size)
        return (gr_cached_rows){tile.data, view->dtype == GR_F16, gr_size_of(rows), size,
                                tile.row_stride};
    gr_load_rows(head, view, rows, room);
    return (gr_cached_rows){room, false, gr_size_of(rows), size, head->pitch};
}

// Turns one query's scores into weights.
static void weigh_keys(float *scores, int64_t count, partial *result) {
    const gr_cpu_kernels *kernels = gr_best_kernels();
    gr_tile row = {scores, count, 1};
    kernels->reduce[GR_F32][GR_REDUCE_MAX].rows(&result->largest, &row, 1, count);
    kernels->softmax.weigh(scores, count, result->largest);
    kernels->reduce[GR_F32][GR_REDUCE_SUM].rows(&result->total, &row, 1, count);
}

// Sets one query's scores to −∞ for the keys that it may not see.
static void hide_keys(const gr_head *head, int64_t query, gr_range keys, float *scores) {
    const gr_view *mask = head->work->mask;
    if (mask) {
        float row[SPAN_KEYS];
        gr_load_mask(head, (gr_range){query, query + 1}, keys, row);
        gr_best_kernels()->softmax.mask(scores, row, gr_size_of(keys), mask->dtype == GR_U8);
    }
    for (int64_t key = keys.end - 1; key >= keys.begin && key > query + head->reach; key--)
        scores[key - keys.begin] = -INFINITY;
}

// A span of one head's keys, and the queries that read it: all those of a group of heads.
typedef struct key_span {
    gr_head group; // its first head
    gr_range places;
    gr_cached_rows keys, values;
    partial *partials;
} key_span;

// The group's queries are numbered through, head by head. These ones share each load.
static void attend_queries(const key_span *span, gr_range chosen, float *query_rows) {
    const gr_attention_work *work = span->group.work;
    const gr_decode_kernels *kernels = &gr_best_kernels()->decode;
    int count = (int)gr_size_of(chosen);
    int64_t pitch = span->group.pitch, step = partial_floats(work);
    gr_head heads[GR_SHARING_QUERIES];
    int64_t queries[GR_SHARING_QUERIES];
    for (int i = 0; i < count; i++) {
        heads[i] = span->group;
        heads[i].number += (chosen.begin + i) / work->query_count;
        queries[i] = (chosen.begin + i) % work->query_count;
        gr_load_rows(&heads[i], work->queries, (gr_range){queries[i], queries[i] + 1},
                     query_rows + i * pitch);
    }
    _Alignas(64) float scores[GR_SHARING_QUERIES][SPAN_KEYS];
    gr_tile score_rows = {scores, SPAN_KEYS, 1};
    kernels->score(&score_rows, &(gr_tile){query_rows, pitch, 1}, count, span->keys, span->values,
                   (float)work->scale);
    float *results = (float *)span->partials + chosen.begin * step;
    for (int i = 0; i < count; i++) {
        hide_keys(&heads[i], queries[i], span->places, scores[i]);
        weigh_keys(scores[i], span->keys.count, (partial *)(results + i * step));
    }
    kernels->mix(&(gr_tile){((partial *)results)->sums, step, 1}, &score_rows, count, span->values);
}

static void attend_span(const void *context, int64_t unit, float *scratch) {
    const decode_plan *plan = context;
    const gr_attention_work *work = plan->work;
    int64_t members = work->heads / work->key_heads, number = unit % plan->spans;
    key_span span = {.group = gr_head_at(work, unit / plan->spans * members)};
    const gr_head *head = &span.group;
    span.places = gr_piece(number * SPAN_KEYS, SPAN_KEYS,
                           gr_keys_seen(head, (gr_range){0, work->query_count}));
    if (gr_size_of(span.places) <= 0)
        return;
    span.keys = cached_rows(head, work->keys, span.places, gr_take_rows(head, &scratch, SPAN_KEYS));
    span.values =
        cached_rows(head, work->values, span.places, gr_take_rows(head, &scratch, SPAN_KEYS));
    span.partials = partial_at(plan, head, number, 0);

    int64_t queries = members * work->query_count;
    for (int64_t first = 0; first < queries; first += GR_SHARING_QUERIES)
        attend_queries(&span, gr_piece(first, GR_SHARING_QUERIES, queries), scratch);
}

// Brings a query's partials to their common largest score, and adds them up in order.
static void merge_query(const decode_plan *plan, const gr_head *head, int64_t spans, int64_t query,
                        float *sums) {
    float largest = -INFINITY, total = 0;
    for (int64_t span = 0; span < spans; span++)
        largest = fmaxf(largest, partial_at(plan, head, span, query)->largest);
    memset(sums, 0, (size_t)head->pitch * sizeof *sums);
    for (int64_t span = 0; span < spans; span++) {
        const partial *part = partial_at(plan, head, span, query);
        if (part->total == 0)
            continue;
        float shrink = expf(part->largest - largest);
        total += shrink * part->total;
        for (int64_t d = 0; d < plan->work->head_size; d++)
            sums[d] += shrink * part->sums[d];
    }
    gr_finish_query(head, query, largest, total, sums);
}

static void merge_head(const void *context, int64_t unit, float *scratch) {
    const decode_plan *plan = context;
    const gr_attention_work *work = plan->work;
    gr_head head = gr_head_at(work, unit);
    gr_range queries = {0, work->query_count};
    int64_t spans = gr_divide_up(gr_keys_seen(&head, queries), SPAN_KEYS);
    for (int64_t query = 0; query < queries.end; query++)
        merge_query(plan, &head, spans, query, scratch + query * head.pitch);
    gr_store_rows(&head, work->out, queries, scratch);
}

static int64_t most_keys_seen(const gr_attention_work *work) {
    int64_t most = 0;
    for (int64_t sample = 0; sample < work->batch; sample++) {
        gr_head head = gr_head_at(work, sample * work->heads);
        int64_t seen = gr_keys_seen(&head, (gr_range){0, work->query_count});
        most = seen > most ? seen : most;
    }
    return most;
}

bool gr_attend_decoding(gr_backend *self, const gr_attention_work *work, gr_error *error) {
    // The memory is sized for a full cache, so that a growing length asks for nothing new.
    int64_t heads = work->batch * work->heads, pitch = gr_row_pitch(work);
    int64_t floats_per_span = heads * work->query_count * partial_floats(work);
    size_t floats = (size_t)(floats_per_span * gr_divide_up(work->key_count, SPAN_KEYS));
    gr_buffer *partials = self->ops->allocate(self, floats * sizeof(float), error);
    if (!partials)
        return false;

    int64_t keys = most_keys_seen(work);
    decode_plan plan = {work, gr_divide_up(keys, SPAN_KEYS), gr_host_memory(partials)};
    gr_units spans = {attend_span, &plan, work->batch * work->key_heads * plan.spans,
                      (2 * SPAN_KEYS + GR_SHARING_QUERIES) * pitch,
                      gr_threads_for(floats_per_span * keys)};
    gr_units merges = {merge_head, &plan, heads, GR_FEW_QUERIES * pitch,
                       gr_threads_for(floats_per_span * plan.spans)};
    bool ok = gr_run_units(self, spans, error) && gr_run_units(self, merges, error);
    self->ops->release(self, partials);
    return ok;
}
