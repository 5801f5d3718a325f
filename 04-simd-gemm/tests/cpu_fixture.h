// Random views on the `cpu` back end, and the comparison of an instruction's result with `ref`'s.
// Every buffer is released when its test ends.
#pragma once

#include "backend/instruction.h"

#include <stddef.h>

// The setup and teardown of a cmocka test.
int open_cpu(void **state);
int close_cpu(void **state);

typedef enum layout {
    DENSE,
    PADDED,     // rows with gaps between them
    STRIDED,    // every other element
    TRANSPOSED, // the first axis is the adjacent one
    OUTPUT_LAYOUTS,
    SAME_ROWS = OUTPUT_LAYOUTS,
    SAME_COLUMNS,
    ONE_ELEMENT,
    INPUT_LAYOUTS,
} layout;

int64_t pick(int64_t count); // in [0, count)

// Each view has a buffer of its own, with values in [low, high) and off any vector's alignment.
gr_view random_view(gr_dtype dtype, gr_shape shape, layout order, double low, double high);
void release_views(void);

double element_of(const gr_view *view, int64_t offset);
void set_element(const gr_view *view, int64_t offset, double value);

void run_on_cpu(const gr_instruction *instruction);

// Runs the instruction on both back ends and compares the whole of the output's buffer, so that a
// stray write shows. Except for a matmul, one thread must also give the same bits as several.
void assert_like_ref(const gr_instruction *instruction, double tolerance);
