// Tensors in files: reading safetensors, .npy and GGUF, and writing safetensors and .npy.
//
//     gr_file *file = gr_file_open(context, "model.safetensors");
//     gr_tensor *weight = gr_file_load(file, "0.weight");
//     gr_file_close(file);
//
// Failures go to the context, and name the file, the tensor and the cause. Every function takes
// NULL for a file or a value that is not there. common/docs/formats.md has the types and limits.
#pragma once

#include <gradus/tensor.h>

#include <stdbool.h>

typedef struct gr_file gr_file;

// Tells the format by the file's bytes, and checks its whole directory. No tensor is read yet.
GR_API gr_file *gr_file_open(gr_context *context, const char *path);

// Ends the file's strings and values, but not the tensors loaded from it. gr_close does it too.
GR_API void gr_file_close(gr_file *file);

// "safetensors", "npy" or "gguf".
GR_API const char *gr_file_format(const gr_file *file);

// ---- Tensors, numbered in the order of the directory. The one in a .npy file is named "array".

GR_API int64_t gr_file_count(const gr_file *file);
GR_API int64_t gr_file_find(const gr_file *file, const char *name); // −1 if there is none

// Out of range these give NULL, GR_SCALAR and NULL. The shape is outermost first in every format.
GR_API const char *gr_file_name(const gr_file *file, int64_t index);
GR_API gr_shape gr_file_shape(const gr_file *file, int64_t index);
GR_API const char *gr_file_stored_type(const gr_file *file, int64_t index); // "f16", "q8_0"

// The type that the tensor is loaded as, or false if it cannot be loaded.
GR_API bool gr_file_dtype(const gr_file *file, int64_t index, gr_dtype *dtype);

// A new dense tensor on the context's device. A NULL name stands for a file's only tensor.
GR_API gr_tensor *gr_file_load(gr_file *file, const char *name);

// Overwrites `target`, which may be a parameter or a view. It has the stored shape and the type
// that gr_file_dtype gives, except that any real type converts to any other.
GR_API gr_status gr_file_load_into(gr_file *file, const char *name, gr_tensor *target);

// A read-only f32 tensor that stays as it is stored: formatted, as <gradus/quantize.h> says, or
// plain if it is stored in f32. A device that computes on the host reads it from the file's own
// pages, so the file may be closed, renamed over or deleted, but not changed in place, while the
// tensor lives. Another device gets a copy of its bytes. An f64 is rounded, and an integer refused.
GR_API gr_tensor *gr_file_map(gr_file *file, const char *name);

// ---- Metadata. A value is a row of items of one type; one that is no array has the one item 0.

typedef struct gr_metadata gr_metadata;

GR_API int64_t gr_file_key_count(const gr_file *file);
GR_API const char *gr_file_key(const gr_file *file, int64_t index);
GR_API const gr_metadata *gr_file_metadata(const gr_file *file, const char *key); // NULL if absent

// The items' type: "string", "bool", "u8" to "u64", "i8" to "i64", "f32", "f64" or "array".
GR_API const char *gr_metadata_type(const gr_metadata *value);
GR_API bool gr_metadata_is_array(const gr_metadata *value);
GR_API int64_t gr_metadata_count(const gr_metadata *value);

// These give NULL or false, and no failure, if there is no such item or it is of another kind.
// A string ends in a zero byte but may hold others, so `length`, unless NULL, gets its size.
// An integer is a bool or any whole number that fits; a real is any number.
GR_API const char *gr_metadata_string(const gr_metadata *value, int64_t index, size_t *length);
GR_API bool gr_metadata_integer(const gr_metadata *value, int64_t index, int64_t *integer);
GR_API bool gr_metadata_real(const gr_metadata *value, int64_t index, double *real);
GR_API const gr_metadata *gr_metadata_array(const gr_metadata *value, int64_t index);

// ---- Writing. A file is replaced whole or not at all. Any view can be saved.

typedef struct gr_named_tensor {
    const char *name; // UTF-8, like all text here
    gr_tensor *tensor;
} gr_named_tensor;

typedef struct gr_named_text {
    const char *name, *text;
} gr_named_text;

GR_API gr_status gr_save_safetensors(gr_context *context, const char *path,
                                     const gr_named_tensor *tensors, size_t count,
                                     const gr_named_text *metadata, size_t metadata_count);

// NumPy has no bf16, so that is written as f32.
GR_API gr_status gr_save_npy(gr_tensor *tensor, const char *path);
