// A template as it runs: its variables and loops, and the meaning of its operators.
#pragma once

#include "syntax.h"

// ---- variables.c

// The variables of one block, of one call of a macro, or of a namespace.
typedef struct scope {
    struct binding *bindings;
    struct scope *outer;
    bool ended;
} scope;

scope *gr_jinja_new_scope(interpreter *j, scope *outer);
void gr_jinja_bind(interpreter *j, scope *s, value name, value v);
value gr_jinja_look_up(interpreter *j, const scope *s, value name); // or UNDEFINED
// Empties the scope, for a run of that NODE_SCOPE.
void gr_jinja_start_scope(interpreter *j, scope *s, const node *body);
void gr_jinja_assign(interpreter *j, scope *s, const node *target, value v);
void gr_jinja_set_attribute(interpreter *j, value namespace, value name, value v);

// ---- loop.c

typedef struct loop {
    const node *statement;
    scope *trial;   // where the loop's `if` is evaluated
    value source;   // all the items
    size_t tried;   // how many of them the `if` has seen
    value accepted; // and those that it let through
    size_t index;
} loop;

loop *gr_jinja_new_loop(interpreter *j, const node *statement, scope *outer);
bool gr_jinja_loop_reaches(interpreter *j, loop *l, size_t index);
value gr_jinja_loop_attribute(interpreter *j, loop *l, value name);

// ---- execute.c and evaluate.c

// The values that a call is given: those by position, and then one for each of the keywords.
typedef struct arguments {
    const value *values;
    size_t positional;
    value keywords;
} arguments;

// The one at that position, or else with that keyword, or else ABSENT.
value gr_jinja_argument_for(interpreter *j, arguments given, size_t position, value name);

value gr_jinja_render_scope(interpreter *j, scope *outer, const node *body);
value gr_jinja_call_macro(interpreter *j, value macro, arguments given);
value gr_jinja_evaluate(interpreter *j, scope *s, const node *n);

// ---- operators.c

value gr_jinja_operate(interpreter *j, operation op, value a, value b); // ADD to CONCATENATE
bool gr_jinja_relate(interpreter *j, operation op, value a, value b);   // EQUAL to NOT_IN
value gr_jinja_apply_sign(interpreter *j, operation sign, value v);

// ---- access.c

value gr_jinja_attribute(interpreter *j, value v, value name); // v.name
value gr_jinja_subscript(interpreter *j, value v, value key);  // v[key]
value gr_jinja_slice(interpreter *j, value v, value start, value stop, value step);

// How many of from, from + stride, from + 2 * stride... come before `to`.
static inline uint64_t count_strides(int64_t from, int64_t to, int64_t stride) {
    if (stride > 0)
        return from < to ? ((uint64_t)to - (uint64_t)from - 1) / (uint64_t)stride + 1 : 0;
    return from > to ? ((uint64_t)from - (uint64_t)to - 1) / -(uint64_t)stride + 1 : 0;
}
