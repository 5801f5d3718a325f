// Jinja's tests, which follow `is`.
#include "builtins.h"

enum {
    TEXTS = 1 << STRING | 1 << MARKUP,
    // To Python, whatever has a length and takes an index is a sequence.
    SEQUENCES = TEXTS | 1 << LIST | 1 << TUPLE | 1 << RANGE | 1 << DICT | 1 << UNDEFINED,
};

static value has_kind(interpreter *j, const call *c) {
    (void)j;
    return boolean(c->variant & 1 << c->self.kind);
}

static value is_boolean(interpreter *j, const call *c) {
    (void)j;
    return boolean(c->self.kind == BOOLEAN && c->self.integer == c->variant);
}

// Which other values are one object is Python's own affair.
static value is_same(interpreter *j, const call *c) {
    value other = c->at[0];
    if (other.kind != BOOLEAN && other.kind != NONE)
        gr_jinja_refuse(j, "the test `sameas` with %s", gr_jinja_kind_name(other));
    return boolean(c->self.kind == other.kind && gr_jinja_equal(j, c->self, other));
}

static value leaves_remainder(interpreter *j, const call *c) {
    value divisor = c->at[0].kind == ABSENT ? integer(2) : c->at[0];
    return boolean(
        gr_jinja_equal(j, gr_jinja_operate(j, MODULO, c->self, divisor), integer(c->variant)));
}

static value is_related(interpreter *j, const call *c) {
    return boolean(gr_jinja_relate(j, (operation)c->variant, c->self, c->at[0]));
}

const builtin gr_jinja_tests[] = {
    {"defined", has_kind, "", ~(1 << UNDEFINED)},
    {"undefined", has_kind, "", 1 << UNDEFINED},
    {"none", has_kind, "", 1 << NONE},
    {"string", has_kind, "", TEXTS},
    {"mapping", has_kind, "", 1 << DICT},
    {"sequence", has_kind, "", SEQUENCES},
    {"iterable", has_kind, "", SEQUENCES | 1 << VIEW | 1 << GENERATOR | 1 << LOOP},
    {"boolean", has_kind, "", 1 << BOOLEAN},
    {"integer", has_kind, "", 1 << INTEGER},
    {"float", has_kind, "", 1 << REAL},
    {"number", has_kind, "", 1 << BOOLEAN | 1 << INTEGER | 1 << REAL},
    {"callable", has_kind, "", 1 << MACRO | 1 << FUNCTION | 1 << LOOP | 1 << UNDEFINED},
    {"true", is_boolean, "", true},
    {"false", is_boolean, "", false},
    {"sameas", is_same, "other", 0},
    {"odd", leaves_remainder, "", 1},
    {"even", leaves_remainder, "", 0},
    {"divisibleby", leaves_remainder, "num", 0},
    {"in", is_related, "seq", IN},
    {"equalto", is_related, "other", EQUAL},
    {"eq", is_related, "other", EQUAL},
    {"==", is_related, "other", EQUAL},
    {"ne", is_related, "other", UNEQUAL},
    {"!=", is_related, "other", UNEQUAL},
    {"lessthan", is_related, "other", BELOW},
    {"lt", is_related, "other", BELOW},
    {"<", is_related, "other", BELOW},
    {"le", is_related, "other", AT_MOST},
    {"<=", is_related, "other", AT_MOST},
    {"greaterthan", is_related, "other", ABOVE},
    {"gt", is_related, "other", ABOVE},
    {">", is_related, "other", ABOVE},
    {"ge", is_related, "other", AT_LEAST},
    {">=", is_related, "other", AT_LEAST},
    {0},
};
