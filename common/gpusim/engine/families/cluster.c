// The instructions of clusters: their barrier, and the addresses of other blocks' shared memory.
#include "engine/families/families.h"
#include "engine/run/memory.h"

static uint32_t window_of(const sim_instruction *in) {
    return in->space == SIM_GENERIC ? SIM_SHARED_WINDOW : 0;
}

// mapa: the address of the same place in the block of another rank.
static bool map_address(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    SIM_EACH_LANE (lane, lanes) {
        uint32_t address = (uint32_t)sim_values(warp, in, 1)[lane] - window_of(in);
        uint32_t rank = (uint32_t)sim_values(warp, in, 2)[lane];
        // A kernel may compute an address that it never uses, so only the use of one is a fault.
        rank = rank < SIM_MAX_CLUSTER ? rank : SIM_MAX_CLUSTER;
        sim_values(warp, in, 0)[lane] =
            window_of(in) + sim_cluster_address(warp, (int)rank, sim_offset_of(address));
    }
    return true;
}

// getctarank: the reverse.
static bool get_rank(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    SIM_EACH_LANE (lane, lanes)
        sim_values(warp, in, 0)[lane] =
            (uint64_t)sim_rank_of(warp, (uint32_t)sim_values(warp, in, 1)[lane] - window_of(in));
    return true;
}

// The opcode's mode says whether it is mapa.
static sim_handler *decode_address(sim_decoder *d) {
    sim_instruction *in = &d->in;
    sim_require_target(d, 90);
    in->space = sim_take_space(d);
    sim_type type = sim_take_type(d);
    sim_result_and_sources(d, type, 1);
    if (in->mode)
        sim_source(d, SIM_U32);
    if ((in->space != SIM_CLUSTER && in->space != SIM_GENERIC) || !sim_is_integer(type))
        return NULL;
    return in->mode ? map_address : get_rank;
}

static sim_handler *decode_barrier(sim_decoder *d) {
    sim_instruction *in = &d->in;
    int mode = sim_take_any(d, "wait arrive");
    if (!sim_take(d, "cluster") || mode < 0)
        return NULL;
    sim_require_target(d, 90);
    bool relaxed = sim_take_any(d, mode == SIM_BARRIER_ARRIVE ? "release relaxed" : "acquire") == 1;
    in->flow = SIM_BLOCK_BARRIER;
    in->mode = (uint8_t)mode;
    in->flags = SIM_BARRIER_OF_CLUSTER | (relaxed ? SIM_BARRIER_RELAXED : 0) |
                (sim_take(d, "aligned") ? SIM_BARRIER_ALIGNED : 0);
    return sim_no_work;
}

const sim_opcode sim_cluster_opcodes[] = {
    {"barrier", decode_barrier, 0},
    {"mapa", decode_address, true},
    {"getctarank", decode_address, false},
    {0},
};
