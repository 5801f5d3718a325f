// Checks of one rung, on either API. They work on a back end's buffers and matmul instructions.
#pragma once

#include "tensor/backend.h"

typedef struct rung_under_test {
    gr_backend *backend;
    const char *name;
    gr_precision precision;
    bool (*multiply)(const struct rung_under_test *self, const gr_instruction *matmul,
                     gr_error *error);
    const void *rung, *shape; // the caller's
} rung_under_test;

// Opens the device, or ends the program: as skipped if it is absent, or is emulated where
// GRADUS_HARDWARE_ONLY is set.
gr_backend *open_or_exit(const char *device);

// Small integers must give exact products, in every layout and batch, from f32 and from halves.
void check_exact_products(const rung_under_test *self);

// One exact product of dense matrices.
void check_exact_product(const rung_under_test *self, int64_t m, int64_t n, int64_t k);

// Random numbers must stay within the bound that the lesson derives.
void check_random_product(const rung_under_test *self);

// NaN and infinity must reach their own rows of C, and no others.
void check_special_values(const rung_under_test *self);
