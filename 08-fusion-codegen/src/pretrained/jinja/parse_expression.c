// Parses expressions by recursive descent. Each rule calls the one that binds tighter, which stands
// above it in this file.
#include "syntax.h"

const char *const gr_jinja_symbols[] = {
    [ADD] = "+",    [SUBTRACT] = "-",      [MULTIPLY] = "*", [DIVIDE] = "/",
    [MODULO] = "%", [FLOOR_DIVIDE] = "//", [POWER] = "**",   [CONCATENATE] = "~",
    [EQUAL] = "==", [UNEQUAL] = "!=",      [BELOW] = "<",    [AT_MOST] = "<=",
    [ABOVE] = ">",  [AT_LEAST] = ">=",     [IN] = "in",      [NOT_IN] = "not in",
};

// ---- Tokens

static const token *take(parser *p) {
    const token *t = p->at;
    p->j->line = t->line;
    p->at = t->next;
    return t;
}

static _Noreturn void expected(parser *p, const char *quote, const char *what) {
    const token *t = take(p);
    if (t->kind == TOKEN_END)
        gr_jinja_fail(p->j, "expected %s%s%s, but the template ends", quote, what, quote);
    value found = gr_jinja_str(p->j, t->value);
    gr_jinja_fail(p->j, "expected %s%s%s, but found `%.*s`", quote, what, quote, QUOTED(found));
}

bool gr_jinja_is_at(const token *t, const char *word) {
    return (t->kind == TOKEN_NAME || t->kind == TOKEN_SYMBOL) && spells(t->value, word);
}

bool gr_jinja_accept(parser *p, const char *word) {
    bool found = gr_jinja_is_at(p->at, word);
    if (found)
        take(p);
    return found;
}

void gr_jinja_expect(parser *p, const char *word) {
    if (!gr_jinja_accept(p, word))
        expected(p, "`", word);
}

value gr_jinja_expect_name(parser *p) {
    if (p->at->kind != TOKEN_NAME)
        expected(p, "", "a name");
    return take(p)->value;
}

// Its line is that of the token last taken.
node *gr_jinja_new_node(parser *p, node_kind kind) {
    node *n = gr_jinja_allocate(p->j, 1, sizeof *n);
    n->kind = kind;
    n->line = p->j->line;
    return n;
}

static node *around(parser *p, node_kind kind, node *subject) {
    node *n = gr_jinja_new_node(p, kind);
    n->subject = subject;
    return n;
}

static node *constant(parser *p, value v) {
    node *n = gr_jinja_new_node(p, NODE_CONSTANT);
    n->value = v;
    return n;
}

// For a rule that may come back to itself.
static node *nested(parser *p, rule *parse) {
    gr_jinja_descend(p->j);
    node *n = parse(p);
    ascend(p->j);
    return n;
}

// Takes the comma before an item of a list, or the bracket that ends it.
static bool has_another(parser *p, bool first, const char *closing) {
    if (first || gr_jinja_accept(p, ","))
        return !gr_jinja_accept(p, closing);
    gr_jinja_expect(p, closing);
    return false;
}

// ---- What needs no operator

static node *parse_display(parser *p, node_kind kind, const char *closing) {
    node *n = gr_jinja_new_node(p, kind);
    for (node **end = &n->items; has_another(p, end == &n->items, closing); end = &(*end)->next) {
        *end = gr_jinja_parse_expression(p);
        if (kind == NODE_DICT) {
            gr_jinja_expect(p, ":");
            end = &(*end)->next;
            *end = gr_jinja_parse_expression(p);
        }
    }
    return n;
}

static node *parse_literal(parser *p) {
    value v = take(p)->value;
    while (v.kind == STRING && p->at->kind == TOKEN_LITERAL && p->at->value.kind == STRING)
        gr_jinja_append(p->j, &v, take(p)->value); // "side by " "side"
    return constant(p, v);
}

static node *parse_primary(parser *p) {
    if (p->at->kind == TOKEN_LITERAL)
        return parse_literal(p);
    if (gr_jinja_accept(p, "true") || gr_jinja_accept(p, "True"))
        return constant(p, boolean(true));
    if (gr_jinja_accept(p, "false") || gr_jinja_accept(p, "False"))
        return constant(p, boolean(false));
    if (gr_jinja_accept(p, "none") || gr_jinja_accept(p, "None"))
        return constant(p, empty(NONE));
    if (gr_jinja_accept(p, "["))
        return parse_display(p, NODE_LIST, "]");
    if (gr_jinja_accept(p, "{"))
        return parse_display(p, NODE_DICT, "}");
    if (gr_jinja_accept(p, "(")) {
        node *n = gr_jinja_is_at(p->at, ")") ? gr_jinja_new_node(p, NODE_TUPLE)
                                             : gr_jinja_parse_tuple(p, gr_jinja_parse_expression);
        gr_jinja_expect(p, ")");
        return n;
    }
    if (p->at->kind != TOKEN_NAME)
        expected(p, "", "an expression");
    node *n = constant(p, take(p)->value);
    n->kind = NODE_NAME;
    return n;
}

// ---- What follows a value: .name [index] (arguments) |filter is test

static node *parse_arguments(parser *p, node *n) {
    n->value = empty(LIST);
    for (node **end = &n->items; has_another(p, end == &n->items, ")"); end = &(*end)->next) {
        if (gr_jinja_accept(p, "*") || gr_jinja_accept(p, "**"))
            gr_jinja_refuse(p->j, "unpacking arguments with `*`");
        if (p->at->kind == TOKEN_NAME && gr_jinja_is_at(p->at->next, "=")) {
            gr_jinja_push(p->j, &n->value, take(p)->value);
            take(p);
        } else if (n->value.size > 0) {
            expected(p, "", "a keyword argument");
        }
        *end = gr_jinja_parse_expression(p);
    }
    return n;
}

static node *parse_bound(parser *p) {
    bool left_out = gr_jinja_is_at(p->at, ":") || gr_jinja_is_at(p->at, "]");
    return left_out ? constant(p, empty(NONE)) : gr_jinja_parse_expression(p);
}

static node *parse_subscript(parser *p, node *subject) {
    node *n = around(p, NODE_SUBSCRIPT, subject);
    node *first = gr_jinja_is_at(p->at, ":") ? parse_bound(p) : gr_jinja_parse_expression(p);
    if (gr_jinja_accept(p, ":")) {
        n->kind = NODE_SLICE;
        n->items = first;
        first->next = parse_bound(p);
        first->next->next = gr_jinja_accept(p, ":") ? parse_bound(p) : constant(p, empty(NONE));
    } else {
        n->operand = first;
    }
    gr_jinja_expect(p, "]");
    return n;
}

static node *parse_attribute(parser *p, node *subject) {
    node *n = around(p, NODE_ATTRIBUTE, subject);
    if (p->at->value.kind == INTEGER) { // pair.0 is pair[0]
        n->kind = NODE_SUBSCRIPT;
        n->operand = parse_literal(p);
    } else {
        n->value = gr_jinja_expect_name(p);
    }
    return n;
}

static node *parse_postfix(parser *p, node *n) {
    for (;;) {
        if (gr_jinja_accept(p, "."))
            n = parse_attribute(p, n);
        else if (gr_jinja_accept(p, "["))
            n = parse_subscript(p, n);
        else if (gr_jinja_accept(p, "("))
            n = parse_arguments(p, around(p, NODE_CALL, n));
        else
            return n;
    }
}

node *gr_jinja_parse_filter(parser *p, node *subject) {
    node *n = around(p, NODE_FILTER, subject);
    n->name = gr_jinja_expect_name(p);
    return gr_jinja_accept(p, "(") ? parse_arguments(p, n) : n;
}

// A test's one argument needs no brackets: `n is divisibleby 3`.
static bool starts_argument(const token *t) {
    if (t->kind == TOKEN_NAME)
        return !gr_jinja_is_at(t, "else") && !gr_jinja_is_at(t, "or") && !gr_jinja_is_at(t, "and");
    return t->kind == TOKEN_LITERAL || gr_jinja_is_at(t, "[") || gr_jinja_is_at(t, "{");
}

static node *parse_test(parser *p, node *subject) {
    bool negated = gr_jinja_accept(p, "not");
    node *n = around(p, NODE_TEST, subject);
    n->name = gr_jinja_expect_name(p);
    if (gr_jinja_accept(p, "("))
        parse_arguments(p, n);
    else if (starts_argument(p->at))
        n->items = parse_postfix(p, parse_primary(p));
    return negated ? around(p, NODE_NOT, n) : n;
}

// ---- Operators

static bool accept_operation(parser *p, operation first, operation last, operation *found) {
    for (*found = first; *found <= last; ++*found)
        if (gr_jinja_accept(p, gr_jinja_symbols[*found]))
            return true;
    return false;
}

static node *parse_signed(parser *p) {
    operation sign;
    if (!accept_operation(p, ADD, SUBTRACT, &sign))
        return parse_postfix(p, parse_primary(p));
    node *n = around(p, NODE_SIGN, nested(p, parse_signed));
    n->operation = sign;
    return n;
}

static node *parse_filtered(parser *p) {
    node *n = parse_signed(p);
    for (;;) {
        if (gr_jinja_accept(p, "|"))
            n = gr_jinja_parse_filter(p, n);
        else if (gr_jinja_accept(p, "is"))
            n = parse_test(p, n);
        else
            return n;
    }
}

// All of them group from the left: in Jinja even ** does.
static node *parse_operations(parser *p, operation first, operation last, rule *operand) {
    node *n = operand(p);
    for (operation found; accept_operation(p, first, last, &found);) {
        n = around(p, NODE_ARITHMETIC, n);
        n->operation = found;
        n->operand = operand(p);
    }
    return n;
}

static node *parse_power(parser *p) {
    return parse_operations(p, POWER, POWER, parse_filtered);
}

static node *parse_product(parser *p) {
    return parse_operations(p, MULTIPLY, MODULO, parse_power);
}

static node *parse_concatenation(parser *p) {
    return parse_operations(p, CONCATENATE, CONCATENATE, parse_product);
}

static node *parse_sum(parser *p) {
    return parse_operations(p, ADD, SUBTRACT, parse_concatenation);
}

static bool accept_relation(parser *p, operation *found) {
    if (!gr_jinja_is_at(p->at, "not") || !gr_jinja_is_at(p->at->next, "in"))
        return accept_operation(p, EQUAL, IN, found);
    take(p);
    take(p);
    *found = NOT_IN;
    return true;
}

static node *parse_comparison(parser *p) {
    node *n = parse_sum(p), *relations = NULL, **end = &relations;
    for (operation found; accept_relation(p, &found); end = &(*end)->next) {
        *end = gr_jinja_new_node(p, NODE_RELATION);
        (*end)->operation = found;
        (*end)->operand = parse_sum(p);
    }
    if (relations) {
        n = around(p, NODE_COMPARISON, n);
        n->items = relations;
    }
    return n;
}

static node *parse_not(parser *p) {
    return gr_jinja_accept(p, "not") ? around(p, NODE_NOT, nested(p, parse_not))
                                     : parse_comparison(p);
}

static node *parse_logic(parser *p, const char *word, node_kind kind, rule *operand) {
    node *n = operand(p);
    while (gr_jinja_accept(p, word)) {
        n = around(p, kind, n);
        n->operand = operand(p);
    }
    return n;
}

static node *parse_and(parser *p) {
    return parse_logic(p, "and", NODE_AND, parse_not);
}

node *gr_jinja_parse_or(parser *p) {
    return parse_logic(p, "or", NODE_OR, parse_and);
}

static node *parse_choice(parser *p) {
    node *n = gr_jinja_parse_or(p);
    while (gr_jinja_accept(p, "if")) {
        n = around(p, NODE_CHOICE, n);
        n->condition = gr_jinja_parse_or(p);
        n->operand = gr_jinja_accept(p, "else") ? gr_jinja_parse_expression(p)
                                                : constant(p, empty(UNDEFINED));
    }
    return n;
}

node *gr_jinja_parse_expression(parser *p) {
    return nested(p, parse_choice);
}

node *gr_jinja_parse_tuple(parser *p, rule *element) {
    node *last = element(p);
    if (!gr_jinja_is_at(p->at, ","))
        return last;
    node *n = gr_jinja_new_node(p, NODE_TUPLE);
    n->items = last;
    while (gr_jinja_accept(p, ",") && !gr_jinja_is_at(p->at, ")") && !gr_jinja_is_at(p->at, "}}") &&
           !gr_jinja_is_at(p->at, "%}"))
        last = last->next = element(p);
    return n;
}
