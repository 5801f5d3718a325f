// The state of a running cluster, its blocks and their warps, as instruction handlers see it.
#pragma once

#include "engine/run/flights.h"

enum { SIM_BARRIER_COUNT = 16 };

#define SIM_ALL_LANES UINT32_MAX

// One call, shared by the lanes that made it from the same place. Each lane has its own column of
// every row and its own stacks, so the frames of different lanes may lie over each other.
typedef struct sim_frame {
    uint32_t function, parent, call_site, depth;
    uint32_t lanes; // those inside it; with none, the frame is free
    sim_extent base, top;
} sim_frame;

typedef enum sim_path_state { SIM_READY, SIM_AT_COLLECTIVE, SIM_AT_BARRIER } sim_path_state;

// Lanes that are at the same place, and so run together.
typedef struct sim_path {
    uint32_t lanes, site, frame, rank;
    sim_path_state state;
    bool resting; // it has been looping for long, and lets the others go first
} sim_path;

// The same number of bytes for each lane, one lane after another.
typedef struct sim_stacks {
    char *bytes;
    uint32_t size;
} sim_stacks;

// What a warp needs only while it runs. One that has ended hands it to the next, still in cache.
typedef struct sim_storage {
    sim_row *rows;
    size_t row_count;
    SIM_LIST(sim_frame) frames;
    sim_stacks local, arguments;
} sim_storage;

struct sim_warp {
    sim_row *banks[2]; // the module's constants, and the registers of `frame`
    const sim_frame *frame;
    sim_path *path; // the one that is running
    sim_block *block;
    sim_checker *checker;
    sim_fault *fault;
    const sim_instruction *code;
    int index, number;      // in its block, and in its cluster
    uint32_t threads, live; // the lanes that exist, and those that have not exited
    uint32_t carry;         // each lane's carry flag
    // An instruction sets this when it looked for another thread's work, so that a loop around it
    // soon gives the others a turn.
    bool polled;
    bool started, arrived;   // at a barrier of the block
    bool waits_for_cluster;  // and that barrier is the cluster's
    uint32_t awaited_phases; // of that, which its last arrival completes; 0 once it has waited
    int patience;
    sim_storage storage;
    sim_warp_flights flights;
    sim_path paths[SIM_WARP_SIZE];
    int path_count;
    sim_row last_work; // each lane's last site in the kernel, branches apart
};

typedef struct sim_barrier {
    uint32_t arrived, waiting; // sets of warps
    uint32_t arrivals;
    uint32_t expected; // warps, or 0 for all that have not exited
    uint32_t gone;     // the warps that arrived and did not wait
} sim_barrier;

struct sim_block {
    const sim_launch *launch;
    const sim_entry *entry;
    const sim_module *module;
    gpusim_counters *counters;
    sim_cluster *cluster;
    sim_dim3 index;
    int rank, warp_count;
    uint32_t live_warps;
    uint32_t cluster_arrivals; // its warps that have arrived in this phase of the cluster's barrier
    uint64_t ticks;            // what %clock reads
    sim_barrier barriers[SIM_BARRIER_COUNT];
    sim_arrivals before_going[SIM_BARRIER_COUNT]; // of each barrier's `gone` warps
    SIM_LIST(sim_mbarrier) mbarriers;
    sim_flights loads; // of boxes to its memory, which land when their mbarrier is waited for
    uint32_t excused_barrier, excused_work; // the last pair that barriers.c found harmless
    sim_warp warps[SIM_MAX_WARPS];
    sim_storage spare_storage[SIM_MAX_WARPS];
    int spare_count;
    SIM_LIST(sim_row) exchange;
    SIM_LIST(uint32_t) search;
};

// Blocks that run at the same time, and may use each other's shared memory.
struct sim_cluster {
    sim_block *blocks[SIM_MAX_CLUSTER]; // by rank; any beyond the count are spare, or NULL
    int block_count;
    sim_dim3 index;
    uint32_t idle_polls; // turns of polling loops since memory last changed
    uint32_t phases;     // that its barrier has completed
    sim_arrivals arriving, completed;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define SIM_EACH_LANE(lane, lanes)                                           \
    for (uint32_t lane##_left = (lanes), lane = 0;                           \
         lane##_left && (lane = (uint32_t)__builtin_ctz(lane##_left), true); \
         lane##_left &= lane##_left - 1)
// NOLINTEND(bugprone-macro-parentheses)

static inline int sim_first_lane(uint32_t lanes) {
    return __builtin_ctz(lanes);
}

static inline uint64_t *sim_row_of(const sim_warp *warp, sim_operand operand) {
    return warp->banks[operand & 1][operand >> 1].lane;
}

// The row of an instruction's operand.
static inline uint64_t *sim_values(const sim_warp *warp, const sim_instruction *in, int operand) {
    return sim_row_of(warp, in->operands[operand]);
}

// A lane's bit in a set of lanes. Loops that read it from a table vectorize on any processor.
extern const uint64_t sim_lane_bits[SIM_WARP_SIZE];

static inline void sim_write(uint64_t *restrict row, const uint64_t *values, uint32_t lanes) {
    if (lanes == SIM_ALL_LANES) {
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++)
            row[lane] = values[lane];
        return;
    }
    for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
        uint64_t kept = 0 - (((lanes & sim_lane_bits[lane]) - 1) >> 63);
        row[lane] = (row[lane] & kept) | (values[lane] & ~kept);
    }
}

static inline void sim_fill(uint64_t *row, uint64_t value, uint32_t lanes) {
    uint64_t values[SIM_WARP_SIZE];
    for (int lane = 0; lane < SIM_WARP_SIZE; lane++)
        values[lane] = value;
    sim_write(row, values, lanes);
}

// The lanes in which a predicate holds.
static inline uint32_t sim_true_lanes(const uint64_t *row) {
    uint64_t lanes = 0;
    for (int lane = 0; lane < SIM_WARP_SIZE; lane++)
        lanes |= (0 - (row[lane] & 1)) & sim_lane_bits[lane];
    return (uint32_t)lanes;
}

static inline uint32_t sim_lanes_equal(const uint64_t *row, uint64_t value, uint64_t bits) {
    uint32_t lanes = 0;
    for (int lane = 0; lane < SIM_WARP_SIZE; lane++)
        lanes |= (uint32_t)(((row[lane] ^ value) & bits) == 0) << lane;
    return lanes;
}

static inline void sim_use_frame(sim_warp *warp, uint32_t frame) {
    warp->frame = &warp->storage.frames.items[frame];
    warp->banks[1] = warp->storage.rows + warp->frame->base.rows;
}

static inline char *sim_stack_of(const sim_stacks *stacks, uint32_t lane) {
    return stacks->bytes + (size_t)lane * stacks->size;
}

// launch.c
void sim_cluster_destroy(sim_cluster *cluster);
sim_dim3 sim_thread_index(const sim_warp *warp, int lane);
bool sim_blame(const sim_warp *warp, uint32_t site); // adds the place to a fault; returns false
bool sim_out_of_memory(const sim_warp *warp);

// frames.c. Gives `lanes` a frame for `function`, called from the running path or, at the start,
// from nowhere. Returns its index, or SIM_NOWHERE after a fault.
uint32_t sim_open_frame(sim_warp *warp, uint32_t function, uint32_t lanes);
void sim_storage_free(sim_storage *storage);

// scheduler.c
bool sim_run_warp(sim_warp *warp); // until it ends, must wait, or has had a long turn
bool sim_can_run(const sim_warp *warp);
// Takes `lanes` out of a path and makes them ready at `site`. Paths stay where they are in memory.
sim_path *sim_move(sim_warp *warp, sim_path *from, uint32_t lanes, uint32_t site, uint32_t frame);

// collectives.c
bool sim_all_have_come(const sim_warp *warp, const sim_instruction *in, uint32_t lanes);
bool sim_settle_collectives(sim_warp *warp);

// barriers.c. A barrier's operands are a result, its number, its count of threads and a predicate.
typedef enum sim_barrier_mode {
    SIM_BARRIER_SYNC,
    SIM_BARRIER_ARRIVE,
    SIM_BARRIER_POPC,
    SIM_BARRIER_AND,
    SIM_BARRIER_OR,
} sim_barrier_mode;
enum { SIM_BARRIER_ALIGNED = 1, SIM_BARRIER_OF_CLUSTER = 2, SIM_BARRIER_RELAXED = 4 }; // flags

bool sim_settle_barriers(sim_warp *warp);
void sim_pass_barrier(sim_warp *warp); // one that has no result
bool sim_report_deadlock(sim_block *block);

// cluster.c. The cluster's barrier has no operands, and its wait has the mode SIM_BARRIER_SYNC.
bool sim_reach_cluster_barrier(sim_warp *warp, const sim_path *path); // with all its lanes
void sim_settle_cluster(sim_cluster *cluster); // ends a phase that is complete
bool sim_is_awaited_by_cluster(const sim_block *block);
