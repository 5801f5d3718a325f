// Sharing host memory with other libraries, through DLPack and the Arrow C data interface.
// The structs are only named here, so their own headers may be included before or after this one.
//
// An import always takes over what it is given, even when it fails: the owner's release is called
// exactly once, when no tensor, export or device needs the memory any more. Where the memory cannot
// be shared, as on a GPU, the tensor is a copy. common/docs/exchange.md has the details.
#pragma once

#include <gradus/context.h>

struct DLManagedTensorVersioned;
struct ArrowSchema;
struct ArrowArray;

// A tensor over the memory of a DLPack 1.x tensor. It is read-only if that one is flagged so, or if
// its elements may overlap. Negative strides and unaligned elements are copied.
GR_API gr_tensor *gr_from_dlpack(gr_context *context, struct DLManagedTensorVersioned *source);

// Waits for the device, and lends out the tensor's memory until the result's deleter is called.
// That may be after gr_close, and on any thread. Fails unless the device computes in host memory.
GR_API struct DLManagedTensorVersioned *gr_to_dlpack(gr_tensor *tensor);

// A read-only tensor: [rows] over a column of numbers, [rows, size] over a fixed-size list, or a
// copy of a struct or record batch of like columns as [rows, columns]. A null is a failure.
// `array` is moved from, and so marked as released. `schema` is only read, and stays the caller's.
GR_API gr_tensor *gr_from_arrow(gr_context *context, const struct ArrowSchema *schema,
                                struct ArrowArray *array);
