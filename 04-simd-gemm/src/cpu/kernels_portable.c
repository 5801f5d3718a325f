// The kernels, compiled for what every processor of the family has: SSE2 or NEON.
#define KERNELS gr_portable_kernels
#include "cpu/loops.h"
