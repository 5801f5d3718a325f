// `gradus emit`. Parsing an expression is running it, since a fused context only records.
//
//     sum     = product {("+" | "-") product}
//     product = factor {("*" | "/") factor}
//     factor  = "-" factor | number | variable | function "(" sum ")" | "(" sum ")"
#include "app/session.h"

#include <gradus/autograd.h>
#include <gradus/fusion.h>
#include <gradus/ops.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// With more factors, the trace could grow so long that the context would start to run it.
enum { MOST_VARIABLES = 32, DEEPEST = 100, MOST_FACTORS = 200 };

typedef struct variable {
    const char *name;
    size_t length;
    gr_tensor *tensor;
} variable;

typedef struct parser {
    session *s;
    gr_shape shape;
    const char *text, *at;
    int depth, factors, count;
    variable variables[MOST_VARIABLES];
} parser;

// A reduction keeps its axis, so that `x - max(x)` means what it says.
static const struct {
    const char *name;
    gr_tensor *(*of_elements)(gr_tensor *), *(*of_rows)(gr_tensor *, int);
    bool reduces;
} functions[] = {
    {"exp", .of_elements = gr_exp},
    {"log", .of_elements = gr_log},
    {"sqrt", .of_elements = gr_sqrt},
    {"tanh", .of_elements = gr_tanh},
    {"sigmoid", .of_elements = gr_sigmoid},
    {"relu", .of_elements = gr_relu},
    {"gelu", .of_elements = gr_gelu},
    {"gelu_tanh", .of_elements = gr_gelu_tanh},
    {"softmax", .of_rows = gr_softmax},
    {"log_softmax", .of_rows = gr_log_softmax},
    {"sum", NULL, gr_sum, true},
    {"mean", NULL, gr_mean, true},
    {"max", NULL, gr_max, true},
};
enum { FUNCTIONS = sizeof functions / sizeof *functions };

// All before the fault is ASCII, so bytes are columns.
static gr_tensor *fault(parser *p, const char *complaint) {
    int column = (int)(p->at - p->text), hidden = column > 60 ? column - 60 : 0;
    p->s->misused |= gr_ok(p->s->context);
    return gr_refuse(p->s->context, "column %d: %s\n    %.100s\n    %*s^", column + 1, complaint,
                     p->text + hidden, column - hidden, "");
}

static char peek(parser *p) {
    while (isspace((unsigned char)*p->at))
        p->at++;
    return *p->at;
}

static bool skip(parser *p, char wanted) {
    bool found = peek(p) == wanted;
    p->at += found;
    return found;
}

static gr_tensor *sum(parser *p);

static gr_tensor *closed(parser *p) {
    gr_tensor *inside = sum(p);
    return skip(p, ')') ? inside : fault(p, "expected an operator or )");
}

static gr_tensor *call(parser *p, const char *name, size_t length) {
    char known[200] = "there is no such function; there are";
    for (int i = 0; i < FUNCTIONS; i++) {
        snprintf(known + strlen(known), sizeof known - strlen(known), " %s", functions[i].name);
        if (strlen(functions[i].name) != length || strncmp(name, functions[i].name, length) != 0)
            continue;
        gr_tensor *x = closed(p);
        if (functions[i].of_elements)
            return functions[i].of_elements(x);
        gr_tensor *y = functions[i].of_rows(x, -1);
        return functions[i].reduces ? gr_unsqueeze(y, -1) : y;
    }
    p->at = name;
    return fault(p, known);
}

static gr_tensor *named(parser *p) {
    const char *name = p->at;
    while (isalnum((unsigned char)*p->at) || *p->at == '_')
        p->at++;
    size_t length = (size_t)(p->at - name);
    if (skip(p, '('))
        return call(p, name, length);
    for (const variable *v = p->variables; v < p->variables + p->count; v++)
        if (v->length == length && strncmp(v->name, name, length) == 0)
            return v->tensor;
    if (p->count == MOST_VARIABLES)
        return fault(p, "there are too many variables; the limit is 32");
    gr_tensor *tensor = gr_keep(gr_empty(p->s->context, GR_F32, p->shape));
    p->variables[p->count++] = (variable){name, length, tensor};
    return p->s->chosen.grad ? gr_require_grad(tensor) : tensor;
}

static gr_tensor *number(parser *p) {
    char *end;
    double value = strtod(p->at, &end);
    if (end == p->at)
        return fault(p, "expected a number, a name or (");
    p->at = end;
    return gr_broadcast(gr_full(p->s->context, GR_F32, GR_SCALAR, value), p->shape);
}

static gr_tensor *factor(parser *p) {
    if (p->depth == DEEPEST)
        return fault(p, "it is nested too deeply; the limit is 100");
    if (p->factors++ == MOST_FACTORS)
        return fault(p, "it is too long; the limit is 200 names, numbers and brackets");
    p->depth++;
    gr_tensor *value = skip(p, '-')                                      ? gr_negate(factor(p))
                       : skip(p, '(')                                    ? closed(p)
                       : isalpha((unsigned char)*p->at) || *p->at == '_' ? named(p)
                                                                         : number(p);
    p->depth--;
    return value;
}

static gr_tensor *product(parser *p) {
    gr_tensor *value = factor(p);
    for (char sign; value && ((sign = peek(p)) == '*' || sign == '/');) {
        p->at++;
        value = (sign == '*' ? gr_mul : gr_div)(value, factor(p));
    }
    return value;
}

static gr_tensor *sum(parser *p) {
    gr_tensor *value = product(p);
    for (char sign; value && ((sign = peek(p)) == '+' || sign == '-');) {
        p->at++;
        value = (sign == '+' ? gr_add : gr_sub)(value, product(p));
    }
    return value;
}

void emit(session *s) {
    const gr_size_list *sizes = &s->chosen.shape;
    parser p = {s, GR_SHAPE(2, 3), s->chosen.operand, s->chosen.operand, .depth = 0};
    for (int i = 0; i < sizes->count; i++)
        p.shape.sizes[(p.shape.rank = i + 1) - 1] = sizes->items[i];

    gr_set_fusion(s->context, true);
    gr_scope scope = gr_scope_begin(s->context);
    gr_tensor *result = sum(&p);
    if (peek(&p))
        fault(&p, "expected an operator");
    if (result && (result->storage->references > 1 || result->references > 1))
        result = gr_copy(result); // a lone variable or number
    if (result && result->node)
        gr_backward(gr_sum(result, GR_ALL_AXES));
    gr_scope_return(scope, result);

    const char *source = gr_explain(s->context, GR_REPORT_C + (int)given_or(s->chosen.target, 0));
    if (source && s->chosen.json)
        print_json(s, json_pack("{ss}", "source", source));
    else if (source)
        fputs(source, stdout);
}
