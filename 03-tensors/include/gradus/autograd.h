// Gradients. Operations on a tensor that requires one are recorded on the context's tape, and
// backward walks that tape in reverse.
#pragma once

#include <gradus/tensor.h>

#include <stdbool.h>

// Asks for the gradient of a real tensor that no recorded operation made. Returns `tensor`.
GR_API gr_tensor *gr_require_grad(gr_tensor *tensor);

// The same elements, with no gradient flowing back through them.
GR_API gr_tensor *gr_detach(gr_tensor *tensor);

// Turns recording off or on, and returns the setting as it was. It starts on.
GR_API bool gr_record_gradients(gr_context *context, bool record);

// Adds d loss / d tensor to the gradient of each tensor that requires one. `loss` has one element.
// gr_backward frees what the operations saved as it passes them; gr_backward_keep leaves the graph
// whole for another pass.
GR_API gr_status gr_backward(gr_tensor *loss);
GR_API gr_status gr_backward_keep(gr_tensor *loss);

// The gradient gathered so far; read-only zeros if none has come. It is a view of the memory that
// backward adds to, so use gr_copy to hold on to its values.
GR_API gr_tensor *gr_grad(gr_tensor *tensor);
GR_API void gr_zero_grad(gr_tensor *tensor);
