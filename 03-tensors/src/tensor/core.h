// What a context and a tensor are made of.
//
// The functions of this folder know nothing of gradients. Like the public ones, they take NULL for
// a tensor that failed, return NULL after a failure, and put what they make in the current scope.
#pragma once

#include "backend/backend.h"
#include "backend/element.h"
#include "tensor/owned.h"
#include "tensor/slab.h"

#include <gradus/tensor.h>

#include <stdatomic.h>

typedef struct gr_node gr_node; // a tensor's place on the tape: see autograd/tape.h

// A weight's storage in f16 or in bf16: see weight_cast.c.
typedef struct gr_weight_cast {
    gr_tensor *values; // NULL until a product needs them
    bool is_current;
    bool read_by_replay, spoiled_by_replay; // which writes the weight, and leaves this as it was
} gr_weight_cast;

enum { GR_HALF_TYPES = 2 };

typedef struct gr_storage {
    gr_owned owned;
    gr_context *context;
    gr_buffer *buffer; // NULL if there are no elements
    size_t bytes;
    int64_t references;
    uint64_t version;        // counts writes, so that backward notices one
    gr_owned *external_link; // NULL unless its memory is external: see tensor/external.h
    const char *read_only;   // why, or NULL

    gr_dtype dtype;     // of the elements as they lie
    bool is_narrow;     // its tensors are f32 all the same: see tensor/narrow.h
    int64_t padded_row; // the length of its rows, if padding follows each; otherwise 0
    bool is_weight;     // gr_require_grad was given one of its tensors
    gr_weight_cast casts[GR_HALF_TYPES];
    uint64_t version_before_capture;

    gr_weight_format format;                     // see tensor/formatted.h
    int64_t formatted_row;                       // the length of its rows, if it has a format
    struct gr_external_storage *constant_memory; // that its buffer wraps and holds, or NULL
} gr_storage;

struct gr_tensor {
    gr_storage *storage; // NULL for a constant
    gr_context *context; // not first, where the slab writes: a freed tensor still knows it
    gr_view view;        // with no buffer if formatted, or once narrow: see gr_stored_view
    gr_node *node;       // NULL unless a gradient is wanted
    int64_t references;
};

typedef struct gr_transaction { // see tensor/compute.h
    bool is_open;
    gr_instruction *list;
    size_t count, capacity;
    gr_compound *compounds; // those of the list, in its order
    size_t compound_count, compound_capacity;
} gr_transaction;

struct gr_context {
    gr_backend *backend; // NULL if the device did not open
    gr_error error;
    int call_depth;

    _Atomic(uintptr_t) claimant; // the thread that is inside, or 0
    int claims;                  // how often it has claimed the context
    atomic_bool contested;       // another one has tried to enter meanwhile

    gr_slab tensors, storages;
    gr_owned *live_storage, *external_links, *modules;

    gr_tensor **scoped; // a stack: each scope owns the part above its mark
    size_t scoped_count, scoped_capacity;

    gr_tensor *index_fault; // a gr_index_fault on the device
    bool index_fault_unread;
    gr_tensor *random_key; // one i64, which each draw advances
    gr_precision precision;
    gr_transaction transaction;
    struct gr_host_step *last_host_step; // of a capture: see tensor/host_step.h

    // The tape's, which the first gr_require_grad sets up. This folder only calls `release_node`,
    // when a tensor that has a node dies.
    void (*release_node)(gr_context *context, gr_node *node);
    gr_slab nodes;
    gr_node *tape_end;
    bool recording;
};

// ---- device.c

// Opens the back end that `name` stands for.
gr_backend *gr_open_backend(const char *name, gr_error *error);

// ---- claim.c

// Every public function that changes a context claims it first. If another thread is inside, the
// claim fails, and so does every later one. False also for NULL. Claims nest.
bool gr_claim(gr_context *context);
void gr_unclaim(gr_context *context);

// The same for gr_close, which a contested context must still allow.
bool gr_claim_to_close(gr_context *context);

// Whether two threads have met in the context. The one that was first finishes its call unaware.
bool gr_is_contested(const gr_context *context);

// gr_disown, under a claim.
void gr_destroy_in(gr_context *context, gr_owned *item);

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

// All of a storage that holds or stands for f32, as a vector.
gr_tensor *gr_whole_storage(gr_storage *storage);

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

bool gr_stretch_view(gr_context *context, gr_view *view, const gr_shape *shape);

gr_tensor *gr_view_slice(gr_tensor *x, int axis, int64_t start, int64_t count, int64_t step);
gr_tensor *gr_view_element(gr_tensor *vector, int64_t index); // with no axes
gr_tensor *gr_view_permute(gr_tensor *x, gr_shape order);
gr_tensor *gr_view_transpose(gr_tensor *x); // the last two axes
gr_tensor *gr_view_broadcast(gr_tensor *x, gr_shape shape);
gr_tensor *gr_view_reshape(gr_tensor *x, gr_shape shape); // copies if it must
