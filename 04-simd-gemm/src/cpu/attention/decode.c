// Attention for a few queries, as in decoding. They would not fill a vector, and blocks of them
// would leave threads idle. So here a vector runs along the keys, and a unit of work is a span of
// keys. Each unit leaves a partial softmax for each query, and a second job merges those.
#include "cpu/attention/parts.h"

#include "cpu/tiles.h"

#include <math.h>
#include <string.h>

enum { SPAN_KEYS = 256, SPAN_SCORES = GR_FEW_QUERIES * SPAN_KEYS };

// A query's softmax over one span.
typedef struct partial {
    float largest, total; // the largest score, and Σ exp(score − largest)
    float sums[];         // that sum, with each term multiplied by its key's value
} partial;

typedef struct decode_plan {
    const gr_attention_work *work;
    int64_t spans;   // of the longest sample
    float *partials; // [batch, heads, spans, query_count]
} decode_plan;

static int64_t partial_floats(const gr_attention_work *work) {
    return (int64_t)(sizeof(partial) / sizeof(float)) + work->head_size;
}

static partial *partial_at(const decode_plan *plan, const gr_head *head, int64_t span,
                           int64_t query) {
    const gr_attention_work *work = plan->work;
    int64_t spans_before = (head->sample * work->heads + head->number) * plan->spans + span;
    return (partial *)(plan->partials +
                       (spans_before * work->query_count + query) * partial_floats(work));
}

// Each row is read only a few times, so a copy is made only to convert it.
static gr_matrix rows_in_f32(const gr_head *head, const gr_view *view, gr_range rows, float *room) {
    if (view->dtype != GR_F32) {
        gr_load_rows(head, view, rows, room);
        return (gr_matrix){room, head->pitch, 1};
    }
    gr_tile tile = gr_rows_of(head, view, rows.begin);
    return (gr_matrix){tile.data, tile.row_stride, tile.column_stride};
}

static void multiply(gr_gemm gemm) {
    gr_gemm_run(&gemm, &(gr_error){0});
}

// Turns one query's scores into weights.
static void weigh_keys(float *scores, int64_t count, partial *result) {
    const gr_cpu_kernels *kernels = gr_best_kernels();
    gr_tile row = {scores, count, 1};
    kernels->reduce[GR_F32][GR_REDUCE_MAX].rows(&result->largest, &row, 1, count);
    kernels->softmax.weigh(scores, count, result->largest);
    kernels->reduce[GR_F32][GR_REDUCE_SUM].rows(&result->total, &row, 1, count);
}

// `scores` has a dense row for each query.
static void hide_keys(const gr_head *head, gr_range keys, float *scores) {
    const gr_attention_work *work = head->work;
    int64_t count = gr_size_of(keys);
    if (work->mask) {
        float mask[SPAN_SCORES];
        gr_load_mask(head, (gr_range){0, work->query_count}, keys, mask);
        gr_best_kernels()->softmax.mask(scores, mask, work->query_count * count,
                                        work->mask->dtype == GR_U8);
    }
    for (int64_t query = 0; query < work->query_count; query++)
        for (int64_t key = keys.end - 1; key >= keys.begin && key > query + head->reach; key--)
            scores[query * count + key - keys.begin] = -INFINITY;
}

static void attend_span(const void *context, int64_t unit, float *scratch) {
    const decode_plan *plan = context;
    const gr_attention_work *work = plan->work;
    int64_t group = work->heads / work->key_heads, span = unit % plan->spans;
    gr_head head = gr_head_at(work, unit / plan->spans * group);
    gr_range queries = {0, work->query_count};
    gr_range keys = gr_piece(span * SPAN_KEYS, SPAN_KEYS, gr_keys_seen(&head, queries));
    int64_t count = gr_size_of(keys);
    if (count <= 0)
        return;
    gr_matrix k = rows_in_f32(&head, work->keys, keys, gr_take_rows(&head, &scratch, SPAN_KEYS));
    gr_matrix v = rows_in_f32(&head, work->values, keys, gr_take_rows(&head, &scratch, SPAN_KEYS));

    // The heads of a group follow each other, and find their keys and values in the cache.
    for (int64_t member = 0; member < group; member++, head.number++) {
        _Alignas(64) float scores[SPAN_SCORES];
        multiply((gr_gemm){.m = queries.end,
                           .n = count,
                           .k = work->head_size,
                           .alpha = (float)work->scale,
                           .a = rows_in_f32(&head, work->queries, queries, scratch),
                           .b = {k.data, k.column_stride, k.row_stride},
                           .c = {scores, count, 1}});
        hide_keys(&head, keys, scores);
        for (int64_t query = 0; query < queries.end; query++)
            weigh_keys(scores + query * count, count, partial_at(plan, &head, span, query));
        multiply((gr_gemm){.m = queries.end,
                           .n = work->head_size,
                           .k = count,
                           .alpha = 1,
                           .a = {scores, count, 1},
                           .b = v,
                           .c = {partial_at(plan, &head, span, 0)->sums, partial_floats(work), 1}});
    }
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
                      (2 * SPAN_KEYS + GR_FEW_QUERIES) * pitch,
                      gr_threads_for(floats_per_span * keys)};
    gr_units merges = {merge_head, &plan, heads, GR_FEW_QUERIES * pitch,
                       gr_threads_for(floats_per_span * plan.spans)};
    bool ok = gr_run_units(self, spans, error) && gr_run_units(self, merges, error);
    self->ops->release(self, partials);
    return ok;
}
