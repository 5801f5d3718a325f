// Accesses in words, for reports.
#include "checks/state.h"

#include <inttypes.h>
#include <stdio.h>

static const char unordered_streams[] = "with no event or synchronization between them";

sim_phrase sim_describe_access(const sim_access *access, int lane, bool shared) {
    static const char *const kinds[] = {
        [SIM_READ] = "read", [SIM_WRITE] = "write", [SIM_UPDATE] = "update"};
    uint64_t address = access->addresses[lane];
    char place[128];
    if (shared)
        snprintf(place, sizeof place, "at offset %" PRId32 " of shared memory", (int32_t)address);
    else
        sim_describe_address(address, place, sizeof place);
    sim_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "the %" PRIu32 "-byte %s %s", access->size,
             kinds[access->kind], place);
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
        sim_describe_site(work->kernel, sim_site_of(record), site, sizeof site);

    if (work != checker->work) {
        snprintf(whose, sizeof whose, " of kernel %.48s in stream %" PRIu64,
                 work->kernel ? work->kernel->name : "(unloaded)", work->stream);
        missing = unordered_streams;
    } else if (time < checker->block_start) {
        sim_dim3 block = sim_block_at(checker, time)->index;
        snprintf(whose, sizeof whose, " of block (%u,%u,%u)", block.x, block.y, block.z);
        missing = "with no fence and atomic between them";
    }

    sim_dim3 shape = work->block_shape;
    sim_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s by thread (%u,%u,%u)%s at %s, %s", what,
             thread % shape.x, thread / shape.x % shape.y, thread / shape.x / shape.y, whose, site,
             missing);
    return phrase;
}

sim_phrase sim_describe_record(const sim_checker *checker, uint64_t record, bool write) {
    return describe(checker, record, write ? "a write" : "a read", "with no barrier between them");
}

sim_phrase sim_describe_flight(const sim_checker *checker, uint64_t record, bool write) {
    return describe(checker, record, write ? "an asynchronous write" : "an asynchronous read",
                    "which has not been waited for");
}
