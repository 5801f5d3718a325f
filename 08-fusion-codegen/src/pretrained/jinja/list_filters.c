// The filters that go through the items of a value.
#include "builtins.h"
#include "characters.h"

static value step_of_path(interpreter *j, value step) {
    int64_t index = 0;
    for (size_t i = 0; i < step.size; i++) {
        if (!is_digit(step.text[i]))
            return step;
        index = gr_jinja_operate(j, MULTIPLY, integer(index), integer(10)).integer;
        index = gr_jinja_operate(j, ADD, integer(index), integer(step.text[i] - '0')).integer;
    }
    return step.size > 0 ? integer(index) : step;
}

// From each item, what a path such as "function.name" or "0" leads to.
static value pluck(interpreter *j, value items, value path, value fallback) {
    if (!is_given(path))
        return items;
    value steps = {.kind = LIST, .size = 1, .items = &path};
    if (is_text(path))
        steps = gr_jinja_split(j, path, string("."), -1);
    for (size_t s = 0; s < steps.size; s++) {
        value key = is_text(path) ? step_of_path(j, steps.items[s]) : path, found = empty(LIST);
        for (size_t i = 0; i < items.size; i++) {
            value v = gr_jinja_subscript(j, items.items[i], key);
            gr_jinja_push(j, &found, v.kind == UNDEFINED && is_given(fallback) ? fallback : v);
        }
        items = found;
    }
    return items;
}

// What the items are ordered by. Jinja ignores case unless it is told otherwise.
static value keys_of(interpreter *j, value items, value path, value case_sensitive) {
    value plucked = pluck(j, items, path, empty(ABSENT)), keys = empty(LIST);
    for (size_t i = 0; i < plucked.size; i++) {
        value key = plucked.items[i];
        bool lowered = is_text(key) && !gr_jinja_is_true(case_sensitive);
        gr_jinja_push(j, &keys, lowered ? gr_jinja_change_case(j, key, LOWER) : key);
    }
    return keys;
}

static value to_list(interpreter *j, const call *c) {
    return gr_jinja_items_of(j, c->self);
}

static value items(interpreter *j, const call *c) {
    if (c->self.kind != DICT && c->self.kind != UNDEFINED)
        gr_jinja_cannot(j, "take the `items` of", c->self);
    return gr_jinja_generator(j, c->self.kind == DICT ? c->self : empty(LIST));
}

static value first_or_last(interpreter *j, const call *c) {
    if (c->variant == -1 && c->self.kind == GENERATOR)
        gr_jinja_cannot(j, "take the last of", c->self);
    return gr_jinja_subscript(j, gr_jinja_items_of(j, c->self), integer(c->variant));
}

static value reverse(interpreter *j, const call *c) {
    value v = c->self.kind == STRING ? c->self : gr_jinja_items_of(j, c->self);
    v = gr_jinja_slice(j, v, empty(NONE), empty(NONE), integer(-1));
    return v.kind == STRING || c->self.kind == GENERATOR ? v : gr_jinja_generator(j, v);
}

static value join(interpreter *j, const call *c) {
    value strings = pluck(j, gr_jinja_items_of(j, c->self), c->at[1], empty(ABSENT));
    return gr_jinja_join(j, strings,
                         c->at[0].kind == ABSENT ? string("") : gr_jinja_str(j, c->at[0]));
}

// Python adds floats with a correction that depends on its version.
static value sum(interpreter *j, const call *c) {
    value terms = pluck(j, gr_jinja_items_of(j, c->self), c->at[0], empty(ABSENT));
    value total = c->at[1].kind == ABSENT ? integer(0) : c->at[1];
    if (is_text(total))
        gr_jinja_cannot(j, "start a sum with", total);
    for (size_t i = 0; i < terms.size; i++) {
        gr_jinja_spend(j, 1);
        total = gr_jinja_operate(j, ADD, total, terms.items[i]);
        if (total.kind == REAL)
            gr_jinja_refuse(j, "the `sum` of floats");
    }
    return total;
}

// ---- Ordering

static value sort(interpreter *j, const call *c) {
    if (is_text(c->at[2]) && gr_jinja_relate(j, IN, string(","), c->at[2]))
        gr_jinja_refuse(j, "`sort` by several attributes");
    value all = gr_jinja_items_of(j, c->self), keys = keys_of(j, all, c->at[2], c->at[1]);
    value wrapped = empty(LIST); // in tuples, equal keys need have no order
    for (size_t i = 0; i < keys.size; i++)
        gr_jinja_push(j, &wrapped, (value){.kind = TUPLE, .size = 1, .items = &keys.items[i]});
    return gr_jinja_sorted(j, all, wrapped, gr_jinja_is_true(c->at[0]));
}

static value sort_dict(interpreter *j, const call *c) {
    if (c->self.kind != DICT)
        gr_jinja_cannot(j, "apply `dictsort` to", c->self);
    value by = c->at[1].kind == ABSENT ? string("key") : gr_jinja_need_string(j, c->at[1]);
    if (!spells(by, "key") && !spells(by, "value"))
        gr_jinja_fail(j, "`dictsort` sorts by \"key\" or by \"value\"");
    value keys = keys_of(j, c->self, integer(spells(by, "value")), c->at[0]);
    return gr_jinja_sorted(j, c->self, keys, gr_jinja_is_true(c->at[2]));
}

static value extreme(interpreter *j, const call *c) {
    value all = gr_jinja_items_of(j, c->self), keys = keys_of(j, all, c->at[1], c->at[0]);
    size_t best = 0;
    for (size_t i = 1; i < all.size; i++)
        if (gr_jinja_relate(j, (operation)c->variant, keys.items[i], keys.items[best]))
            best = i;
    return all.size > 0 ? all.items[best] : empty(UNDEFINED);
}

static value unique(interpreter *j, const call *c) {
    value all = gr_jinja_items_of(j, c->self), keys = keys_of(j, all, c->at[1], c->at[0]);
    value seen = empty(DICT), kept = empty(LIST);
    for (size_t i = 0; i < all.size; i++) {
        gr_jinja_put_key(j, &seen, keys.items[i], empty(NONE));
        if (seen.size > kept.size)
            gr_jinja_push(j, &kept, all.items[i]);
    }
    return gr_jinja_generator(j, kept);
}

// ---- Filters that apply another filter, or a test

static value take_first(interpreter *j, arguments *given) {
    if (given->positional == 0)
        gr_jinja_fail(j, "a filter lacks the name of an attribute, or of another filter");
    given->positional--;
    return *given->values++;
}

static value map_attribute(interpreter *j, const call *c) {
    value all = gr_jinja_items_of(j, c->self);
    return gr_jinja_generator(j, pluck(j, all, c->at[0], c->at[1]));
}

static value map(interpreter *j, const call *c) {
    static const builtin by_attribute = {"map", map_attribute, "attribute default?", 0};
    value mapped = empty(LIST);
    if (!gr_jinja_is_true(c->self)) // even none is let through
        return gr_jinja_generator(j, mapped);
    if (c->given.positional == 0)
        return gr_jinja_call(j, &by_attribute, c->self, c->given);

    arguments rest = c->given;
    const builtin *filter = gr_jinja_filter_named(j, gr_jinja_need_string(j, take_first(j, &rest)));
    value all = gr_jinja_items_of(j, c->self);
    for (size_t i = 0; i < all.size; i++)
        gr_jinja_push(j, &mapped, gr_jinja_call(j, filter, all.items[i], rest));
    return gr_jinja_generator(j, mapped);
}

enum { REJECTS = 1, BY_ATTRIBUTE = 2 };

static value choose(interpreter *j, const call *c) {
    value kept = empty(LIST);
    if (!gr_jinja_is_true(c->self))
        return gr_jinja_generator(j, kept);

    arguments rest = c->given;
    value all = gr_jinja_items_of(j, c->self), tried = all;
    if (c->variant & BY_ATTRIBUTE)
        tried = pluck(j, all, take_first(j, &rest), empty(ABSENT));
    const builtin *test = NULL;
    if (rest.positional > 0)
        test = gr_jinja_test_named(j, gr_jinja_need_string(j, take_first(j, &rest)));
    gr_jinja_spend(j, all.size);
    for (size_t i = 0; i < all.size; i++) {
        bool passes =
            gr_jinja_is_true(test ? gr_jinja_call(j, test, tried.items[i], rest) : tried.items[i]);
        if (passes != (c->variant & REJECTS))
            gr_jinja_push(j, &kept, all.items[i]);
    }
    return gr_jinja_generator(j, kept);
}

const builtin gr_jinja_list_filters[] = {
    {"list", to_list, "", 0},
    {"items", items, "", 0},
    {"first", first_or_last, "", 0},
    {"last", first_or_last, "", -1},
    {"reverse", reverse, "", 0},
    {"join", join, "d? attribute?", 0},
    {"sum", sum, "attribute? start?", 0},
    {"sort", sort, "reverse? case_sensitive? attribute?", 0},
    {"dictsort", sort_dict, "case_sensitive? by? reverse?", 0},
    {"min", extreme, "case_sensitive? attribute?", BELOW},
    {"max", extreme, "case_sensitive? attribute?", ABOVE},
    {"unique", unique, "case_sensitive? attribute?", 0},
    {"map", map, "*", 0},
    {"select", choose, "*", 0},
    {"reject", choose, "*", REJECTS},
    {"selectattr", choose, "*", BY_ATTRIBUTE},
    {"rejectattr", choose, "*", BY_ATTRIBUTE | REJECTS},
    {0},
};
