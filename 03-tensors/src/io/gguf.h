// What GGUF's reader and its writer share: the file's numbers for types, and its limits.
#pragma once

enum { GR_GGUF_ALIGNMENT = 32 }; // unless the file states another
enum { GR_GGUF_MAX_NAMES = 250000 };
enum { GR_GGUF_STRING = 8, GR_GGUF_ARRAY = 9, GR_GGUF_VALUE_TYPES = 13, GR_GGUF_TENSOR_TYPES = 42 };

// The names of the types of metadata and of tensors. NULL where a number stands for none of these.
extern const char *const gr_gguf_number_types[GR_GGUF_VALUE_TYPES];
extern const char *const gr_gguf_tensor_types[GR_GGUF_TENSOR_TYPES];
