// The kernels, compiled for AVX2 with FMA.
#define KERNELS gr_avx2_kernels
#include "cpu/loops.h"
