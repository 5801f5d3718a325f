// mma.sync: a warp multiplies 16×k by k×8, on fragments in its registers.
#include "engine/families/tile.h"

enum { M = 16, N = 8 };

// `count` is k, `source_type` is that of A and B, and `type` that of C and D.
typedef struct operands {
    sim_fragment d, a, b, c;
} operands;

static operands operands_of(const sim_instruction *in) {
    int sums = M * N / SIM_WARP_SIZE / sim_per_register(in->type);
    int b = in->count * N / SIM_WARP_SIZE / sim_per_register(in->source_type), a = 2 * b;
    return (operands){{0, sums, in->type},
                      {sums, a, in->source_type},
                      {sums + a, b, in->source_type},
                      {sums + a + b, sums, in->type}};
}

static bool multiply(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    if (!sim_whole_warp(warp, lanes, "mma"))
        return false;
    operands x = operands_of(in);
    float a[M * SIM_TILE_DEPTH], b[SIM_TILE_DEPTH * N], c[M * N];
    sim_read_a(warp, in, x.a, in->count, a);
    sim_read_c(warp, in, x.c, N, c);
    for (int value = 0; value < sim_value_count(x.b); value++) {
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
            sim_place at = sim_place_in_b(lane, value, sim_per_register(x.b.type));
            b[at.row * N + at.column] =
                sim_to_float(sim_get_bits(warp, in, x.b, lane, value), x.b.type);
        }
    }
    sim_multiply_tiles(warp, M, N, in->count, a, b, c);
    sim_write_c(warp, in, x.d, N, c);
    return true;
}

static sim_handler *decode(sim_decoder *d) {
    sim_instruction *in = &d->in;
    int shape = sim_take_any(d, "m16n8k4 m16n8k8 m16n8k16");
    sim_type sums = in->type = sim_take_type(d), inputs = in->source_type = sim_take_type(d);
    bool halves = inputs == SIM_F16 || inputs == SIM_BF16;
    if (shape < 0 || sim_take_type(d) != inputs || sim_take_type(d) != sums ||
        !(halves ? shape > 0 : inputs == SIM_TF32 && shape < 2) ||
        !(sums == SIM_F32 || (sums == SIM_F16 && inputs == SIM_F16)) ||
        sim_take_any(d, "row col") != 0 || !sim_take(d, "col"))
        return NULL;
    in->count = (uint8_t)(4 << shape);
    sim_require_target(d, inputs == SIM_F16 && in->count == 8 ? 75 : 80);
    operands x = operands_of(in);
    sim_results(d, x.d.registers);
    sim_sources(d, SIM_B32, x.a.registers);
    sim_sources(d, SIM_B32, x.b.registers);
    sim_sources(d, sums == SIM_F32 ? SIM_F32 : SIM_B32, x.c.registers);
    return sim_take_whole_warp(d) ? multiply : NULL;
}

const sim_opcode sim_mma_opcodes[] = {{"mma", decode, 0}, {0}};
