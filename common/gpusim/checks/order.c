// What orders the accesses of one launch: barriers within a cluster, and fences with atomics.
#include "checks/state.h"

#include <string.h>

static uint32_t first_bits(uint32_t count) {
    return count >= 32 ? UINT32_MAX : (1U << count) - 1;
}

// What a warp is ordered after, it passes on at a barrier.
static void merge(const sim_checker *checker, sim_warp_clock *into, const sim_warp_clock *from) {
    for (int warp = 0; warp < checker->warp_count; warp++) {
        into->times[warp] = sim_later(into->times[warp], from->times[warp]);
        into->fenced[warp] = sim_later(into->fenced[warp], from->fenced[warp]);
    }
}

void sim_check_arrive(sim_checker *checker, sim_arrivals *arrivals, int warp) {
    merge(checker, arrivals, &checker->warps[warp]);
    arrivals->times[warp] = ++checker->now;
}

void sim_check_relaxed_arrive(sim_checker *checker, sim_arrivals *arrivals, int warp) {
    if (checker->fences[warp] < checker->block_start)
        return;
    uint32_t own = sim_later(arrivals->times[warp], checker->fences[warp]);
    merge(checker, arrivals, &checker->warps[warp]);
    arrivals->times[warp] = own;
}

void sim_check_wait(sim_checker *checker, const sim_arrivals *arrivals, int warp) {
    merge(checker, &checker->warps[warp], arrivals);
}

void sim_check_barrier(sim_checker *checker, int rank, uint32_t arrived, uint32_t waiting) {
    uint32_t all = first_bits((uint32_t)checker->block_warps);
    if ((arrived & waiting & all) == all && checker->block_warps == checker->warp_count) {
        checker->block_floor = ++checker->now;
        sim_share_proxy_fences(checker);
        return;
    }
    sim_arrivals arrivals = {0};
    int first = rank * checker->block_warps;
    for (; arrived; arrived &= arrived - 1)
        sim_check_arrive(checker, &arrivals, first + __builtin_ctz(arrived));
    for (; waiting; waiting &= waiting - 1)
        sim_check_wait(checker, &arrivals, first + __builtin_ctz(waiting));
}

// The same among some lanes of a warp. Lane i is ordered after what lane j did before rows[i][j].
static void meet(uint32_t rows[SIM_WARP_SIZE][SIM_WARP_SIZE], uint32_t lanes, uint32_t now) {
    uint32_t times[SIM_WARP_SIZE] = {0};
    for (uint32_t rest = lanes; rest; rest &= rest - 1)
        for (int j = 0, lane = __builtin_ctz(rest); j < SIM_WARP_SIZE; j++)
            times[j] = lanes >> j & 1 ? now : sim_later(times[j], rows[lane][j]);
    for (uint32_t rest = lanes; rest; rest &= rest - 1)
        memcpy(rows[__builtin_ctz(rest)], times, sizeof times);
}

void sim_check_warp_barrier(sim_checker *checker, int warp, uint32_t lanes) {
    uint32_t all = first_bits(checker->threads - warp % checker->block_warps * SIM_WARP_SIZE);
    checker->now++;
    if ((lanes & all) == all)
        checker->warps[warp].times[warp] = checker->now;
    else
        meet(checker->lanes[warp], lanes, checker->now);
}

// Fences are followed per cluster, not per thread and address. That can miss a race in a kernel
// which uses them, but never reports one that is not there.
void sim_check_fence(sim_checker *checker, int warp, uint32_t lanes) {
    if (lanes)
        checker->fences[warp] = checker->last_fence = ++checker->now;
}

void sim_publish(sim_checker *checker, const sim_access *access) {
    if (access->release)
        sim_check_fence(checker, access->warp, access->lanes);
    checker->blocks[checker->block_count - 1].published = checker->last_fence;
}

void sim_acquire(sim_checker *checker) {
    checker->acquired = true;
    sim_share_proxy_fences(checker);
    checker->block_floor =
        sim_later(checker->block_floor, checker->blocks[checker->block_count - 1].published);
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
    if (other == thread || time < checker->block_floor ||
        time < checker->warps[warp].times[other_warp])
        return true;
    return warp == other_warp &&
           time < checker->lanes[warp][thread % SIM_WARP_SIZE][other % SIM_WARP_SIZE];
}
