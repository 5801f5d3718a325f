// Shared memory that asynchronous work is still writing or reading.
//
// The engine moves the bytes when the work is issued. Nothing can tell: until the wait that covers
// the work, any access that could see the difference is reported.
#include "checks/state.h"

enum { BEING_WRITTEN = 1 << 15 }; // the lower bits count the readers

// To later accesses, the work is the issuing thread's, done at this moment.
static void mark(sim_checker *checker, const sim_span *span, int change) {
    sim_shared *shared = &checker->shared[span->owner];
    uint64_t record = sim_record(checker->now, span->site, span->thread, 15, SIM_PLAIN);
    for (uint32_t word = span->offset / 4; word < (span->offset + span->bytes) / 4; word++) {
        uint16_t *users = &shared->flights[word];
        sim_cell *cell = &shared->memory.cells[word];
        *users = span->writes ? (change > 0 ? BEING_WRITTEN : 0) : (uint16_t)(*users + change);
        *(span->writes ? &cell->write : &cell->read) = record;
        if (span->writes)
            shared->memory.written[word] &= ~SIM_STORED_BY_THREAD;
    }
    shared->flight_count += change;
}

void sim_check_takeoff(sim_checker *checker, const sim_span *span) {
    mark(checker, span, 1);
}

void sim_check_landing(sim_checker *checker, const sim_span *span) {
    mark(checker, span, -1);
}

bool sim_check_against_flights(const sim_checker *checker, const sim_access *access,
                               sim_fault *fault) {
    const sim_shared *shared = &checker->shared[access->owner];
    unsigned forbidden = access->kind == SIM_READ ? BEING_WRITTEN : UINT16_MAX;
    for (uint32_t rest = access->lanes; rest; rest &= rest - 1) {
        int lane = __builtin_ctz(rest);
        uint64_t start = access->addresses[lane], end = start + access->size;
        for (uint64_t at = start; at < end && at < shared->memory.size; at += 4) {
            if (!(shared->flights[at / 4] & forbidden))
                continue;
            bool write = shared->flights[at / 4] & BEING_WRITTEN;
            const sim_cell *cell = &shared->memory.cells[at / 4];
            return sim_fail(
                fault, SIM_RACE, lane, "%s meets %s",
                sim_describe_access(checker, access, lane, true).text,
                sim_describe_flight(checker, write ? cell->write : cell->read, write).text);
        }
    }
    return true;
}
