// A context is one open device. It owns the tensors on it, and remembers the first failure.
//
// Failures stick: the call that fails returns NULL or a status, every later call passes the failure
// on, and the caller checks once. Nothing here prints, exits or aborts. One thread uses a context
// at a time; two contexts are independent. If a thread calls while another is inside, the context
// fails for good, and only gr_close is left to do.
#pragma once

#include <gradus/api.h>
#include <gradus/types.h>

#include <stddef.h>
#include <stdint.h>

typedef struct gr_context gr_context;
typedef struct gr_tensor gr_tensor;

// Opens "ref", "cpu" or another device of this build. "auto" or NULL takes the best one that works.
// If the device cannot be opened, the context holds that failure for good. Only when memory is
// short is the result NULL, which every function takes as a context that has failed.
GR_API gr_context *gr_open(const char *device);

// Releases the device, and every tensor, module and optimizer made on it.
GR_API void gr_close(gr_context *context);

// The device that was opened, which is how to learn what "auto" chose.
GR_API const char *gr_device_name(const gr_context *context);

// Waits for the device, and returns the context's status. A bad index shows here, or when a tensor
// is read.
GR_API gr_status gr_synchronize(gr_context *context);

// The first failure: the call, its shapes and the cause. Empty if there was none.
GR_API const char *gr_error_message(const gr_context *context);
GR_API void gr_clear_error(gr_context *context);

// Restarts the random numbers. A context starts with seed 0.
GR_API void gr_seed(gr_context *context, uint64_t seed);

// From now on, matrix products round their f32 inputs to `precision`, and so does the backward pass
// of those products. A context starts at GR_PRECISION_F32.
//
// Under GR_PRECISION_BF16 and GR_PRECISION_F16, activations are also stored in that format, and so
// are their gradients: the results of products, attention and gr_normalize, and what ReLU, GELU,
// dropout and indexing make of those. In f16, one beyond 65504 is infinite. Such a tensor is GR_F32
// in every other way: it is read, saved and combined as one, and writing to it or lending it out
// first moves it to f32 storage. Parameters, their gradients, sums, losses and all other results
// stay in f32. A parameter that a product reads also keeps a copy in the short format.
GR_API gr_status gr_set_precision(gr_context *context, gr_precision precision);

// How the device's matrix units multiply at the present precision, such as "coopmat-shared". NULL
// at f32, and if it has none for that precision: then its ordinary path computes the same rounded
// products.
GR_API const char *gr_matrix_units(const gr_context *context);

// A scope owns the tensors made between its beginning and its end, so calls nest and do not leak:
//
//     gr_scope scope = gr_scope_begin(context);
//     gr_backward(gr_mse(gr_relu(gr_matmul(x, w)), y));
//     gr_scope_end(scope);
//
// Scopes end in the reverse order of their beginning. Outside any, a tensor lasts until gr_close.
typedef struct gr_scope {
    gr_context *context;
    size_t mark;
} gr_scope;

GR_API gr_scope gr_scope_begin(gr_context *context);
GR_API void gr_scope_end(gr_scope scope);

// Ends the scope, but hands `result` to the one around it.
GR_API gr_tensor *gr_scope_return(gr_scope scope, gr_tensor *result);

// Makes a tensor outlive its scope, until a matching gr_release.
GR_API gr_tensor *gr_keep(gr_tensor *tensor);
GR_API void gr_release(gr_tensor *tensor);
