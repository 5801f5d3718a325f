// cvt, between any two types.
#include "engine/families/families.h"

#include <math.h>

enum { TO_WHOLE = SIM_FIRST_FREE_FLAG, SAT_FINITE = 16 }; // flags

static uint64_t clamped(uint64_t value, bool negative, int bits, bool is_signed) {
    uint64_t most = sim_low_bits(bits - is_signed), least = is_signed ? ~most : 0;
    if (negative)
        return (int64_t)value < (int64_t)least ? least : value;
    return value > most ? most : value;
}

static bool is_negative(uint64_t extended, sim_type type) {
    return sim_is_signed(type) && (int64_t)extended < 0;
}

static uint64_t saturated(const sim_instruction *in, uint64_t a) {
    a = sim_extend(a, in->source_type);
    return clamped(a, is_negative(a, in->source_type), sim_bits(in->type), sim_is_signed(in->type));
}

static double whole(double value, sim_rounding rounding) {
    switch (rounding) {
    case SIM_TO_ZERO:
        return trunc(value);
    case SIM_DOWN:
        return floor(value);
    case SIM_UP:
        return ceil(value);
    default:
        return rint(value);
    }
}

// .ftz concerns f32 only, and the hardware ignores it on the way to f16.
static double read_float(const sim_instruction *in, uint64_t a) {
    sim_type type = sim_types[in->source_type].element;
    bool flushes = in->flags & SIM_FTZ && type == SIM_F32 && in->type != SIM_F16;
    double value = sim_widen(flushes ? sim_flush(a, type) : a, type);
    return in->flags & TO_WHOLE ? whole(value, in->rounding) : value;
}

static uint64_t float_to_integer(const sim_instruction *in, uint64_t a) {
    double value = read_float(in, a);
    int bits = sim_bits(in->type);
    if (isnan(value))
        return bits == 64 || in->source_type == SIM_F64
                   ? sim_extend(UINT64_C(1) << (bits - 1), in->type)
                   : 0;
    uint64_t integer = value >= 0x1p64    ? UINT64_MAX
                       : value >= 0       ? (uint64_t)value
                       : value <= -0x1p63 ? (uint64_t)INT64_MIN
                                          : (uint64_t)(int64_t)value;
    return clamped(integer, value < 0, bits, sim_is_signed(in->type));
}

static uint64_t integer_to_float(const sim_instruction *in, uint64_t a) {
    a = sim_extend(a, in->source_type);
    bool negative = is_negative(a, in->source_type);
    if (in->flags & SIM_SAT)
        return sim_round_integer(false, a && !negative, in->type, in->rounding);
    return sim_round_integer(negative, negative ? 0 - a : a, in->type, in->rounding);
}

static uint64_t float_to_float(const sim_instruction *in, uint64_t a) {
    sim_type type = sim_types[in->type].element;
    double value = read_float(in, a);
    if (in->flags & SIM_SAT)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (in->flags & SIM_RELU && value <= 0)
        value = 0;
    if (in->flags & SAT_FINITE) {
        double most = sim_widen(sim_largest_finite(type), type);
        value = fabs(value) > most ? copysign(most, value) : value;
    }
    uint64_t bits = sim_narrow(value, type, in->rounding);
    return in->flags & SIM_FTZ && type == SIM_F32 ? sim_flush(bits, type) : bits;
}

static uint64_t to_pair(const sim_instruction *in, uint64_t upper, uint64_t lower) {
    return float_to_float(in, upper) << sim_bits(in->type) / 2 | float_to_float(in, lower);
}

// cvt.pack: `count` is the width of each result.
static uint64_t packed(const sim_instruction *in, uint64_t a, uint64_t b, uint64_t c) {
    const uint64_t sources[] = {sim_extend(a, SIM_S32), sim_extend(b, SIM_S32)};
    for (int i = 0; i < 2; i++) {
        uint64_t value = clamped(sources[i], (int64_t)sources[i] < 0, in->count, in->mode);
        c = c << in->count | (value & sim_low_bits(in->count));
    }
    return c;
}

SIM_LANEWISE(resize, sim_extend(sim_extend(a, in->source_type), in->type))
SIM_LANEWISE(saturate, saturated(in, a))
SIM_LANEWISE(to_integer, float_to_integer(in, a))
SIM_LANEWISE(from_integer, integer_to_float(in, a))
SIM_LANEWISE(between_floats, float_to_float(in, a))
SIM_LANEWISE(two_to_pair, to_pair(in, a, b))
SIM_LANEWISE(pair_to_pair, to_pair(in, a >> sim_bits(in->source_type) / 2, a))
SIM_LANEWISE(pack, packed(in, a, b, c))

static sim_handler *decode_pack(sim_decoder *d) {
    int kind = sim_take_any(d, "u2 s2 u4 s4 u8 s8 u16 s16");
    if (kind < 0 || !sim_take(d, "sat") || !sim_take(d, "s32"))
        return NULL;
    d->in.mode = kind & 1;
    d->in.count = (uint8_t)(2 << kind / 2);
    sim_result_and_sources(d, SIM_S32, 2 + sim_take(d, "b32"));
    return pack;
}

static int first_target(const sim_instruction *in) {
    sim_type to = sim_types[in->type].element, from = sim_types[in->source_type].element;
    if (to >= SIM_E4M3 || from >= SIM_E4M3)
        return 89;
    if (to == SIM_TF32)
        return in->rounding == SIM_NEAREST_AWAY ? 80 : 90;
    if (to == SIM_BF16 || from == SIM_BF16)
        return to == SIM_F32 || from == SIM_F32 ? 80 : 90;
    return sim_is_pair(in->type) || in->flags & SIM_RELU ? 80 : 0;
}

static sim_handler *decode(sim_decoder *d) {
    if (sim_take(d, "pack"))
        return decode_pack(d);
    sim_instruction *in = &d->in;
    sim_type to = in->type = sim_take_type(d), from = in->source_type = sim_take_type(d);
    if (!(sim_is_integer(to) || sim_is_float(to)) || !(sim_is_integer(from) || sim_is_float(from)))
        return NULL;
    int rounding = sim_take_any(d, "rni rzi rmi rpi");
    in->flags = rounding >= 0 ? TO_WHOLE : 0;
    if (rounding < 0)
        rounding = sim_take_any(d, "rn rz rm rp rna");
    in->rounding = rounding < 0 ? SIM_NEAREST : (uint8_t)rounding;
    in->flags |= sim_take(d, "ftz") ? SIM_FTZ : 0;
    in->flags |= sim_take(d, "sat") ? SIM_SAT : 0;
    in->flags |= sim_take(d, "relu") ? SIM_RELU : 0;
    in->flags |= sim_take(d, "satfinite") ? SAT_FINITE : 0;
    sim_require_target(d, first_target(in));
    sim_result_and_sources(d, from, sim_is_pair(to) && !sim_is_pair(from) ? 2 : 1);

    if (sim_is_pair(from))
        return sim_is_pair(to) ? pair_to_pair : NULL;
    if (sim_is_pair(to))
        return from == SIM_F32 ? two_to_pair : NULL;
    if (sim_is_float(from))
        return sim_is_float(to) ? between_floats : in->flags & TO_WHOLE ? to_integer : NULL;
    if (sim_is_float(to))
        return from_integer;
    return in->flags & SIM_SAT ? saturate : resize;
}

const sim_opcode sim_convert_opcodes[] = {{"cvt", decode, 0}, {0}};
