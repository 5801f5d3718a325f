// What the lanes of a warp do together: shuffles, votes, matches and reductions. The scheduler
// calls these handlers with the lanes that the mask names, once they have all come.
#include "engine/families/families.h"

enum { UP, DOWN, BUTTERFLY, INDEX };
enum { ALL, ANY, UNIFORM, BALLOT };
enum { ADD, MIN, MAX, AND, OR, XOR };

static bool shuffle(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    const uint64_t *a = sim_values(warp, in, 2), *b = sim_values(warp, in, 3);
    const uint64_t *c = sim_values(warp, in, 4);
    uint64_t values[SIM_WARP_SIZE], found[SIM_WARP_SIZE];
    for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
        int offset = (int)(b[lane] & 31), segment = (int)(c[lane] >> 8 & 31);
        int bound = (lane & segment) | ((int)(c[lane] & 31) & ~segment);
        int from = in->mode == UP          ? lane - offset
                   : in->mode == DOWN      ? lane + offset
                   : in->mode == BUTTERFLY ? lane ^ offset
                                           : (lane & segment) | (offset & ~segment);
        found[lane] = in->mode == UP ? from >= bound : from <= bound;
        from = found[lane] ? from : lane;
        // What a lane outside the mask gives is undefined. A fixed value makes runs repeat.
        values[lane] = lanes >> from & 1 ? a[from] : 0;
    }
    sim_write(sim_values(warp, in, 0), values, lanes);
    sim_write(sim_values(warp, in, 1), found, lanes);
    return true;
}

static bool vote(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint32_t yes = sim_true_lanes(sim_values(warp, in, 1)) & lanes;
    const uint32_t results[] = {yes == lanes, yes != 0, yes == lanes || !yes, yes};
    sim_fill(sim_values(warp, in, 0), results[in->mode], lanes);
    return true;
}

static bool match(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    const uint64_t *a = sim_values(warp, in, 2);
    uint64_t peers[SIM_WARP_SIZE] = {0}, bits = sim_low_bits(sim_bits(in->type));
    SIM_EACH_LANE (lane, lanes)
        peers[lane] = sim_lanes_equal(a, a[lane], bits) & lanes;
    bool all = peers[sim_first_lane(lanes)] == lanes;
    if (in->mode == ALL && !all)
        memset(peers, 0, sizeof peers);
    sim_write(sim_values(warp, in, 0), peers, lanes);
    sim_fill(sim_values(warp, in, 1), all, lanes);
    return true;
}

static bool reduce(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    const uint64_t *a = sim_values(warp, in, 1);
    int64_t total = (int64_t)sim_extend(a[sim_first_lane(lanes)], in->type);
    SIM_EACH_LANE (lane, lanes & (lanes - 1)) {
        int64_t value = (int64_t)sim_extend(a[lane], in->type);
        const int64_t results[] = {total + value,
                                   value < total ? value : total,
                                   value > total ? value : total,
                                   total & value,
                                   total | value,
                                   total ^ value};
        total = results[in->mode];
    }
    sim_fill(sim_values(warp, in, 0), (uint64_t)total, lanes);
    return true;
}

static bool elect(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    int leader = sim_first_lane(lanes);
    sim_fill(sim_values(warp, in, 0), (uint64_t)leader, lanes);
    sim_fill(sim_values(warp, in, 1), 0, lanes);
    sim_values(warp, in, 1)[leader] = 1;
    return true;
}

static bool active_mask(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    sim_fill(sim_values(warp, in, 0), lanes, lanes);
    return true;
}

// Takes `.sync`, one of `modes`, the type, the operands and the mask that follows them.
static bool take_collective(sim_decoder *d, const char *modes, int results, int sources) {
    int mode = modes ? sim_take_any(d, modes) : 0;
    d->in.mode = (uint8_t)mode;
    d->in.type = sim_take_type(d);
    d->in.flow = SIM_COLLECTIVE;
    sim_result(d);
    if (results == 2)
        sim_second_result(d);
    for (int i = 0; i < sources; i++)
        sim_source(d, d->in.type);
    sim_source(d, SIM_B32);
    return mode >= 0 && sim_take(d, "sync");
}

static sim_handler *decode_shfl(sim_decoder *d) {
    return take_collective(d, "up down bfly idx", 2, 3) && d->in.type == SIM_B32 ? shuffle : NULL;
}

static sim_handler *decode_vote(sim_decoder *d) {
    return take_collective(d, "all any uni ballot", 1, 1) ? vote : NULL;
}

static sim_handler *decode_match(sim_decoder *d) {
    return take_collective(d, "all any", 2, 1) && sim_is_integer(d->in.type) ? match : NULL;
}

static sim_handler *decode_redux(sim_decoder *d) {
    sim_require_target(d, 80);
    bool known = take_collective(d, "add min max and or xor", 1, 1);
    return known && sim_is_integer(d->in.type) && sim_bits(d->in.type) == 32 ? reduce : NULL;
}

static sim_handler *decode_elect(sim_decoder *d) {
    sim_require_target(d, 90);
    return take_collective(d, NULL, 2, 0) ? elect : NULL;
}

static sim_handler *decode_activemask(sim_decoder *d) {
    sim_result(d);
    return sim_take(d, "b32") ? active_mask : NULL;
}

const sim_opcode sim_warp_opcodes[] = {
    {"shfl", decode_shfl, 0},
    {"vote", decode_vote, 0},
    {"match", decode_match, 0},
    {"redux", decode_redux, 0},
    {"elect", decode_elect, 0},
    {"activemask", decode_activemask, 0},
    {0},
};
