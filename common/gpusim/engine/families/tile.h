// What mma, wmma and wgmma share: the elements of a fragment, and the product of small matrices.
#pragma once

#include "engine/families/families.h"
#include "engine/families/fragments.h"

enum { SIM_TILE_DEPTH = 16, SIM_TILE_COLUMNS = 256, SIM_CHUNK_BYTES = 16 };

// A run of an instruction's operands.
typedef struct sim_fragment {
    int first, registers;
    sim_type type; // f16, bf16, tf32 or f32
} sim_fragment;

static inline int sim_per_register(sim_type type) {
    return type == SIM_F16 || type == SIM_BF16 ? 2 : 1;
}

static inline int sim_value_count(sim_fragment fragment) {
    return fragment.registers * sim_per_register(fragment.type);
}

static inline uint32_t sim_get_bits(const sim_warp *warp, const sim_instruction *in,
                                    sim_fragment fragment, int lane, int value) {
    if (sim_per_register(fragment.type) == 1)
        return (uint32_t)sim_values(warp, in, fragment.first + value)[lane];
    return (uint16_t)(sim_values(warp, in, fragment.first + value / 2)[lane] >> value % 2 * 16);
}

// A lane's values must be set in rising order.
static inline void sim_set_bits(const sim_warp *warp, const sim_instruction *in,
                                sim_fragment fragment, int lane, int value, uint64_t bits) {
    int per_register = sim_per_register(fragment.type);
    uint64_t *held = &sim_values(warp, in, fragment.first + value / per_register)[lane];
    *held = value % per_register ? *held | bits << 16 : bits;
}

// The hardware ignores the low 13 bits of a tf32.
static inline float sim_to_float(uint32_t bits, sim_type type) {
    uint32_t exponent = bits & 0x7c00;
    if (type == SIM_F16 && exponent && exponent != 0x7c00) // the quick way for a normal number
        return sim_f32((bits & 0x8000) << 16 | (((bits & 0x7fff) << 13) + ((127 - 15) << 23)));
    return type == SIM_F16 && !bits ? 0 : (float)sim_widen(bits, type);
}

static inline uint64_t sim_from_float(float value, sim_type type) {
    return type == SIM_F32 ? sim_from_f32(value) : sim_narrow(value, type, SIM_NEAREST);
}

// c += a·b, on dense row-major matrices.
void sim_multiply_tiles(sim_warp *warp, int m, int n, int k, const float *a, const float *b,
                        float *c);

// Faults unless the whole warp runs the instruction.
bool sim_whole_warp(sim_warp *warp, uint32_t lanes, const char *opcode);

// Takes `.sync.aligned`, and after the operands, makes the instruction wait for all 32 lanes.
bool sim_take_whole_warp(sim_decoder *d);

// These move A, B and C between a dense row-major matrix and the layouts of fragments.h.
void sim_read_a(const sim_warp *warp, const sim_instruction *in, sim_fragment fragment, int k,
                float *a);
void sim_read_c(const sim_warp *warp, const sim_instruction *in, sim_fragment fragment, int n,
                float *c);
void sim_write_c(const sim_warp *warp, const sim_instruction *in, sim_fragment fragment, int n,
                 const float *c);
