// Integer arithmetic, with carry chains and dot products.
#include "engine/families/families.h"

enum { ADD, SUB, MUL, MAD, MUL24, MAD24, DIV, REM, MIN, MAX, ABS, NEG, SAD, DP4A, DP2A };
enum { CARRY_IN = 64 };                                                // joins an opcode's mode
enum { HIGH = SIM_FIRST_FREE_FLAG, USES_CARRY = 16, SETS_CARRY = 32 }; // flags

static uint64_t high_product(uint64_t a, uint64_t b, sim_type type) {
    if (sim_bits(type) < 64)
        return sim_extend(a, type) * sim_extend(b, type) >> sim_bits(type);
    __extension__ uint64_t high = (uint64_t)((unsigned __int128)a * b >> 64);
    return sim_is_signed(type) ? high - (a >> 63 ? b : 0) - (b >> 63 ? a : 0) : high;
}

static uint64_t saturate(int64_t value) {
    return (uint64_t)(value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : value);
}

static bool is_less(uint64_t a, uint64_t b, sim_type type) {
    return sim_is_signed(type) ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t product24(uint64_t a, uint64_t b, const sim_instruction *in) {
    uint64_t sign = sim_is_signed(in->type) ? 0x800000 : 0;
    uint64_t product = (((a & 0xffffff) ^ sign) - sign) * (((b & 0xffffff) ^ sign) - sign);
    return in->flags & HIGH ? product >> 16 : product;
}

// PTX leaves division by zero to the machine. Here it gives all ones.
static uint64_t divide(uint64_t a, uint64_t b, sim_type type, bool remainder) {
    if (b == 0)
        return UINT64_MAX;
    if (!sim_is_signed(type))
        return remainder ? a % b : a / b;
    if (b == UINT64_MAX)
        return remainder ? 0 : 0 - a;
    return (uint64_t)(remainder ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
}

static inline uint64_t compute(const sim_instruction *in, sim_type type, uint64_t a, uint64_t b,
                               uint64_t c) {
    a = sim_extend(a, type);
    b = sim_extend(b, type);
    uint64_t term;
    switch (in->mode) {
    case ADD:
        return in->flags & SIM_SAT ? saturate((int64_t)(a + b)) : a + b;
    case SUB:
        return in->flags & SIM_SAT ? saturate((int64_t)(a - b)) : a - b;
    case DIV:
    case REM:
        return divide(a, b, type, in->mode == REM);
    case MIN:
    case MAX:
        term = is_less(a, b, type) == (in->mode == MIN) ? a : b;
        return in->flags & SIM_RELU && (int64_t)term < 0 ? 0 : term;
    case ABS:
        return (int64_t)a < 0 ? 0 - a : a;
    case NEG:
        return 0 - a;
    case SAD:
        return c + (is_less(a, b, type) ? b - a : a - b);
    case MUL24:
    case MAD24:
        term = product24(a, b, in);
        break;
    default:
        term = high_product(a, b, type);
    }
    return in->flags & SIM_SAT ? saturate((int64_t)(int32_t)term + (int32_t)c) : term + c;
}

static uint64_t compute_pair(const sim_instruction *in, uint64_t a, uint64_t b) {
    sim_type half = sim_types[in->type].element;
    return (compute(in, half, a, b, 0) & 0xffff) | compute(in, half, a >> 16, b >> 16, 0) << 16;
}

static uint64_t dot_product(const sim_instruction *in, uint64_t a, uint64_t b, uint64_t c) {
    int count = in->mode == DP4A ? 4 : 2;
    sim_type a_type = (sim_is_signed(in->type) ? SIM_S8 : SIM_U8) + (count == 2);
    sim_type b_type = sim_is_signed(in->source_type) ? SIM_S8 : SIM_U8;
    b >>= in->flags & HIGH ? 16 : 0;
    for (int i = 0; i < count; i++)
        c += sim_extend(a >> i * sim_bits(a_type), a_type) * sim_extend(b >> i * 8, b_type);
    return c;
}

// The low bits of a sum or a product depend on neither the width nor the sign. A missing c is 0.
SIM_LANEWISE(add, a + b)
SIM_LANEWISE(subtract, a - b)
SIM_LANEWISE(multiply_low, (a * b) + c)
SIM_LANEWISE(multiply_wide, (sim_extend(a, in->type) * sim_extend(b, in->type)) + c)
SIM_LANEWISE(general, compute(in, in->type, a, b, c))
SIM_LANEWISE(pairwise, compute_pair(in, a, b))
SIM_LANEWISE(dot, dot_product(in, a, b, c))

static bool with_carry(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint64_t all = sim_low_bits(sim_bits(in->type));
    SIM_EACH_LANE (lane, lanes) {
        uint64_t a = sim_values(warp, in, 1)[lane], b = sim_values(warp, in, 2)[lane];
        uint64_t carry = in->flags & USES_CARRY ? warp->carry >> lane & 1 : 0;
        if (in->mode == MAD) {
            a = in->flags & HIGH ? high_product(a, b, in->type) : a * b;
            b = sim_values(warp, in, 3)[lane];
        }
        a &= all;
        b &= all;
        uint64_t result = (in->mode == SUB ? a - b - carry : a + b + carry) & all;
        bool out =
            in->mode == SUB ? a < b || (a == b && carry) : result < a || (result == a && carry);
        sim_values(warp, in, 0)[lane] = result;
        if (in->flags & SETS_CARRY)
            warp->carry = (warp->carry & ~(1U << lane)) | (uint32_t)out << lane;
    }
    return true;
}

static sim_handler *decode_arithmetic(sim_decoder *d) {
    sim_instruction *in = &d->in;
    sim_type type = in->type = sim_take_type(d);
    if (!sim_is_integer(sim_types[type].element))
        return NULL;
    in->flags = in->mode & CARRY_IN ? USES_CARRY : 0;
    int op = in->mode &= ~CARRY_IN;
    enum { LO, HI, WIDE } part = LO;
    if (op >= MUL && op <= MAD24) {
        int given = sim_take_any(d, op <= MAD && sim_bits(type) < 64 ? "lo hi wide" : "lo hi");
        if (given < 0)
            return NULL;
        part = given;
        in->flags |= part == HI ? HIGH : 0;
    }
    if ((op == ADD || op == SUB || op == MAD) && sim_take(d, "cc"))
        in->flags |= SETS_CARRY;
    if (type == SIM_S32 && (op <= SUB || part == HI) && sim_take(d, "sat"))
        in->flags |= SIM_SAT;
    if ((op == MIN || op == MAX) && sim_take(d, "relu"))
        in->flags |= SIM_RELU;
    if (sim_is_pair(type) || in->flags & SIM_RELU)
        sim_require_target(d, 90);
    sim_result_and_sources(
        d, type, op == ABS || op == NEG ? 1 : 2 + (op == MAD || op == MAD24 || op == SAD));

    if (sim_is_pair(type))
        return op == ADD || op == MIN || op == MAX ? pairwise : NULL;
    if (in->flags & (USES_CARRY | SETS_CARRY))
        return with_carry;
    if (in->flags || op > MAD)
        return general;
    if (op <= SUB)
        return op == ADD ? add : subtract;
    return part == WIDE ? multiply_wide : multiply_low;
}

static sim_handler *decode_dot(sim_decoder *d) {
    d->in.type = sim_take_type(d);
    d->in.source_type = sim_take_type(d);
    if (d->in.mode == DP2A && sim_take_any(d, "lo hi") == 1)
        d->in.flags = HIGH;
    sim_result_and_sources(d, SIM_B32, 3);
    return d->in.source_type ? dot : NULL;
}

const sim_opcode sim_integer_opcodes[] = {
    {"add", decode_arithmetic, ADD},
    {"sub", decode_arithmetic, SUB},
    {"mul", decode_arithmetic, MUL},
    {"mad", decode_arithmetic, MAD},
    {"addc", decode_arithmetic, ADD | CARRY_IN},
    {"subc", decode_arithmetic, SUB | CARRY_IN},
    {"madc", decode_arithmetic, MAD | CARRY_IN},
    {"mul24", decode_arithmetic, MUL24},
    {"mad24", decode_arithmetic, MAD24},
    {"div", decode_arithmetic, DIV},
    {"rem", decode_arithmetic, REM},
    {"min", decode_arithmetic, MIN},
    {"max", decode_arithmetic, MAX},
    {"abs", decode_arithmetic, ABS},
    {"neg", decode_arithmetic, NEG},
    {"sad", decode_arithmetic, SAD},
    {"dp4a", decode_dot, DP4A},
    {"dp2a", decode_dot, DP2A},
    {0},
};
