// What a context and a tensor are made of.
//
// The functions of this wing know nothing of gradients. Like the public ones, they take NULL for a
// tensor that failed, return NULL after a failure, and put what they make in the current scope.
#pragma once

#include "tensor/backend.h"
#include "tensor/element.h"
#include "tensor/owned.h"
#include "tensor/slab.h"

#include <gradus/tensor.h>

typedef struct gr_node gr_node; // a tensor's place on the tape: see autograd/tape.h

typedef struct gr_storage {
    gr_owned owned;
    gr_context *context;
    gr_buffer *buffer; // NULL if there are no elements
    size_t bytes;
    int64_t references;
    uint64_t version;      // counts writes, so that backward notices one
    gr_owned *share;       // NULL unless its memory is on loan: see tensor/loan.h
    const char *read_only; // why, or NULL
} gr_storage;

struct gr_tensor {
    gr_context *context;
    gr_storage *storage; // NULL for a constant
    gr_view view;
    gr_node *node; // NULL unless a gradient is wanted
    int64_t references;
};

struct gr_context {
    gr_backend *backend; // NULL if the device did not open
    gr_error error;
    int call_depth;

    gr_slab tensors, storages;
    gr_owned *live_storage, *shares, *modules;

    gr_tensor **scoped; // a stack: each scope owns the part above its mark
    size_t scoped_count, scoped_capacity;

    gr_tensor *index_fault; // a gr_index_fault on the device
    bool index_fault_unread;
    gr_tensor *random_key; // one i64, which each draw advances
    gr_precision precision;

    gr_slab nodes;
    gr_node *tape_end;
    bool recording;
};

// The two places where this wing meets the tape.
bool gr_context_create_tape(gr_context *context);
void gr_node_release(gr_context *context, gr_node *node);

// ---- device.c

// Opens the back end that `name` stands for.
gr_backend *gr_open_backend(const char *name, gr_error *error);

// ---- context.c

// Takes over a back end that is already open, or NULL with the reason in `error`.
gr_context *gr_context_create(gr_backend *backend, const gr_error *error);

bool gr_ok(const gr_context *context);
gr_status gr_status_of(const gr_context *context);

// Records a failure of the caller's making, and returns NULL.
void *gr_refuse(gr_context *context, const char *format, ...) GR_PRINTF(2, 3);
void *gr_out_of_memory(gr_context *context);

// Starts whatever work the device has deferred.
bool gr_flush(gr_context *context);

// ---- storage.c

// Dense and uninitialized.
gr_tensor *gr_empty(gr_context *context, gr_dtype dtype, gr_shape shape);
gr_tensor *gr_empty_like(const gr_tensor *like);

// A tensor whose storage has no buffer yet.
gr_tensor *gr_unbacked(gr_context *context, const gr_view *view);

// Another view of the same storage, for the caller to edit.
gr_tensor *gr_alias(const gr_tensor *tensor);

// A number with the type of `like` and no storage. Only a map can read it.
gr_tensor *gr_constant(const gr_tensor *like, double value);

// ---- shape.c

typedef struct gr_shape_text {
    char text[24 * GR_MAX_RANK];
} gr_shape_text;

gr_shape_text gr_describe_shape(gr_shape shape); // "[2, 3]"
bool gr_same_shape(const gr_shape *a, const gr_shape *b);
bool gr_check_shape(gr_context *context, const gr_shape *shape);
bool gr_check_dtype(gr_context *context, gr_dtype dtype);
bool gr_check_real(const gr_tensor *tensor);
bool gr_check_same_type(const gr_tensor *a, const gr_tensor *b);

// Turns a negative axis into its place among `rank` axes.
bool gr_check_axis(gr_context *context, int *axis, int rank);

// Stretches `shape` to the smallest one that `other` also broadcasts to.
bool gr_join_shapes(gr_context *context, gr_shape *shape, const gr_shape *other);

// ---- view.c

bool gr_is_dense(const gr_view *view);
bool gr_stretch_view(gr_context *context, gr_view *view, const gr_shape *shape);

gr_tensor *gr_view_slice(gr_tensor *x, int axis, int64_t start, int64_t count, int64_t step);
gr_tensor *gr_view_permute(gr_tensor *x, gr_shape order);
gr_tensor *gr_view_transpose(gr_tensor *x); // the last two axes
gr_tensor *gr_view_broadcast(gr_tensor *x, gr_shape shape);
gr_tensor *gr_view_reshape(gr_tensor *x, gr_shape shape); // copies if it must
