// The KV cache. New keys and values are scattered to places that the device reads from a tensor,
// and attention reads the length from one too. The host counts along, so it can refuse a call that
// does not fit, and tell the length, without waiting for the device.
#include "nn/cache.h"

#include "base/alloc.h"
#include "nn/module.h"
#include "tensor/compute.h"
#include "tensor/host_step.h"

#include <gradus/autograd.h>

#include <inttypes.h>

enum { TIME_AXIS = 2 };

// Scatter adds, so the positions past the length must hold zeros. A failed call may spoil those.
typedef struct filling {
    int64_t length;
    bool is_spoiled;
} filling;

struct gr_cache {
    gr_owned owned;
    gr_context *context;
    filling now;
    int64_t capacity;
    gr_owned *captured; // the changes below
    int layers;
    gr_tensor *stores[]; // [batch, 2 · heads, capacity, width / heads]
};

static void wipe(gr_cache *cache) {
    int64_t length = cache->now.length;
    for (int i = 0; i < cache->layers; i++)
        gr_fill(gr_view_slice(cache->stores[i], TIME_AXIS, length, cache->capacity - length, 1), 0);
    cache->now.is_spoiled = !gr_ok(cache->context);
}

static bool make_room(gr_cache *cache, int64_t time) {
    if (time > cache->capacity - cache->now.length)
        gr_refuse(cache->context,
                  "the cache is full: it holds %" PRId64 " of %" PRId64 " positions, and %" PRId64
                  " more do not fit; reset it or make a larger one",
                  cache->now.length, cache->capacity, time);
    else if (cache->now.is_spoiled && cache->context->backend->capturing)
        gr_refuse(cache->context, "the cache's last call failed; reset it, or take one step before "
                                  "the capture"); // or each replay would wipe what came after
    else if (cache->now.is_spoiled)
        wipe(cache);
    return gr_ok(cache->context);
}

// ---- What a replay must do on the host

typedef struct change {
    gr_host_step step;
    gr_owned in_cache;
    gr_context *context;
    gr_cache *cache;  // NULL once that has been destroyed
    gr_tensor *start; // which the captured instructions read, or NULL for a reset
    int64_t time;
    filling before;
} change;

static bool redo_change(gr_host_step *step) {
    change *self = (change *)step;
    gr_cache *cache = self->cache;
    if (!cache)
        return gr_fail(&self->context->error, GR_INVALID, "its cache has been destroyed");
    self->before = cache->now;
    if (!self->start)
        cache->now = (filling){0};
    else if (make_room(cache, self->time) &&
             gr_write(self->start, &(int32_t){(int32_t)cache->now.length}, sizeof(int32_t)) ==
                 GR_OK)
        cache->now.length += self->time;
    return gr_ok(self->context);
}

static void undo_change(gr_host_step *step) {
    change *self = (change *)step;
    if (self->cache)
        self->cache->now = self->before;
}

static void leave_cache(gr_owned *link) {
    change *self = (change *)((char *)link - offsetof(change, in_cache));
    gr_release(self->start);
    self->cache = NULL;
}

static void destroy_change(gr_host_step *step) {
    change *self = (change *)step;
    if (self->cache)
        gr_disown(&self->in_cache);
    gr_free(self);
}

static bool note_change(gr_cache *cache, gr_tensor *start, int64_t time, filling before) {
    static const gr_host_step_ops ops = {redo_change, undo_change, destroy_change};
    if (!cache->context->backend->capturing)
        return true;
    change *self = gr_alloc(1, sizeof *self);
    if (!self)
        return gr_no_memory(&cache->context->error);
    *self = (change){.context = cache->context, cache, gr_keep(start), time, before};
    gr_own(&cache->captured, &self->in_cache, leave_cache);
    gr_add_host_step(cache->context, &self->step, &ops);
    return true;
}

// ---- Its life

static void destroy_cache(gr_owned *owned) {
    gr_cache *cache = (gr_cache *)owned;
    gr_disown_all(&cache->captured);
    for (int i = 0; i < cache->layers; i++)
        gr_release(cache->stores[i]);
    gr_free(cache);
}

gr_cache *gr_cache_build(gr_module *module, int layers, int64_t batch, int64_t capacity,
                         int64_t width, int heads) {
    gr_context *context = module->context;
    if (!gr_check_size(context, "the batch", batch) ||
        !gr_check_size(context, "the capacity", capacity) || !gr_check_heads(context, width, heads))
        return NULL;
    gr_cache *cache = gr_module_part(module, sizeof *cache + (size_t)layers * sizeof(gr_tensor *));
    if (!cache)
        return NULL;
    cache->owned.destroy = destroy_cache;
    cache->context = context;
    cache->capacity = capacity;
    cache->layers = layers;
    gr_shape shape = GR_SHAPE(batch, 2 * (int64_t)heads, capacity, width / heads);
    for (int i = 0; i < layers; i++)
        cache->stores[i] = gr_keep(gr_empty(context, module->dtype, shape));
    gr_cache_reset(cache);
    if (gr_flush(context)) // so that a lack of memory shows now
        return cache;
    gr_cache_destroy(cache);
    return NULL;
}

gr_cache *gr_cache_create(gr_module *module, int64_t batch, int64_t capacity, int64_t width,
                          int heads) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_cache *cache = gr_cache_build(module, 1, batch, capacity, width, heads);
    return gr_leave_status(&call) == GR_OK ? cache : NULL;
}

void gr_cache_destroy(gr_cache *cache) {
    if (cache)
        gr_destroy_in(cache->context, &cache->owned);
}

int64_t gr_cache_length(const gr_cache *cache) {
    return cache ? cache->now.length : 0;
}

// It works in a context that has failed, too. The wiping is then left to the next call.
void gr_cache_reset(gr_cache *cache) {
    if (!cache)
        return;
    filling before = cache->now;
    cache->now = (filling){.is_spoiled = true};
    gr_call call = GR_CALL_ON(cache->context);
    if (!gr_enter(&call))
        return;
    if (note_change(cache, NULL, 0, before))
        wipe(cache);
    gr_leave(&call, NULL);
}

// ---- Decoding

static bool check_use(const gr_cache *cache, int layers, const gr_tensor *input) {
    gr_context *context = input->context;
    int64_t held = cache->stores[0]->view.shape.sizes[0], given = input->view.shape.sizes[0];
    if (cache->context != context)
        gr_refuse(context, "the cache belongs to another context");
    else if (cache->layers != layers)
        gr_refuse(context, "the cache was made for %d layers, not %d", cache->layers, layers);
    else if (held != given)
        gr_refuse(context, "the cache was made for a batch of %" PRId64 ", not %" PRId64, held,
                  given);
    return gr_ok(context);
}

gr_decoding gr_begin_decoding(gr_cache *cache, int layers, const gr_tensor *input) {
    int64_t batch = input->view.shape.sizes[0], time = input->view.shape.sizes[1];
    if (!cache || !check_use(cache, layers, input) || !make_room(cache, time))
        return (gr_decoding){0};
    gr_context *context = cache->context;
    gr_tensor *start = gr_from(context, GR_I32, GR_SCALAR, &(int32_t){(int32_t)cache->now.length});
    gr_tensor *counted = gr_map(GR_MAP_ADD, gr_arange(context, GR_I32, time + 1), start);
    return (gr_decoding){
        .cache = cache,
        .start = start,
        .places = gr_view_slice(counted, 0, 0, time, 1),
        .lengths = gr_view_broadcast(gr_view_element(counted, time), GR_SHAPE(batch)),
        .was_recording = gr_record_gradients(context, false),
    };
}

static bool check_heads(const gr_tensor *store, const gr_tensor *fresh) {
    const int64_t *held = store->view.shape.sizes, *given = fresh->view.shape.sizes;
    if (held[1] != given[1] || held[3] != given[3])
        return gr_fail(&store->context->error, GR_INVALID,
                       "the cache was made for %" PRId64 " heads of width %" PRId64 ", not %" PRId64
                       " of width %" PRId64,
                       held[1] / 2, held[3], given[1] / 2, given[3]);
    return gr_check_same_type(store, fresh);
}

gr_tensor *gr_cache_append(gr_decoding *call, gr_tensor *fresh) {
    gr_tensor *store = call->cache->stores[call->layer++];
    if (!fresh || !check_heads(store, fresh))
        return NULL;
    call->cache->now.is_spoiled = true; // until the call ends well
    gr_tensor *places = gr_view_reshape(call->places, GR_SHAPE(1, 1, gr_count(call->places), 1));
    return gr_scatter_into(store, TIME_AXIS, places, fresh, GR_INDEX_OF_ROW);
}

void gr_end_decoding(const gr_decoding *call) {
    gr_cache *cache = call->cache;
    if (!cache)
        return;
    gr_record_gradients(cache->context, call->was_recording);
    int64_t length = cache->now.length, time = gr_count(call->places);
    if (gr_ok(cache->context) && note_change(cache, call->start, time, (filling){.length = length}))
        cache->now = (filling){.length = length + time};
}
