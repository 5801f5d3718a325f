// The header of a safetensors file, which is JSON. safetensors_json.c reads and writes it with
// Jansson.
#pragma once

#include "io/directory.h"

typedef struct gr_safetensors_contents {
    const gr_named_tensor *tensors;
    size_t count;
    const uint64_t *offsets; // where each tensor's data starts
    const gr_named_text *metadata;
    size_t metadata_count;
} gr_safetensors_contents;

// Fills the file's tables.
bool gr_safetensors_parse(gr_file *file, const char *json, size_t length);

// Returns JSON of `*length` bytes, to be given to gr_free.
char *gr_safetensors_describe(gr_context *context, const gr_safetensors_contents *contents,
                              size_t *length);
