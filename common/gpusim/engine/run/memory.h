// From an instruction's addresses, in any state space, to bytes on the host.
#pragma once

#include "engine/run/machine.h"

// The space that a generic address lies in. One that lies in none counts as global.
sim_space sim_space_of(uint64_t address);

// Adds up the base and the offset that sim_address appended, starting at `operand`.
static inline void sim_addresses(const sim_warp *warp, const sim_instruction *in, int operand,
                                 sim_space space, uint64_t *restrict addresses) {
    const uint64_t *base = sim_values(warp, in, operand);
    uint64_t offset = sim_values(warp, in, operand + 1)[0];
    // The small spaces may be addressed through 32-bit registers.
    uint64_t bits = space == SIM_GLOBAL || space == SIM_GENERIC ? UINT64_MAX : UINT32_MAX;
    for (int lane = 0; lane < SIM_WARP_SIZE; lane++)
        addresses[lane] = (base[lane] + offset) & bits;
}

// Checks an access of the running instruction, and fills in `host` for its lanes. The caller sets
// all of `access` but its warp and site.
bool sim_locate(sim_warp *warp, sim_space space, sim_access access, char **host);

// The same for any number of 16-byte chunks, which a warp moves as one.
bool sim_locate_chunks(sim_warp *warp, sim_space space, sim_access_kind kind,
                       const uint64_t *addresses, int count, char **host);

// The same for one lane's run of global memory, of any length but 0.
bool sim_locate_bytes(sim_warp *warp, sim_access_kind kind, int lane, uint64_t address,
                      uint32_t count, char **host);
