// What the files of the checker share.
//
// Time here is a counter that steps whenever something could order two accesses: at the start of a
// launch, a copy or a block, and at each barrier or fence. Every word of memory remembers its last
// write and one read, with their times. An access is ordered after all those older than some
// "floor", so most checks are one comparison, and nothing is cleared between blocks or launches.
// The blocks of a cluster run together, so here they count as one block with more warps.
#pragma once

#include "checks/work.h"

enum {
    SIM_CLUSTER_WARPS = SIM_MAX_CLUSTER * SIM_MAX_WARPS,
    SIM_HISTORY = 1024,
    SIM_CACHED_SITES = 64
};

// A record of one access, from the top: time (28 bits), site (17), thread (13), the bytes of the
// word (4), manner (2). Zero is older than everything.
typedef enum sim_manner {
    SIM_PLAIN,
    SIM_STRONG,
    SIM_SWAP,
    SIM_AGREED, // a value that several threads stored alike
} sim_manner;

enum { SIM_UNKNOWN_SITE = (1 << 17) - 1, SIM_LAST_TIME = (1 << 27) + (1 << 26) };

static inline uint64_t sim_record(uint32_t time, int site, int thread, unsigned bytes,
                                  sim_manner manner) {
    uint64_t kept_site = (unsigned)site < SIM_UNKNOWN_SITE ? site : SIM_UNKNOWN_SITE;
    return (uint64_t)time << 36 | kept_site << 19 | (uint64_t)thread << 6 | bytes << 2 | manner;
}

static inline uint32_t sim_time_of(uint64_t record) {
    return record >> 36;
}

static inline int sim_site_of(uint64_t record) {
    return record >> 19 & SIM_UNKNOWN_SITE;
}

static inline int sim_thread_of(uint64_t record) {
    return record >> 6 & 8191;
}

static inline unsigned sim_bytes_of(uint64_t record) {
    return record >> 2 & 15;
}

static inline sim_manner sim_manner_of(uint64_t record) {
    return record & 3;
}

// The same time, site and warp.
static inline bool sim_same_instruction(uint64_t a, uint64_t b) {
    return (a ^ b) >> 11 == 0;
}

static inline uint32_t sim_later(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

// Beside the four bits that say which bytes of a word of shared memory have been written.
enum { SIM_STORED_BY_THREAD = 16 }; // and not by an asynchronous copy

// A block's shared memory.
typedef struct sim_shared {
    sim_allocation memory;
    size_t capacity;
    uint16_t *flights; // for each word, the asynchronous work that has not landed
    int64_t flight_count;
    // The last access of each warp of the other blocks. The block knows that those before
    // `visits_settled` have ended.
    uint64_t visits[SIM_CLUSTER_WARPS];
    uint32_t visits_settled;
    bool has_exited;
} sim_shared;

typedef struct sim_past_block {
    uint32_t start;
    uint32_t published; // what it did before this time, a fence and an atomic have made visible
    sim_dim3 index;     // of the first in its cluster
} sim_past_block;

// A launch or a copy that has begun.
typedef struct sim_past_work {
    uint32_t start;
    uint64_t ticket, stream;
    int timeline;
    sim_region to, from;      // of a copy
    const sim_kernel *kernel; // NULL once it has been unloaded
    sim_dim3 block_shape, cluster_shape;
} sim_past_work;

struct sim_checker {
    uint32_t now;

    // The latest work, in a ring. Whatever has left it counts as ordered.
    sim_past_work history[SIM_HISTORY];
    uint64_t work_count;
    const sim_past_work *work; // the current one
    // The earlier work that the current one is not ordered after, oldest first, and when each
    // ended.
    const sim_past_work *unordered[SIM_HISTORY];
    uint32_t unordered_end[SIM_HISTORY];
    size_t unordered_count;
    uint32_t work_floor;

    uint64_t devices;
    gpusim_counters *counters;
    sim_allocation *cached[SIM_CACHED_SITES]; // what each site touched last
    sim_past_block *blocks;
    size_t block_count, block_capacity;

    uint32_t threads;            // of a block
    int block_warps, warp_count; // of a block, and of a cluster

    // The current cluster.
    uint32_t block_start, block_floor, last_fence;
    uint32_t last_meeting;    // when its barrier last completed, or 0
    bool acquired;            // it has read what another thread's atomic wrote
    bool has_new_proxy_fence; // that some warp may not know of
    // From barriers of part of it: warp i is ordered after what warp j did before
    // warps[i].times[j]. Likewise for the lanes of each warp.
    sim_warp_clock warps[SIM_CLUSTER_WARPS];
    uint32_t lanes[SIM_CLUSTER_WARPS][SIM_WARP_SIZE][SIM_WARP_SIZE];
    uint32_t fences[SIM_CLUSTER_WARPS]; // the time of each warp's last
    sim_shared shared[SIM_MAX_CLUSTER];
};

// history.c
// The unordered earlier work that ran at that time, or NULL.
const sim_past_work *sim_unordered_work_at(const sim_checker *checker, uint32_t time);
// Checks a kernel's access against the copies that it is not ordered after.
bool sim_check_against_copies(const sim_checker *checker, const sim_access *access, int lane,
                              sim_fault *fault);

// flight.c
bool sim_check_against_flights(const sim_checker *checker, const sim_access *access,
                               sim_fault *fault);

// cluster.c: an access to another block's shared memory.
bool sim_check_visit(sim_checker *checker, const sim_access *access, sim_fault *fault);

// proxy.c
void sim_share_proxy_fences(sim_checker *checker); // as if all warps had met at a barrier
bool sim_check_proxy_read(const sim_checker *checker, const sim_access *access, sim_fault *fault);

// order.c
bool sim_is_ordered(const sim_checker *checker, uint64_t earlier, int thread);
const sim_past_block *sim_block_at(const sim_checker *checker, uint32_t time);
void sim_acquire(sim_checker *checker);
void sim_publish(sim_checker *checker, const sim_access *access);

// describe.c: "a write by thread (1,0,0) of block (0,0,0) at sum.cu:12, with no barrier between"
typedef struct sim_phrase {
    char text[320];
} sim_phrase;

sim_phrase sim_describe_record(const sim_checker *checker, uint64_t record, bool write);
sim_phrase sim_describe_flight(const sim_checker *checker, uint64_t record, bool write);
sim_phrase sim_describe_unfenced(const sim_checker *checker, uint64_t write);
sim_phrase sim_describe_visit(const sim_checker *checker, uint64_t record);
sim_phrase sim_describe_copy(const sim_past_work *copy, bool write);
sim_phrase sim_describe_access(const sim_checker *checker, const sim_access *access, int lane,
                               bool shared);

// traffic.c
void sim_count_sectors(const sim_access *access, gpusim_counters *counters);
void sim_count_bank_conflicts(const sim_access *access, gpusim_counters *counters);
