// What orders the accesses of one launch: barriers within a block, and fences with atomics.
#include "checks/state.h"

#include "base/alloc.h"

#include <string.h>

static uint32_t later(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

static uint32_t first_bits(uint32_t count) {
    return count >= 32 ? UINT32_MAX : (1U << count) - 1;
}

static bool make_room_for_shared(sim_checker *checker, size_t bytes) {
    sim_allocation *shared = &checker->shared;
    if (shared->host && bytes <= checker->shared_capacity)
        return true;
    gr_free(shared->host);
    size_t capacity = (bytes / GR_ALIGNMENT + 1) * GR_ALIGNMENT, words = capacity / 4;
    shared->host = gr_alloc(capacity + words * (sizeof(sim_cell) + sizeof(uint16_t) + 1), 1);
    shared->cells = shared->host ? (void *)(shared->host + capacity) : NULL;
    checker->flights = shared->host ? (void *)(shared->cells + words) : NULL;
    shared->written = shared->host ? (void *)(checker->flights + words) : NULL;
    checker->shared_capacity = capacity;
    return shared->host != NULL;
}

bool sim_check_begin_block(sim_checker *checker, sim_dim3 block, uint32_t shared_bytes,
                           sim_fault *fault) {
    if (checker->now > SIM_LAST_TIME)
        return sim_fail(fault, SIM_UNSUPPORTED, 0, "the launch has too many blocks and barriers");
    sim_past_block *blocks = gr_grow(checker->blocks, &checker->block_capacity,
                                     checker->block_count + 1, sizeof *blocks);
    if (blocks)
        checker->blocks = blocks;
    if (!blocks || !make_room_for_shared(checker, shared_bytes))
        return sim_fail(fault, SIM_NO_MEMORY, 0, "the host has no memory for another block");

    checker->block_start = checker->block_floor = ++checker->now;
    checker->last_fence = 0;
    checker->acquired = false;
    blocks[checker->block_count++] = (sim_past_block){.start = checker->now, .index = block};
    checker->shared.size = shared_bytes;
    memset(checker->shared.written, 0, (shared_bytes + 3) / 4);
    if (checker->flight_count)
        memset(checker->flights, 0, checker->shared_capacity / 4 * sizeof *checker->flights);
    checker->flight_count = 0;
    return true;
}

// Barriers among some members of a set, warps or lanes. rows[i][j] is the time before which
// member i is ordered after member j. What an arriving member is ordered after, it passes on.
static void arrive(uint32_t rows[32][32], sim_arrivals *arrivals, int member, uint32_t now) {
    for (int j = 0; j < 32; j++)
        arrivals->times[j] = later(arrivals->times[j], rows[member][j]);
    arrivals->times[member] = now;
}

static void leave(uint32_t rows[32][32], sim_arrivals arrivals, uint32_t members) {
    for (; members; members &= members - 1)
        for (int j = 0, member = __builtin_ctz(members); j < 32; j++)
            rows[member][j] = later(rows[member][j], arrivals.times[j]);
}

static void meet(uint32_t rows[32][32], uint32_t arrived, uint32_t waiting, uint32_t now) {
    sim_arrivals arrivals = {0};
    for (; arrived; arrived &= arrived - 1)
        arrive(rows, &arrivals, __builtin_ctz(arrived), now);
    leave(rows, arrivals, waiting);
}

void sim_check_arrive(sim_checker *checker, sim_arrivals *arrivals, int warp) {
    arrive(checker->warps, arrivals, warp, ++checker->now);
}

void sim_check_wait(sim_checker *checker, const sim_arrivals *arrivals, uint32_t waiting) {
    leave(checker->warps, *arrivals, waiting);
}

void sim_check_barrier(sim_checker *checker, uint32_t arrived, uint32_t waiting) {
    uint32_t all = first_bits((checker->threads + SIM_WARP_SIZE - 1) / SIM_WARP_SIZE);
    checker->now++;
    if ((arrived & waiting & all) == all)
        checker->block_floor = checker->now;
    else
        meet(checker->warps, arrived, waiting, checker->now);
}

void sim_check_warp_barrier(sim_checker *checker, int warp, uint32_t lanes) {
    uint32_t all = first_bits(checker->threads - warp * SIM_WARP_SIZE);
    checker->now++;
    if ((lanes & all) == all)
        checker->warps[warp][warp] = checker->now;
    else
        meet(checker->lanes[warp], lanes, lanes, checker->now);
}

// Fences are followed per block, not per thread and address. That can miss a race in a kernel
// which uses them, but never reports one that is not there.
void sim_check_fence(sim_checker *checker, int warp, uint32_t lanes) {
    (void)warp;
    if (lanes)
        checker->last_fence = ++checker->now;
}

void sim_publish(sim_checker *checker, const sim_access *access) {
    if (access->release)
        sim_check_fence(checker, access->warp, access->lanes);
    checker->blocks[checker->block_count - 1].published = checker->last_fence;
}

void sim_acquire(sim_checker *checker) {
    checker->acquired = true;
    checker->block_floor =
        later(checker->block_floor, checker->blocks[checker->block_count - 1].published);
}

const sim_past_block *sim_block_at(const sim_checker *checker, uint32_t time) {
    size_t low = 0, high = checker->block_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (checker->blocks[middle].start <= time)
            low = middle;
        else
            high = middle;
    }
    return &checker->blocks[low];
}

bool sim_is_ordered(const sim_checker *checker, uint64_t earlier, int thread) {
    uint32_t time = sim_time_of(earlier);
    if (time < checker->work->start)
        return !sim_unordered_work_at(checker, time);
    if (time < checker->block_start)
        return checker->acquired && time < sim_block_at(checker, time)->published;

    int other = sim_thread_of(earlier);
    int warp = thread / SIM_WARP_SIZE, other_warp = other / SIM_WARP_SIZE;
    if (other == thread || time < checker->block_floor || time < checker->warps[warp][other_warp])
        return true;
    return warp == other_warp &&
           time < checker->lanes[warp][thread % SIM_WARP_SIZE][other % SIM_WARP_SIZE];
}
