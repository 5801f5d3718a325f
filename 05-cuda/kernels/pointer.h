// A device address in a struct that both sides include: a pointer to a kernel, a number to the
// host.
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define GR_DEVICE_POINTER(type) type *
#else
#define GR_DEVICE_POINTER(type) uint64_t
#endif
