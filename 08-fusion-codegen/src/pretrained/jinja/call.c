// Finds a builtin by its name, and matches arguments to its parameters as Python does.
#include "builtins.h"

const builtin *gr_jinja_find_builtin(interpreter *j, const builtin *table, value name) {
    gr_jinja_spend(j, 4);
    for (const builtin *b = table; b->name; b++)
        if (spells(name, b->name))
            return b;
    return NULL;
}

static const builtin *named(interpreter *j, const builtin *table, const char *what, value name) {
    const builtin *b = gr_jinja_find_builtin(j, table, name);
    if (!b || !b->run)
        gr_jinja_refuse(j, "the %s `%.*s`", what, QUOTED(name));
    return b;
}

const builtin *gr_jinja_filter_named(interpreter *j, value name) {
    const builtin *b = gr_jinja_find_builtin(j, gr_jinja_filters, name);
    return b ? b : named(j, gr_jinja_list_filters, "filter", name);
}

const builtin *gr_jinja_test_named(interpreter *j, value name) {
    return named(j, gr_jinja_tests, "test", name);
}

const builtin *gr_jinja_function_named(interpreter *j, value name) {
    return named(j, gr_jinja_functions, "function", name);
}

static void match_parameters(interpreter *j, const builtin *b, call *c) {
    size_t position = 0, used = 0;
    for (const char *at = b->parameters; *at; position++) {
        value name = span(at, at + strcspn(at, "? "));
        c->at[position] = gr_jinja_argument_for(j, c->given, position, name);
        if (c->at[position].kind != ABSENT)
            used++;
        else if (*end_of(name) != '?')
            gr_jinja_fail(j, "`%s` needs its argument `%.*s`", b->name, QUOTED(name));
        at = end_of(name) + strspn(end_of(name), "? ");
    }
    if (used != c->given.positional + c->given.keywords.size)
        gr_jinja_refuse(j, "calling `%s` with other arguments than (%s)", b->name, b->parameters);
}

value gr_jinja_call(interpreter *j, const builtin *b, value self, arguments given) {
    call c = {.self = self, .given = given, .variant = b->variant};
    if (strcmp(b->parameters, "*") != 0)
        match_parameters(j, b, &c);
    gr_jinja_descend(j); // `map` calls other filters
    value result = b->run(j, &c);
    ascend(j);
    return result;
}
