// Work is recorded in batches, which are numbered from 1. There is room for two, so that the host
// can fill one while the device runs the other.
#pragma once

#include "device/hazards.h"
#include "device/slab.h"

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
    int64_t cost;
} gr_vulkan_batch;

typedef struct gr_vulkan_commands {
    gr_vulkan_logical *logical;
    VkQueue queue;
    VkCommandPool pool;
    gr_vulkan_batch batches[2];
    uint64_t begun, submitted, finished; // the number of the last batch to get that far
    gr_vulkan_hazards hazards;
    uint64_t last_replay; // the last batch to hold one
    // While this is set, it supplies the batch for each command, which is kept for a replay.
    gr_vulkan_batch *(*divert)(void *recording, int64_t cost, gr_error *error);
    void *recording;
} gr_vulkan_commands;

bool gr_vulkan_open_commands(gr_vulkan_commands *commands, gr_error *error);
void gr_vulkan_close_commands(gr_vulkan_commands *commands);

// The memory for the arguments of that many dispatches.
gr_vulkan_slab *gr_vulkan_argument_slab(gr_vulkan_commands *commands, int64_t count,
                                        gr_error *error);

// The batch to record one more command into, with room for its cost, for a dispatch's arguments and
// for `staged_bytes`. If the present one lacks that room, it is submitted.
gr_vulkan_batch *gr_vulkan_record(gr_vulkan_commands *commands, int64_t cost, size_t staged_bytes,
                                  gr_error *error);

// Whether a command of that cost may join the batch. One that is beyond any budget goes alone.
bool gr_vulkan_affords(const gr_vulkan_commands *commands, const gr_vulkan_batch *batch,
                       int64_t cost);

// How many of `count` items, each of that cost, go into one command: at least 1.
int64_t gr_vulkan_piece(const gr_vulkan_commands *commands, int64_t count, int64_t cost);

// Returns the offset of `bytes` of the room that gr_vulkan_record made.
size_t gr_vulkan_take(const gr_vulkan_commands *commands, gr_vulkan_scratch *scratch, size_t bytes);

// Records a barrier if the next command, which makes these accesses, needs one.
void gr_vulkan_order(gr_vulkan_commands *commands, gr_vulkan_batch *batch,
                     const gr_vulkan_access *accesses, int count);
// Records one whatever comes next.
void gr_vulkan_barrier(gr_vulkan_commands *commands, gr_vulkan_batch *batch);

// Returns once that batch has run, and submits it first if need be.
bool gr_vulkan_wait_for(gr_vulkan_commands *commands, uint64_t number, gr_error *error);
bool gr_vulkan_wait_for_all(gr_vulkan_commands *commands, gr_error *error); // and asks validation
