// The engine as the driver sees it: PTX in, and a kernel run to its end or to its first fault.
#pragma once

#include "checks/launch.h"

typedef struct sim_module sim_module;
typedef struct sim_instruction_set sim_instruction_set;

typedef enum sim_load_status {
    SIM_LOADED,
    SIM_BAD_PTX,
    SIM_PTX_TOO_NEW,
    SIM_WRONG_ARCHITECTURE,
    SIM_LOAD_NO_MEMORY,
} sim_load_status;

typedef struct sim_load_options {
    int architecture; // 75, 80, 89 or 90
    int newest_ptx;   // 90 for PTX 9.0
    // Places a .global or .const variable in device memory that holds `initial`, or zeros for NULL.
    // Returns its address, or 0. It lasts as long as the module.
    uint64_t (*place_variable)(void *owner, const char *name, size_t bytes, size_t alignment,
                               const void *initial, void **host);
    void *owner;
    const sim_instruction_set *instructions; // families/ptx.h has them
} sim_load_options;

// An instruction that the engine lacks is no reason to refuse a module: it faults when it is
// reached.
sim_load_status sim_module_load(const char *ptx, const sim_load_options *options,
                                sim_module **module, char *log, size_t log_size);
void sim_module_destroy(sim_module *module);

const sim_kernel *sim_module_kernel(const sim_module *module, const char *name);

// The launch is within the limits of a block and of a cluster.
// Adds to the counts of instructions and branches. printf goes to standard output.
bool sim_run(const sim_launch *launch, gpusim_counters *counters, sim_fault *fault);
