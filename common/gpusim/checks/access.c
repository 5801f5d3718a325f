// The checks on each access of a kernel to global or shared memory. This is the hot path.
#include "checks/state.h"

#include <stdio.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// One warp's access, on its way through the checks.
typedef struct visit {
    sim_checker *checker;
    const sim_access *access;
    char **host;
    sim_fault *fault;
    bool shared;
} visit;

static bool fail(const visit *v, sim_fault_kind kind, int lane, const char *why) {
    return sim_fail(v->fault, kind, lane, "%s %s",
                    sim_describe_access(v->checker, v->access, lane, v->shared).text, why);
}

static bool holds(const sim_allocation *allocation, uint64_t address, uint32_t size) {
    uint64_t offset = address - allocation->address;
    return offset < allocation->size && size <= allocation->size - offset;
}

// The slow way to a lane's memory, with the reason if it has none.
static sim_allocation *find_memory(const visit *v, int lane) {
    sim_checker *checker = v->checker;
    uint64_t address = v->access->addresses[lane];
    sim_allocation *allocation =
        v->shared ? &checker->shared[v->access->owner].memory : sim_allocation_at(address);
    char why[96];
    if (!allocation || !holds(allocation, address, v->access->size)) {
        snprintf(why, sizeof why, "lies outside the block's %zu bytes",
                 checker->shared->memory.size);
        fail(v, SIM_OUT_OF_BOUNDS, lane, v->shared ? why : "is not allowed");
    } else if (address % v->access->size) {
        fail(v, SIM_MISALIGNED, lane, "is not on a multiple of its size");
    } else if (allocation->device != SIM_HOST && !(checker->devices >> allocation->device & 1)) {
        snprintf(why, sizeof why, "is on device %d, and peer access to that is not enabled",
                 allocation->device);
        fail(v, SIM_OUT_OF_BOUNDS, lane, why);
    } else if (!sim_add_cells(allocation)) {
        fail(v, SIM_NO_MEMORY, lane, "cannot be checked, for lack of host memory");
    } else {
        allocation->last_launch = checker->now;
        return checker->cached[v->access->site % SIM_CACHED_SITES] = allocation;
    }
    return NULL;
}

static uint8_t stored_byte(const sim_access *access, int lane, uint32_t at) {
    return access->stored[at / access->element_size][lane] >> at % access->element_size * 8;
}

// Whether a lane stores to this word what an earlier write of the launch has stored.
static bool stores_the_same(const visit *v, int lane, uint32_t word, uint64_t earlier) {
    const sim_access *access = v->access;
    if (!access->stored)
        return sim_site_of(earlier) == access->site;
    // What a lower lane stores by this very instruction is not in memory yet.
    int lower = lane - 1;
    while (lower >= 0 &&
           !(access->lanes >> lower & 1 && access->addresses[lower] == access->addresses[lane]))
        lower--;
    for (uint32_t at = 4 * word; at < 4 * word + 4 && at < access->size; at++) {
        uint8_t there = lower < 0 ? (uint8_t)v->host[lane][at] : stored_byte(access, lower, at);
        if (there != stored_byte(access, lane, at))
            return false;
    }
    return true;
}

static bool conflict(const sim_checker *checker, uint64_t earlier, uint64_t record) {
    return sim_bytes_of(earlier) & sim_bytes_of(record) &&
           !sim_is_ordered(checker, earlier, sim_thread_of(record));
}

static bool is_strong(uint64_t record) {
    return sim_manner_of(record) == SIM_STRONG || sim_manner_of(record) == SIM_SWAP;
}

static bool fail_race(const visit *v, int lane, uint64_t earlier, bool write) {
    return sim_fail(v->fault, SIM_RACE, lane, "%s meets %s",
                    sim_describe_access(v->checker, v->access, lane, v->shared).text,
                    sim_describe_record(v->checker, earlier, write).text);
}

// The slow way to check a word: one of its records is recent, and another thread's.
static bool judge(const visit *v, int lane, uint32_t word, sim_cell *cell, uint64_t record) {
    sim_checker *checker = v->checker;
    sim_access_kind kind = v->access->kind;
    uint32_t oldest = v->shared ? checker->block_start : checker->work_floor;
    uint64_t write = sim_time_of(cell->write) >= oldest ? cell->write : 0;
    uint64_t read = sim_time_of(cell->read) >= oldest ? cell->read : 0;
    bool this_launch = sim_time_of(write) >= checker->work->start;

    if (is_strong(write) && is_strong(record)) {
        if (kind != SIM_WRITE && this_launch)
            sim_acquire(checker);
    } else if (conflict(checker, write, record)) {
        if (kind == SIM_WRITE && this_launch && stores_the_same(v, lane, word, write)) {
            cell->write = record | SIM_AGREED;
            return true;
        }
        if (kind != SIM_READ || !this_launch ||
            (sim_manner_of(write) != SIM_SWAP && sim_manner_of(write) != SIM_AGREED))
            return fail_race(v, lane, write, true);
    }

    if (kind == SIM_READ) {
        // Of two reads that nothing orders, keep another warp's: a later write is likelier to be
        // this warp's own.
        bool own = sim_time_of(read) >= checker->block_start &&
                   sim_thread_of(read) / SIM_WARP_SIZE == v->access->warp;
        if (own || !conflict(checker, read, record))
            cell->read = record;
        return true;
    }
    bool excused = sim_manner_of(record) == SIM_SWAP || (is_strong(read) && is_strong(record));
    if (!excused && conflict(checker, read, record))
        return fail_race(v, lane, read, false);
    cell->write = record;
    return true;
}

// The times that tell at a glance whether a record can be ignored.
typedef struct floors {
    uint32_t work, block_start, block;
} floors;

ALWAYS_INLINE bool is_settled(uint64_t earlier, int thread, floors floor, bool shared) {
    uint32_t time = sim_time_of(earlier);
    if (shared)
        return time < floor.block || sim_thread_of(earlier) == thread;
    return time < floor.work ||
           (time >= floor.block_start && (time < floor.block || sim_thread_of(earlier) == thread));
}

// Written once for every space, kind and class of size, and compiled once for each.
ALWAYS_INLINE bool check_lanes(const visit *v, bool shared, bool reading, uint32_t size) {
    sim_checker *checker = v->checker;
    const sim_access *access = v->access;
    const uint32_t words = (size + 3) / 4;
    const floors floor = {checker->work_floor, checker->block_start, checker->block_floor};
    const sim_manner manner = access->swap ? SIM_SWAP : access->strong ? SIM_STRONG : SIM_PLAIN;
    const uint64_t blank = sim_record(checker->now, access->site, 0, 0, manner);
    const uint32_t launch_start = checker->work->start;
    uint32_t new_words = 0; // that the launch had not read, or had not written
    const bool needs_value = access->kind != SIM_WRITE;
    sim_allocation *memory = shared ? &checker->shared[v->access->owner].memory
                                    : checker->cached[access->site % SIM_CACHED_SITES];

    for (uint32_t rest = access->lanes; rest; rest &= rest - 1) {
        int lane = __builtin_ctz(rest), thread = access->warp * SIM_WARP_SIZE + lane;
        uint64_t address = access->addresses[lane];
        if (!memory || !holds(memory, address, size) || address & (size - 1)) {
            memory = find_memory(v, lane);
            if (!memory)
                return false;
        }
        v->host[lane] = memory->host + (address - memory->address);
        if (!shared && memory->last_copy >= floor.work &&
            !sim_check_against_copies(checker, access, lane, v->fault))
            return false;

        size_t first = address / 4 - memory->address / 4;
        unsigned bytes = size >= 4 ? 15 : ((1U << size) - 1) << address % 4;
        uint64_t record = blank | sim_record(0, 0, thread, bytes, SIM_PLAIN);
        sim_cell *cells = memory->cells + first;
        uint8_t *written = memory->written ? memory->written + first : NULL;
        for (uint32_t word = 0; word < words; word++) {
            sim_cell *cell = &cells[word];
            new_words += !shared && sim_time_of(reading ? cell->read : cell->write) < launch_start;
            if (!is_settled(cell->write, thread, floor, shared)) {
                if (!judge(v, lane, word, cell, record))
                    return false;
            } else if (is_settled(cell->read, thread, floor, shared)) {
                *(reading ? &cell->read : &cell->write) = record;
            } else if (reading && sim_time_of(cell->read) >= launch_start) {
                // Reads never race with each other. Of a warp's lanes, keep the last: it is the
                // first that is likely to write next.
                if (sim_same_instruction(cell->read, record))
                    cell->read = record;
            } else if (!judge(v, lane, word, cell, record)) {
                return false;
            }
            if (!written)
                continue;
            if (needs_value && (written[word] & bytes) != bytes)
                return fail(v, SIM_UNINITIALIZED, lane, "finds bytes that were never written");
            if (!reading)
                written[word] |= bytes | (shared ? SIM_STORED_BY_THREAD : 0);
        }
    }
    *(reading ? &checker->counters->distinct_load_bytes
              : &checker->counters->distinct_store_bytes) += 4 * (uint64_t)new_words;
    if (access->strong && !reading)
        sim_publish(checker, access);
    return true;
}

ALWAYS_INLINE bool check_access(const visit *v, bool shared) {
    uint32_t size = v->access->size;
    if (v->access->kind == SIM_READ)
        return size == 4 ? check_lanes(v, shared, true, 4) : check_lanes(v, shared, true, size);
    return size == 4 ? check_lanes(v, shared, false, 4) : check_lanes(v, shared, false, size);
}

bool sim_check_global(sim_checker *checker, const sim_access *access, char **host,
                      sim_fault *fault) {
    visit v = {checker, access, host, fault, false};
    sim_count_sectors(access, checker->counters);
    return check_access(&v, false);
}

bool sim_check_shared(sim_checker *checker, const sim_access *access, char **host,
                      sim_fault *fault) {
    visit v = {checker, access, host, fault, true};
    sim_count_bank_conflicts(access, checker->counters);
    bool own = access->owner == access->warp / checker->block_warps;
    return (own || sim_check_visit(checker, access, fault)) &&
           (!checker->shared[access->owner].flight_count ||
            sim_check_against_flights(checker, access, fault)) &&
           check_access(&v, true) &&
           (!access->by_proxy || sim_check_proxy_read(checker, access, fault));
}
