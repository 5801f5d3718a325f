// The KV cache's memory and lengths. The device reads each row's length from a tensor. The host
// counts along, so it can refuse a step that does not fit, and tell a length, without waiting.
#include "nn/cache.h"

#include "base/alloc.h"
#include "nn/module.h"
#include "tensor/compute.h"
#include "tensor/host_step.h"

#include <inttypes.h>
#include <string.h>

static size_t bytes_of_lengths(const gr_cache *cache) {
    return (size_t)cache->batch * sizeof *cache->lengths;
}

// Zeroes `count` rows, from position `start` on.
static void wipe(gr_cache *cache, int64_t row, int64_t count, int64_t start) {
    gr_scope scope = gr_scope_begin(cache->context);
    for (int i = 0; i < cache->layers; i++) {
        gr_tensor *rows = gr_view_slice(cache->stores[i], 0, row, count, 1);
        gr_fill(gr_view_slice(rows, GR_CACHE_TIME_AXIS, start, cache->capacity - start, 1), 0);
    }
    gr_scope_end(scope);
}

bool gr_cache_make_room(gr_cache *cache, int64_t time) {
    int64_t length = gr_cache_length(cache);
    if (time > cache->capacity - length)
        gr_refuse(cache->context,
                  "the cache is full: it holds %" PRId64 " of %" PRId64 " positions, and %" PRId64
                  " more do not fit; reset it or make a larger one",
                  length, cache->capacity, time);
    else if (cache->is_spoiled && cache->context->backend->capturing)
        gr_refuse(cache->context, "the cache's last call failed; reset it, or take one step before "
                                  "the capture"); // or each replay would wipe what came after
    for (int64_t row = 0; cache->is_spoiled && row < cache->batch; row++)
        wipe(cache, row, 1, cache->lengths[row]);
    cache->is_spoiled &= !gr_ok(cache->context);
    return gr_ok(cache->context);
}

// ---- The two ways in which lengths change

static void lengthen(gr_cache *cache, const int32_t *counts) {
    for (int64_t row = 0; row < cache->batch; row++)
        cache->lengths[row] += counts[row];
}

static void shorten(gr_cache *cache, int64_t length) {
    for (int64_t row = 0; row < cache->batch; row++)
        if (cache->lengths[row] > length)
            cache->lengths[row] = (int32_t)length;
    cache->is_spoiled &= length > 0;
}

// ---- What a replay must do on the host

typedef struct change {
    gr_host_step step;
    gr_owned in_cache;
    gr_context *context;
    gr_cache *cache;   // NULL once its memory has gone
    gr_tensor *starts; // which the captured instructions read, or NULL for a truncation
    int64_t positions; // the step's, or how many the truncation leaves
    bool was_spoiled;
    int32_t *lengths_before;
    int32_t counts[];
} change;

static void remember_lengths(change *self) {
    memcpy(self->lengths_before, self->cache->lengths, bytes_of_lengths(self->cache));
    self->was_spoiled = self->cache->is_spoiled;
}

static bool redo_change(gr_host_step *step) {
    change *self = (change *)step;
    gr_cache *cache = self->cache;
    if (!cache)
        return gr_fail(&self->context->error, GR_INVALID,
                       "its cache has been destroyed, or moved by gr_cache_reserve");
    remember_lengths(self);
    if (!self->starts)
        shorten(cache, self->positions);
    else if (gr_cache_make_room(cache, self->positions) &&
             gr_write(self->starts, cache->lengths, bytes_of_lengths(cache)) == GR_OK)
        lengthen(cache, self->counts);
    return gr_ok(self->context);
}

static void undo_change(gr_host_step *step) {
    change *self = (change *)step;
    if (!self->cache)
        return;
    memcpy(self->cache->lengths, self->lengths_before, bytes_of_lengths(self->cache));
    self->cache->is_spoiled = self->was_spoiled;
}

static void leave_cache(gr_owned *link) {
    change *self = (change *)((char *)link - offsetof(change, in_cache));
    gr_release(self->starts);
    self->cache = NULL;
}

static void destroy_change(gr_host_step *step) {
    change *self = (change *)step;
    if (self->cache)
        gr_disown(&self->in_cache);
    gr_free(self);
}

// Before the lengths change.
static bool note_change(gr_cache *cache, gr_tensor *starts, int64_t positions) {
    static const gr_host_step_ops ops = {redo_change, undo_change, destroy_change};
    if (!cache->context->backend->capturing)
        return true;
    change *self = gr_alloc(1, sizeof *self + 2 * bytes_of_lengths(cache));
    if (!self)
        return gr_no_memory(&cache->context->error);
    *self = (change){.context = cache->context,
                     cache,
                     gr_keep(starts),
                     positions,
                     .lengths_before = self->counts + cache->batch};
    memcpy(self->counts, cache->counts, bytes_of_lengths(cache));
    remember_lengths(self);
    gr_own(&cache->captured, &self->in_cache, leave_cache);
    gr_add_host_step(cache->context, &self->step, &ops);
    return true;
}

void gr_cache_advance(gr_cache *cache) {
    cache->is_spoiled = false;
    if (note_change(cache, cache->step.starts, cache->step.time))
        lengthen(cache, cache->counts);
    else
        cache->is_spoiled = true;
}

// ---- Its life

static void destroy_cache(gr_owned *owned) {
    gr_cache *cache = (gr_cache *)owned;
    gr_disown_all(&cache->captured);
    gr_release(cache->step.starts);
    gr_release(cache->step.counted);
    gr_release(cache->step.is_kept);
    for (int i = 0; i < cache->layers; i++)
        gr_release(cache->stores[i]);
    gr_free(cache->lengths);
    gr_free(cache);
}

static bool check_cache(const gr_module *module, int layers, gr_shape keys, gr_dtype stored) {
    static const char *const sizes[] = {"the batch", "the number of heads", "the capacity",
                                        "the head size"};
    gr_context *context = module->context;
    if (keys.rank != 4)
        gr_refuse(context, "the keys must be [batch, key heads, capacity, head size]");
    else if (stored != module->dtype && (stored != GR_F16 || module->dtype != GR_F32))
        gr_refuse(context, "a cache stores the module's type, or f16 for a module of f32");
    for (int axis = 0; axis < 4; axis++)
        gr_check_size(context, sizes[axis], keys.sizes[axis]);
    return gr_check_size(context, "the number of layers", layers);
}

static gr_cache *build(gr_module *module, int layers, gr_shape keys, gr_dtype stored) {
    gr_cache *cache = gr_module_part(module, sizeof *cache + (size_t)layers * sizeof(gr_tensor *));
    if (!cache)
        return NULL;
    cache->owned.destroy = destroy_cache;
    cache->context = module->context;
    cache->dtype = module->dtype;
    cache->layers = layers;
    cache->batch = keys.sizes[0];
    cache->capacity = keys.sizes[GR_CACHE_TIME_AXIS];
    keys.sizes[1] *= 2;
    for (int i = 0; i < layers; i++)
        cache->stores[i] = gr_keep(gr_empty(cache->context, stored, keys));
    cache->lengths = gr_ok(cache->context) ? gr_alloc(2, bytes_of_lengths(cache)) : NULL;
    if (cache->lengths) {
        cache->counts = cache->lengths + cache->batch;
        gr_cache_reset(cache);
    } else {
        gr_out_of_memory(cache->context);
    }
    if (gr_flush(cache->context)) // so that a lack of memory shows now
        return cache;
    gr_cache_destroy(cache);
    return NULL;
}

gr_cache *gr_cache_create_layers(gr_module *module, int layers, gr_shape keys, gr_dtype stored) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_cache *cache =
        check_cache(module, layers, keys, stored) ? build(module, layers, keys, stored) : NULL;
    return gr_leave_status(&call) == GR_OK ? cache : NULL;
}

gr_cache *gr_cache_create(gr_module *module, int64_t batch, int64_t capacity, int64_t width,
                          int heads) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_cache *cache = NULL;
    if (gr_check_heads(call.context, width, heads))
        cache = gr_cache_create_layers(module, 1, GR_SHAPE(batch, heads, capacity, width / heads),
                                       module->dtype);
    return gr_leave_status(&call) == GR_OK ? cache : NULL;
}

void gr_cache_destroy(gr_cache *cache) {
    if (cache)
        gr_destroy_in(cache->context, &cache->owned);
}

// ---- Its sizes

int64_t gr_cache_length(const gr_cache *cache) {
    int64_t longest = 0;
    for (int64_t row = 0; cache && row < cache->batch; row++)
        longest = cache->lengths[row] > longest ? cache->lengths[row] : longest;
    return longest;
}

int64_t gr_cache_row_length(const gr_cache *cache, int64_t row) {
    if (cache && row >= 0 && row < cache->batch)
        return cache->lengths[row];
    if (cache)
        gr_refuse(cache->context, "%s: row %" PRId64 " is out of range for a batch of %" PRId64,
                  __func__, row, cache->batch);
    return 0;
}

int64_t gr_cache_capacity(const gr_cache *cache) {
    return cache ? cache->capacity : 0;
}

static bool check_between_steps(const gr_cache *cache) {
    if (cache->step.is_open)
        gr_refuse(cache->context, "the cache is in a step; call gr_cache_end first");
    return gr_ok(cache->context);
}

gr_status gr_cache_truncate(gr_cache *cache, int64_t length) {
    if (!cache)
        return GR_INVALID;
    gr_call call = GR_CALL_ON(cache->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (length < 0)
        gr_refuse(call.context, "the length must be at least 0, not %" PRId64, length);
    if (check_between_steps(cache) && length < cache->capacity &&
        note_change(cache, NULL, length)) {
        shorten(cache, length);
        wipe(cache, 0, cache->batch, length);
        cache->is_spoiled |= !gr_ok(call.context);
    }
    return gr_leave_status(&call);
}

// It works in a context that has failed, too. The wiping is then left to the next step.
void gr_cache_reset(gr_cache *cache) {
    if (cache && gr_cache_truncate(cache, 0) != GR_OK) {
        shorten(cache, 0);
        cache->is_spoiled = true;
    }
}

// One layer moves at a time, so memory never holds two caches. If one fails, those before it are
// only larger than the capacity needs.
static void move_store(gr_cache *cache, int layer, int64_t capacity) {
    gr_scope scope = gr_scope_begin(cache->context);
    gr_tensor *old = cache->stores[layer];
    gr_shape shape = old->view.shape;
    shape.sizes[GR_CACHE_TIME_AXIS] = capacity;
    gr_tensor *store = gr_zeros(cache->context, old->view.dtype, shape);
    gr_map_into(gr_view_slice(store, GR_CACHE_TIME_AXIS, 0, cache->capacity, 1), GR_MAP_COPY,
                gr_view_slice(old, GR_CACHE_TIME_AXIS, 0, cache->capacity, 1));
    if (gr_flush(cache->context)) {
        gr_disown_all(&cache->captured);
        cache->stores[layer] = gr_keep(store);
        gr_release(old);
    }
    gr_scope_end(scope);
}

void gr_bound_cache(gr_cache *cache, int64_t model_context) {
    if (cache)
        cache->model_context = model_context;
}

gr_status gr_cache_reserve(gr_cache *cache, int64_t capacity) {
    if (!cache)
        return GR_INVALID;
    gr_call call = GR_CALL_ON(cache->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (capacity <= cache->capacity)
        return gr_leave_status(&call);
    if (call.context->backend->capturing)
        gr_refuse(call.context, "a cache cannot grow during a capture");
    if (cache->model_context && capacity > cache->model_context)
        gr_refuse(call.context, "a capacity of %" PRId64 " is more than the context of %" PRId64,
                  capacity, cache->model_context);
    if (check_between_steps(cache) && gr_check_size(call.context, "the capacity", capacity))
        for (int i = 0; i < cache->layers; i++)
            move_store(cache, i, capacity);
    if (gr_ok(call.context))
        cache->capacity = capacity;
    return gr_leave_status(&call);
}
