// The kernels of neon.h, compiled with the dot-product instructions of Armv8.2.
#include "weights/weight_kernel.h"

#ifdef __aarch64__
#include "weights/neon.h"

const gr_weight_kernel gr_neon_dot_weights = {"neon with sdot", round_rows, multiply_quantized,
                                              multiply_halves};
#endif
