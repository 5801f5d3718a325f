// Parses the text and the tags of a template. A tag's rule starts after its first word, and stops
// before its last %}.
#include "syntax.h"

static node *parse_statement(parser *p);

static bool ends_a_body(const token *t) {
    if (!gr_jinja_is_at(t, "{%") || t->next->kind != TOKEN_NAME)
        return t->kind == TOKEN_END;
    value word = t->next->value;
    return spells(word, "else") || spells(word, "elif") ||
           (word.size > 3 && memcmp(word.text, "end", 3) == 0);
}

static node *parse_statements(parser *p) {
    node *first = NULL;
    gr_jinja_descend(p->j);
    for (node **end = &first; !ends_a_body(p->at); end = &(*end)->next)
        *end = parse_statement(p);
    ascend(p->j);
    return first;
}

// From the %} of one tag up to the first word of the tag that ends it.
static node *parse_body(parser *p) {
    gr_jinja_accept(p, ":"); // allowed, for Python's sake
    gr_jinja_expect(p, "%}");
    node *body = parse_statements(p);
    gr_jinja_accept(p, "{%");
    return body;
}

static node *parse_scope(parser *p, bool in_loop) {
    bool outside = p->in_loop;
    p->in_loop = in_loop;
    node *n = gr_jinja_new_node(p, NODE_SCOPE);
    n->body = parse_body(p);
    p->in_loop = outside;
    return n;
}

static node *parse_name(parser *p) {
    node *n = gr_jinja_new_node(p, NODE_NAME);
    n->value = gr_jinja_expect_name(p);
    return n;
}

// What can be assigned to: a name, a namespace's attribute, or several in brackets.
static node *parse_target(parser *p) {
    if (gr_jinja_accept(p, "(")) {
        gr_jinja_descend(p->j);
        node *n = gr_jinja_parse_tuple(p, parse_target);
        ascend(p->j);
        gr_jinja_expect(p, ")");
        return n;
    }
    node *name = parse_name(p);
    if (!gr_jinja_accept(p, "."))
        return name;
    node *n = gr_jinja_new_node(p, NODE_ATTRIBUTE);
    n->subject = name;
    n->value = gr_jinja_expect_name(p);
    return n;
}

static node *parse_if(parser *p) {
    node *first = NULL, **end = &first;
    do {
        node *n = *end = gr_jinja_new_node(p, NODE_IF);
        n->condition = gr_jinja_parse_tuple(p, gr_jinja_parse_or);
        n->body = parse_body(p);
        end = &n->otherwise;
    } while (gr_jinja_accept(p, "elif"));
    if (gr_jinja_accept(p, "else"))
        *end = parse_body(p);
    gr_jinja_expect(p, "endif");
    return first;
}

static node *parse_for(parser *p) {
    node *n = gr_jinja_new_node(p, NODE_FOR);
    n->target = gr_jinja_parse_tuple(p, parse_target);
    gr_jinja_expect(p, "in");
    n->subject = gr_jinja_parse_tuple(p, gr_jinja_parse_or);
    if (gr_jinja_accept(p, "if"))
        n->condition = gr_jinja_parse_expression(p);
    if (gr_jinja_accept(p, "recursive"))
        gr_jinja_refuse(p->j, "a `recursive` loop");
    n->body = parse_scope(p, true);
    if (gr_jinja_accept(p, "else"))
        n->otherwise = parse_scope(p, p->in_loop);
    gr_jinja_expect(p, "endfor");
    return n;
}

// The text of a block, after the filters that its tag names.
static node *parse_capture(parser *p, bool starts_with_filter, const char *closing) {
    node *capture = gr_jinja_new_node(p, NODE_CAPTURE), *n = capture;
    for (bool more = starts_with_filter; more; more = gr_jinja_accept(p, "|"))
        n = gr_jinja_parse_filter(p, n);
    capture->body = parse_scope(p, false);
    gr_jinja_expect(p, closing);
    return n;
}

static node *parse_set(parser *p) {
    node *n = gr_jinja_new_node(p, NODE_SET);
    n->target = gr_jinja_parse_tuple(p, parse_target);
    n->subject = gr_jinja_accept(p, "=") ? gr_jinja_parse_tuple(p, gr_jinja_parse_expression)
                                         : parse_capture(p, gr_jinja_accept(p, "|"), "endset");
    return n;
}

static node *parse_filter_block(parser *p) {
    node *n = gr_jinja_new_node(p, NODE_PRINT);
    n->subject = parse_capture(p, true, "endfilter");
    return n;
}

// transformers' own tag. It marks what the assistant says, and prints it unchanged.
static node *parse_generation(parser *p) {
    node *n = gr_jinja_new_node(p, NODE_PRINT);
    n->subject = parse_capture(p, false, "endgeneration");
    return n;
}

static node *parse_macro(parser *p) {
    node *n = gr_jinja_new_node(p, NODE_MACRO);
    n->name = gr_jinja_expect_name(p);
    gr_jinja_expect(p, "(");
    for (node **end = &n->items; !gr_jinja_accept(p, ")"); end = &(*end)->next) {
        if (n->items)
            gr_jinja_expect(p, ",");
        *end = parse_name(p);
        if (gr_jinja_accept(p, "="))
            (*end)->operand = gr_jinja_parse_expression(p);
    }
    n->body = parse_scope(p, false);
    gr_jinja_expect(p, "endmacro");
    return n;
}

static node *parse_jump(parser *p, node_kind kind) {
    if (!p->in_loop)
        gr_jinja_refuse(p->j, "`break` or `continue` outside a loop, or in a block within one,");
    return gr_jinja_new_node(p, kind);
}

static node *parse_tag(parser *p) {
    static const struct {
        const char *word;
        rule *parse;
    } tags[] = {
        {"if", parse_if},
        {"for", parse_for},
        {"set", parse_set},
        {"macro", parse_macro},
        {"filter", parse_filter_block},
        {"generation", parse_generation},
    };
    value word = gr_jinja_expect_name(p);
    for (size_t i = 0; i < sizeof tags / sizeof *tags; i++)
        if (spells(word, tags[i].word))
            return tags[i].parse(p);
    if (spells(word, "break") || spells(word, "continue"))
        return parse_jump(p, spells(word, "break") ? NODE_BREAK : NODE_CONTINUE);
    gr_jinja_refuse(p->j, "the tag `%.*s`", QUOTED(word));
}

static node *parse_statement(parser *p) {
    if (gr_jinja_accept(p, "{%")) {
        node *n = parse_tag(p);
        gr_jinja_expect(p, "%}");
        return n;
    }
    p->j->line = p->at->line;
    node *n = gr_jinja_new_node(p, NODE_PRINT);
    if (gr_jinja_accept(p, "{{")) {
        n->subject = gr_jinja_parse_tuple(p, gr_jinja_parse_expression);
        gr_jinja_expect(p, "}}");
    } else {
        n->subject = gr_jinja_new_node(p, NODE_CONSTANT);
        n->subject->value = p->at->value;
        p->at = p->at->next;
    }
    return n;
}

node *gr_jinja_parse(interpreter *j, token *tokens) {
    parser p = {.j = j, .at = tokens};
    node *root = gr_jinja_new_node(&p, NODE_SCOPE);
    root->body = parse_statements(&p);
    if (gr_jinja_accept(&p, "{%"))
        gr_jinja_fail(j, "unexpected `%.*s`", QUOTED(p.at->value));
    return root;
}
