// The engine: each op beside its derivative, and the backward pass that chains them.
#include "scalar_tape.h"

#include <math.h>

// ---- Recording

static inline gr_value record(gr_tape *tape, const char *op, double data, uint32_t a,
                              double slope_a, uint32_t b, double slope_b) {
    size_t index = tape->count++;
    gr_value result = {tape, (uint64_t)tape->era << 32 | index};
    tape->nodes[index] = (gr_tape_node){data, 0, {slope_a, slope_b}, {a, b}, result.id, op};
    return index + 1 < tape->capacity ? result : gr_tape_grow(result);
}

static inline gr_value unary(const char *op, double data, gr_value a, double slope) {
    if (!gr_tape_holds(a.tape, a))
        return gr_tape_reject(a.tape, op, a);
    return record(a.tape, op, data, gr_tape_index(a), slope, GR_NO_NODE, 0);
}

// Says nothing of a bad handle, which `unary` then reports under the op's name.
static inline double peek(gr_value a) {
    return gr_tape_holds(a.tape, a) ? a.tape->nodes[gr_tape_index(a)].data : NAN;
}

// What an op makes of x and y: its result, and the result's derivative by each.
typedef struct outcome {
    double data, by_x, by_y;
} outcome;

static inline gr_value binary(const char *op, outcome rule(double, double), gr_value a,
                              gr_value b) {
    gr_tape *tape = a.tape;
    if (!gr_tape_holds(tape, a))
        return gr_tape_reject(tape ? tape : b.tape, op, a);
    if (!gr_tape_holds(tape, b))
        return gr_tape_reject(tape, op, b);
    uint32_t i = gr_tape_index(a), j = gr_tape_index(b);
    outcome result = rule(tape->nodes[i].data, tape->nodes[j].data);
    return record(tape, op, result.data, i, result.by_x, j, result.by_y);
}

// ---- Leaves, and reading results

gr_value gr_value_new(gr_tape *tape, double data) {
    return tape ? record(tape, "leaf", data, GR_NO_NODE, 0, GR_NO_NODE, 0) : (gr_value){0};
}

void gr_value_set(gr_value leaf, double data) {
    gr_tape_node *node = gr_tape_node_of("set", leaf);
    if (node && gr_tape_node_is_leaf(node))
        node->data = data;
    else if (node)
        gr_tape_fail(leaf.tape, GR_INVALID, "set", "the result of %s is not a leaf", node->op);
}

double gr_value_data(gr_value a) {
    const gr_tape_node *node = gr_tape_node_of("data", a);
    return node ? node->data : NAN;
}

double gr_value_grad(gr_value a) {
    const gr_tape_node *node = gr_tape_node_of("grad", a);
    return node ? node->grad : NAN;
}

// ---- Ops of two values

static outcome add_rule(double x, double y) {
    return (outcome){x + y, 1, 1};
}

gr_value gr_value_add(gr_value a, gr_value b) {
    return binary("add", add_rule, a, b);
}

static outcome sub_rule(double x, double y) {
    return (outcome){x - y, 1, -1};
}

gr_value gr_value_sub(gr_value a, gr_value b) {
    return binary("sub", sub_rule, a, b);
}

static outcome mul_rule(double x, double y) {
    return (outcome){x * y, y, x};
}

gr_value gr_value_mul(gr_value a, gr_value b) {
    return binary("mul", mul_rule, a, b);
}

static outcome div_rule(double x, double y) {
    return (outcome){x / y, 1 / y, -(x / y) / y};
}

gr_value gr_value_div(gr_value a, gr_value b) {
    return binary("div", div_rule, a, b);
}

// ---- Ops of one value: the name, the result, the input, the derivative

gr_value gr_value_neg(gr_value a) {
    return unary("neg", -peek(a), a, -1);
}

gr_value gr_value_shift(gr_value a, double offset) {
    return unary("shift", peek(a) + offset, a, 1);
}

gr_value gr_value_scale(gr_value a, double factor) {
    return unary("scale", peek(a) * factor, a, factor);
}

gr_value gr_value_pow(gr_value a, double exponent) {
    double x = peek(a);
    // x⁰ is flat everywhere, but at 0 the general rule would give 0 × infinity.
    return unary("pow", pow(x, exponent), a, exponent == 0 ? 0 : exponent * pow(x, exponent - 1));
}

gr_value gr_value_exp(gr_value a) {
    double y = exp(peek(a));
    return unary("exp", y, a, y);
}

gr_value gr_value_log(gr_value a) {
    double x = peek(a);
    return unary("log", log(x), a, 1 / x);
}

gr_value gr_value_tanh(gr_value a) {
    double y = tanh(peek(a));
    return unary("tanh", y, a, 1 - y * y);
}

gr_value gr_value_relu(gr_value a) {
    double x = peek(a);
    bool off = x <= 0; // false for NaN, which must not turn into a healthy 0
    return unary("relu", off ? 0 : x, a, off ? 0 : 1);
}

gr_value gr_value_sigmoid(gr_value a) {
    double y = 1 / (1 + exp(-peek(a)));
    return unary("sigmoid", y, a, y * (1 - y));
}

// ---- Backward

// Skipping these saves time, and keeps 0 × infinity from making a NaN: in a node that the root does
// not use, or behind a ReLU that is off.
static bool has_nothing_to_pass(const gr_tape_node *node) {
    return node->grad == 0 || (node->slope[0] == 0 && node->slope[1] == 0);
}

gr_status gr_value_backward(gr_value root) {
    gr_tape *tape = root.tape;
    if (!gr_tape_node_of("backward", root) || tape->error.status != GR_OK)
        return gr_tape_status(tape);
    gr_tape_node *nodes = tape->nodes;

    // A tape starts with the parameters, and a walk has no business among them.
    while (tape->leading_leaves < tape->count && gr_tape_node_is_leaf(&nodes[tape->leading_leaves]))
        tape->leading_leaves++;
    size_t first = tape->leading_leaves;

    // What an earlier pass left in the inner nodes has reached the leaves already.
    for (size_t i = first; i < tape->swept; i++)
        if (!gr_tape_node_is_leaf(&nodes[i]))
            nodes[i].grad = 0;
    tape->swept = tape->count;

    nodes[gr_tape_index(root)].grad += 1;
    for (size_t i = gr_tape_index(root); i >= first; i--) {
        const gr_tape_node *node = &nodes[i];
        if (has_nothing_to_pass(node))
            continue;
        double grad = node->grad;
        nodes[node->input[0]].grad += grad * node->slope[0];
        if (node->input[1] != GR_NO_NODE)
            nodes[node->input[1]].grad += grad * node->slope[1];
    }
    return GR_OK;
}
