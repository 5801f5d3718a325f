// The registers and stacks that a call takes.
#include "base/alloc.h"
#include "engine/run/machine.h"

enum {
    MAX_DEPTH = 1024,
    MAX_STACK_BYTES = 512 * 1024, // a GPU's limit on the local memory of a thread
    FRAME_ALIGNMENT = 64,
};

void sim_storage_free(sim_storage *storage) {
    gr_free(storage->rows);
    gr_free(storage->frames.items);
    gr_free(storage->local.bytes);
    gr_free(storage->arguments.bytes);
}

static bool grow_stacks(sim_stacks *stacks, uint32_t needed) {
    if (stacks->bytes && needed <= stacks->size)
        return true;
    sim_stacks larger = {.size = needed > 2 * stacks->size ? needed : 2 * stacks->size};
    larger.bytes = gr_alloc(SIM_WARP_SIZE, larger.size);
    if (!larger.bytes)
        return false;
    for (uint32_t lane = 0; stacks->bytes && lane < SIM_WARP_SIZE; lane++)
        memcpy(sim_stack_of(&larger, lane), sim_stack_of(stacks, lane), stacks->size);
    gr_free(stacks->bytes);
    *stacks = larger;
    return true;
}

// Aligned, so that no vector of lanes straddles two cache lines.
static bool grow_rows(sim_storage *storage, size_t needed) {
    size_t count = storage->row_count, larger = needed > 2 * count ? needed : 2 * count;
    if (needed <= count)
        return true;
    sim_row *rows = gr_alloc_aligned(larger, sizeof *rows);
    if (!rows)
        return false;
    if (count)
        memcpy(rows, storage->rows, count * sizeof *rows);
    memset(rows + count, 0, (larger - count) * sizeof *rows);
    gr_free(storage->rows);
    storage->rows = rows;
    storage->row_count = larger;
    return true;
}

static bool make_room(sim_storage *storage, sim_extent top) {
    sim_frame *frames = gr_grow(storage->frames.items, &storage->frames.capacity,
                                storage->frames.count + 1, sizeof *frames);
    if (!frames)
        return false;
    storage->frames.items = frames;
    return grow_rows(storage, top.rows) && grow_stacks(&storage->local, top.local_bytes) &&
           grow_stacks(&storage->arguments, top.argument_bytes);
}

static uint32_t aligned(uint32_t bytes) {
    return (bytes + FRAME_ALIGNMENT - 1) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
}

// The frame of the lanes that made the same call and are still in it, or else a free one.
static uint32_t place_frame(sim_storage *storage, const sim_frame *wanted) {
    size_t chosen = storage->frames.count;
    for (size_t i = 1; i < storage->frames.count; i++) {
        const sim_frame *frame = &storage->frames.items[i];
        if (!frame->lanes)
            chosen = i;
        else if (frame->parent == wanted->parent && frame->call_site == wanted->call_site &&
                 frame->function == wanted->function)
            return (uint32_t)i;
    }
    storage->frames.count += chosen == storage->frames.count;
    storage->frames.items[chosen] = *wanted;
    return (uint32_t)chosen;
}

uint32_t sim_open_frame(sim_warp *warp, uint32_t function, uint32_t lanes) {
    sim_storage *storage = &warp->storage;
    const sim_function *callee = &warp->block->module->functions.items[function];
    sim_frame frame = {.function = function};
    if (warp->path) {
        const sim_frame *caller = &storage->frames.items[warp->path->frame];
        frame.parent = warp->path->frame;
        frame.call_site = warp->path->site;
        frame.depth = caller->depth + 1;
        frame.base = (sim_extent){caller->top.rows, aligned(caller->top.local_bytes),
                                  aligned(caller->top.argument_bytes)};
    }
    frame.top = (sim_extent){frame.base.rows + callee->extent.rows,
                             frame.base.local_bytes + callee->extent.local_bytes,
                             frame.base.argument_bytes + callee->extent.argument_bytes};
    if (frame.depth > MAX_DEPTH || frame.top.local_bytes > MAX_STACK_BYTES ||
        frame.top.argument_bytes > MAX_STACK_BYTES) {
        sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, sim_first_lane(lanes),
                 "the stack overflows in `%s`, %u calls deep and with %u bytes of local memory",
                 callee->name, frame.depth, frame.top.local_bytes);
        return SIM_NOWHERE;
    }
    if (!make_room(storage, frame.top)) {
        sim_out_of_memory(warp);
        return SIM_NOWHERE;
    }
    // Local memory starts as NaNs, so that reading it too early shows.
    if (callee->extent.local_bytes)
        SIM_EACH_LANE (lane, lanes)
            memset(sim_stack_of(&storage->local, lane) + frame.base.local_bytes, 0xff,
                   callee->extent.local_bytes);
    uint32_t index = place_frame(storage, &frame);
    storage->frames.items[index].lanes |= lanes;
    return index;
}
