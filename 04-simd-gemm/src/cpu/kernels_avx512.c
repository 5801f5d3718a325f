// The kernels, compiled for AVX-512F.
#define KERNELS gr_avx512_kernels
#include "cpu/loops.h"
