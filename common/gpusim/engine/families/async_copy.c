// cp.async, with which each thread copies 4, 8 or 16 bytes from global to shared memory, and the
// commits and waits of both that and the bulk stores.
#include "engine/families/families.h"
#include "engine/run/memory.h"

enum { TARGET, SOURCE = 2, SIZE = 4, SOURCE_SIZE }; // the operands

// Where the source is shorter than the copy, zeros make up the rest.
static bool copy(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint32_t size = (uint32_t)sim_values(warp, in, SIZE)[0];
    const uint64_t *lengths = sim_values(warp, in, SOURCE_SIZE);
    uint64_t targets[SIM_WARP_SIZE], sources[SIM_WARP_SIZE];
    char *to[SIM_WARP_SIZE], *from[SIM_WARP_SIZE];
    sim_addresses(warp, in, TARGET, SIM_SHARED, targets);
    sim_addresses(warp, in, SOURCE, SIM_GLOBAL, sources);
    uint32_t whole = lanes & sim_lanes_equal(lengths, size, UINT32_MAX);
    sim_access read = {.kind = SIM_READ, .size = size, .lanes = whole, .addresses = sources};
    sim_access write = {.kind = SIM_WRITE, .size = size, .lanes = lanes, .addresses = targets};
    if (!sim_locate(warp, SIM_GLOBAL, read, from) || !sim_locate(warp, SIM_SHARED, write, to))
        return false;

    sim_queue *queue = &warp->flights.queues[SIM_COPIES];
    SIM_EACH_LANE (lane, lanes) {
        uint32_t length = (uint32_t)lengths[lane];
        if (length > size)
            return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, (int)lane,
                            "a copy of %u bytes has a source of %u", size, length);
        if (length && sources[lane] % size)
            return sim_fail(warp->fault, SIM_MISALIGNED, (int)lane,
                            "the source of a copy of %u bytes is not on a multiple of that", size);
        if (length && length < size &&
            !sim_locate_bytes(warp, SIM_READ, (int)lane, sources[lane], length, &from[lane]))
            return false;
        memset(to[lane], 0, size);
        if (length)
            memcpy(to[lane], from[lane], length);
        if (!sim_take_off(warp, &queue->flights, queue->commits[lane], (int)lane, targets[lane],
                          size, true))
            return false;
    }
    return true;
}

// `mode` is the queue.
static bool commit(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    sim_commit(warp, in->mode, lanes);
    return true;
}

static bool wait(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    sim_wait_for_groups(warp, in->mode, lanes, (uint32_t)sim_values(warp, in, 0)[0]);
    return true;
}

static bool wait_for_all(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    return commit(warp, in, lanes) && wait(warp, in, lanes);
}

static sim_handler *decode_copy(sim_decoder *d) {
    if (sim_take_any(d, "ca cg") < 0 || sim_take_any(d, "shared shared::cta") < 0 ||
        !sim_take(d, "global"))
        return NULL;
    sim_address(d, SIM_SHARED);
    sim_address(d, SIM_GLOBAL);
    const sim_term *size = sim_peek(d) ? &d->statement->terms[sim_peek(d)->first] : NULL;
    if (!size || size->kind != SIM_TERM_INTEGER ||
        (size->value != 4 && size->value != 8 && size->value != 16)) {
        sim_complain(d, "the size must be 4, 8 or 16");
        return copy;
    }
    sim_source(d, SIM_U32);
    bool hinted = sim_take(d, "L2::cache_hint");
    if (d->statement->group_count - d->next_group > hinted)
        sim_source(d, SIM_U32);
    else
        sim_append_operand(d, sim_constant(d->loader, size->value));
    if (hinted)
        sim_next_group(d);
    sim_take_any(d, "L2::64B L2::128B L2::256B");
    return copy;
}

static sim_handler *decode(sim_decoder *d) {
    if (!sim_take(d, "async"))
        return NULL;
    bool bulk = sim_take(d, "bulk");
    d->in.mode = bulk ? SIM_BULK_STORES : SIM_COPIES;
    sim_require_target(d, bulk ? 90 : 80);
    if (sim_take(d, "commit_group"))
        return commit;
    if (sim_take(d, "wait_group")) {
        if (bulk)
            sim_take(d, "read");
        sim_source(d, SIM_U32);
        return wait;
    }
    if (bulk)
        return NULL;
    return sim_take(d, "wait_all") ? wait_for_all : decode_copy(d);
}

const sim_opcode sim_async_copy_opcodes[] = {{"cp", decode, 0}, {0}};
