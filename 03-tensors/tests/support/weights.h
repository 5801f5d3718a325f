// Formatted tensors for tests: random blocks of any weight format, and inputs to multiply them by.
#pragma once

#include "support.h"
#include "tensor/formatted.h"

#include <gradus/quantize.h>

#define EACH_FORMAT(format) \
    for (gr_weight_format(format) = GR_WEIGHTS_F16; (format) < GR_WEIGHT_FORMATS; (format)++)

// Blocks for `count` elements, to be given to gr_free. Every bit is random but for the exponents of
// the scales, which keep the values between −2 and 2.
void *random_blocks(gr_weight_format format, int64_t count, uint64_t seed);

// A tensor with a copy of those bytes. One seed gives the same weights in every context.
gr_tensor *formatted_tensor(gr_context *owner, gr_weight_format format, gr_shape shape,
                            const void *blocks);
gr_tensor *random_weights(gr_context *owner, gr_weight_format format, gr_shape shape,
                          uint64_t seed);

// The values of random_weights, decoded on the host, as a plain tensor.
gr_tensor *plain_weights(gr_context *owner, gr_weight_format format, gr_shape shape, uint64_t seed);

// Values between −1 and 1 that rounding to 8 bits leaves as they are: each run of 32 has whole
// multiples of a power of two, and one of them is 127 times it. So a product with these is as
// accurate as any in f32, and a test can see a single wrong code. To be given to gr_free.
double *exact_values(int64_t count, uint64_t seed);
gr_tensor *exact_inputs(gr_context *owner, gr_shape shape, uint64_t seed);
