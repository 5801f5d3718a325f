// Asynchronous work between its issue and its wait. checks/flight.c says what that means to others.
#pragma once

#include "engine/program.h"

typedef struct sim_flight {
    sim_span span;
    uint32_t group; // the commits of its thread before it, or the offset of its mbarrier
} sim_flight;

typedef SIM_LIST(sim_flight) sim_flights;

// Each kind of work has its own commit and wait instructions.
typedef enum sim_queue_kind {
    SIM_COPIES,
    SIM_BULK_STORES,
    SIM_PRODUCTS,
    SIM_QUEUES
} sim_queue_kind;

typedef struct sim_queue {
    sim_flights flights;
    uint32_t commits[SIM_WARP_SIZE];
} sim_queue;

typedef struct sim_awaited {
    uint32_t ticket; // the commits that must have landed before the register has its value
    uint32_t site;
} sim_awaited;

typedef struct sim_warp_flights {
    sim_queue queues[SIM_QUEUES];
    // The results of wgmma. Some are still to come while `issued` is ahead of `landed`.
    SIM_LIST(sim_awaited) rows;
    uint32_t issued, landed;
    bool fenced;
} sim_warp_flights;

typedef struct sim_mbarrier {
    uint32_t offset, phase;
    int64_t count, pending, bytes; // arrivals of each phase; arrivals and bytes still to come
    sim_arrivals arriving, completed;
} sim_mbarrier;

void sim_forget_flights(sim_block *block); // as a block starts
void sim_free_flights(sim_block *block);

// The running instruction starts work on the cluster's shared memory, for one lane. The access has
// been checked.
bool sim_take_off(sim_warp *warp, sim_flights *flights, uint32_t group, int lane, uint64_t address,
                  uint32_t bytes, bool writes);

void sim_commit(sim_warp *warp, sim_queue_kind kind, uint32_t lanes);
// Lands all but each lane's latest `spared` groups.
void sim_wait_for_groups(sim_warp *warp, sim_queue_kind kind, uint32_t lanes, uint32_t spared);

// The results of the running instruction come with the next group of products.
bool sim_await_results(sim_warp *warp);
// Faults if the instruction uses one too soon.
bool sim_check_awaited(sim_warp *warp, const sim_instruction *in);
