// Logic on bits and predicates, shifts, bit fields and byte permutations.
#include "engine/families/families.h"

enum { SHIFT_AMOUNT = 1, CLAMP = 2, LEFT = 4 }; // flags

static uint64_t own_bits(uint64_t value, const sim_instruction *in) {
    return value & sim_low_bits(sim_bits(in->type));
}

static uint64_t shifted_right(uint64_t a, uint32_t amount, sim_type type) {
    a = sim_extend(a, type);
    if (sim_is_signed(type))
        return (uint64_t)((int64_t)a >> (amount < 63 ? amount : 63));
    return amount < 64 ? a >> amount : 0;
}

static int bit_length(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

static uint64_t highest_bit(uint64_t a, const sim_instruction *in) {
    a = sim_extend(a, in->type);
    int length = bit_length(sim_is_signed(in->type) && (int64_t)a < 0 ? ~a : a);
    return (uint64_t)(length && in->flags & SHIFT_AMOUNT ? sim_bits(in->type) - length
                                                         : length - 1);
}

static uint64_t reversed(uint64_t a, int bits) {
    a = (a & 0x5555555555555555) << 1 | (a >> 1 & 0x5555555555555555);
    a = (a & 0x3333333333333333) << 2 | (a >> 2 & 0x3333333333333333);
    a = (a & 0x0f0f0f0f0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(a) >> (64 - bits);
}

static uint64_t extracted(uint64_t a, uint8_t start, uint8_t length, sim_type type) {
    uint64_t field = shifted_right(a, start, type) & sim_low_bits(length);
    bool negative =
        sim_is_signed(type) && length && shifted_right(a, start + length - 1U, type) & 1;
    return negative ? field | ~sim_low_bits(length) : field;
}

static uint64_t inserted(uint64_t field, uint64_t into, uint8_t start, uint8_t length) {
    if (start >= 64)
        return into;
    uint64_t place = sim_low_bits(length) << start;
    return (into & ~place) | (field << start & place);
}

static int limited(uint64_t amount, const sim_instruction *in) {
    return in->flags & CLAMP && (uint32_t)amount > 31 ? 32 : (int)(amount & 31);
}

static uint64_t joined(uint64_t low, uint64_t high) {
    return (low & UINT32_MAX) | high << 32;
}

static uint64_t funnelled(uint64_t both, int amount, const sim_instruction *in) {
    return in->flags & LEFT ? both << amount >> 32 : both >> amount;
}

static uint64_t looked_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
    uint64_t result = 0;
    for (int i = 0; i < 8; i++)
        result |= (0 - (table >> i & 1)) & (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
    return result;
}

static uint64_t permuted(uint64_t bytes, uint64_t selector, int mode) {
    static const uint16_t selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, // f4e
        {0x5670, 0x6701, 0x7012, 0x0123}, // b4e
        {0x0000, 0x1111, 0x2222, 0x3333}, // rc8
        {0x3210, 0x3211, 0x3222, 0x3333}, // ecl
        {0x0000, 0x1110, 0x2210, 0x3210}, // ecr
        {0x1010, 0x3232, 0x1010, 0x3232}, // rc16
    };
    if (mode)
        selector = selectors[mode - 1][selector & 3];
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t nth_set_bit(uint64_t mask, uint32_t base, int64_t offset) {
    if (offset == 0)
        return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    int64_t left = offset < 0 ? -offset : offset;
    for (uint32_t at = base; at < 32; at += offset < 0 ? UINT32_MAX : 1)
        if (mask >> at & 1 && --left == 0)
            return at;
    return UINT32_MAX;
}

SIM_LANEWISE(and_bits, (a & b))
SIM_LANEWISE(or_bits, a | b)
SIM_LANEWISE(xor_bits, a ^ b)
SIM_LANEWISE(not_bits, ~a)
SIM_LANEWISE(is_zero, own_bits(a, in) == 0)
SIM_LANEWISE(shift_left, (uint32_t)b < 64 ? a << (b & 63) : 0)
SIM_LANEWISE(shift_right, shifted_right(a, (uint32_t)b, in->type))
SIM_LANEWISE(count_ones, (uint64_t)__builtin_popcountll(own_bits(a, in)))
SIM_LANEWISE(count_zeros, (uint64_t)(sim_bits(in->type) - bit_length(own_bits(a, in))))
SIM_LANEWISE(find_highest, highest_bit(a, in))
SIM_LANEWISE(reverse, reversed(a, sim_bits(in->type)))
SIM_LANEWISE(extract, extracted(a, (uint8_t)b, (uint8_t)c, in->type))
SIM_LANEWISE(insert, inserted(a, b, (uint8_t)c, (uint8_t)e))
SIM_LANEWISE(funnel, funnelled(joined(a, b), limited(c, in), in))
SIM_LANEWISE(look_up, looked_up(a, b, c, e))
SIM_LANEWISE(permute, permuted(joined(a, b), c, in->count))
SIM_LANEWISE(find_nth, nth_set_bit(a, (uint32_t)b, (int32_t)c))
SIM_LANEWISE(make_mask, sim_low_bits(limited(b, in)) << limited(a, in))
SIM_LANEWISE(extend, extracted(a, 0, (uint8_t)limited(b, in), in->type))

// clang-format off
enum { AND, OR, XOR, NOT, CNOT, SHL, SHR, POPC, CLZ, BFIND, BREV, BFE, BFI, SHF, LOP3, PRMT, FNS,
       BMSK, SZEXT };
// clang-format on

static const struct {
    sim_handler *run;
    int sources;
} forms[] = {
    [AND] = {and_bits, 2},       [OR] = {or_bits, 2},      [XOR] = {xor_bits, 2},
    [NOT] = {not_bits, 1},       [CNOT] = {is_zero, 1},    [SHL] = {shift_left, 2},
    [SHR] = {shift_right, 2},    [POPC] = {count_ones, 1}, [CLZ] = {count_zeros, 1},
    [BFIND] = {find_highest, 1}, [BREV] = {reverse, 1},    [BFE] = {extract, 3},
    [BFI] = {insert, 4},         [SHF] = {funnel, 3},      [LOP3] = {look_up, 4},
    [PRMT] = {permute, 3},       [FNS] = {find_nth, 3},    [BMSK] = {make_mask, 2},
    [SZEXT] = {extend, 2},
};

static sim_handler *decode(sim_decoder *d) {
    sim_instruction *in = &d->in;
    int op = in->mode;
    in->type = sim_take_type(d);
    if (!sim_is_integer(in->type) && !(in->type == SIM_PRED && op <= NOT))
        return NULL;
    if (op == BFIND && sim_take(d, "shiftamt"))
        in->flags |= SHIFT_AMOUNT;
    if (op == SHF && sim_take_any(d, "l r") == 0)
        in->flags |= LEFT;
    if ((op == SHF || op >= BMSK) && sim_take_any(d, "clamp wrap") == 0)
        in->flags |= CLAMP;
    if (op == PRMT)
        in->count = (uint8_t)(sim_take_any(d, "f4e b4e rc8 ecl ecr rc16") + 1);
    sim_result_and_sources(d, in->type, forms[op].sources);
    return forms[op].run;
}

const sim_opcode sim_bit_opcodes[] = {
    {"and", decode, AND},     {"or", decode, OR},
    {"xor", decode, XOR},     {"not", decode, NOT},
    {"cnot", decode, CNOT},   {"shl", decode, SHL},
    {"shr", decode, SHR},     {"popc", decode, POPC},
    {"clz", decode, CLZ},     {"bfind", decode, BFIND},
    {"brev", decode, BREV},   {"bfe", decode, BFE},
    {"bfi", decode, BFI},     {"shf", decode, SHF},
    {"lop3", decode, LOP3},   {"prmt", decode, PRMT},
    {"fns", decode, FNS},     {"bmsk", decode, BMSK},
    {"szext", decode, SZEXT}, {0},
};
