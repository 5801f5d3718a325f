// The tape's housekeeping: its memory and its errors.
#include "scalar_tape.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>

gr_tape *gr_tape_create(void) {
    gr_tape *tape = gr_alloc(1, sizeof *tape);
    if (tape)
        tape->nodes = gr_grow(NULL, &tape->capacity, 1, sizeof *tape->nodes);
    if (tape && tape->nodes)
        return tape;
    gr_free(tape);
    return NULL;
}

void gr_tape_destroy(gr_tape *tape) {
    if (tape)
        gr_free(tape->nodes);
    gr_free(tape);
}

gr_value gr_tape_grow(gr_value last) {
    gr_tape *tape = last.tape;
    gr_tape_node *nodes = NULL;
    if (tape->capacity <= GR_NO_NODE / 2) // or the doubled tape would outgrow its indices
        nodes = gr_grow(tape->nodes, &tape->capacity, tape->count + 1, sizeof *nodes);
    if (nodes) {
        tape->nodes = nodes;
        return last;
    }
    tape->count--;
    return gr_tape_fail(tape, GR_NO_MEMORY, tape->nodes[tape->count].op,
                        "the tape cannot grow past %zu values; rewind it after each step",
                        tape->count);
}

size_t gr_tape_mark(const gr_tape *tape) {
    return tape ? tape->count : 0;
}

void gr_tape_rewind(gr_tape *tape, size_t mark) {
    if (!tape || mark > tape->count) {
        gr_tape_fail(tape, GR_INVALID, "rewind", "mark %zu is past the end of a tape of %zu values",
                     mark, gr_tape_mark(tape));
        return;
    }
    tape->count = mark;
    if (tape->swept > mark)
        tape->swept = mark;
    if (tape->leading_leaves > mark)
        tape->leading_leaves = mark;
    tape->era++;
}

void gr_tape_zero_grads(gr_tape *tape) {
    for (size_t i = 0; tape && i < tape->count; i++)
        tape->nodes[i].grad = 0;
}

gr_status gr_tape_status(const gr_tape *tape) {
    return tape ? tape->error.status : GR_NO_MEMORY;
}

const char *gr_tape_error(const gr_tape *tape) {
    return tape ? tape->error.message : "there is no tape: memory was short, or none was made";
}

void gr_tape_clear_error(gr_tape *tape) {
    if (tape)
        tape->error = (gr_error){0};
}

gr_value gr_tape_fail(gr_tape *tape, gr_status status, const char *op, const char *format, ...) {
    char cause[sizeof tape->error.message];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    if (tape)
        gr_fail(&tape->error, status, "%s: %s", op, cause);
    return (gr_value){tape, GR_NO_NODE};
}

gr_value gr_tape_reject(gr_tape *tape, const char *op, gr_value value) {
    const char *cause = "was forgotten when the tape was rewound";
    if (!value.tape)
        cause = "was never made";
    else if (value.tape != tape)
        cause = "belongs to another tape";
    else if (gr_tape_index(value) == GR_NO_NODE)
        cause = "comes from a call that failed";
    return gr_tape_fail(tape, GR_INVALID, op, "a value %s", cause);
}
