// Work is recorded in batches, which are numbered from 1. There is room for two, so that the host
// can fill one while the device runs the other.
#pragma once

#include "vulkan/hazards.h"
#include "vulkan/slab.h"

enum { GR_VULKAN_STAGING_BYTES = 32 << 20, GR_VULKAN_BATCH_COMMANDS = 4096 };

// Mapped memory that a batch uses up from the start, and gets back whole when it has run.
typedef struct gr_vulkan_scratch {
    gr_vulkan_slab *slab;
    size_t used;
} gr_vulkan_scratch;

typedef struct gr_vulkan_batch {
    VkCommandBuffer commands;
    VkFence done;
    gr_vulkan_scratch arguments, staging;
    int command_count;
} gr_vulkan_batch;

typedef struct gr_vulkan_commands {
    VkQueue queue;
    VkCommandPool pool;
    gr_vulkan_batch batches[2];
    uint64_t begun, submitted, finished; // the number of the last batch to get that far
    gr_vulkan_hazards hazards;
    gr_vulkan_batch *recording; // takes the commands instead, for a replay; or NULL
    uint64_t last_replay;       // the last batch to hold one
} gr_vulkan_commands;

bool gr_vulkan_open_commands(gr_vulkan_state *state, gr_error *error);
void gr_vulkan_close_commands(gr_vulkan_state *state);

// The memory for the arguments of that many dispatches.
gr_vulkan_slab *gr_vulkan_argument_slab(gr_vulkan_state *state, int64_t count, gr_error *error);

// The batch to record one more command into, with room for a dispatch's arguments and for
// `staged_bytes`. If the present one is full, it is submitted.
gr_vulkan_batch *gr_vulkan_record(gr_vulkan_state *state, size_t staged_bytes, gr_error *error);

// Returns the offset of `bytes` of the room that gr_vulkan_record made.
size_t gr_vulkan_take(const gr_vulkan_state *state, gr_vulkan_scratch *scratch, size_t bytes);

// Records a barrier if the next command, which makes these accesses, needs one.
void gr_vulkan_order(gr_vulkan_state *state, gr_vulkan_batch *batch,
                     const gr_vulkan_access *accesses, int count);
// Records one whatever comes next.
void gr_vulkan_barrier(gr_vulkan_state *state, gr_vulkan_batch *batch);

// Returns once that batch has run, and submits it first if need be.
bool gr_vulkan_wait_for(gr_vulkan_state *state, uint64_t number, gr_error *error);
