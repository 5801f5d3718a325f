// From an instruction's addresses, in any state space, to bytes on the host.
#pragma once

#include "engine/run/machine.h"

// An address in the cluster's shared memory is an offset if it is in the block's own. Otherwise
// one more than the owner's rank stands above the offset.
enum { SIM_OFFSET_BITS = 24 };

static inline uint32_t sim_offset_of(uint64_t address) {
    return (uint32_t)address & ((1U << SIM_OFFSET_BITS) - 1);
}

static inline int sim_rank_of(const sim_warp *warp, uint64_t address) {
    int above = (int)((uint32_t)address >> SIM_OFFSET_BITS);
    return above ? above - 1 : warp->block->rank;
}

static inline uint32_t sim_cluster_address(const sim_warp *warp, int rank, uint32_t offset) {
    return (rank == warp->block->rank ? 0 : (uint32_t)(rank + 1) << SIM_OFFSET_BITS) | offset;
}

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
// all of `access` but its warp, site and owner.
bool sim_locate(sim_warp *warp, sim_space space, sim_access access, char **host);

// The same for any number of 16-byte chunks, which a warp moves as one. Of `access`, the caller
// sets the kind and whether it goes by the asynchronous proxy.
bool sim_locate_chunks(sim_warp *warp, sim_space space, sim_access access,
                       const uint64_t *addresses, int count, char **host);

// The same for one lane's run of global memory, of any length but 0.
bool sim_locate_bytes(sim_warp *warp, sim_access_kind kind, int lane, uint64_t address,
                      uint32_t count, char **host);
