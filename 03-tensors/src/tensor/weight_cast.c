// A weight stays in f32, and products read a cast of it, which is made anew only after a write.
#include "tensor/compute.h"

#define EACH_STORAGE(storage, context)                                            \
    for (gr_storage * (storage) = (gr_storage *)(context)->live_storage; storage; \
         (storage) = (gr_storage *)(storage)->owned.next)
#define EACH_CAST(cast, storage)                                                                \
    for (gr_weight_cast * (cast) = (storage)->casts; (cast) < (storage)->casts + GR_HALF_TYPES; \
         (cast)++)

static gr_weight_cast *cast_to(gr_storage *weight, gr_dtype half) {
    return &weight->casts[half == GR_F16];
}

// Other code can write to external memory unseen.
static bool is_current(const gr_storage *weight, const gr_weight_cast *cast) {
    return cast->is_current && !weight->external_link;
}

// In place, since a replay may read it there.
static void renew(gr_storage *weight, gr_weight_cast *cast) {
    if (!cast->values || is_current(weight, cast))
        return;
    cast->is_current = gr_map_into(cast->values, GR_MAP_COPY, gr_whole_storage(weight)) != NULL;
    // To the tape that saved it, the cast has been overwritten only if the weight has.
    cast->values->storage->version = weight->version;
}

gr_tensor *gr_cast_of_weight(gr_tensor *weight, gr_dtype half) {
    gr_storage *storage = weight->storage;
    gr_weight_cast *cast = cast_to(storage, half);
    if (!cast->values) {
        gr_shape shape = GR_SHAPE((int64_t)(storage->bytes / sizeof(float)));
        cast->values = gr_keep(gr_empty(weight->context, half, shape));
    }
    renew(storage, cast);
    cast->read_by_replay |= weight->context->backend->capturing;

    gr_tensor *view = gr_alias(cast->values);
    if (view) {
        view->view = weight->view;
        view->view.buffer = NULL;
    }
    return view;
}

void gr_renew_cast(gr_tensor *weight) {
    gr_dtype half = gr_activation_type(weight);
    if (half != weight->view.dtype && !weight->storage->external_link)
        renew(weight->storage, cast_to(weight->storage, half));
}

void gr_distrust_casts(gr_context *context) {
    EACH_STORAGE (storage, context)
        EACH_CAST (cast, storage)
            cast->is_current = false;
}

// ---- Replays

// A cast that is current when the capture begins is not made again by each replay.
void gr_before_capture(gr_context *context) {
    EACH_STORAGE (storage, context) {
        if (storage->is_narrow)
            gr_widen_storage(storage);
        storage->version_before_capture = storage->version;
        EACH_CAST (cast, storage)
            renew(storage, cast);
    }
}

void gr_before_capture_ends(gr_context *context) {
    EACH_STORAGE (storage, context) {
        if (storage->is_narrow)
            gr_widen_storage(storage);
        bool written = storage->version != storage->version_before_capture;
        EACH_CAST (cast, storage)
            cast->spoiled_by_replay |= written && !cast->is_current;
    }
}

void gr_before_replay(gr_context *context) {
    EACH_STORAGE (storage, context)
        EACH_CAST (cast, storage)
            if (cast->read_by_replay)
                renew(storage, cast);
}

void gr_after_replay(gr_context *context) {
    EACH_STORAGE (storage, context)
        EACH_CAST (cast, storage)
            cast->is_current &= !cast->spoiled_by_replay;
}
