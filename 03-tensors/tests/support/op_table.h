// Every op of the API, as one table. It drives the conformance suite and test_derivatives.c.
#pragma once

#include "support.h"

// Which operands an op takes, given the shape [..., k] of the first. This sets its arity.
typedef enum op_operands {
    ONE,
    TWO,     // the second broadcasts against the first
    PAIR,    // the second has the same shape
    PRODUCT, // the second is [..., k, n]
    AFFINE,  // a weight [n, k] and a bias [n]
    ROWS,    // two of shape [k]
    LABELS,  // integers [...] below k
} op_operands;

// Where the inputs are drawn from.
typedef enum op_domain { ANY, POSITIVE, NOT_ZERO, PROBABILITY } op_domain;

typedef enum op_trait {
    INTEGERS = 1,       // it takes integers too
    NO_GRADIENT = 2,    // its result has none
    NEEDS_AXIS = 4,     // it refuses a scalar
    NEEDS_ELEMENTS = 8, // it may refuse an empty tensor
    ADDS_AXIS = 16,     // it refuses a tensor of the highest rank
} op_trait;

// A definition is checked on operands whose every axis has this size.
enum { SIDE = 5 };

typedef struct op_arrays {
    double a[SIDE][SIDE], b[SIDE][SIDE], c[SIDE]; // labels are in b[0]
} op_arrays;

typedef struct op_row {
    const char *name;
    op_operands operands;
    op_domain domain;
    unsigned traits;
    gr_tensor *(*call)(gr_tensor *a, gr_tensor *b, gr_tensor *c);
    // Element [i][j] of a result with two axes or more, or element [i] of one with one.
    // A scalar result is the mean of this over all i and j.
    double (*define)(const op_arrays *in, int i, int j);
} op_row;

int op_arity(const op_row *op);

// Runs `test` once for each row, under the op's name and with the row as its state.
int run_for_each_op(const char *group, CMUnitTestFunction test, CMFixtureFunction setup,
                    CMFixtureFunction teardown);
