// The fence between ordinary stores to shared memory and the asynchronous proxy.
//
// wgmma and TMA reach shared memory by a path of their own, which need not see a thread's store
// even after a barrier. Somewhere on the way from the store to such a read there must be a
// fence.proxy.async: in the thread that stored, in the one that reads, or in one between them.
// So each warp has a second clock, which fences set and barriers pass on like the first.
#include "checks/state.h"

void sim_check_proxy_fence(sim_checker *checker, int warp) {
    sim_warp_clock *own = &checker->warps[warp];
    for (int other = 0; other < checker->warp_count; other++)
        own->fenced[other] =
            sim_later(own->fenced[other], sim_later(own->times[other], checker->block_floor));
    own->fenced[warp] = ++checker->now;
    checker->has_new_proxy_fence = true;
}

void sim_share_proxy_fences(sim_checker *checker) {
    if (!checker->has_new_proxy_fence)
        return;
    for (int writer = 0; writer < checker->warp_count; writer++) {
        uint32_t latest = 0;
        for (int warp = 0; warp < checker->warp_count; warp++)
            latest = sim_later(latest, checker->warps[warp].fenced[writer]);
        for (int warp = 0; warp < checker->warp_count; warp++)
            checker->warps[warp].fenced[writer] = latest;
    }
    checker->has_new_proxy_fence = false;
}

bool sim_check_proxy_read(const sim_checker *checker, const sim_access *access, sim_fault *fault) {
    const sim_allocation *memory = &checker->shared[access->owner].memory;
    const uint32_t *fenced = checker->warps[access->warp].fenced;
    for (uint32_t rest = access->lanes; rest; rest &= rest - 1) {
        int lane = __builtin_ctz(rest);
        uint64_t first = access->addresses[lane] / 4;
        for (uint64_t word = first; word < first + access->size / 4; word++) {
            uint64_t write = memory->cells[word].write;
            if (memory->written[word] & SIM_STORED_BY_THREAD &&
                sim_time_of(write) >= fenced[sim_thread_of(write) / SIM_WARP_SIZE])
                return sim_fail(fault, SIM_RACE, lane, "%s meets %s",
                                sim_describe_access(checker, access, lane, true).text,
                                sim_describe_unfenced(checker, write).text);
        }
    }
    return true;
}
