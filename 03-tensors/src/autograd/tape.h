// The tape. As in chapter 01 it lists the operations in the order they ran, so walking it backwards
// reaches each one after everything that used its result. A node now stands for a whole tensor.
//
// A node lives while its tensor or a later node refers to it. A forward pass that is never
// differentiated therefore leaves the tape when its scope ends.
#pragma once

#include "tensor/call.h"
#include "tensor/compute.h"

// Adds to the gradient of each input, given `grad`, the gradient of the result. Its type is at
// least f32, and it is narrow if the result was.
typedef void gr_backward_step(const gr_node *node, gr_tensor *grad);

enum { GR_MAX_SAVED = 8 };

// What an operation leaves behind for backward.
typedef struct gr_derivative {
    gr_backward_step *backward;
    gr_tensor *saved[GR_MAX_SAVED]; // any of them may be NULL
    union {                         // its other arguments
        unsigned axes;
        double factor;
        gr_precision precision;
        gr_shape order;
        struct {
            int axis;
            int64_t start, step;
        } slice;
        struct {
            double scale;
            int causality;
        } attention;
    };
} gr_derivative;

struct gr_node {
    gr_context *context;
    gr_node *earlier, *later;
    int64_t references;

    gr_dtype dtype, stored; // of its tensor
    gr_shape shape;
    gr_tensor *grad;
    bool has_grad; // a leaf's `grad` stays allocated from step to step, even while this is false
    bool uses_f16; // it, or something that it came from, was computed under GR_PRECISION_F16
    bool scaled;   // during a scaled pass: `grad` is in the scaled units
    bool may_overflow; // a scaled pass has added to `grad`

    bool leaf; // made by gr_require_grad: not on the tape, and with none of what follows
    int input_count;
    const char *name;
    gr_node *inputs[GR_COMPOUND_INPUTS]; // NULL where no gradient is wanted
    gr_derivative derivative;
    uint64_t saved_versions[GR_MAX_SAVED];
};

// ---- tape.c

// Leaves `call`, having put its result on the tape if an input wants a gradient. The result is
// given the type of the first input, which undoes gr_widen.
gr_tensor *gr_record(gr_call *call, gr_tensor *result, gr_derivative derivative);

// The same for an activation, which is stored as `stored` if it is f32.
gr_tensor *gr_record_stored(gr_call *call, gr_tensor *result, gr_dtype stored,
                            gr_derivative derivative);

// The same for a result that keeps its own type.
gr_tensor *gr_record_as_is(gr_call *call, gr_tensor *result, gr_derivative derivative);

// `tensor`, if `input` wants a gradient. Saving only what backward will read saves memory.
gr_tensor *gr_saved_for(const gr_tensor *input, gr_tensor *tensor);

// What the node saved in `slot`, widened.
gr_tensor *gr_saved(const gr_node *node, int slot);

// Drops one reference to the node, which may be NULL, and frees all that only it kept alive.
void gr_node_release(gr_context *context, gr_node *node);

// ---- gradient.c

// Once all its terms have come: the gradient as the node's gr_backward_step takes it.
gr_tensor *gr_finish_gradient(gr_node *node);

// Each of the others does nothing if `node` is NULL.

// node's gradient += grad, summed over the axes that the forward pass broadcast.
void gr_accumulate(gr_node *node, gr_tensor *grad);

// node's gradient += a · b, with no temporary where the shapes allow it.
void gr_accumulate_product(gr_node *node, gr_tensor *a, gr_tensor *b, gr_precision precision);

// The node's gradient, dense and its own, for an operation that adds to a part of it.
gr_tensor *gr_gradient_to_add_to(gr_node *node);
