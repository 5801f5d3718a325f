// Where the tensor cores expect each element: in which lane and register, or at which address.
// It includes nothing, so that common/peers can compile it beside CuTe and compare the two.
#pragma once

typedef struct sim_place {
    int row, column;
} sim_place;

// For mma and wgmma, four lanes share a row. `value` counts a lane's elements through its
// registers, each of which holds `per_register`.
static inline sim_place sim_place_in_a(int lane, int value, int per_register) {
    int number = value / per_register;
    sim_place place = {lane / 4 + number % 2 * 8,
                       (number / 2 * 4 + lane % 4) * per_register + value % per_register};
    return place;
}

static inline sim_place sim_place_in_b(int lane, int value, int per_register) {
    sim_place place = {(value / per_register * 4 + lane % 4) * per_register + value % per_register,
                       lane / 4};
    return place;
}

// The 16 rows of one warp, which go on in steps of 8 columns as far as a wgmma is wide.
static inline sim_place sim_place_in_c(int lane, int value) {
    sim_place place = {lane / 4 + value / 2 % 2 * 8, value / 4 * 8 + lane % 4 * 2 + value % 2};
    return place;
}

// Swizzling moves 16-byte chunks about within rows of `span` bytes, by the address's higher bits.
// A span of 16 moves nothing.
static inline unsigned sim_swizzled(unsigned address, unsigned span) {
    return address ^ (address >> 7 & (span / 16 - 1)) << 4;
}
