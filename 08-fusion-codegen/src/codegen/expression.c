// Names and expressions, which are the same in every dialect.
#include "codegen/expression.h"

#include "backend/element.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define EXPRESSION(name, inputs, expression) #expression,
static const char *const expressions[] = {GR_MAP_OPS(EXPRESSION)};

void gr_append(gr_phrase *phrase, const char *format, ...) {
    size_t used = strlen(phrase->text);
    va_list values;
    va_start(values, format);
    vsnprintf(phrase->text + used, sizeof phrase->text - used, format, values);
    va_end(values);
}

// The fewest digits that give the same float back. What a compiler might not keep goes as its bits.
static gr_phrase real_literal(uint32_t bits) {
    gr_phrase text = {""};
    float real;
    memcpy(&real, &bits, sizeof real);
    if (bits && !isnormal(real)) {
        gr_append(&text, "real_of_bits(0x%08" PRIX32 "U)", bits);
        return text;
    }
    gr_decimal decimal;
    double back = NAN;
    for (int digits = 6; digits <= 9 && (float)back != real; digits++) {
        decimal = gr_decimal_of(real, digits);
        gr_parse_decimal(decimal.text, &back);
    }
    gr_append(&text, real < 0 ? "(%s%sf)" : "%s%sf", decimal.text,
              strpbrk(decimal.text, ".e") ? "" : ".0");
    return text;
}

int gr_word_of(const gr_kernel *kernel, int value) {
    const gr_value *v = &kernel->ir->values[value];
    if (v->kind != GR_CONSTANT || !(kernel->variables >> v->in[0] & 1))
        return 0;
    uint64_t before = kernel->variables & ((UINT64_C(1) << v->in[0]) - 1);
    return kernel->ir->word_count + __builtin_popcountll(before);
}

gr_phrase gr_name_of(const gr_dialect *dialect, const gr_kernel *kernel, int value) {
    static const char *const stems[] = {
        [GR_CONSTANT] = "given", [GR_LOAD] = "x",         [GR_PLACE] = "place",
        [GR_COLUMN] = "column",  [GR_PRODUCT] = "matmul", [GR_CONVERT] = "cast",
        [GR_NARROW] = "narrow"};
    const gr_value *v = &kernel->ir->values[value];
    gr_phrase name = {""};
    if (v->kind != GR_CONSTANT || gr_word_of(kernel, value)) {
        const char *stem = v->kind == GR_APPLY           ? gr_map_name(v->op)
                           : v->kind != GR_ROW_REDUCTION ? stems[v->kind]
                           : v->op == GR_REDUCE_SUM      ? "sum"
                                                         : "largest";
        gr_append(&name, "%s_%d", stem, value);
        return name;
    }
    int64_t bits = kernel->constants[v->in[0]];
    if (!v->integer)
        gr_append(&name, dialect->literal, real_literal((uint32_t)bits).text);
    else if (bits == INT64_MIN)
        gr_append(&name, "(-%" PRId64 "L - 1)", INT64_MAX);
    else
        gr_append(&name, bits < 0 ? "(%" PRId64 "L)" : "%" PRId64 "L", bits);
    return name;
}

gr_phrase gr_operand_name(const gr_kernel_ir *ir, int operand) {
    gr_phrase name = {""};
    gr_append(&name, "%s_%d", ir->operands[operand].use == GR_READ ? "in" : "out", operand);
    return name;
}

gr_phrase gr_index_of(const gr_kernel_ir *ir, int operand, const char *column) {
    int layout = ir->operands[operand].layout, last = ir->axes - 1;
    const uint8_t *strides = ir->layouts[layout].strides;
    gr_phrase index = {""};
    for (int axis = 0; axis < last && !*index.text; axis++)
        if (strides[axis])
            gr_append(&index, "at_%d", layout);
    if (column && strides[last])
        gr_append(&index, "%s%s", *index.text ? " + " : "", column);
    if (column && strides[last] > 1)
        gr_append(&index, " * stride_%d", strides[last]);
    if (!*index.text)
        gr_append(&index, "0");
    return index;
}

// Puts the inputs' names in for a, b, c and i, and the prelude's functions for those of the table.
static gr_phrase applied(const gr_dialect *dialect, const gr_kernel *kernel, const gr_value *v) {
    const char *pattern = v->integer ? NULL : dialect->real_expressions[v->op];
    bool from_table = !pattern;
    gr_phrase text = {""};
    for (pattern = pattern ? pattern : expressions[v->op]; *pattern;) {
        int length = 0;
        while (isalpha((unsigned char)pattern[length]) || pattern[length] == '_')
            length++;
        if (length == 1)
            gr_append(
                &text, "%s",
                gr_name_of(dialect, kernel, v->in[*pattern == 'i' ? 1 : *pattern - 'a']).text);
        else
            gr_append(&text, "%s%.*s", length && from_table && !v->integer ? "gr_" : "",
                      length ? length : 1, pattern);
        pattern += length ? length : 1;
    }
    return text;
}

static bool fits_32_bits(const gr_kernel_ir *ir, const gr_value *v) {
    if (v->kind == GR_LOAD)
        return ir->operands[v->in[0]].dtype != GR_I64;
    return v->kind == GR_NARROW || v->kind == GR_COLUMN ||
           (v->kind == GR_APPLY && (v->op == GR_MAP_RANDOM || v->op == GR_MAP_EQUAL ||
                                    v->op == GR_MAP_LESS || v->op == GR_MAP_LESS_EQUAL));
}

gr_phrase gr_expression_of(const gr_dialect *dialect, const gr_kernel *kernel, int value) {
    const gr_kernel_ir *ir = kernel->ir;
    const gr_value *v = &ir->values[value];
    gr_phrase text = {""},
              source = gr_source_count(v) ? gr_name_of(dialect, kernel, v->in[0]) : text;
    switch (v->kind) {
    case GR_CONSTANT:
        gr_append(&text, v->integer ? "word(%d)" : "real_of_bits(word(%d))",
                  gr_word_of(kernel, value));
        break;
    case GR_LOAD:
        gr_append(&text, "load_%s(%s, %s)", gr_element_name(ir->operands[v->in[0]].dtype),
                  gr_operand_name(ir, v->in[0]).text, gr_index_of(ir, v->in[0], "j").text);
        break;
    case GR_PLACE:
        gr_append(&text, "%s", v->level == GR_PER_ROW ? "row" : "row * columns + j");
        break;
    case GR_COLUMN:
        gr_append(&text, "j");
        break;
    case GR_PRODUCT:
        gr_append(&text, "%s", dialect->product);
        break;
    case GR_CONVERT:
        gr_append(&text, "%s(%s)",
                  v->integer                                ? "to_integer"
                  : fits_32_bits(ir, &ir->values[v->in[0]]) ? "short_to_real"
                                                            : "to_real",
                  source.text);
        break;
    case GR_NARROW:
        gr_append(&text, "as_%s(%s)", gr_element_name(v->op), source.text);
        break;
    default:
        return applied(dialect, kernel, v);
    }
    return text;
}
