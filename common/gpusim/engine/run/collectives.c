// Instructions such as shfl.sync, which wait for the lanes that their mask names. As on Volta and
// later, those lanes may come one by one, and to different instructions of the same kind. Lanes
// that have exited are not waited for.
#include "base/alloc.h"
#include "engine/run/machine.h"

static const uint64_t *masks_of(const sim_warp *warp, const sim_instruction *in) {
    return sim_values(warp, in, in->operand_count - 1);
}

bool sim_all_have_come(const sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    const uint64_t *masks = masks_of(warp, in);
    uint32_t mask = (uint32_t)masks[sim_first_lane(lanes)];
    bool constant = !(in->operands[in->operand_count - 1] & 1);
    return (mask & warp->live) == lanes &&
           (constant || (sim_lanes_equal(masks, mask, UINT32_MAX) & lanes) == lanes);
}

static bool same_kind(const sim_instruction *a, const sim_instruction *b) {
    return a->run == b->run && a->mode == b->mode && a->type == b->type &&
           a->operand_count == b->operand_count && a->result_count == b->result_count;
}

// The lanes that wait at an instruction like `in` with this mask.
static uint32_t waiting_lanes(sim_warp *warp, const sim_instruction *in, uint32_t mask) {
    uint32_t lanes = 0;
    for (int i = 0; i < warp->path_count; i++) {
        const sim_path *path = &warp->paths[i];
        const sim_instruction *other = &warp->code[path->site];
        if (!path->lanes || path->state != SIM_AT_COLLECTIVE || !same_kind(in, other))
            continue;
        sim_use_frame(warp, path->frame);
        lanes |= path->lanes & sim_lanes_equal(masks_of(warp, other), mask, UINT32_MAX);
    }
    return lanes;
}

// Copies each lane's operands from its own instruction's rows to `rows`, or its results back.
static void exchange(sim_warp *warp, uint32_t lanes, sim_row *rows, bool back) {
    for (int i = 0; i < warp->path_count; i++) {
        const sim_path *path = &warp->paths[i];
        const sim_instruction *in = &warp->code[path->site];
        if (!(path->lanes & lanes))
            continue;
        sim_use_frame(warp, path->frame);
        for (int k = 0; k < (back ? in->result_count : in->operand_count); k++) {
            uint64_t *own = sim_values(warp, in, k), *common = rows[k].lane;
            sim_write(back ? own : common, back ? common : own, path->lanes & lanes);
        }
    }
}

// Runs the instruction once, on rows that collect the operands of all of `lanes`.
static bool run_together(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    sim_block *block = warp->block;
    sim_row *rows =
        gr_grow(block->exchange.items, &block->exchange.capacity, in->operand_count, sizeof *rows);
    if (!rows)
        return sim_out_of_memory(warp);
    block->exchange.items = memset(rows, 0, in->operand_count * sizeof *rows);
    exchange(warp, lanes, rows, false);
    sim_operand operands[SIM_MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < in->operand_count; i++)
        operands[i] = 2 * i + 1;
    sim_instruction joint = *in;
    joint.operands = operands;
    warp->banks[1] = rows;
    if (!in->run(warp, &joint, lanes))
        return false;
    exchange(warp, lanes, rows, true);

    for (int i = 0; i < warp->path_count; i++) {
        sim_path *path = &warp->paths[i];
        if (path->state == SIM_AT_COLLECTIVE && path->lanes & lanes)
            sim_move(warp, path, path->lanes & lanes, path->site + 1, path->frame);
    }
    return true;
}

bool sim_settle_collectives(sim_warp *warp) {
    for (int i = 0; i < warp->path_count; i++) {
        const sim_path path = warp->paths[i];
        const sim_instruction *in = &warp->code[path.site];
        for (uint32_t left = path.state == SIM_AT_COLLECTIVE ? path.lanes : 0; left;) {
            int lane = sim_first_lane(left);
            warp->path = &warp->paths[i];
            sim_use_frame(warp, path.frame);
            uint32_t mask = (uint32_t)masks_of(warp, in)[lane];
            uint32_t come = waiting_lanes(warp, in, mask);
            if (come & ~mask) {
                sim_fail(warp->fault, SIM_BARRIER, sim_first_lane(come & ~mask),
                         "the thread is not in the mask 0x%08x of the instruction that it runs",
                         mask);
                return sim_blame(warp, path.site);
            }
            if (come == (mask & warp->live) && !run_together(warp, in, come))
                return sim_blame(warp, path.site);
            left &= ~come;
        }
    }
    return true;
}
