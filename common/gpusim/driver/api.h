// The functions that the library exports: those of cuda.h and gpusim.h that it defines.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#include <gpusim.h>
#pragma GCC visibility pop

// For a symbol that only some versions of cuda.h declare.
#define SIM_EXPORT __attribute__((visibility("default")))
