// Keeps the work that is in flight, and lands it as late as the waits allow.
#include "base/alloc.h"
#include "engine/run/memory.h"

void sim_forget_flights(sim_block *block) {
    block->mbarriers.count = block->loads.count = 0;
    for (int i = 0; i < block->warp_count; i++) {
        sim_warp_flights *own = &block->warps[i].flights;
        for (int kind = 0; kind < SIM_QUEUES; kind++)
            own->queues[kind].flights.count = 0;
        memset(own->queues[SIM_PRODUCTS].commits, 0, sizeof own->queues->commits);
        own->rows.count = own->issued = own->landed = 0;
        own->fenced = false;
    }
}

void sim_free_flights(sim_block *block) {
    gr_free(block->mbarriers.items);
    gr_free(block->loads.items);
    for (int i = 0; i < SIM_MAX_WARPS; i++) {
        gr_free(block->warps[i].flights.rows.items);
        for (int kind = 0; kind < SIM_QUEUES; kind++)
            gr_free(block->warps[i].flights.queues[kind].flights.items);
    }
}

bool sim_take_off(sim_warp *warp, sim_flights *flights, uint32_t group, int lane, uint64_t address,
                  uint32_t bytes, bool writes) {
    if (flights->count == flights->capacity) {
        sim_flight *items =
            gr_grow(flights->items, &flights->capacity, flights->count + 1, sizeof *items);
        if (!items)
            return sim_out_of_memory(warp);
        flights->items = items;
    }
    sim_span span = {sim_offset_of(address),     bytes,
                     sim_rank_of(warp, address), warp->number * SIM_WARP_SIZE + lane,
                     (int)warp->path->site,      writes};
    flights->items[flights->count++] = (sim_flight){span, group};
    sim_check_takeoff(warp->checker, &span);
    warp->block->cluster->idle_polls = 0;
    return true;
}

void sim_commit(sim_warp *warp, sim_queue_kind kind, uint32_t lanes) {
    SIM_EACH_LANE (lane, lanes)
        warp->flights.queues[kind].commits[lane]++;
}

void sim_wait_for_groups(sim_warp *warp, sim_queue_kind kind, uint32_t lanes, uint32_t spared) {
    sim_queue *queue = &warp->flights.queues[kind];
    size_t kept = 0;
    for (size_t i = 0; i < queue->flights.count; i++) {
        sim_flight flight = queue->flights.items[i];
        int lane = flight.span.thread % SIM_WARP_SIZE;
        if (lanes >> lane & 1 && queue->commits[lane] - flight.group > spared)
            sim_check_landing(warp->checker, &flight.span);
        else
            queue->flights.items[kept++] = flight;
    }
    queue->flights.count = kept;
    if (kind == SIM_PRODUCTS && queue->commits[0] > warp->flights.landed + spared)
        warp->flights.landed = queue->commits[0] - spared;
}

// NULL for a constant, or for a register of a call that came after the last wgmma.
static sim_awaited *awaited(sim_warp *warp, sim_operand operand) {
    size_t row = warp->frame->base.rows + (operand >> 1);
    return operand & 1 && row < warp->flights.rows.count ? &warp->flights.rows.items[row] : NULL;
}

bool sim_await_results(sim_warp *warp) {
    sim_warp_flights *own = &warp->flights;
    size_t count = warp->storage.row_count;
    sim_awaited *rows = gr_grow(own->rows.items, &own->rows.capacity, count, sizeof *rows);
    if (!rows)
        return sim_out_of_memory(warp);
    memset(rows + own->rows.count, 0, (count - own->rows.count) * sizeof *rows);
    own->rows.items = rows;
    own->rows.count = count;

    const sim_instruction *in = &warp->code[warp->path->site];
    own->issued = own->queues[SIM_PRODUCTS].commits[0] + 1;
    for (int i = 0; i < in->result_count; i++)
        *awaited(warp, in->operands[i]) = (sim_awaited){own->issued, warp->path->site};
    return true;
}

// A mov is no use of a result, since ptxas gives both names one register. It passes the wait on.
bool sim_check_awaited(sim_warp *warp, const sim_instruction *in) {
    sim_awaited carried = {0};
    for (int i = in->result_count; i < in->operand_count; i++) {
        const sim_awaited *source = awaited(warp, in->operands[i]);
        if (source && source->ticket > warp->flights.landed)
            carried = *source;
    }
    if (carried.ticket && !warp->block->module->instructions->only_renames(in)) {
        char place[160];
        sim_describe_site(warp->block->launch->kernel, (int)carried.site, place, sizeof place);
        return sim_fail(warp->fault, SIM_RACE, sim_first_lane(warp->path->lanes),
                        "the thread uses a result of the wgmma at %s, which it has not waited for",
                        place);
    }
    for (int i = 0; i < in->result_count; i++) {
        sim_awaited *result = awaited(warp, in->operands[i]);
        if (result)
            *result = carried;
    }
    return true;
}
