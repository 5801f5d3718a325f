// The checker as the driver sees it: launches and copies begin one at a time, each with a vector
// clock that says which of the earlier ones it is ordered after.
#pragma once

#include "checks/launch.h"
#include "checks/memory.h"

// Each stream puts its work on a timeline. Beyond this many, streams share them, as on hardware.
enum { SIM_TIMELINES = 64 };

// For each timeline, the ticket of the last work on it that is known to have finished.
typedef struct sim_clock {
    uint64_t tickets[SIM_TIMELINES];
} sim_clock;

typedef struct sim_order {
    uint64_t ticket; // counts all the work that was ever submitted
    int timeline;
    uint64_t stream; // its number, for reports; 0 is the default stream
    sim_clock after;
} sim_order;

// Rows of bytes within one allocation. An address of 0 stands for memory that is not the device's.
typedef struct sim_region {
    uint64_t address;
    size_t width, height, pitch;
} sim_region;

// `devices` is the set of those whose memory the kernel may touch. The checker adds to `counters`,
// and serves until the next work begins.
sim_checker *sim_check_launch(const sim_launch *launch, const sim_order *order, uint64_t devices,
                              gpusim_counters *counters);

bool sim_check_copy(const sim_region *to, const sim_region *from, const sim_order *order,
                    sim_fault *fault);

// Must be called before a kernel that has run is destroyed.
void sim_forget_kernel(const sim_kernel *kernel);
