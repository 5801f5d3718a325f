// One raw instruction, run on the device and on `ref` from the same bytes.
//
// Each operand lies between guards, at an offset that is aligned to its element and no further.
// What surrounds an input reads as NaN; what surrounds the output must stay as it was.
#pragma once

#include "conformance.h"

typedef enum layout {
    DENSE,
    ALIGNED,    // dense, at the very start of its buffer
    PADDED,     // with a gap after each row
    TRANSPOSED, // the last two axes are swapped
    REVERSED,   // all axes are
    STEPPED,    // no two elements are neighbours
    // For inputs only:
    SAME_ROWS,    // stride 0 on the first axis
    SAME_COLUMNS, // stride 0 on the last
    LAYOUT_COUNT,
} layout;

enum { OUTPUT_LAYOUTS = SAME_ROWS, OUT = GR_MAX_INPUTS }; // operands 0 to 2 are the inputs

typedef struct trial {
    gr_instruction work;
    void *arrays[OUT + 1]; // NULL for a constant
    int64_t lengths[OUT + 1];
    bool in_place[GR_MAX_INPUTS]; // this input is the output itself

    // With a tolerance of 0 the results must be equal, signs of zero included. Otherwise they may
    // differ by tolerance · max(least_scale, |result|), and a half result by one more rounding.
    double tolerance, least_scale;

    gr_index_fault fault; // what the device's flag holds, before and after
} trial;

void add_operand(trial *t, int operand, gr_dtype dtype, gr_shape shape, layout how);
void add_constant(trial *t, int operand, gr_dtype dtype, gr_shape shape, double value);

// Reals between `low` and `high`; for an integer type, any bits at all.
void fill_random(trial *t, int operand, double low, double high);

// Element i gets values[i / run % count].
void fill_cycle(trial *t, int operand, const double *values, int64_t count, int64_t run);

// Element `index`, in row-major order.
void set_integer(trial *t, int operand, int64_t index, int64_t value);

// Fails the test if the two disagree or the device touches anything else. Frees the arrays.
void run_trial(trial *t);

// The same, and the output must also be these values, repeated.
void run_trial_expecting(trial *t, const double *values, int64_t count);
