// The parts of an ONNX file. A graph is the text of its message, to which each of these adds.
#pragma once

#include "base/string_buffer.h"

#include <jansson.h>
#include <stdio.h>

typedef enum onnx_type {
    ONNX_FLOAT = 1,
    ONNX_INT64 = 7,
    ONNX_STRING = 8,
    ONNX_BOOL = 9,
    ONNX_DOUBLE = 11
} onnx_type;

typedef struct onnx_node {
    const char *op, *output, *inputs[3];
    struct {
        const char *name;
        int64_t value;
    } attributes[2];
} onnx_node;

void onnx_put(gr_string_buffer *graph, onnx_node node);

// A node that gives each string its integer in the object `places`, and any other −1.
void onnx_look_up(gr_string_buffer *graph, const char *output, const char *input, json_t *places);

// With no rows it is a vector.
void onnx_constant(gr_string_buffer *graph, const char *name, onnx_type element, int64_t rows,
                   int64_t columns, const void *values);

// Declares [N, columns], or with no columns [N].
void onnx_port(gr_string_buffer *graph, bool is_input, const char *name, onnx_type element,
               int64_t columns);

// Frees the graph. Each member of `metadata` is stored as JSON. False if memory is short.
bool onnx_write(FILE *out, gr_string_buffer *graph, bool looks_up, json_t *metadata);
