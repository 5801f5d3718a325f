// Runs statements, and collects the text that they print.
#include "runtime.h"

typedef enum flow { GO_ON, BREAK, CONTINUE } flow;

static flow run(interpreter *j, scope *s, const node *n, value *out);

static flow run_scope(interpreter *j, scope *outer, const node *body, value *out) {
    scope *s = gr_jinja_new_scope(j, outer);
    gr_jinja_start_scope(j, s, body);
    flow result = run(j, s, body->body, out);
    s->ended = true;
    return result;
}

static flow run_if(interpreter *j, scope *s, const node *n, value *out) {
    while (!gr_jinja_is_true(gr_jinja_evaluate(j, s, n->condition))) {
        n = n->otherwise;
        if (!is_elif(n))
            return run(j, s, n, out);
    }
    return run(j, s, n->body, out);
}

// Each turn starts with an empty scope, so only a namespace can carry a value to the next.
static flow run_for(interpreter *j, scope *outer, const node *n, value *out) {
    loop *l = gr_jinja_new_loop(j, n, outer);
    scope *s = gr_jinja_new_scope(j, outer);
    bool finished_a_turn = false; // in Jinja, one that is cut short does not rule out `else`
    flow turn = GO_ON;
    for (; turn != BREAK && gr_jinja_loop_reaches(j, l, l->index); l->index++) {
        gr_jinja_start_scope(j, s, n->body);
        gr_jinja_assign(j, s, n->target, item_at(l->accepted, l->index));
        gr_jinja_bind(j, s, string("loop"), (value){.kind = LOOP, .loop = l});
        turn = run(j, s, n->body->body, out);
        finished_a_turn |= turn == GO_ON;
    }
    l->index -= l->index > 0; // a namespace may have kept `loop`
    s->ended = true;
    return n->otherwise && !finished_a_turn ? run_scope(j, outer, n->otherwise, out) : GO_ON;
}

static flow run_one(interpreter *j, scope *s, const node *n, value *out) {
    j->line = n->line;
    switch (n->kind) {
    case NODE_PRINT:
        gr_jinja_append(j, out, gr_jinja_str(j, gr_jinja_evaluate(j, s, n->subject)));
        return GO_ON;
    case NODE_SET:
        gr_jinja_assign(j, s, n->target, gr_jinja_evaluate(j, s, n->subject));
        return GO_ON;
    case NODE_MACRO:
        gr_jinja_bind(j, s, n->name, (value){.kind = MACRO, .scope = s, .macro = n});
        return GO_ON;
    case NODE_IF:
        return run_if(j, s, n, out);
    case NODE_FOR:
        return run_for(j, s, n, out);
    default:
        return n->kind == NODE_BREAK ? BREAK : CONTINUE;
    }
}

static flow run(interpreter *j, scope *s, const node *n, value *out) {
    flow result = GO_ON;
    gr_jinja_descend(j);
    for (; n && result == GO_ON; n = n->next)
        result = run_one(j, s, n, out);
    ascend(j);
    return result;
}

value gr_jinja_render_scope(interpreter *j, scope *outer, const node *body) {
    value out = string("");
    run_scope(j, outer, body, &out);
    return out;
}

// ---- Macros

value gr_jinja_argument_for(interpreter *j, arguments given, size_t position, value name) {
    if (position < given.positional)
        return given.values[position];
    gr_jinja_spend(j, given.keywords.size);
    for (size_t i = 0; i < given.keywords.size; i++)
        if (gr_jinja_same_text(j, given.keywords.items[i], name))
            return given.values[given.positional + i];
    return empty(ABSENT);
}

static void bind_parameters(interpreter *j, scope *s, const node *macro, arguments given) {
    size_t position = 0, used = 0;
    for (const node *p = macro->items; p; p = p->next) {
        value v = gr_jinja_argument_for(j, given, position++, p->value);
        used += v.kind != ABSENT;
        gr_jinja_bind(j, s, p->value, v.kind != ABSENT ? v : undefined(p->value));
    }
    if (used != given.positional + given.keywords.size)
        gr_jinja_fail(j, "the macro `%.*s` is given an argument that it does not take",
                      QUOTED(macro->name));

    position = 0; // defaults come second, since they may read the other parameters
    for (const node *p = macro->items; p; p = p->next, position++)
        if (p->operand && gr_jinja_argument_for(j, given, position, p->value).kind == ABSENT)
            gr_jinja_bind(j, s, p->value, gr_jinja_evaluate(j, s, p->operand));
}

// A macro sees the variables around its definition, not those around the call.
value gr_jinja_call_macro(interpreter *j, value macro, arguments given) {
    const node *n = macro.macro;
    if (macro.scope->ended)
        gr_jinja_refuse(j, "calling `%.*s` after the block that defined it", QUOTED(n->name));
    scope *s = gr_jinja_new_scope(j, macro.scope);
    gr_jinja_start_scope(j, s, n->body);
    bind_parameters(j, s, n, given);
    value out = string("");
    run(j, s, n->body->body, &out);
    s->ended = true;
    return out;
}
