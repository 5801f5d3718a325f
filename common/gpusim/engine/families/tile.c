// The arithmetic of the tensor cores.
#include "engine/families/tile.h"

#include <math.h>

// Tensor cores cut their sums off instead of rounding them, so errors lean towards zero. That is
// modelled once for each instruction. The hardware also drops bits as it lines the terms up.
static float cut_off(double sum) {
    float near = (float)sum;
    uint32_t bits;
    memcpy(&bits, &near, sizeof bits);
    return sim_f32(bits - (fabs((double)near) > fabs(sum) && fabsf(near) < INFINITY));
}

void sim_multiply_tiles(sim_warp *warp, int m, int n, int k, const float *a, const float *b,
                        float *c) {
    enum { STRIP = 8 }; // every n is a multiple of it
    warp->block->counters->matrix_operations += (uint64_t)(2 * m * n * k);
    for (int row = 0; row < m; row++) {
        for (int first = 0; first < n; first += STRIP) {
            double sums[STRIP];
            float *strip = &c[row * n + first];
            for (int j = 0; j < STRIP; j++)
                sums[j] = strip[j];
            for (int inner = 0; inner < k; inner++)
                for (int j = 0; j < STRIP; j++)
                    sums[j] += (double)a[row * k + inner] * b[inner * n + first + j];
            for (int j = 0; j < STRIP; j++)
                strip[j] = cut_off(sums[j]);
        }
    }
}

bool sim_whole_warp(sim_warp *warp, uint32_t lanes, const char *opcode) {
    return lanes == SIM_ALL_LANES || sim_fail(warp->fault, SIM_BARRIER, sim_first_lane(lanes),
                                              "%s needs all 32 threads of a warp", opcode);
}

bool sim_take_whole_warp(sim_decoder *d) {
    d->in.flow = SIM_COLLECTIVE;
    sim_append_operand(d, sim_constant(d->loader, SIM_ALL_LANES));
    return sim_take(d, "sync") && sim_take(d, "aligned");
}

void sim_read_a(const sim_warp *warp, const sim_instruction *in, sim_fragment fragment, int k,
                float *a) {
    for (int value = 0; value < sim_value_count(fragment); value++) {
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
            sim_place at = sim_place_in_a(lane, value, sim_per_register(fragment.type));
            a[at.row * k + at.column] =
                sim_to_float(sim_get_bits(warp, in, fragment, lane, value), fragment.type);
        }
    }
}

void sim_read_c(const sim_warp *warp, const sim_instruction *in, sim_fragment fragment, int n,
                float *c) {
    for (int value = 0; value < sim_value_count(fragment); value++) {
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
            sim_place at = sim_place_in_c(lane, value);
            c[at.row * n + at.column] =
                sim_to_float(sim_get_bits(warp, in, fragment, lane, value), fragment.type);
        }
    }
}

void sim_write_c(const sim_warp *warp, const sim_instruction *in, sim_fragment fragment, int n,
                 const float *c) {
    for (int value = 0; value < sim_value_count(fragment); value++) {
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
            sim_place at = sim_place_in_c(lane, value);
            sim_set_bits(warp, in, fragment, lane, value,
                         sim_from_float(c[at.row * n + at.column], fragment.type));
        }
    }
}
