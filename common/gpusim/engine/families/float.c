// Floating-point arithmetic in every type and rounding mode.
//
// Types narrower than f64 are computed in f64 and then rounded. The approximate forms are given the
// correctly rounded value, which lies within the error that PTX allows them.
#include "engine/families/families.h"

#include <fenv.h>
#include <math.h>

enum {
    ADD,
    SUB,
    MUL,
    FMA,
    DIV,
    RCP,
    SQRT,
    RSQRT,
    SIN,
    COS,
    LG2,
    EX2,
    TANH,
    MIN,
    MAX,
    ABS,
    NEG,
    COPYSIGN
};
enum { APPROX = SIM_FIRST_FREE_FLAG, KEEP_NAN = 16, XOR_SIGN = 32, MAGNITUDES = 64 }; // flags

// A sum that can be rounded again without harm: if it is inexact, its last bit is made odd.
static double sum_to_odd(double a, double b, sim_rounding rounding) {
    double sum = a + b;
    if (sum == 0)
        return rounding == SIM_DOWN ? -(-a - b) : sum;
    double b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
    uint64_t bits = sim_from_f64(sum);
    if (!isfinite(sum) || error == 0 || bits & 1)
        return sum;
    return sim_f64((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

static double extreme(const sim_instruction *in, double a, double b) {
    if (isnan(a) || isnan(b))
        return in->flags & KEEP_NAN ? NAN : isnan(a) ? b : a;
    bool a_is_less = a < b || (a == b && signbit(a));
    return a_is_less == (in->mode == MIN) ? a : b;
}

static double select_extreme(const sim_instruction *in, double a, double b, double c) {
    bool negative = !signbit(a) != !signbit(b);
    if (in->flags & MAGNITUDES) {
        a = fabs(a);
        b = fabs(b);
        c = fabs(c);
    }
    double result = extreme(in, a, b);
    if (in->operand_count == 4)
        result = extreme(in, result, c);
    return in->flags & XOR_SIGN && negative ? -result : result;
}

// Products of the narrow types are exact in f64, and their quotients and roots never come so close
// to a narrow number that the second rounding could go wrong.
static inline double evaluate(const sim_instruction *in, double a, double b, double c) {
    bool wide = in->type == SIM_F64;
    switch (in->mode) {
    case ADD:
        return wide ? a + b : sum_to_odd(a, b, in->rounding);
    case SUB:
        return wide ? a - b : sum_to_odd(a, -b, in->rounding);
    case MUL:
        return a * b;
    case FMA:
        return wide ? fma(a, b, c) : sum_to_odd(a * b, c, in->rounding);
    case DIV: // div.approx multiplies by a reciprocal, which is flushed for the largest divisors
        return in->flags & APPROX && fabs(b) > 0x1p126 ? a * copysign(0, b) : a / b;
    case RCP:
        return 1 / a;
    case SQRT:
        return sqrt(a);
    case RSQRT:
        return 1 / sqrt(a);
    case SIN:
        return sin(a);
    case COS:
        return cos(a);
    case LG2:
        return log2(a);
    case EX2:
        return exp2(a);
    case TANH:
        return tanh(a);
    case ABS:
        return fabs(a);
    case NEG:
        return -a;
    default:
        return select_extreme(in, a, b, c);
    }
}

// The hardware rounds to a whole fraction before it looks whether the result is subnormal, so a
// value just under the least normal number is flushed though a subnormal's coarser rounding would
// lift it.
static uint64_t narrow_and_flush(double value, sim_type type, sim_rounding rounding) {
    if (fabs(value) < 1) {
        value = sim_widen(sim_narrow(2 * value, type, rounding), type) / 2;
        rounding = SIM_TO_ZERO;
    }
    return sim_flush(sim_narrow(value, type, rounding), type);
}

static inline uint64_t compute(const sim_instruction *in, sim_type type, uint64_t a, uint64_t b,
                               uint64_t c) {
    if (in->flags & SIM_FTZ) {
        a = sim_flush(a, type);
        b = sim_flush(b, type);
        c = sim_flush(c, type);
    }
    double value = evaluate(in, sim_widen(a, type), sim_widen(b, type), sim_widen(c, type));
    if (in->flags & SIM_SAT)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (in->flags & SIM_RELU && value <= 0)
        value = 0;
    return in->flags & SIM_FTZ ? narrow_and_flush(value, type, in->rounding)
                               : sim_narrow(value, type, in->rounding);
}

static bool general(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    const uint64_t *a = sim_values(warp, in, 1), *b = sim_values(warp, in, 2);
    const uint64_t *c = sim_values(warp, in, 3);
    uint64_t *results = sim_values(warp, in, 0);
    sim_type type = sim_types[in->type].element;
    SIM_EACH_LANE (lane, lanes) {
        uint64_t result = compute(in, type, a[lane], b[lane], c[lane]);
        if (type != in->type)
            result |= compute(in, type, a[lane] >> 16, b[lane] >> 16, c[lane] >> 16) << 16;
        results[lane] = result;
    }
    return true;
}

// No wider type helps f64, so the host's rounding mode does. The call through a volatile pointer
// keeps the compiler from moving the arithmetic out from between the two changes.
static bool directed_f64(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    sim_handler *volatile run = general;
    int before = fegetround();
    fesetround(modes[in->rounding]);
    run(warp, in, lanes);
    fesetround(before);
    return true;
}

// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 see and give only the upper word.
static uint64_t upper_word(const sim_instruction *in, uint64_t a) {
    uint64_t result = compute(in, SIM_F64, a >> 32 << 32, 0, 0);
    return isnan(sim_f64(result)) ? UINT64_C(0x7fffffff) << 32 : result >> 32 << 32;
}

static uint64_t with_sign_of(uint64_t a, uint64_t b, sim_type type) {
    uint64_t magnitude = sim_low_bits(sim_bits(type) - 1);
    return (a & ~magnitude) | (b & magnitude);
}

SIM_LANEWISE(coarse_f64, upper_word(in, a))
SIM_LANEWISE(copy_sign, with_sign_of(a, b, in->type))
SIM_LANEWISE(add_f32, sim_from_f32(sim_f32(a) + sim_f32(b)))
SIM_LANEWISE(subtract_f32, sim_from_f32(sim_f32(a) - sim_f32(b)))
SIM_LANEWISE(multiply_f32, sim_from_f32(sim_f32(a) * sim_f32(b)))
SIM_LANEWISE(divide_f32, sim_from_f32(sim_f32(a) / sim_f32(b)))
SIM_LANEWISE(fma_f32, sim_from_f32(fmaf(sim_f32(a), sim_f32(b), sim_f32(c))))

static sim_handler *const plain_f32[] = {add_f32, subtract_f32, multiply_f32, fma_f32, divide_f32};

static void take_flags(sim_decoder *d) {
    sim_instruction *in = &d->in;
    int op = in->mode, rounding = op <= SQRT ? sim_take_any(d, "rn rz rm rp") : -1;
    in->rounding = rounding < 0 ? SIM_NEAREST : (uint8_t)rounding;
    in->flags |= sim_take(d, "ftz") ? SIM_FTZ : 0;
    in->flags |= op <= FMA && sim_take(d, "sat") ? SIM_SAT : 0;
    in->flags |= op == FMA && sim_take(d, "relu") ? SIM_RELU : 0;
    in->flags |= op >= DIV && op <= TANH && sim_take(d, "approx") ? APPROX : 0;
    if (op == DIV)
        sim_take(d, "full");
    if (op == MIN || op == MAX) {
        in->flags |= sim_take(d, "NaN") ? KEEP_NAN : 0;
        in->flags |= sim_take(d, "xorsign") ? XOR_SIGN : 0;
        in->flags |= sim_take(d, "abs") ? MAGNITUDES : 0;
    }
}

static int first_target(const sim_instruction *in) {
    sim_type type = sim_types[in->type].element;
    bool compares = in->mode == MIN || in->mode == MAX;
    if (compares && in->operand_count == 4)
        return 100;
    if (type == SIM_BF16 && in->mode != FMA && in->mode < MIN)
        return 90;
    if (in->flags & XOR_SIGN)
        return 86;
    if (type == SIM_BF16 || in->flags & (KEEP_NAN | SIM_RELU) || (compares && type == SIM_F16))
        return 80;
    return in->mode == TANH ? 75 : 0;
}

static sim_handler *decode(sim_decoder *d) {
    sim_instruction *in = &d->in;
    sim_type type = in->type = sim_take_type(d), element = sim_types[type].element;
    if (element < SIM_F16 || element > SIM_F64)
        return NULL;
    take_flags(d);
    int op = in->mode;
    bool binary = op <= DIV || op == MIN || op == MAX || op == COPYSIGN;
    sim_result_and_sources(d, type, op == FMA ? 3 : 1 + binary);
    if ((op == MIN || op == MAX) && sim_peek(d))
        sim_source(d, type);
    sim_require_target(d, first_target(in));

    if (op == COPYSIGN)
        return copy_sign;
    if (type == SIM_F32 && op <= DIV && !in->flags && in->rounding == SIM_NEAREST)
        return plain_f32[op];
    if (type == SIM_F64 && in->flags == (APPROX | SIM_FTZ))
        return coarse_f64;
    return type == SIM_F64 && in->rounding != SIM_NEAREST ? directed_f64 : general;
}

const sim_opcode sim_float_opcodes[] = {
    {"add", decode, ADD},           {"sub", decode, SUB},
    {"mul", decode, MUL},           {"fma", decode, FMA},
    {"mad", decode, FMA},           {"div", decode, DIV},
    {"rcp", decode, RCP},           {"sqrt", decode, SQRT},
    {"rsqrt", decode, RSQRT},       {"sin", decode, SIN},
    {"cos", decode, COS},           {"lg2", decode, LG2},
    {"ex2", decode, EX2},           {"tanh", decode, TANH},
    {"min", decode, MIN},           {"max", decode, MAX},
    {"abs", decode, ABS},           {"neg", decode, NEG},
    {"copysign", decode, COPYSIGN}, {0},
};
