// Branches, and the ways in which a thread ends.
#include "engine/families/families.h"

bool sim_no_work(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    (void)warp, (void)in, (void)lanes;
    return true;
}

bool sim_exit(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    (void)in;
    sim_frame *frames = warp->storage.frames.items;
    for (uint32_t at = warp->path->frame; at; at = frames[at].parent)
        frames[at].lanes &= ~lanes;
    warp->path->lanes &= ~lanes;
    warp->live &= ~lanes;
    return true;
}

static bool branch_by_table(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    const sim_instruction *table = &warp->code[in->target];
    const uint64_t *indices = sim_values(warp, in, 0);
    uint32_t first_target = SIM_NOWHERE;
    bool diverges = false;
    for (uint32_t left = lanes; left;) {
        int lane = sim_first_lane(left);
        uint32_t index = (uint32_t)indices[lane];
        if (index >= table->value)
            return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, lane,
                            "a branch to entry %u of a table of %u", index, table->value);
        uint32_t same = left & sim_lanes_equal(indices, index, UINT32_MAX);
        uint32_t target = table[1 + index].target;
        first_target = left == lanes ? target : first_target;
        diverges = diverges || target != first_target;
        sim_move(warp, warp->path, same, target, warp->path->frame);
        left &= ~same;
    }
    warp->block->counters->divergent_branches += diverges;
    return true;
}

static bool trap(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    (void)in;
    return sim_fail(warp->fault, SIM_TRAP, sim_first_lane(lanes), "the kernel ran a trap");
}

static sim_handler *decode_bra(sim_decoder *d) {
    sim_take(d, "uni");
    d->in.flow = SIM_BRANCH;
    sim_label(d);
    return sim_no_work;
}

static sim_handler *decode_brx(sim_decoder *d) {
    sim_take(d, "uni");
    d->in.flow = SIM_TABLE_BRANCH;
    sim_source(d, SIM_U32);
    sim_label(d);
    return sim_take(d, "idx") ? branch_by_table : NULL;
}

static sim_handler *decode_exit(sim_decoder *d) {
    d->in.flow = SIM_LEAVE;
    return sim_exit;
}

static sim_handler *decode_trap(sim_decoder *d) {
    d->in.flow = SIM_LEAVE;
    return trap;
}

const sim_opcode sim_control_opcodes[] = {
    {"bra", decode_bra, 0},   {"brx", decode_brx, 0},    {"exit", decode_exit, 0},
    {"trap", decode_trap, 0}, {"brkpt", decode_trap, 0}, {0},
};
