// What went wrong in a kernel, and where.
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    SIM_WARP_SIZE = 32,
    SIM_MAX_WARPS = 32,  // of a block
    SIM_MAX_CLUSTER = 8, // blocks: the most that every card with clusters allows
};

typedef struct sim_dim3 {
    uint32_t x, y, z;
} sim_dim3;

static inline uint64_t sim_volume(sim_dim3 size) {
    return (uint64_t)size.x * size.y * size.z;
}

// The place of a number in a box of that size, where x runs fastest.
static inline sim_dim3 sim_place_of(uint32_t number, sim_dim3 size) {
    return (sim_dim3){number % size.x, number / size.x % size.y, number / size.x / size.y};
}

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
