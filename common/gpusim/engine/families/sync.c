// Barriers and fences.
#include "engine/families/families.h"

static bool warp_barrier(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    (void)in;
    sim_check_warp_barrier(warp->checker, warp->number, lanes);
    return true;
}

static bool fence(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    (void)in;
    sim_check_fence(warp->checker, warp->number, lanes);
    return true;
}

static bool proxy_fence(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    (void)in, (void)lanes;
    sim_check_proxy_fence(warp->checker, warp->number);
    return true;
}

static bool doze(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    (void)in, (void)lanes;
    warp->polled = true;
    return true;
}

// `bar` is `barrier` with .aligned, which the opcode's mode stands for.
static sim_handler *decode_barrier(sim_decoder *d) {
    sim_instruction *in = &d->in;
    if (sim_take(d, "warp")) {
        in->flow = SIM_COLLECTIVE;
        sim_source(d, SIM_B32);
        return sim_take(d, "sync") ? warp_barrier : NULL;
    }
    sim_take(d, "cta");
    in->flow = SIM_BLOCK_BARRIER;
    in->flags = sim_take(d, "aligned") || in->mode ? SIM_BARRIER_ALIGNED : 0;
    bool reduces = sim_take(d, "red");
    int mode = sim_take_any(d, reduces ? "- - popc and or" : "sync arrive");
    in->mode = (uint8_t)mode;
    if (reduces) {
        sim_take_type(d);
        sim_result(d);
    } else {
        sim_append_operand(d, 0);
    }
    sim_source(d, SIM_U32);
    if (mode == SIM_BARRIER_ARRIVE || d->statement->group_count - d->next_group > reduces)
        sim_source(d, SIM_U32);
    else
        sim_append_operand(d, 0);
    if (reduces)
        sim_source(d, SIM_PRED);
    return mode >= 0 ? sim_no_work : NULL;
}

// Only the fence from ordinary stores to asynchronous reads of shared memory is checked for.
static sim_handler *decode_proxy_fence(sim_decoder *d) {
    sim_require_target(d, 90);
    if (sim_take(d, "async::generic")) {
        bool known =
            sim_take_any(d, "acquire release") >= 0 && sim_take(d, "cluster") &&
            sim_take_any(d, "sync_restrict::shared::cta sync_restrict::shared::cluster") >= 0;
        return known ? proxy_fence : NULL;
    }
    bool only_global = sim_take_any(d, "global shared::cta shared::cluster") == 0;
    return !sim_take(d, "async") ? NULL : only_global ? sim_no_work : proxy_fence;
}

static sim_handler *decode_fence(sim_decoder *d) {
    if (sim_take(d, "proxy"))
        return decode_proxy_fence(d);
    if (sim_take(d, "mbarrier_init"))
        sim_require_target(d, 90);
    sim_take_any(d, "sc acq_rel acquire release");
    return sim_take_any(d, "cta cluster gpu gl sys") >= 0 ? fence : NULL;
}

static sim_handler *decode_nanosleep(sim_decoder *d) {
    sim_source(d, SIM_U32);
    return sim_take(d, "u32") ? doze : NULL;
}

// Grids never overlap here, so there is nothing to start early or to wait for.
static sim_handler *decode_griddepcontrol(sim_decoder *d) {
    sim_require_target(d, 90);
    return sim_take_any(d, "launch_dependents wait") >= 0 ? sim_no_work : NULL;
}

const sim_opcode sim_sync_opcodes[] = {
    {"bar", decode_barrier, true},
    {"barrier", decode_barrier, false},
    {"fence", decode_fence, 0},
    {"membar", decode_fence, 0},
    {"nanosleep", decode_nanosleep, 0},
    {"griddepcontrol", decode_griddepcontrol, 0},
    {0},
};
