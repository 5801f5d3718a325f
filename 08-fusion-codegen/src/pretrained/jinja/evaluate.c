// Works out the value of an expression.
#include "builtins.h"

static value evaluate_array(interpreter *j, scope *s, const node *n) {
    value array = empty(n->kind == NODE_LIST ? LIST : TUPLE);
    for (const node *item = n->items; item; item = item->next)
        gr_jinja_push(j, &array, gr_jinja_evaluate(j, s, item));
    return array;
}

static value evaluate_dict(interpreter *j, scope *s, const node *n) {
    value dict = empty(DICT);
    for (const node *item = n->items; item; item = item->next->next) {
        value key = gr_jinja_evaluate(j, s, item);
        gr_jinja_put_key(j, &dict, key, gr_jinja_evaluate(j, s, item->next));
    }
    return dict;
}

static value evaluate_slice(interpreter *j, scope *s, const node *n, value subject) {
    value start = gr_jinja_evaluate(j, s, n->items);
    value stop = gr_jinja_evaluate(j, s, n->items->next);
    return gr_jinja_slice(j, subject, start, stop, gr_jinja_evaluate(j, s, n->items->next->next));
}

// a < b < c means a < b and b < c.
static value evaluate_comparison(interpreter *j, scope *s, const node *n, value left) {
    for (const node *relation = n->items; relation; relation = relation->next) {
        value right = gr_jinja_evaluate(j, s, relation->operand);
        if (!gr_jinja_relate(j, relation->operation, left, right))
            return boolean(false);
        left = right;
    }
    return boolean(true);
}

static value evaluate_call(interpreter *j, scope *s, const node *n, value subject) {
    value values = evaluate_array(j, s, n);
    arguments given = {values.items, values.size - n->value.size, n->value};
    if (n->kind == NODE_FILTER)
        return gr_jinja_call(j, gr_jinja_filter_named(j, n->name), subject, given);
    if (n->kind == NODE_TEST)
        return gr_jinja_call(j, gr_jinja_test_named(j, n->name), subject, given);
    if (subject.kind == MACRO)
        return gr_jinja_call_macro(j, subject, given);
    if (subject.kind == UNDEFINED && subject.self)
        gr_jinja_fail(j, "cannot change %s with `%.*s`", gr_jinja_kind_name(*subject.self),
                      QUOTED(subject));
    if (subject.kind != FUNCTION)
        gr_jinja_cannot(j, "call", subject);
    if (subject.self)
        return gr_jinja_call(j, gr_jinja_method_named(j, *subject.self, subject), *subject.self,
                             given);
    return gr_jinja_call(j, gr_jinja_function_named(j, subject), empty(ABSENT), given);
}

// For the nodes that start by evaluating their subject.
static value evaluate_with(interpreter *j, scope *s, const node *n, value subject) {
    switch (n->kind) {
    case NODE_ATTRIBUTE:
        return gr_jinja_attribute(j, subject, n->value);
    case NODE_SUBSCRIPT:
        return gr_jinja_subscript(j, subject, gr_jinja_evaluate(j, s, n->operand));
    case NODE_SLICE:
        return evaluate_slice(j, s, n, subject);
    case NODE_SIGN:
        return gr_jinja_apply_sign(j, n->operation, subject);
    case NODE_NOT:
        return boolean(!gr_jinja_is_true(subject));
    case NODE_AND:
        return gr_jinja_is_true(subject) ? gr_jinja_evaluate(j, s, n->operand) : subject;
    case NODE_OR:
        return gr_jinja_is_true(subject) ? subject : gr_jinja_evaluate(j, s, n->operand);
    case NODE_ARITHMETIC:
        return gr_jinja_operate(j, n->operation, subject, gr_jinja_evaluate(j, s, n->operand));
    case NODE_COMPARISON:
        return evaluate_comparison(j, s, n, subject);
    default:
        return evaluate_call(j, s, n, subject);
    }
}

static value evaluate_node(interpreter *j, scope *s, const node *n) {
    switch (n->kind) {
    case NODE_CONSTANT:
        return n->value;
    case NODE_NAME:
        return gr_jinja_look_up(j, s, n->value);
    case NODE_LIST:
    case NODE_TUPLE:
        return evaluate_array(j, s, n);
    case NODE_DICT:
        return evaluate_dict(j, s, n);
    case NODE_CHOICE:
        return gr_jinja_evaluate(
            j, s,
            gr_jinja_is_true(gr_jinja_evaluate(j, s, n->condition)) ? n->subject : n->operand);
    case NODE_CAPTURE:
        return gr_jinja_render_scope(j, s, n->body);
    default:
        return evaluate_with(j, s, n, gr_jinja_evaluate(j, s, n->subject));
    }
}

value gr_jinja_evaluate(interpreter *j, scope *s, const node *n) {
    int outer_line = j->line;
    j->line = n->line;
    gr_jinja_descend(j);
    value v = evaluate_node(j, s, n);
    ascend(j);
    j->line = outer_line;
    return v;
}
