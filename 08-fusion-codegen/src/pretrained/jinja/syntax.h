// A template before it runs: its tokens, and the tree that they are parsed into.
#pragma once

#include "value.h"

typedef enum token_kind {
    TOKEN_END,
    TOKEN_TEXT,    // between the tags
    TOKEN_NAME,    // keywords too
    TOKEN_LITERAL, // a string or a number
    TOKEN_SYMBOL,  // an operator, a bracket, or one of {{ }} {% %}
} token_kind;

typedef struct token {
    token_kind kind;
    int line;
    value value; // what a literal means, and otherwise how the token is spelled
    struct token *next;
} token;

typedef enum operation {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    FLOOR_DIVIDE,
    MODULO,
    POWER,
    CONCATENATE,
    EQUAL,
    UNEQUAL,
    BELOW,
    AT_MOST,
    ABOVE,
    AT_LEAST,
    IN,
    NOT_IN,
} operation;

extern const char *const gr_jinja_symbols[]; // of each operation

// Each kind is shown as it is written, with the fields of a node in place of its parts.
typedef enum node_kind {
    NODE_CONSTANT,   // value
    NODE_NAME,       // value
    NODE_LIST,       // [items]
    NODE_TUPLE,      // (items)
    NODE_DICT,       // {items}, with keys and values in turn
    NODE_ATTRIBUTE,  // subject.value
    NODE_SUBSCRIPT,  // subject[operand]
    NODE_SLICE,      // subject[items], which are always three
    NODE_CALL,       // subject(items); `value` lists the keywords of the last items
    NODE_FILTER,     // subject | name(items), likewise
    NODE_TEST,       // subject is name(items), likewise
    NODE_SIGN,       // operation subject
    NODE_NOT,        // not subject
    NODE_AND,        // subject and operand
    NODE_OR,         // subject or operand
    NODE_ARITHMETIC, // subject operation operand
    NODE_COMPARISON, // subject items, each of which is a NODE_RELATION
    NODE_RELATION,   // operation operand
    NODE_CHOICE,     // subject if condition else operand
    NODE_CAPTURE,    // the text that `body` prints, for the blocks `set`, `filter` and `generation`

    NODE_PRINT,    // {{ subject }}, and the text between tags
    NODE_IF,       // {% if condition %} body {% else %} otherwise; `elif` is an `if` in `otherwise`
    NODE_FOR,      // {% for target in subject if condition %} body {% else %} otherwise
    NODE_SET,      // {% set target = subject %}
    NODE_MACRO,    // {% macro name(items) %} body, where an item's `operand` is its default
    NODE_BREAK,    // {% break %}
    NODE_CONTINUE, // {% continue %}
    NODE_SCOPE,    // body, with variables of its own; `value` lists those that start undefined
} node_kind;

typedef struct node {
    node_kind kind;
    int line;
    operation operation;
    value value, name;
    struct node *subject, *operand, *condition, *target;
    struct node *items, *body, *otherwise; // lists, linked by `next`
    struct node *next;
} node;

// A long chain of these is followed by a loop, so that it does not count as nesting.
static inline bool is_elif(const node *n) {
    return n && n->kind == NODE_IF && !n->next;
}

// ---- The phases

token *gr_jinja_lex(interpreter *j, const char *source);
node *gr_jinja_parse(interpreter *j, token *tokens); // returns a NODE_SCOPE
void gr_jinja_analyze_scopes(interpreter *j, node *root);

// ---- Between the two halves of the parser

typedef struct parser {
    interpreter *j;
    const token *at;
    bool in_loop;
} parser;

node *gr_jinja_new_node(parser *p, node_kind kind);
bool gr_jinja_is_at(const token *t, const char *word); // a name or a symbol
bool gr_jinja_accept(parser *p, const char *word);
void gr_jinja_expect(parser *p, const char *word);
value gr_jinja_expect_name(parser *p);

typedef node *rule(parser *p);

node *gr_jinja_parse_expression(parser *p);
node *gr_jinja_parse_or(parser *p); // an expression that leaves a following `if` alone
node *gr_jinja_parse_tuple(parser *p, rule *element);  // or one element, if there is no comma
node *gr_jinja_parse_filter(parser *p, node *subject); // from its name on
