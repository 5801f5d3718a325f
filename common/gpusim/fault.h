// What went wrong in a kernel, and where.
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { SIM_WARP_SIZE = 32 };

typedef struct sim_dim3 {
    uint32_t x, y, z;
} sim_dim3;

typedef enum sim_fault_kind {
    SIM_NO_FAULT,
    SIM_OUT_OF_BOUNDS,
    SIM_MISALIGNED,
    SIM_RACE,
    SIM_UNINITIALIZED,
    SIM_BARRIER,
    SIM_UNSUPPORTED,
    SIM_TRAP,
    SIM_ASSERT,
    SIM_NO_MEMORY, // the host's
} sim_fault_kind;

typedef struct sim_fault {
    // Set by whoever finds it.
    sim_fault_kind kind;
    int lane;
    char detail[384];
    // Added by the engine on its way out. The strings are the module's.
    sim_dim3 block, thread;
    const char *file; // NULL without line information
    int line, ptx_line;
    const char *kernel_file; // if `file` is a header: the kernel's, and the line that led there
    int calling_line;
} sim_fault;

// Records the first fault. Returns false.
bool sim_fail(sim_fault *fault, sim_fault_kind kind, int lane, const char *format, ...)
    GR_PRINTF(4, 5);
