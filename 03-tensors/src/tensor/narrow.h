// Narrow tensors: those whose type is f32, but whose storage holds f16 or bf16.
//
// Only this folder tells the two apart. A map, a reduction or a read takes a narrow tensor as the
// f32 that it stands for, and a back end sees the type that is stored. Storage stays narrow only as
// long as nothing but the operation that made it writes to it: see gr_widen_storage.
#pragma once

#include "tensor/formatted.h"

static inline gr_dtype gr_stored_type(const gr_tensor *x) {
    return !x ? GR_F32 : x->storage ? x->storage->dtype : x->view.dtype;
}

static inline bool gr_is_narrow(const gr_tensor *x) {
    return x && gr_stored_type(x) != x->view.dtype;
}

// The view that a back end is given.
static inline gr_view gr_stored_view(const gr_tensor *x) {
    gr_view view = x->view;
    if (x->storage) {
        view.buffer = x->storage->buffer;
        view.dtype = x->storage->dtype;
        view.format = x->storage->format;
    }
    return view;
}

// ---- narrow.c. Only an f32 tensor can be narrow, so for any other these ignore `stored`.

// How `precision` stores values of x's type, and how the context's present one does.
gr_dtype gr_type_at_precision(const gr_tensor *x, gr_precision precision);
gr_dtype gr_activation_type(const gr_tensor *x);

// Uninitialized, with the type of `like`. Long narrow rows may have padding between them.
gr_tensor *gr_empty_stored(const gr_tensor *like, gr_dtype stored, gr_shape shape);

// `x` itself if it is stored so. Otherwise a copy, which for a weight lasts until it is written.
// The result is never formatted.
gr_tensor *gr_stored_as(gr_tensor *x, gr_dtype stored);

// Dense, and narrow if `x` is.
gr_tensor *gr_dense_copy(gr_tensor *x);

// Moves narrow storage to f32, under all its views, so that it can take any value or be lent out.
// The storage may be NULL. Formatted storage is refused.
bool gr_widen_storage(gr_storage *storage);

// ---- weight_cast.c

// The view of a weight, on its storage's cast to f16 or bf16.
gr_tensor *gr_cast_of_weight(gr_tensor *weight, gr_dtype half);

// After a write to a weight: renews its cast for the present precision, if it has one. Done right
// behind the write, that costs no kernel of its own under fusion.
void gr_renew_cast(gr_tensor *weight);

// After a failure, which may have dropped the work that was to fill them.
void gr_distrust_casts(gr_context *context);

// A replay runs on fixed buffers, and behind the back of this folder. So its casts must be brought
// up to date for it, and no narrow storage that could still be widened may enter or leave it.
// Neither end of a capture is to be crossed without the first two.
void gr_before_capture(gr_context *context);
void gr_before_capture_ends(gr_context *context);
void gr_before_replay(gr_context *context);
void gr_after_replay(gr_context *context);
