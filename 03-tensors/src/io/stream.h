// Moving a tensor's elements between a file and a device, a bounded piece at a time, so that no
// second copy of the tensor is ever made.
#pragma once

#include "base/file.h"
#include "io/directory.h"

// The entry's axes as they lie in the file, from the outermost. The order is its own inverse.
gr_shape gr_stored_order(const gr_entry *entry);

// Fills `target`, which has the entry's shape, from the file. Reals are converted to its type.
bool gr_stream_in(gr_file *file, const gr_entry *entry, gr_tensor *target);

// Whether that would leave every bit of `target` as it is.
bool gr_stream_matches(gr_file *file, const gr_entry *entry, gr_tensor *target);

// Writes the elements in row-major order, as `dtype`: the tensor's own, or another real type.
// A failed write is left in the stream's error flag.
bool gr_stream_out(gr_tensor *tensor, gr_dtype dtype, FILE *stream);

// Gives `sink` the bytes of a real tensor in a weight format, in row-major order. Its rows must
// fill whole blocks. Blocks that have that format already keep their bytes; others must be encoded.
typedef bool gr_byte_sink(void *target, const void *bytes, size_t count);
bool gr_stream_weights(gr_tensor *tensor, gr_weight_format format, gr_byte_sink *sink,
                       void *target);

// Whether they have that format already.
bool gr_keeps_its_blocks(const gr_tensor *tensor, gr_weight_format format);

// Around the writing of a file. It replaces the old one only if all of it was `written`.
bool gr_save_begin(gr_context *context, gr_output *out, const char *path);
void gr_save_end(gr_context *context, gr_output *out, bool written);
