// A product to test with: random operands in fenced memory, and the result in f64. It needs no
// test library, so that it can be built for another processor.
#pragma once

#include "gemm/gemm.h"

#include <stddef.h>

typedef enum layout {
    DENSE,
    PADDED,     // rows with gaps between them
    TRANSPOSED, // columns with gaps between them
    SCATTERED,  // no stride is 1
    REVERSED,   // both strides are negative
    REPEATED,   // every row is the same memory; not for C
    LAYOUT_COUNT,
} layout;

typedef struct product_case {
    int64_t m, n, k;
    float alpha, beta;
    layout a, b, c;
} product_case;

// What must not be read is NaN: the gaps of A and B, all of them if alpha = 0, and C if beta = 0.
// A and B end where their allocations do, so a sanitizer sees a load past them.
typedef struct product {
    gr_gemm gemm;
    float *a_memory, *b_memory, *c_memory;
    size_t c_floats; // with the gaps, and guard values on both sides
    float *old_c;    // a copy of c_memory
} product;

// Aborts if memory is short.
product product_make(product_case spec);
void product_free(product *p);

// Whether C holds the result, and nothing else was written. If not, it says why on standard error.
bool product_is_right(const product *p);
