// The life of a cluster's shared memory. A block's exists only while the block runs, so another
// block may touch it only once it knows that the owner has started, and the owner may exit only
// once it knows that the others have finished with it.
#include "checks/state.h"

#include "base/alloc.h"

#include <string.h>

static bool make_room(sim_shared *shared, size_t bytes) {
    sim_allocation *memory = &shared->memory;
    if (memory->host && bytes <= shared->capacity)
        return true;
    gr_free(memory->host);
    size_t capacity = (bytes / GR_ALIGNMENT + 1) * GR_ALIGNMENT, words = capacity / 4;
    memory->host = gr_alloc(capacity + words * (sizeof(sim_cell) + sizeof(uint16_t) + 1), 1);
    memory->cells = memory->host ? (void *)(memory->host + capacity) : NULL;
    shared->flights = memory->host ? (void *)(memory->cells + words) : NULL;
    memory->written = memory->host ? (void *)(shared->flights + words) : NULL;
    shared->capacity = capacity;
    return memory->host != NULL;
}

static bool begin_shared(sim_shared *shared, uint32_t bytes) {
    if (!make_room(shared, bytes))
        return false;
    shared->memory.size = bytes;
    memset(shared->memory.written, 0, (bytes + 3) / 4);
    if (shared->flight_count)
        memset(shared->flights, 0, shared->capacity / 4 * sizeof *shared->flights);
    shared->flight_count = 0;
    shared->has_exited = false;
    return true;
}

bool sim_check_begin_cluster(sim_checker *checker, sim_dim3 first_block, uint32_t shared_bytes,
                             sim_fault *fault) {
    if (checker->now > SIM_LAST_TIME)
        return sim_fail(fault, SIM_UNSUPPORTED, 0, "the launch has too many blocks and barriers");
    sim_past_block *blocks = gr_grow(checker->blocks, &checker->block_capacity,
                                     checker->block_count + 1, sizeof *blocks);
    if (!blocks)
        return sim_fail(fault, SIM_NO_MEMORY, 0, "the host has no memory for another block");
    checker->blocks = blocks;
    checker->block_start = checker->block_floor = ++checker->now;
    for (int rank = 0; rank < checker->warp_count / checker->block_warps; rank++) {
        if (!begin_shared(&checker->shared[rank], shared_bytes))
            return sim_fail(fault, SIM_NO_MEMORY, 0, "the host has no room for shared memory");
        checker->shared[rank].visits_settled = checker->now;
    }
    checker->last_fence = checker->last_meeting = 0;
    checker->acquired = false;
    blocks[checker->block_count++] = (sim_past_block){.start = checker->now, .index = first_block};
    return true;
}

void sim_check_cluster_met(sim_checker *checker) {
    checker->last_meeting = ++checker->now;
}

// Even a relaxed barrier, which orders no access, tells a block that the others have come this far.
void sim_check_cluster_wait(sim_checker *checker, const sim_arrivals *arrivals, int warp) {
    sim_check_wait(checker, arrivals, warp);
    checker->shared[warp / checker->block_warps].visits_settled = checker->last_meeting;
}

bool sim_check_visit(sim_checker *checker, const sim_access *access, sim_fault *fault) {
    sim_shared *shared = &checker->shared[access->owner];
    int lane = __builtin_ctz(access->lanes);
    shared->visits[access->warp] =
        sim_record(checker->now, access->site, access->warp * SIM_WARP_SIZE + lane, 15, SIM_PLAIN);
    if (!shared->has_exited && (checker->last_meeting || checker->acquired))
        return true;
    return sim_fail(fault, SIM_RACE, lane, "%s comes %s",
                    sim_describe_access(checker, access, lane, true).text,
                    shared->has_exited
                        ? "after that block has exited"
                        : "before any barrier of the cluster, so that block may not have started");
}

static bool block_has_seen(const sim_checker *checker, int rank, uint64_t record) {
    for (int warp = rank * checker->block_warps; warp < (rank + 1) * checker->block_warps; warp++)
        if (sim_is_ordered(checker, record, warp * SIM_WARP_SIZE))
            return true;
    return false;
}

bool sim_check_end_block(sim_checker *checker, int rank, sim_fault *fault) {
    sim_shared *shared = &checker->shared[rank];
    shared->has_exited = true;
    for (int warp = 0; warp < checker->warp_count; warp++) {
        uint64_t visit = shared->visits[warp];
        if (sim_time_of(visit) >= shared->visits_settled && !block_has_seen(checker, rank, visit))
            return sim_fail(fault, SIM_RACE, 0, "the block's exit meets %s",
                            sim_describe_visit(checker, visit).text);
    }
    return true;
}
