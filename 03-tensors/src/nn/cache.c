// The KV cache. The place in it reaches the device only as the offset and the extent of a view, so
// each decoded token issues the same instructions as the one before.
#include "base/alloc.h"
#include "nn/layers.h"
#include "tensor/compute.h"

#include <inttypes.h>

enum { TIME_AXIS = 2 };

static void destroy_cache(gr_owned *owned) {
    gr_cache *cache = (gr_cache *)owned;
    gr_release(cache->keys);
    gr_release(cache->values);
    gr_free(cache);
}

static gr_cache *create_cache(gr_module *module, gr_shape shape) {
    // Left uninitialized: no view ever reaches past what was written.
    gr_tensor *keys = gr_empty(module->context, module->dtype, shape);
    gr_tensor *values = keys ? gr_empty_like(keys) : NULL;
    gr_cache *cache = values ? gr_module_part(module, sizeof *cache) : NULL;
    if (cache) {
        cache->owned.destroy = destroy_cache;
        cache->keys = gr_keep(keys);
        cache->values = gr_keep(values);
    }
    return cache;
}

gr_cache *gr_cache_create(gr_module *module, int64_t batch, int64_t capacity, int64_t width,
                          int heads) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_cache *cache = NULL;
    if (gr_check_size(call.context, "the batch", batch) &&
        gr_check_size(call.context, "the capacity", capacity) &&
        gr_check_heads(call.context, width, heads))
        cache = create_cache(module, GR_SHAPE(batch, heads, capacity, width / heads));
    return gr_leave_status(&call) == GR_OK ? cache : NULL;
}

void gr_cache_destroy(gr_cache *cache) {
    while (cache) {
        gr_cache *next = cache->next;
        gr_disown(&cache->owned);
        cache = next;
    }
}

int64_t gr_cache_length(const gr_cache *cache) {
    return cache ? cache->length : 0;
}

void gr_cache_rewind(gr_cache *cache, int64_t length) {
    for (; cache; cache = cache->next)
        cache->length = length;
}

void gr_cache_reset(gr_cache *cache) {
    gr_cache_rewind(cache, 0);
}

static bool check_fit(const gr_cache *cache, const gr_tensor *keys) {
    gr_context *context = keys->context;
    const int64_t *held = cache->keys->view.shape.sizes, *given = keys->view.shape.sizes;
    if (cache->keys->context != context)
        gr_refuse(context, "the cache belongs to another context");
    else if (held[0] != given[0])
        gr_refuse(context, "the cache was made for a batch of %" PRId64 ", not %" PRId64, held[0],
                  given[0]);
    else if (held[1] != given[1] || held[3] != given[3])
        gr_refuse(context,
                  "the cache was made for %" PRId64 " heads of width %" PRId64 ", not %" PRId64
                  " of width %" PRId64,
                  held[1], held[3], given[1], given[3]);
    else if (given[TIME_AXIS] > held[TIME_AXIS] - cache->length)
        gr_refuse(context,
                  "the cache is full: it holds %" PRId64 " of %" PRId64 " positions, and %" PRId64
                  " more do not fit; reset it or make a larger one",
                  cache->length, held[TIME_AXIS], given[TIME_AXIS]);
    return gr_ok(context) && gr_check_same_type(cache->keys, keys);
}

static gr_tensor *append(gr_tensor *store, int64_t length, gr_tensor *fresh) {
    int64_t time = fresh->view.shape.sizes[TIME_AXIS];
    gr_map_into(gr_view_slice(store, TIME_AXIS, length, time, 1), GR_MAP_COPY, fresh);
    return gr_view_slice(store, TIME_AXIS, 0, length + time, 1);
}

void gr_cache_append(gr_cache *cache, gr_tensor **keys, gr_tensor **values) {
    if (!*keys || !*values || !check_fit(cache, *keys))
        return;
    *keys = append(cache->keys, cache->length, *keys);
    *values = append(cache->values, cache->length, *values);
}
