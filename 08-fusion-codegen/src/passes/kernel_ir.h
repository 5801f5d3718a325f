// A kernel in two parts. Its intermediate representation (IR) is what the generated code depends
// on: values, and the pattern of each array's strides. Its launch arguments are the rest: sizes,
// strides, offsets and arrays, which reach the code as a list of 64-bit words. So a longer sequence
// or another place in a cache needs no new code.
#pragma once

#include "passes/graph.h"

enum {
    GR_MOST_VALUES = 320,
    GR_MOST_OPERANDS = 64,
    GR_MOST_LAYOUTS = 24,
    GR_MOST_WORDS = 120,  // of one kernel's arguments
    GR_BATCH_WORDS = 512, // of all that share a launch, on any device
    GR_EPILOGUE_WORDS = 48,
};

// The first words of all launch arguments. The first two are a GPU's: its blocks, and the
// logarithm of a team's threads.
enum { GR_BLOCKS_WORD, GR_TEAM_WORD, GR_ROWS_WORD, GR_COLUMNS_WORD, GR_FIXED_WORDS };

typedef enum gr_value_kind {
    GR_CONSTANT,      // its bits are the launch arguments' constant number `in[0]`
    GR_LOAD,          // from operand number `in[0]`
    GR_PLACE,         // the element's, or at the level of rows the row's
    GR_COLUMN,        // the element's
    GR_PRODUCT,       // the matmul's result, in its epilogue
    GR_APPLY,         // the gr_map_op `op`
    GR_CONVERT,       // to the other arithmetic
    GR_NARROW,        // to what the gr_dtype `op` holds
    GR_ROW_REDUCTION, // of a row, by the gr_reduce_op `op`
} gr_value_kind;

// How often a value changes, and so in which loop it is computed.
typedef enum gr_level { GR_ONCE, GR_PER_ROW, GR_PER_ELEMENT } gr_level;

typedef struct gr_value {
    uint8_t kind, op, level;
    uint8_t integer; // it is an i64, and otherwise an f32
    int16_t phase;   // how many passes over the row must have ended before it is known
    int16_t in[GR_MAX_INPUTS];
} gr_value;

typedef enum gr_operand_use {
    GR_READ,
    GR_WRITE,
    GR_WRITE_ROW,   // once for each row
    GR_ADD_COLUMNS, // the value is added to its column's sum
} gr_operand_use;

// An array as a kernel sees it.
typedef struct gr_operand {
    uint8_t use, dtype, layout, word; // the word has its address
    int16_t value;                    // that is written
    int16_t is_read_only;             // for a GPU: nothing in the kernel writes its array
} gr_operand;

// For each axis, a stride of 0, of 1, or else the number of the word that has it.
typedef struct gr_layout {
    uint8_t strides[GR_MOST_AXES];
} gr_layout;

// It has no padding and starts as zeros, so two can be compared as bytes.
typedef struct gr_kernel_ir {
    int16_t axes; // the last is the columns; the sizes of all but it and the first follow the fixed
                  // words
    int16_t phases; // passes over each row, before the last one that stores
    int16_t sums_columns;
    int16_t is_epilogue, result; // the value that the matmul stores in C
    int16_t value_count, operand_count, layout_count, constant_count, word_count;

    // For a GPU: see teams.c.
    int16_t threads;     // of a block
    int16_t run;         // the neighbouring elements that a thread moves at once
    int16_t is_ragged;   // a row's last run is cut short
    int16_t slots;       // of a gr_row_team
    int16_t held_strips; // that are all of a row and stay in registers, or 0 if it is too long
    int16_t is_wide;     // its indices have 64 bits
    // Unless they do, the words for dividing: by a row's runs or strips, and by each middle axis.
    int16_t reciprocals[GR_MOST_AXES];

    gr_operand operands[GR_MOST_OPERANDS];
    gr_layout layouts[GR_MOST_LAYOUTS];
    gr_value values[GR_MOST_VALUES];
} gr_kernel_ir;

enum { GR_MOST_CONSTANTS = 64 };

typedef struct gr_kernel gr_kernel;

typedef struct gr_launch_arguments {
    gr_kernel *kernel;
    // An address is an offset in bytes here, to which its array's is added for each launch.
    int64_t words[GR_MOST_WORDS];
    int64_t constants[GR_MOST_CONSTANTS];
    int arrays[GR_MOST_OPERANDS];
    int64_t spans[GR_MOST_OPERANDS]; // the bytes from each operand's first element to the end of
                                     // its last
    int64_t traffic;                 // the bytes that it reads and writes
} gr_launch_arguments;

// lowering.c. Returns false if the group needs more than a kernel may have.
// For an epilogue, `*target` becomes the op to whose result's place the matmul should write.
bool gr_lower(const gr_graph *graph, const gr_op_group *group, gr_fusing fusing, gr_kernel_ir *ir,
              gr_launch_arguments *arguments, int *target);

// teams.c. Lowering's last step for a GPU. False if there are too many words.
bool gr_share_among_threads(gr_kernel_ir *ir, gr_launch_arguments *arguments, gr_fusing fusing);

// Whether a GPU's threads go by rows, and not by elements.
static inline bool gr_has_teams(const gr_kernel_ir *ir) {
    return ir->phases || ir->sums_columns;
}

// Whether the operand is read or written anew in each column.
static inline bool gr_moves_per_element(const gr_kernel_ir *ir, int operand) {
    const gr_operand *o = &ir->operands[operand];
    return o->use == GR_WRITE ||
           (o->use == GR_READ && ir->layouts[o->layout].strides[ir->axes - 1]);
}

static inline size_t gr_ir_bytes(const gr_kernel_ir *ir) {
    return offsetof(gr_kernel_ir, values) + (size_t)ir->value_count * sizeof(gr_value);
}
