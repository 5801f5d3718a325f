// Edge cases and random values of each PTX type. A change here needs a new recording.
#include "operands.h"

#include "base/random.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EDGES = 26 };

static const operand_type types[] = {
    {"pred", 1, 0, 0},  {"s8", 16, 0, 0},     {"u8", 16, 0, 0},   {"s16", 16, 0, 0},
    {"u16", 16, 0, 0},  {"b16", 16, 0, 0},    {"s32", 32, 0, 0},  {"u32", 32, 0, 0},
    {"b32", 32, 0, 0},  {"s64", 64, 0, 0},    {"u64", 64, 0, 0},  {"b64", 64, 0, 0},
    {"f16", 16, 5, 10}, {"f16x2", 32, 5, 10}, {"bf16", 16, 8, 7}, {"bf16x2", 32, 8, 7},
    {"f32", 32, 8, 23}, {"f64", 64, 11, 52},  {"byte", 32, 0, 0}, {"count", 32, 0, 0},
};

const operand_type *operand_type_named(const char *name) {
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (strcmp(types[i].name, name) == 0) {
            return &types[i];
        }
    }
    fprintf(stderr, "no operand type is named '%s'\n", name);
    exit(1);
}

static uint64_t low_bits(int count) {
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// In each of these, an `edge` of EDGES or more asks for a random value.
static uint64_t count_value(int edge, gr_random *random) {
    static const uint32_t edges[EDGES] = {0,  1,  2,   3,   4,   7,   8,        9,  15,
                                          16, 17, 23,  24,  30,  31,  32,       33, 63,
                                          64, 65, 127, 255, 256, 257, 1u << 31, ~0u};
    return edge < EDGES ? edges[edge] : gr_random_below(random, 70);
}

static uint64_t integer_value(int bits, int edge, gr_random *random) {
    uint64_t top = UINT64_C(1) << (bits - 1), all = UINT64_MAX;
    // clang-format off
    const uint64_t edges[EDGES] = {
        0, 1, 2, 3, 7, all, all - 1, all - 6, top, top + 1, top - 1, 127, 128, all - 128, 255, 256,
        2049, 2051, 32768, 65519, 65520, 0x1000001, 0x1000003, 0x80000000, // ties for f16 and f32
        0x20000000000001, 0x4040000000000001};                             // and for f64 and bf16
    // clang-format on
    if (edge < EDGES) {
        return edges[edge];
    }
    uint64_t value = gr_random_next(random) & low_bits(bits);
    value >>= gr_random_below(random, 2) ? gr_random_below(random, (uint64_t)bits) : 0;
    return gr_random_below(random, 4) ? value : 0 - value;
}

static uint64_t float_value(const operand_type *type, int edge, gr_random *random) {
    int fraction_bits = type->fraction_bits;
    uint64_t unit = UINT64_C(1) << fraction_bits, sign = unit << type->exponent_bits;
    uint64_t infinity = sign - unit, one = low_bits(type->exponent_bits - 1) * unit;
    uint64_t half_ulp = one - (uint64_t)(fraction_bits + 1) * unit;
    // clang-format off
    const uint64_t edges[EDGES] = {
        0, sign, 1, sign | 1, unit - 1, unit, sign | unit, unit + 1,  // around the subnormals
        one, sign | one, one + 1, one - 1, half_ulp, sign | half_ulp, // sums that tie
        one - unit, sign | (one - unit), one + unit / 2, one + unit + unit / 4, // halves
        sign | (one + unit + unit / 4), one + unit + unit / 2, one + 15 * unit,
        infinity - 1, sign | (infinity - 1), infinity, sign | infinity, infinity | unit / 2};
    // clang-format on
    if (edge < EDGES) {
        return edges[edge];
    }

    // Exponents at which some integer type or narrower float ends, and fractions cut short so that
    // they tie when they are rounded.
    static const int limits[] = {-150, -149, -134, -127, -126, -25, -24, -15, -14, 7,
                                 8,    15,   16,   31,   32,   63,  64,  127, 128};
    const int kept[] = {0, 8, 11, 24, 64, 64, 64, 64};
    uint64_t value = gr_random_next(random) & (sign | (unit - 1));
    int dropped = fraction_bits - kept[gr_random_below(random, 8)];
    value &= ~low_bits(dropped);
    int64_t exponent = (int64_t)gr_random_below(random, 12) - 4;
    uint64_t kind = gr_random_below(random, 4);
    if (kind == 0) {
        exponent = limits[gr_random_below(random, sizeof limits / sizeof *limits)];
    } else if (kind == 1) {
        exponent = (int64_t)gr_random_below(random, 1u << type->exponent_bits);
    }
    return value | ((one + (uint64_t)exponent * unit) & infinity);
}

uint64_t operand_value(const operand_type *type, int position, int index) {
    gr_random random = {(uint64_t)index * 7919 + (uint64_t)position * 104729};
    int edge = EDGES;
    if (index < EDGES * EDGES) {
        edge = position == 0   ? index % EDGES
               : position == 1 ? index / EDGES
                               : (int)gr_random_below(&random, EDGES);
    }
    if (type->bits == 1) {
        return gr_random_below(&random, 2);
    }
    if (strcmp(type->name, "count") == 0 || strcmp(type->name, "byte") == 0) {
        return count_value(edge, &random) & low_bits(type->name[0] == 'b' ? 8 : 32);
    }
    if (!type->exponent_bits) {
        return integer_value(type->bits, edge, &random) & low_bits(type->bits);
    }
    uint64_t value = float_value(type, edge, &random);
    if (strstr(type->name, "x2")) {
        value |= float_value(type, (int)gr_random_below(&random, EDGES + 10), &random) << 16;
    }
    return value;
}

static uint64_t canonical_number(const operand_type *type, uint64_t value) {
    uint64_t magnitude = low_bits(type->exponent_bits + type->fraction_bits);
    bool nan = (value & magnitude) > magnitude - low_bits(type->fraction_bits);
    return nan ? 2 * magnitude + 1 : value;
}

uint64_t operand_canonical(const operand_type *type, uint64_t value) {
    if (strstr(type->name, "x2")) {
        return canonical_number(type, value >> 16) << 16 | canonical_number(type, value & 0xffff);
    }
    return type->exponent_bits ? canonical_number(type, value) : value;
}
