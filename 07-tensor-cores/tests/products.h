// Checks of one rung, on either API. They work on a back end's buffers and matmul instructions.
#pragma once

#include "backend/backend.h"

typedef struct rung_under_test {
    gr_backend *backend;
    const char *name;
    gr_precision precision;
    bool (*multiply)(const struct rung_under_test *self, const gr_instruction *matmul,
                     gr_error *error);
    const void *rung, *shape; // the caller's
} rung_under_test;

typedef enum filling { INTEGERS, RANDOM, SPECIAL } filling;

typedef struct form {
    int64_t m, n, k;
    unsigned transposed; // a bit for each of A, B and C
    bool halves;         // A and B are stored in the precision's own type
    gr_dtype c_dtype;
    bool padded;          // each line starts at a multiple of 16 elements
    int64_t gap, shift;   // after each line, and before the first
    int64_t outer, inner; // the batch's two axes, where they are not 0
    unsigned shared;      // the axes along which B repeats: 1 is the inner one, 2 the outer
    filling filling;
} form;

// Opens the device, or ends the program: as skipped if it is absent, or is emulated where
// GRADUS_HARDWARE_ONLY is set.
gr_backend *open_or_exit(const char *device);

// C = 2·A·B - 3·C, which must be exact unless the filling is random.
void check_product(const rung_under_test *self, form f);

// Halves, either way round and of odd sizes, into a C of each type. None needs packing.
void check_layouts(const rung_under_test *self);

// Small integers must give exact products, in every layout and batch, from f32 and from halves.
void check_exact_products(const rung_under_test *self);

// One exact product of dense matrices.
void check_exact_product(const rung_under_test *self, int64_t m, int64_t n, int64_t k);

// Random numbers must stay within the bound that the lesson derives.
void check_random_product(const rung_under_test *self);

// NaN and infinity must reach their own rows of C, and no others.
void check_special_values(const rung_under_test *self);
