// Single elements in host memory: their sizes, and how one type becomes another.
//
// A real becomes a narrower real by rounding to nearest, ties to even; f16 and bf16 are reached
// through f32. A real becomes an integer by dropping its fraction and clamping to the range of i64,
// with NaN as 0. An i64 becomes a narrower integer by keeping its low bits.
#pragma once

#include <gradus/types.h>

#include <stdbool.h>
#include <stddef.h>

enum { GR_DTYPE_COUNT = GR_U8 + 1 };

size_t gr_element_size(gr_dtype dtype);
const char *gr_element_name(gr_dtype dtype);
bool gr_is_real(gr_dtype dtype);

// Element number `index` of an array of `dtype`. A real is loaded only from a real type, and an
// integer only from an integer type; either may be stored to any type.
double gr_load_real(const void *array, gr_dtype dtype, int64_t index);
int64_t gr_load_integer(const void *array, gr_dtype dtype, int64_t index);
void gr_store_real(void *array, gr_dtype dtype, int64_t index, double value);
void gr_store_integer(void *array, gr_dtype dtype, int64_t index, int64_t value);

int64_t gr_real_to_integer(double value);

uint16_t gr_f32_to_f16(float value);
float gr_f16_to_f32(uint16_t bits);
uint16_t gr_f32_to_bf16(float value);
float gr_bf16_to_f32(uint16_t bits);

// The nearest value that `precision` can hold. For tf32, ties go away from zero, as on the GPU.
float gr_round_to_precision(float value, gr_precision precision);
