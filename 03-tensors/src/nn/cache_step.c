// Attention to the KV cache. A step scatters its keys and values to places that the device reads
// from a tensor, and attention reads each row's length from the same one.
#include "nn/cache.h"
#include "nn/parts.h"
#include "ops/attention.h"
#include "ops/formula.h"

#include <gradus/autograd.h>

#include <inttypes.h>

enum { BATCH, HEADS, TIME, SIZE }; // the axes

static bool check_step(const gr_cache *cache, int layers, int64_t batch) {
    gr_context *context = cache->context;
    if (cache->step.is_open)
        gr_refuse(context, "the cache is in a step already");
    else if (cache->layers != layers)
        gr_refuse(context, "the cache was made for %d layers, not %d", cache->layers, layers);
    else if (cache->batch != batch)
        gr_refuse(context, "the cache was made for a batch of %" PRId64 ", not %" PRId64,
                  cache->batch, batch);
    return gr_ok(context);
}

// 1 for each position that its row keeps, and 0 for padding.
static gr_tensor *kept_positions(const gr_cache *cache, int64_t time) {
    gr_context *context = cache->context;
    gr_tensor *counts = gr_from(context, GR_I32, GR_SHAPE(cache->batch, 1, 1, 1), cache->counts);
    gr_tensor *steps = gr_view_reshape(gr_arange(context, GR_I32, time), GR_SHAPE(time, 1));
    return gr_convert(gr_map(GR_MAP_LESS, steps, counts), cache->stores[0]->view.dtype);
}

gr_tensor *gr_cache_begin(gr_cache *cache, int layers, int64_t batch, int64_t time,
                          const int64_t *counts) {
    gr_call call = GR_CALL_ON(cache ? cache->context : NULL);
    if (!cache || !gr_enter(&call))
        return NULL;
    gr_context *context = call.context;
    if (!check_step(cache, layers, batch) || !gr_check_counts(context, counts, batch, time) ||
        !gr_cache_make_room(cache, time))
        return gr_leave(&call, NULL);
    for (int64_t row = 0; row < batch; row++)
        cache->counts[row] = (int32_t)(counts ? counts[row] : time);

    gr_tensor *starts = gr_from(context, GR_I32, GR_SHAPE(batch, 1), cache->lengths);
    gr_tensor *counted = add(gr_arange(context, GR_I32, time + 1), starts);
    cache->step = (gr_cache_step){
        .is_open = true,
        .was_recording = gr_record_gradients(context, false), // it would miss the cache's part
        .time = time,
        .starts = gr_keep(starts),
        .counted = gr_keep(counted),
        .is_kept = counts ? gr_keep(kept_positions(cache, time)) : NULL,
    };
    return gr_leave(&call, gr_view_slice(counted, 1, 0, time, 1));
}

static bool check_keys(const gr_cache *cache, gr_qkv in) {
    gr_context *context = in.keys->context;
    if (!gr_check_cache(context, cache))
        return false;
    if (!cache->step.is_open || cache->step.layer == cache->layers)
        return gr_fail(&context->error, GR_INVALID,
                       "each layer attends once between gr_cache_begin and gr_cache_end");
    const int64_t *held = cache->stores[0]->view.shape.sizes, *given = in.keys->view.shape.sizes;
    if (held[HEADS] != 2 * given[HEADS] || held[SIZE] != given[SIZE])
        gr_refuse(context,
                  "the cache was made for %" PRId64 " heads of width %" PRId64 ", not %" PRId64
                  " of width %" PRId64,
                  held[HEADS] / 2, held[SIZE], given[HEADS], given[SIZE]);
    else if (given[BATCH] != cache->batch || given[TIME] != cache->step.time ||
             in.queries->view.shape.sizes[TIME] != given[TIME] ||
             in.values->view.shape.sizes[SIZE] != given[SIZE])
        gr_refuse(context, "the query, key and value must have one size, and the batch and the "
                           "time that gr_cache_begin was given");
    else if (in.keys->view.dtype != cache->dtype)
        gr_refuse(context, "the cache was made for %s, not %s", gr_element_name(cache->dtype),
                  gr_element_name(in.keys->view.dtype));
    return gr_ok(context);
}

// Room for [batch, heads, time, size] in which the heads of a position lie side by side, as they do
// in the linear layers before and after.
static gr_tensor *empty_heads(const gr_tensor *like, gr_dtype dtype, int64_t heads) {
    if (!like)
        return NULL;
    const int64_t *sizes = like->view.shape.sizes;
    gr_shape shape = GR_SHAPE(sizes[BATCH], sizes[TIME], heads, sizes[SIZE]);
    return gr_view_permute(gr_empty(like->context, dtype, shape),
                           GR_SHAPE(BATCH, TIME, HEADS, SIZE));
}

// A copy that saturates on its way to f16. One infinite key would make NaN of every later token.
static gr_tensor *copy_heads(gr_tensor *out, gr_tensor *x) {
    if (gr_dtype_of(out) == gr_dtype_of(x))
        return gr_map_into(out, GR_MAP_COPY, x);
    gr_tensor *capped = empty_heads(x, GR_F32, x->view.shape.sizes[HEADS]);
    gr_map_into(capped, GR_MAP_MIN, x, gr_constant(x, 65504));
    return gr_map_into(out, GR_MAP_MAX, capped, gr_constant(x, -65504));
}

// The keys' heads and then the values', in the cache's type. GPT-2 computes them so already.
static gr_tensor *keys_and_values(gr_qkv in, gr_dtype stored) {
    const gr_view *keys = &in.keys->view, *values = &in.values->view;
    int64_t heads = keys->shape.sizes[HEADS];
    bool adjoin = in.keys->storage == in.values->storage && keys->dtype == stored &&
                  values->offset == keys->offset + heads * keys->strides[HEADS];
    for (int axis = 0; axis <= SIZE; axis++)
        adjoin = adjoin && keys->strides[axis] == values->strides[axis];
    if (adjoin)
        return gr_view_slice(in.keys, HEADS, 0, 2 * heads, 1);
    gr_tensor *both = empty_heads(in.keys, stored, 2 * heads);
    copy_heads(gr_view_slice(both, HEADS, 0, heads, 1), in.keys);
    copy_heads(gr_view_slice(both, HEADS, heads, heads, 1), in.values);
    return both;
}

static void append(gr_cache *cache, gr_tensor *store, gr_tensor *fresh) {
    const gr_cache_step *step = &cache->step;
    cache->is_spoiled = true; // until the step ends well
    if (step->is_kept)
        fresh = gr_map(GR_MAP_SELECT, step->is_kept, fresh, gr_constant(fresh, 0));
    gr_tensor *places = gr_view_reshape(gr_view_slice(step->counted, 1, 0, step->time, 1),
                                        GR_SHAPE(cache->batch, 1, step->time, 1));
    gr_scatter_into(store, TIME, places, fresh, GR_INDEX_OF_ROW);
}

// The queries are the last positions of what the cache then holds. They take its type at any
// precision, since the reverse would cast the whole cache for each token.
static gr_tensor *attend(gr_cache *cache, gr_qkv in, double dropout, double scale) {
    gr_tensor *store = cache->stores[cache->step.layer++], *queries = in.queries;
    gr_dtype stored = store->view.dtype;
    int64_t heads = queries->view.shape.sizes[HEADS], key_heads = in.keys->view.shape.sizes[HEADS];
    append(cache, store, keys_and_values(in, stored));

    if (stored != cache->dtype)
        queries = copy_heads(empty_heads(queries, stored, heads), queries);
    gr_qkv held = {queries, gr_view_slice(store, HEADS, 0, key_heads, 1),
                   gr_view_slice(store, HEADS, key_heads, key_heads, 1)};
    gr_tensor *lengths = gr_view_slice(cache->step.counted, 1, cache->step.time, 1, 1);
    gr_scoring scoring = {gr_scale_of_scores(in.queries, scale), GR_CAUSAL_TO_END,
                          .lengths = gr_view_reshape(lengths, GR_SHAPE(cache->batch))};
    gr_tensor *out = gr_attend(held, scoring, dropout, stored);
    if (stored != cache->dtype)
        out = gr_map_into(empty_heads(out, cache->dtype, heads), GR_MAP_COPY, out);
    return out;
}

gr_tensor *gr_cache_attend(gr_cache *cache, gr_tensor *query, gr_tensor *key, gr_tensor *value,
                           double dropout, double scale) {
    gr_call call = GR_CALL(query, key, value);
    if (!gr_enter_real(&call))
        return NULL;
    gr_qkv in = {query, key, value};
    if (!cache)
        return gr_leave(&call, gr_refuse(call.context, "the cache is NULL"));
    if (!gr_can_attend(in, dropout, scale) || !check_keys(cache, in))
        return gr_leave(&call, NULL);
    return gr_leave(&call, attend(cache, in, dropout, scale));
}

gr_status gr_cache_end(gr_cache *cache) {
    if (!cache)
        return GR_INVALID;
    gr_cache_step step = cache->step;
    gr_call call = GR_CALL_ON(cache->context);
    if (gr_enter(&call)) {
        if (step.layer == cache->layers)
            gr_cache_advance(cache);
        else
            gr_refuse(call.context, "%d of the cache's %d layers have attended", step.layer,
                      cache->layers);
        gr_leave(&call, NULL);
    }
    if (step.is_open)
        gr_record_gradients(cache->context, step.was_recording);
    gr_release(step.starts);
    gr_release(step.counted);
    gr_release(step.is_kept);
    cache->step = (gr_cache_step){0};
    return gr_call_status(&call);
}
