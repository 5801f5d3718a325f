// Comparison and selection.
#include "engine/families/families.h"

#include <math.h>

// A comparison is the set of outcomes for which it holds.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
enum { ALONE, AND, OR, XOR }; // how the result joins a predicate, kept in `count`

static inline int order_integers(uint64_t a, uint64_t b, sim_type type) {
    uint64_t all = sim_low_bits(sim_bits(type)), sign = sim_is_signed(type) ? all / 2 + 1 : 0;
    a = (a & all) ^ sign;
    b = (b & all) ^ sign;
    return (a < b) * LESS | (a == b) * EQUAL | (a > b) * GREATER;
}

static inline int order_f32(float a, float b) {
    return (a < b) * LESS | (a == b) * EQUAL | (a > b) * GREATER | isunordered(a, b) * UNORDERED;
}

static int order_floats(uint64_t a, uint64_t b, sim_type type, bool flush) {
    double x = sim_widen(flush ? sim_flush(a, type) : a, type);
    double y = sim_widen(flush ? sim_flush(b, type) : b, type);
    return isunordered(x, y) ? UNORDERED : 1 << ((x >= y) + (x > y));
}

static bool holds(const sim_instruction *in, uint64_t a, uint64_t b) {
    sim_type type = sim_types[in->source_type].element;
    return in->mode & (sim_is_float(type) ? order_floats(a, b, type, in->flags & SIM_FTZ)
                                          : order_integers(a, b, type));
}

static bool joined(const sim_instruction *in, bool result, uint64_t c) {
    bool other = c & 1;
    return in->count == AND ? result && other : in->count == OR ? result || other : result != other;
}

// The second result is the opposite comparison, or for a pair that of the upper halves.
static bool set_predicates(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    const uint64_t *a = sim_values(warp, in, 2), *b = sim_values(warp, in, 3);
    uint64_t *p = sim_values(warp, in, 0), *q = sim_values(warp, in, 1);
    SIM_EACH_LANE (lane, lanes) {
        uint64_t c = sim_values(warp, in, 4)[lane];
        bool first = holds(in, a[lane], b[lane]);
        bool second =
            sim_is_pair(in->source_type) ? holds(in, a[lane] >> 16, b[lane] >> 16) : !first;
        p[lane] = joined(in, first, c);
        q[lane] = joined(in, second, c);
    }
    return true;
}

static uint64_t truth_value(const sim_instruction *in, uint64_t a, uint64_t b, uint64_t c) {
    sim_type type = sim_types[in->type].element;
    uint64_t yes = sim_is_float(type) ? sim_narrow(1, type, SIM_NEAREST) : UINT32_MAX;
    uint64_t low = joined(in, holds(in, a, b), c) ? yes : 0;
    if (!sim_is_pair(in->source_type))
        return low;
    return (low & 0xffff) | (joined(in, holds(in, a >> 16, b >> 16), c) ? yes << 16 : 0);
}

static bool is_of_class(uint64_t a, const sim_instruction *in) {
    double value = sim_widen(a, in->type);
    bool subnormal = value != 0 && sim_widen(sim_flush(a, in->type), in->type) == 0;
    bool finite = isfinite(value), number = !isnan(value);
    const bool classes[] = {finite,  number && !finite,    number,
                            !number, finite && !subnormal, subnormal};
    return classes[in->mode];
}

SIM_LANEWISE(compare_integers, (in->mode & order_integers(a, b, in->source_type)) != 0)
SIM_LANEWISE(compare_f32, (in->mode & order_f32(sim_f32(a), sim_f32(b))) != 0)
SIM_LANEWISE(compare_any, holds(in, a, b))
SIM_LANEWISE(set_value, truth_value(in, a, b, c))
SIM_LANEWISE(select_by_predicate, b ^ ((a ^ b) & (0 - (c & 1))))
SIM_LANEWISE(select_by_sign, holds(in, c, 0) ? a : b)
SIM_LANEWISE(test_class, is_of_class(a, in))

static bool is_comparable(sim_type type) {
    sim_type element = sim_types[type].element;
    return sim_is_integer(type) || (element >= SIM_F16 && element <= SIM_F64);
}

// Takes all but the results.
static bool take_comparison(sim_decoder *d) {
    sim_instruction *in = &d->in;
    // Each word's position, plus 1, is its set of outcomes.
    int outcomes = sim_take_any(d, "lt eq le gt ne ge num nan ltu equ leu gtu neu geu") + 1;
    in->mode = (uint8_t)(outcomes ? outcomes : sim_take_any(d, "lo - ls hi - hs") + 1);
    in->count = (uint8_t)(sim_take_any(d, "and or xor") + 1);
    in->flags = sim_take(d, "ftz") ? SIM_FTZ : 0;
    in->source_type = sim_take_type(d);
    sim_source(d, in->source_type);
    sim_source(d, in->source_type);
    if (in->count != ALONE)
        sim_source(d, SIM_PRED);
    if (sim_types[in->source_type].element == SIM_BF16 || sim_types[in->type].element == SIM_BF16)
        sim_require_target(d, 90);
    return in->mode && is_comparable(in->source_type);
}

static sim_handler *decode_setp(sim_decoder *d) {
    sim_result(d);
    bool simple = d->statement->group_count == 3;
    if (!simple)
        sim_second_result(d);
    if (!take_comparison(d))
        return NULL;
    if (!simple)
        return set_predicates;
    if (d->in.source_type == SIM_F32 && !d->in.flags)
        return compare_f32;
    return sim_is_float(d->in.source_type) ? compare_any : compare_integers;
}

static sim_handler *decode_set(sim_decoder *d) {
    d->in.type = sim_take_type(d);
    sim_result(d);
    return take_comparison(d) && is_comparable(d->in.type) ? set_value : NULL;
}

static sim_handler *decode_selp(sim_decoder *d) {
    sim_type type = sim_take_type(d);
    sim_result_and_sources(d, type, 2);
    sim_source(d, SIM_PRED);
    return is_comparable(type) ? select_by_predicate : NULL;
}

static sim_handler *decode_slct(sim_decoder *d) {
    sim_result_and_sources(d, sim_take_type(d), 2);
    sim_type type = d->in.source_type = sim_take_type(d);
    d->in.flags = sim_take(d, "ftz") ? SIM_FTZ : 0;
    sim_source(d, type);
    return type == SIM_S32 || type == SIM_F32 ? select_by_sign : NULL;
}

static sim_handler *decode_testp(sim_decoder *d) {
    int class = sim_take_any(d, "finite infinite number notanumber normal subnormal");
    sim_type type = d->in.type = sim_take_type(d);
    d->in.mode = (uint8_t) class;
    sim_result_and_sources(d, type, 1);
    return class >= 0 && (type == SIM_F32 || type == SIM_F64) ? test_class : NULL;
}

const sim_opcode sim_compare_opcodes[] = {
    {"setp", decode_setp, 0},   {"set", decode_set, 0},
    {"selp", decode_selp, 0},   {"slct", decode_slct, EQUAL | GREATER},
    {"testp", decode_testp, 0}, {0},
};
