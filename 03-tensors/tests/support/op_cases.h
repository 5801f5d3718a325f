// The shapes and layouts that every op is tried on, and one call of an op on one of them.
#pragma once

#include "op_table.h"

typedef enum op_layout {
    AS_STORED,
    AXES_REVERSED,
    EVERY_OTHER,    // on each axis, starting at 1
    LAST_REPEATED,  // a broadcast view
    FIRST_REPEATED, // another
} op_layout;

typedef struct op_case {
    const char *name;
    gr_shape shape; // of the first operand
    op_layout layout;
    // Set where a second operand should be broadcast by the op: bit n gives its axis n size 1.
    unsigned thin_axes;
    bool large; // too large for finite differences
} op_case;

extern const op_case op_cases[];
extern const size_t op_case_count;

typedef struct op_call {
    const op_row *op;
    op_case form;
    gr_shape shapes[3];
    gr_tensor *leaves[3]; // dense; the operands are views of them
} op_call;

// Draws the inputs as values that `drawn_as` holds exactly, and stores them as `dtype`. Every
// context gets the same ones.
op_call prepare_op(gr_context *owner, const op_row *op, op_case form, gr_dtype drawn_as,
                   gr_dtype dtype);

bool has_gradient(const op_call *call, int operand);
gr_tensor *call_op(const op_call *call);

// A sum of the result's elements, each with a weight of its own, so that no error cancels.
gr_tensor *weighted_loss(const op_call *call, gr_tensor *result);

typedef enum op_outcome { MUST_WORK, MUST_FAIL, MAY_FAIL } op_outcome;
op_outcome expected_outcome(const op_row *op, op_case form);
