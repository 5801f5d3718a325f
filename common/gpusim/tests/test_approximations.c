// Holds the approximate instructions to the PTX manual's error bounds, since their bits differ from
// one GPU to the next. The argument is "cuda" or the path of a driver.
#include "base/alloc.h"
#include "device.h"
#include "form.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define PI 3.14159265358979323846

static double reciprocal(double x) {
    return 1 / x;
}

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

// An error passes if it is within either bound, each given as a power of two.
typedef struct approximation {
    const char *line;
    double (*exact)(double); // NULL for a division
    double relative, absolute;
    double limit; // finite operands of a larger size are outside the promise
} approximation;

static const approximation approximations[] = {
    {"rcp.approx</.ftz>.f32 d, a : f32 f32", reciprocal, -23, -149, INFINITY},
    {"sqrt.approx</.ftz>.f32 d, a : f32 f32", sqrt, -23, -149, INFINITY},
    {"rsqrt.approx</.ftz>.f32 d, a : f32 f32", reciprocal_root, -22.9, -149, INFINITY},
    {"sin.approx</.ftz>.f32 d, a : f32 f32", sin, -INFINITY, -20.5, 2 * PI},
    {"cos.approx</.ftz>.f32 d, a : f32 f32", cos, -INFINITY, -20.5, 2 * PI},
    {"lg2.approx</.ftz>.f32 d, a : f32 f32", log2, -22, -22, INFINITY},
    {"ex2.approx</.ftz>.f32 d, a : f32 f32", exp2, -22, -148, INFINITY},
    {"tanh.approx.f32 d, a : f32 f32", tanh, -11, -149, INFINITY},
    {"div.full</.ftz>.f32 d, a, b : f32 f32 f32", NULL, -22, -148, INFINITY},
    {"div.approx</.ftz>.f32 d, a, b : f32 f32 f32", NULL, -22, -148, 0x1p126},
    {"ex2.approx.f16 d, a : f16 f16", exp2, -9.9, -24, INFINITY},
    {"tanh.approx.f16 d, a : f16 f16", tanh, -INFINITY, -10.987, INFINITY},
    // For these the manual gives no bound. They see 20 bits of the operand's fraction.
    {"rcp.approx.ftz.f64 d, a : f64 f64", reciprocal, -19, -1074, INFINITY},
    {"rsqrt.approx</.ftz>.f64 d, a : f64 f64", reciprocal_root, -19, -1074, INFINITY},
};

static int bias(const operand_type *type) {
    return (1 << (type->exponent_bits - 1)) - 1;
}

static double number(const operand_type *type, uint64_t bits) {
    uint64_t unit = UINT64_C(1) << type->fraction_bits, fraction = bits % unit;
    int exponent = (int)(bits / unit % (1u << type->exponent_bits));
    double size = exponent > 2 * bias(type)
                      ? (fraction ? NAN : INFINITY)
                      : ldexp((double)(fraction + (exponent ? unit : 0)),
                              (exponent ? exponent : 1) - bias(type) - type->fraction_bits);
    return bits >> (type->bits - 1) ? -size : size;
}

static bool is_within_bounds(const approximation *rule, const form *instruction,
                             const form_values *values, int index) {
    const operand_type *type = instruction->result;
    double flushed_below = strstr(instruction->text, ".ftz") ? ldexp(1, 1 - bias(type)) : 0;
    double operands[2], got = number(type, values->results[index]);
    for (int i = 0; i < 2; i++) {
        operands[i] = number(type, values->sources[i][index]);
        operands[i] *= fabs(operands[i]) < flushed_below ? 0 : 1;
        if (isfinite(operands[i]) && fabs(operands[i]) > rule->limit) {
            return true;
        }
    }
    double exact = rule->exact ? rule->exact(operands[0]) : operands[0] / operands[1];
    double bound = fmax(exp2(rule->relative) * fabs(exact), exp2(rule->absolute));
    double largest = ldexp(2 - ldexp(1, -type->fraction_bits), bias(type));
    bool good = isfinite(exact) ? fabs(got - exact) <= bound : got == exact;
    good |= isnan(got) && isnan(exact);
    good |= isinf(got) && got * exact > 0 && fabs(exact) + bound > largest;
    good |= got == 0 && fabs(exact) - bound < flushed_below;
    if (!good) {
        printf("%s on %a, %a gave %a, not %a\n", instruction->text, operands[0], operands[1], got,
               exact);
    }
    return good;
}

int main(int argc, char **argv) {
    static form_values values;
    size_t tried = 0, wrong = 0;
    device_open(argc > 1 ? argv[1] : "cuda");
    for (size_t row = 0; row < sizeof approximations / sizeof *approximations; row++) {
        form_list forms = {0};
        form_expand(&forms, approximations[row].line, 75);
        for (size_t i = 0; i < forms.count; i++, tried++) {
            form_fill_sources(&forms.items[i], &values);
            bool good = form_run(&forms.items[i], &values);
            for (int index = 0; good && index < CASES; index++) {
                good = is_within_bounds(&approximations[row], &forms.items[i], &values, index);
            }
            wrong += !good;
        }
        gr_free(forms.items);
    }
    printf("%s: tried %zu forms, %zu wrong\n", device.name, tried, wrong);
    return wrong != 0;
}
