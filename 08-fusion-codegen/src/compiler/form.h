// A kernel in two parts. Its form is what the generated code depends on: values, and the pattern of
// each array's strides. Its job is the rest: sizes, strides, offsets and arrays, which reach the
// code as a list of 64-bit words. So a longer sequence or another place in a cache needs no new
// code.
#pragma once

#include "compiler/graph.h"

enum {
    GR_MOST_VALUES = 320,
    GR_MOST_PORTS = 64,
    GR_MOST_LAYOUTS = 24,
    GR_MOST_WORDS = 120, // of one launch
    GR_EPILOGUE_WORDS = 48,
};

// The first words of every job. A GPU's launcher fills in the first two.
enum { GR_BLOCKS_WORD, GR_TEAM_WORD, GR_ROWS_WORD, GR_COLUMNS_WORD, GR_FIXED_WORDS };

typedef enum gr_value_kind {
    GR_CONSTANT, // its bits are the job's constant number `in[0]`
    GR_LOAD,     // from port number `in[0]`
    GR_PLACE,    // the element's, or at the level of rows the row's
    GR_PRODUCT,  // the matmul's result, in its epilogue
    GR_APPLY,    // the gr_map_op `op`
    GR_CONVERT,  // to the other arithmetic
    GR_NARROW,   // to what the gr_dtype `op` holds
    GR_FOLD,     // a row, by the gr_reduce_op `op`
} gr_value_kind;

// How often a value changes, and so in which loop it is computed.
typedef enum gr_level { GR_ONCE, GR_PER_ROW, GR_PER_ELEMENT } gr_level;

typedef struct gr_value {
    uint8_t kind, op, level;
    uint8_t integer; // it is an i64, and otherwise an f32
    int16_t phase;   // how many passes over the row must have ended before it is known
    int16_t in[GR_MAX_INPUTS];
} gr_value;

typedef enum gr_port_use {
    GR_READ,
    GR_WRITE,
    GR_WRITE_ROW,   // once for each row
    GR_ADD_COLUMNS, // the value is added to its column's sum
} gr_port_use;

// An array as a kernel sees it.
typedef struct gr_port {
    uint8_t use, dtype, layout, word; // the word has its address
    int16_t value;                    // that is written
} gr_port;

// For each axis, a stride of 0, of 1, or else the number of the word that has it.
typedef struct gr_layout {
    uint8_t strides[GR_MOST_AXES];
} gr_layout;

// It has no padding and starts as zeros, so forms can be compared as bytes.
typedef struct gr_form {
    int16_t axes; // the last is the columns; the sizes of all but it and the first follow the fixed
                  // words
    int16_t phases;              // passes over each row, before the last one that stores
    int16_t is_epilogue, result; // the value that the matmul stores in C
    int16_t value_count, port_count, layout_count, constant_count, word_count;
    gr_port ports[GR_MOST_PORTS];
    gr_layout layouts[GR_MOST_LAYOUTS];
    gr_value values[GR_MOST_VALUES];
} gr_form;

enum { GR_MOST_CONSTANTS = 64 };

typedef struct gr_kernel gr_kernel;

typedef struct gr_fused_job {
    gr_kernel *kernel;
    // An address is an offset in bytes here, to which its array's is added for each launch.
    int64_t words[GR_MOST_WORDS];
    int64_t constants[GR_MOST_CONSTANTS];
    int arrays[GR_MOST_PORTS];
    int64_t spans[GR_MOST_PORTS]; // the bytes from each port's first element to the end of its last
    int64_t traffic;              // the bytes that it reads and writes
} gr_fused_job;

// lowering.c. Returns false if the group needs more than a kernel may have.
// For an epilogue, `*target` becomes the op to whose result's place the matmul should write.
bool gr_lower(const gr_graph *graph, const gr_op_group *group, gr_form *form, gr_fused_job *job,
              int *target);

static inline size_t gr_form_bytes(const gr_form *form) {
    return offsetof(gr_form, values) + (size_t)form->value_count * sizeof(gr_value);
}
