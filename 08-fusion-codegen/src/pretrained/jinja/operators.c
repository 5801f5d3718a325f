// Python's arithmetic and relations.
#include "builtins.h"
#include "characters.h"

#include <math.h>

static _Noreturn void too_large(interpreter *j) {
    gr_jinja_refuse(j, "an integer of more than 64 bits");
}

static int64_t power(interpreter *j, int64_t base, int64_t exponent) {
    int64_t result = 1;
    for (int64_t i = 0; i < exponent; i++) {
        gr_jinja_spend(j, 1);
        if (__builtin_mul_overflow(result, base, &result))
            too_large(j);
    }
    return result;
}

// C rounds a quotient toward zero, and Python toward minus infinity: -7 // 2 is -4, and leaves 1.
static int64_t on_integers(interpreter *j, operation op, int64_t a, int64_t b) {
    int64_t result;
    bool overflows;
    if (op == POWER)
        return power(j, a, b);
    if (op == ADD) {
        overflows = __builtin_add_overflow(a, b, &result);
    } else if (op == SUBTRACT) {
        overflows = __builtin_sub_overflow(a, b, &result);
    } else if (op == MULTIPLY) {
        overflows = __builtin_mul_overflow(a, b, &result);
    } else if (b == -1) {
        overflows = __builtin_mul_overflow(a, op == MODULO ? 0 : -1, &result);
    } else {
        bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
        return op == MODULO ? a % b + rounded_up * b : a / b - rounded_up;
    }
    if (overflows)
        too_large(j);
    return result;
}

static value on_numbers(interpreter *j, operation op, value a, value b) {
    double x = real_of(a), y = real_of(b);
    if (op >= DIVIDE && op <= MODULO && y == 0)
        gr_jinja_fail(j, "division by zero");
    if (op == POWER && (x < 0 || y < 0))
        gr_jinja_refuse(j, "`**` on a negative number");
    if (is_whole(a) && is_whole(b) && op != DIVIDE)
        return integer(on_integers(j, op, a.integer, b.integer));
    if (op > DIVIDE)
        gr_jinja_refuse(j, "`%s` on a float", gr_jinja_symbols[op]);
    if (is_whole(a) && is_whole(b) && fmax(fabs(x), fabs(y)) >= 0x1p53)
        gr_jinja_refuse(j, "`/` on an integer of more than 53 bits");
    return real(op == ADD ? x + y : op == SUBTRACT ? x - y : op == MULTIPLY ? x * y : x / y);
}

// Whatever is added to a string marked `safe` is escaped for HTML. No author of a chat template
// wants that, but their models were trained on the result.
static value escaped(interpreter *j, value text) {
    static const char *const escapes[][2] = {
        {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}};
    if (text.kind == MARKUP)
        return text;
    for (size_t i = 0; i < sizeof escapes / sizeof *escapes; i++)
        text = gr_jinja_replace(j, text, string(escapes[i][0]), string(escapes[i][1]), -1);
    return as_kind(MARKUP, text);
}

static value joined(interpreter *j, value a, value b) {
    gr_jinja_append(j, &a, b);
    return a;
}

static value repeated(interpreter *j, value v, int64_t times) {
    value result = empty(v.kind);
    for (int64_t i = 0; i < times && v.size > 0; i++)
        gr_jinja_append(j, &result, v);
    return result;
}

value gr_jinja_operate(interpreter *j, operation op, value a, value b) {
    if (op == CONCATENATE) {
        value left = gr_jinja_str(j, a);
        return joined(j, left, gr_jinja_str(j, b));
    }
    if (is_number(a) && is_number(b))
        return on_numbers(j, op, a, b);
    if (op == ADD && a.kind == b.kind && (is_text(a) || is_array(a)))
        return joined(j, a, b);
    if (op == ADD && is_text(a) && is_text(b))
        return joined(j, escaped(j, a), escaped(j, b));
    if (op == MULTIPLY && (is_text(a) || is_array(a)) && is_whole(b))
        return repeated(j, a, b.integer);
    if (op == MULTIPLY && is_whole(a) && (is_text(b) || is_array(b)))
        return repeated(j, b, a.integer);
    if (op == MODULO && is_text(a))
        return gr_jinja_format_percent(j, gr_jinja_need_string(j, a), b);
    if (a.kind == UNDEFINED || b.kind == UNDEFINED)
        gr_jinja_cannot(j, "calculate with", a.kind == UNDEFINED ? a : b);
    gr_jinja_fail(j, "cannot apply `%s` to %s and %s", gr_jinja_symbols[op], gr_jinja_kind_name(a),
                  gr_jinja_kind_name(b));
}

value gr_jinja_apply_sign(interpreter *j, operation sign, value v) {
    if (!is_number(v))
        gr_jinja_cannot(j, "put a sign before", v);
    return on_numbers(j, MULTIPLY, v, integer(sign == ADD ? 1 : -1));
}

static bool contains(interpreter *j, value whole, value part) {
    if (is_text(whole) && !is_text(part))
        gr_jinja_cannot(j, "search a string for", part);
    if (is_text(whole))
        return gr_jinja_search(j, whole, whole.text, part) != NULL;
    if (whole.kind == DICT)
        return gr_jinja_find_key(j, whole, part).kind != ABSENT;
    value items = gr_jinja_items_of(j, whole);
    gr_jinja_spend(j, items.size / 8);
    for (size_t i = 0; i < items.size; i++)
        if (gr_jinja_equal(j, items.items[i], part))
            return true;
    return false;
}

bool gr_jinja_relate(interpreter *j, operation op, value a, value b) {
    static const unsigned orders[] = {
        [BELOW] = LESS, [AT_MOST] = LESS | SAME, [ABOVE] = GREATER, [AT_LEAST] = GREATER | SAME};
    if (op == EQUAL || op == UNEQUAL)
        return gr_jinja_equal(j, a, b) == (op == EQUAL);
    if (op == IN || op == NOT_IN)
        return contains(j, b, a) == (op == IN);
    return gr_jinja_compare(j, a, b) & orders[op];
}
