// The trace: the instructions that have been given and not yet run.
//
// It is kept as an array of numbers, in which a buffer is named by the order of its first use. Two
// training steps therefore have the same trace, whatever their data, and comparing two is a memcmp.
#pragma once

#include "backend/instruction.h"
#include "base/string_buffer.h"

// An instruction's operands are numbered, with those that it writes last. A primitive has places
// for its inputs, and then these.
enum { GR_OUT = GR_MAX_INPUTS, GR_FAULT, GR_OPERANDS };
// A compound has places for its inputs, and then for its outputs. No instruction has more.
enum { GR_COMPOUND_OPERANDS = GR_COMPOUND_INPUTS + GR_COMPOUND_OUTPUTS };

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
    bool constant;   // its memory cannot be written

    // For the interpreter.
    int successor;  // the number of the first buffer that appears after this one's last use
    bool passed_on; // `real` has become a later buffer's
    struct gr_virtual *predecessors, *next_idle;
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
    int together;             // the last instructions, which must all run or none
    bool sealed;

    // A hash of the ops and their buffers, which no size, offset or constant changes.
    uint64_t outline;
    int maps;         // and reductions: the instructions that can be fused
    double map_bytes; // that they write
} gr_trace;

static inline int gr_operand_count(const gr_instruction *work) {
    return work->kind == GR_COMPOUND ? GR_COMPOUND_OPERANDS : GR_OPERANDS;
}

static inline int gr_first_output(const gr_instruction *work) {
    return work->kind == GR_COMPOUND ? GR_COMPOUND_INPUTS : GR_OUT;
}

// Whether it has the operand GR_FAULT.
static inline bool gr_is_indexed(const gr_instruction *work) {
    return work->kind == GR_GATHER || work->kind == GR_SCATTER_ADD;
}

// Whether it reads its output too.
static inline bool gr_accumulates(const gr_instruction *work) {
    return work->kind == GR_SCATTER_ADD || (work->kind == GR_MATMUL && work->matmul.beta != 0);
}

// NULL for a place that the compound leaves unused.
gr_view *gr_compound_view(gr_compound *compound, int operand);

static inline gr_buffer **gr_buffer_of(gr_instruction *work, int operand) {
    if (work->kind == GR_COMPOUND)
        return &gr_compound_view(work->compound, operand)->buffer;
    return operand == GR_FAULT ? &work->indexed.fault
           : operand == GR_OUT ? &work->out.buffer
                               : &work->in[operand].buffer;
}

// `numbers` are those of the operands' buffers, or GR_NONE.
bool gr_trace_append(gr_trace *trace, const gr_instruction *work, const int *numbers);

bool gr_trace_seal(gr_trace *trace, gr_virtual *const *buffers);
uint64_t gr_trace_hash(const gr_trace *trace, uint64_t seed);
gr_buffer_facts gr_trace_facts(const gr_trace *sealed, int number);

// Reads the instruction at word `*at`, and moves that on. Its views have no buffers. A compound
// one is read into `room`.
void gr_trace_read(const gr_trace *trace, size_t *at, gr_instruction *work, gr_compound *room,
                   int numbers[GR_COMPOUND_OPERANDS]);

// "mul_add", "sum", "matmul"
const char *gr_op_name(const gr_instruction *work);
const char *gr_map_name(gr_map_op op);

// "a3 f32 [2, 3] = mul(a1, 0.5)", where `letter` stands before each number.
void gr_print_instruction(gr_string_buffer *out, const gr_instruction *work, const int *numbers,
                          char letter);
void gr_print_trace(gr_string_buffer *out, const gr_trace *sealed);
