// The global functions: Jinja's, and the two that transformers adds.
#include "builtins.h"

enum { LONGEST_RANGE = 100000 }; // as in Jinja's sandbox

static value range(interpreter *j, const call *c) {
    bool has_start = c->at[1].kind != ABSENT;
    int64_t start = has_start ? gr_jinja_need_integer(j, c->at[0], 0) : 0;
    int64_t stop = gr_jinja_need_integer(j, c->at[has_start], 0),
            step = gr_jinja_need_integer(j, c->at[2], 1);
    if (step == 0)
        gr_jinja_fail(j, "a range's step is zero");
    uint64_t count = count_strides(start, stop, step);
    if (count > LONGEST_RANGE)
        gr_jinja_fail(j, "a range is longer than %d", LONGEST_RANGE);
    gr_jinja_operate(j, SUBTRACT, integer(stop), integer(start)); // if this fits, no item overflows
    return (value){.kind = RANGE, .size = count, .integer = start, .step = step};
}

// dict(other, key=value), where `other` is a dict or a list of pairs.
static value make_dict(interpreter *j, const call *c) {
    arguments given = c->given;
    if (given.positional > 1)
        gr_jinja_fail(j, "`dict` and `namespace` take at most one argument without a keyword");
    value dict = empty(DICT), pairs = given.positional ? given.values[0] : dict;
    if (pairs.kind == UNDEFINED)
        gr_jinja_cannot(j, "make a dict of", pairs);
    if (pairs.kind != DICT)
        pairs = gr_jinja_items_of(j, pairs);
    for (size_t i = 0; i < pairs.size; i++) {
        value pair = gr_jinja_items_of(j, pairs.items[i]);
        if (pair.size != 2)
            gr_jinja_fail(j, "a dict is made of pairs");
        gr_jinja_put_key(j, &dict, pair.items[0], pair.items[1]);
    }
    for (size_t i = 0; i < given.keywords.size; i++)
        gr_jinja_put_key(j, &dict, given.keywords.items[i], given.values[given.positional + i]);
    return dict;
}

static value make_namespace(interpreter *j, const call *c) {
    value dict = make_dict(j, c),
          namespace = {.kind = NAMESPACE, .scope = gr_jinja_new_scope(j, NULL)};
    for (size_t i = 0; i < dict.size; i++) {
        const value *pair = dict.items[i].items;
        gr_jinja_set_attribute(j, namespace, gr_jinja_need_string(j, pair[0]), pair[1]);
    }
    return namespace;
}

static value raise_exception(interpreter *j, const call *c) {
    value message = gr_jinja_str(j, c->at[0]);
    gr_jinja_fail(j, "the template says: %.*s", (int)message.size, message.text);
}

static value strftime_now(interpreter *j, const call *c) {
    return gr_jinja_format_now(j, gr_jinja_need_string(j, c->at[0]));
}

const builtin gr_jinja_functions[] = {
    {"range", range, "start stop? step?", 0},
    {"dict", make_dict, "*", 0},
    {"namespace", make_namespace, "*", 0},
    {"raise_exception", raise_exception, "message", 0},
    {"strftime_now", strftime_now, "format", 0},
    // Jinja defines these too. They are refused when they are called.
    {.name = "cycler"},
    {.name = "joiner"},
    {.name = "lipsum"},
    {0},
};
