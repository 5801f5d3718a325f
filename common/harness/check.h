// The checker's tools: arrays that show misuse, tolerances, and the comparison with an f64 result.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define GR_F32_ROUNDING 0x1p-24 // the largest relative error of one f32 operation

// How far an f32 sum of `length` products may be off, as a share of the sum of their magnitudes.
// The worst case grows with the length, but roundings fall on both sides, so real errors grow with
// its root. The bound holds for any order of adding, and is too tight for a 16-bit multiply.
double gr_sum_tolerance(int64_t length);

// Passes if |got − expected| <= tolerance, which NaN never is, and raises `*max_error` to that
// distance over max(1, |expected|). On failure the caller puts the value's name before the message.
bool gr_check_value(double got, double expected, double tolerance, double *max_error,
                    gr_error *error);

enum { GR_GUARD_BYTES = 4096 };

// An array between two guards. All of it starts as poison, which is NaN as a float or a double and
// negative as an integer: what was never written, or was read from outside, spoils the result.
typedef struct gr_fenced {
    void *data;
    size_t bytes;
    unsigned char *block;
    uint32_t poison;
} gr_fenced;

// `size` is 4 or 8. Returns `data`, or NULL: on a cache line, or if `skewed` one element past it.
void *gr_fenced_alloc(gr_fenced *array, int64_t count, size_t size, bool skewed, gr_error *error);
void gr_fenced_poison(gr_fenced *array);
// Fails if a guard was written to. `name` is the array's, for the message.
bool gr_fenced_check(const gr_fenced *array, const char *name, gr_error *error);
void gr_fenced_free(gr_fenced *array);

// gr_alloc, with the failure recorded.
void *gr_check_alloc(int64_t count, size_t size, gr_error *error);
