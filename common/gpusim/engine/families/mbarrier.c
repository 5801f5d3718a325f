// mbarrier: a barrier in shared memory, whose phase ends once it has counted its arrivals and the
// bytes that it was told to expect. Its state is kept beside the block, not in its 8 bytes.
#include "base/alloc.h"
#include "engine/families/families.h"
#include "engine/run/memory.h"

#include <inttypes.h>

enum { RESULT, ADDRESS, VALUE = 3 };   // the operands
enum { ARRIVES = 1, BY_PARITY = 1 };   // the flag of `arrive`, and of `test`
enum { MOST_COUNTED = (1 << 20) - 1 }; // of arrivals, and of bytes
enum { HOPELESS = 1 << 18 };           // polls, with no write or arrival between them

sim_mbarrier *sim_find_mbarrier(sim_warp *warp, int lane, uint64_t address) {
    sim_block *block = warp->block->cluster->blocks[sim_rank_of(warp, address)];
    uint64_t offset = sim_offset_of(address);
    for (size_t i = 0; i < block->mbarriers.count; i++)
        if (block->mbarriers.items[i].offset == offset)
            return &block->mbarriers.items[i];
    if (lane >= 0)
        sim_fail(warp->fault, SIM_UNINITIALIZED, lane,
                 "no mbarrier has been initialized at offset %" PRIu64 " of shared memory", offset);
    return NULL;
}

static sim_handler arrive;

// Every use counts as a read, so one that is not ordered after the initialization is a race.
static bool locate(sim_warp *warp, const sim_instruction *in, sim_access_kind kind, uint32_t lanes,
                   uint64_t *offsets) {
    char *host[SIM_WARP_SIZE];
    sim_addresses(warp, in, ADDRESS, in->space, offsets);
    sim_access access = {.kind = kind, .size = 8, .lanes = lanes, .addresses = offsets};
    if (!sim_locate(warp, in->space, access, host))
        return false;
    SIM_EACH_LANE (lane, lanes) {
        sim_space found = in->space == SIM_GENERIC ? sim_space_of(offsets[lane]) : SIM_SHARED;
        offsets[lane] -= in->space == SIM_GENERIC ? SIM_SHARED_WINDOW : 0;
        if (found != SIM_SHARED && (found != SIM_CLUSTER || in->run != arrive))
            return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, (int)lane,
                            "an mbarrier lies in shared memory, and a thread can only arrive at "
                            "another block's");
    }
    return true;
}

static bool initialize(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint64_t offsets[SIM_WARP_SIZE];
    if (!locate(warp, in, SIM_WRITE, lanes, offsets))
        return false;
    sim_block *block = warp->block;
    SIM_EACH_LANE (lane, lanes) {
        uint32_t count = (uint32_t)sim_values(warp, in, VALUE)[lane];
        if (count < 1 || count > MOST_COUNTED)
            return sim_fail(warp->fault, SIM_BARRIER, (int)lane,
                            "an mbarrier counts 1 to %d arrivals, not %u", MOST_COUNTED, count);
        sim_mbarrier *barrier = sim_find_mbarrier(warp, -1, offsets[lane]);
        if (!barrier) {
            sim_mbarrier *all = gr_grow(block->mbarriers.items, &block->mbarriers.capacity,
                                        block->mbarriers.count + 1, sizeof *all);
            if (!all)
                return sim_out_of_memory(warp);
            block->mbarriers.items = all;
            barrier = &all[block->mbarriers.count++];
        }
        *barrier =
            (sim_mbarrier){.offset = (uint32_t)offsets[lane], .count = count, .pending = count};
    }
    return true;
}

static bool invalidate(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint64_t offsets[SIM_WARP_SIZE];
    if (!locate(warp, in, SIM_WRITE, lanes, offsets))
        return false;
    SIM_EACH_LANE (lane, lanes) {
        sim_mbarrier *barrier = sim_find_mbarrier(warp, (int)lane, offsets[lane]);
        if (!barrier)
            return false;
        *barrier = warp->block->mbarriers.items[--warp->block->mbarriers.count];
    }
    return true;
}

static bool end_phase_if_complete(sim_mbarrier *barrier) {
    if (barrier->pending || barrier->bytes)
        return false;
    barrier->phase++;
    barrier->pending = barrier->count;
    barrier->completed = barrier->arriving;
    return true;
}

// Lands the barrier's copies until its phase ends. Any beyond the expected bytes stay in flight.
static void land_copies(sim_warp *warp, sim_mbarrier *barrier) {
    sim_flights *loads = &warp->block->loads;
    bool landing = barrier->pending == 0;
    size_t kept = 0;
    for (size_t i = 0; i < loads->count; i++) {
        sim_flight load = loads->items[i];
        if (!landing || load.group != barrier->offset) {
            loads->items[kept++] = load;
            continue;
        }
        sim_check_landing(warp->checker, &load.span);
        sim_check_arrive(warp->checker, &barrier->arriving, load.span.thread / SIM_WARP_SIZE);
        barrier->bytes -= load.span.bytes;
        landing = !end_phase_if_complete(barrier);
    }
    loads->count = kept;
}

// With `mode`, the value is bytes to expect, and otherwise a count of arrivals.
static bool arrive(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint64_t offsets[SIM_WARP_SIZE];
    if (!locate(warp, in, SIM_READ, lanes, offsets))
        return false;
    SIM_EACH_LANE (lane, lanes) {
        sim_mbarrier *barrier = sim_find_mbarrier(warp, (int)lane, offsets[lane]);
        if (!barrier)
            return false;
        uint32_t value = (uint32_t)sim_values(warp, in, VALUE)[lane];
        sim_values(warp, in, RESULT)[lane] = barrier->phase;
        barrier->bytes += in->mode ? value : 0;
        if (in->flags & ARRIVES) {
            barrier->pending -= in->mode ? 1 : value;
            sim_check_arrive(warp->checker, &barrier->arriving, warp->number);
        }
        if (barrier->pending < 0)
            return sim_fail(warp->fault, SIM_BARRIER, (int)lane,
                            "the mbarrier at offset %u has had more than its %" PRId64
                            " arrivals in one phase",
                            barrier->offset, barrier->count);
        end_phase_if_complete(barrier);
    }
    warp->block->cluster->idle_polls = 0;
    return true;
}

static bool has_ended(const sim_instruction *in, const sim_mbarrier *barrier, uint64_t phase) {
    return (barrier->phase ^ phase) & (in->flags & BY_PARITY ? 1 : UINT32_MAX);
}

static bool test(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint64_t offsets[SIM_WARP_SIZE];
    if (!locate(warp, in, SIM_READ, lanes, offsets))
        return false;
    const sim_mbarrier *seen = NULL;
    SIM_EACH_LANE (lane, lanes) {
        sim_mbarrier *barrier = sim_find_mbarrier(warp, (int)lane, offsets[lane]);
        if (!barrier)
            return false;
        uint64_t phase = sim_values(warp, in, VALUE)[lane];
        if (!has_ended(in, barrier, phase))
            land_copies(warp, barrier);
        bool ended = has_ended(in, barrier, phase);
        sim_values(warp, in, RESULT)[lane] = ended;
        warp->polled |= !ended;
        if (ended && barrier != seen)
            sim_check_wait(warp->checker, &(seen = barrier)->completed, warp->number);
        if (!ended && warp->block->cluster->idle_polls > HOPELESS)
            return sim_fail(warp->fault, SIM_BARRIER, (int)lane,
                            "the mbarrier at offset %u waits for %" PRId64 " arrivals and %" PRId64
                            " bytes that never come",
                            barrier->offset, barrier->pending, barrier->bytes);
    }
    return true;
}

static sim_handler *decode(sim_decoder *d) {
    enum { INIT, INVAL, ARRIVE, TEST_WAIT, TRY_WAIT, EXPECT };
    static sim_handler *const handlers[] = {initialize, invalidate, arrive, test, test, arrive};
    sim_instruction *in = &d->in;
    int verb = sim_take_any(d, "init inval arrive test_wait try_wait expect_tx");
    in->space = sim_take_space(d);
    bool remote = in->space == SIM_CLUSTER && (verb == ARRIVE || verb == EXPECT);
    if (verb < 0 || !sim_take(d, "b64") ||
        (in->space != SIM_SHARED && in->space != SIM_GENERIC && !remote))
        return NULL;
    sim_take_any(d, "acquire release relaxed");
    sim_take_any(d, "cta cluster");
    in->mode = verb == EXPECT || (verb == ARRIVE && sim_take(d, "expect_tx"));
    in->flags = verb == ARRIVE || (handlers[verb] == test && sim_take(d, "parity"));
    sim_require_target(d, in->mode || remote || verb == TRY_WAIT ? 90 : 80);

    if (verb == ARRIVE || handlers[verb] == test)
        sim_result(d);
    else
        sim_second_result(d);
    sim_address(d, in->space);
    if (verb == ARRIVE && !sim_peek(d))
        sim_append_operand(d, sim_constant(d->loader, 1));
    else if (verb != INVAL)
        sim_source(d, SIM_U32);
    if (verb == TRY_WAIT && sim_peek(d))
        sim_next_group(d); // how long to try
    return handlers[verb];
}

const sim_opcode sim_mbarrier_opcodes[] = {{"mbarrier", decode, 0}, {0}};
