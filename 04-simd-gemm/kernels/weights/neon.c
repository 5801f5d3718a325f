// The kernels of neon.h, for any arm64.
#include "weights/weight_kernel.h"

#ifdef __aarch64__
#include "weights/neon.h"

const gr_weight_kernel gr_neon_weights = {"neon", round_rows, multiply_quantized, multiply_halves};
#endif
