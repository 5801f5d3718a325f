// The trace: the instructions that have been given and not yet run.
//
// It is kept as a string of numbers, in which a buffer is named by the order of its first use. Two
// training steps therefore have the same trace, whatever their data, and comparing two is a memcmp.
#pragma once

#include "compiler/page.h"
#include "tensor/instruction.h"

// An instruction's operands: its inputs, and then these.
enum { GR_OUT = GR_MAX_INPUTS, GR_FAULT, GR_OPERANDS };

enum { GR_NONE = -1 };

// What the recorder hands out as a gr_buffer. It gets memory only if something has to be kept in
// it.
typedef struct gr_virtual {
    size_t bytes;
    gr_buffer *real; // the device's, or NULL
    int holders;     // its owner, the trace, and replays
    int number;      // in the trace, or GR_NONE
    bool released;   // by its owner
    bool shared;     // its memory is the caller's too
} gr_virtual;

// What the compiler needs to know of a buffer. A sealed trace ends in one for each.
typedef struct gr_buffer_facts {
    int64_t bytes;
    int32_t has_memory, survives;
} gr_buffer_facts;

typedef struct gr_trace {
    int64_t *words;
    size_t size, capacity;
    int length, buffer_count; // instructions, and buffers
} gr_trace;

// `numbers` are those of the operands' buffers, or GR_NONE.
bool gr_trace_append(gr_trace *trace, const gr_instruction *work, const int numbers[GR_OPERANDS]);

bool gr_trace_seal(gr_trace *trace, gr_virtual *const *buffers);
gr_buffer_facts gr_trace_facts(const gr_trace *sealed, int number);

// Reads the instruction at word `*at`, and moves that on. Its views have no buffers.
void gr_trace_read(const gr_trace *trace, size_t *at, gr_instruction *work,
                   int numbers[GR_OPERANDS]);

// "mul_add", "sum", "matmul"
const char *gr_op_name(const gr_instruction *work);
const char *gr_map_name(gr_map_op op);

// "a3 f32 [2, 3] = mul(a1, 0.5)", where `letter` stands before each number.
void gr_print_instruction(gr_page *page, const gr_instruction *work, const int *numbers,
                          char letter);
void gr_print_trace(gr_page *page, const gr_trace *sealed);
