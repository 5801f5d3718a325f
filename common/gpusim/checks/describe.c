// Accesses in words, for reports.
#include "checks/state.h"

#include <inttypes.h>
#include <stdio.h>

static const char unordered_streams[] = "with no event or synchronization between them";

// Of the block of that rank, in the cluster that ran at that time.
static sim_dim3 block_index(const sim_checker *checker, uint32_t time, uint32_t rank) {
    sim_dim3 first = sim_block_at(checker, time)->index;
    sim_dim3 at = sim_place_of(rank, checker->work->cluster_shape);
    return (sim_dim3){first.x + at.x, first.y + at.y, first.z + at.z};
}

sim_phrase sim_describe_access(const sim_checker *checker, const sim_access *access, int lane,
                               bool shared) {
    static const char *const kinds[] = {
        [SIM_READ] = "read", [SIM_WRITE] = "write", [SIM_UPDATE] = "update"};
    uint64_t address = access->addresses[lane];
    char place[128];
    if (shared && access->owner != access->warp / checker->block_warps) {
        sim_dim3 block = block_index(checker, checker->now, (uint32_t)access->owner);
        snprintf(place, sizeof place,
                 "at offset %" PRId32 " of the shared memory of block (%u,%u,%u)", (int32_t)address,
                 block.x, block.y, block.z);
    } else if (shared) {
        snprintf(place, sizeof place, "at offset %" PRId32 " of shared memory", (int32_t)address);
    } else {
        sim_describe_address(address, place, sizeof place);
    }
    sim_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "the %" PRIu32 "-byte %s%s %s", access->size,
             access->by_proxy ? "asynchronous " : "", kinds[access->kind], place);
    return phrase;
}

sim_phrase sim_describe_copy(const sim_past_work *copy, bool write) {
    sim_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "a %s by a copy or memset in stream %" PRIu64 ", %s",
             write ? "write" : "read", copy->stream, unordered_streams);
    return phrase;
}

static sim_phrase describe(const sim_checker *checker, uint64_t record, const char *what,
                           const char *missing) {
    uint32_t time = sim_time_of(record), thread = sim_thread_of(record);
    const sim_past_work *work =
        time < checker->work->start ? sim_unordered_work_at(checker, time) : checker->work;
    char site[96] = "an unknown line", whose[96] = "";
    if (work->kernel && sim_site_of(record) != SIM_UNKNOWN_SITE)
        work->kernel->describe_site(work->kernel, sim_site_of(record), site, sizeof site);

    uint32_t block_threads = (uint32_t)(sim_volume(work->block_shape) + SIM_WARP_SIZE - 1) /
                             SIM_WARP_SIZE * SIM_WARP_SIZE;
    if (work != checker->work) {
        snprintf(whose, sizeof whose, " of kernel %.48s in stream %" PRIu64,
                 work->kernel ? work->kernel->name : "(unloaded)", work->stream);
        missing = unordered_streams;
    } else if (time < checker->block_start || checker->warp_count > checker->block_warps) {
        sim_dim3 block = block_index(checker, time, thread / block_threads);
        snprintf(whose, sizeof whose, " of block (%u,%u,%u)", block.x, block.y, block.z);
        if (time < checker->block_start)
            missing = "with no fence and atomic between them";
    }

    sim_dim3 at = sim_place_of(thread % block_threads, work->block_shape);
    sim_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s by thread (%u,%u,%u)%s at %s, %s", what, at.x,
             at.y, at.z, whose, site, missing);
    return phrase;
}

sim_phrase sim_describe_record(const sim_checker *checker, uint64_t record, bool write) {
    return describe(checker, record, write ? "a write" : "a read", "with no barrier between them");
}

sim_phrase sim_describe_unfenced(const sim_checker *checker, uint64_t write) {
    return describe(checker, write, "a write", "with no fence.proxy.async between them");
}

sim_phrase sim_describe_visit(const sim_checker *checker, uint64_t record) {
    return describe(checker, record, "an access to its shared memory",
                    "with no barrier between them");
}

sim_phrase sim_describe_flight(const sim_checker *checker, uint64_t record, bool write) {
    return describe(checker, record, write ? "an asynchronous write" : "an asynchronous read",
                    "which has not been waited for");
}
