// What a tape is made of: an array of nodes, in the order in which they were computed.
#pragma once

#include "base/error.h"

#include <gradus/value.h>

#define GR_NO_NODE UINT32_MAX

typedef struct gr_tape_node {
    double data;
    double grad;       // d(root)/d(this node), once backward has run
    double slope[2];   // d(this node)/d(each input)
    uint32_t input[2]; // earlier nodes, or GR_NO_NODE; a leaf has none
    uint64_t id;       // its index in the low half, and the tape's era in the high half
    const char *op;    // for drawing
} gr_tape_node;

struct gr_tape {
    gr_tape_node *nodes;
    size_t count, capacity; // there is always room for one more node
    size_t leading_leaves;  // the first so many nodes are known to be leaves
    size_t swept;           // backward has not been past this many nodes
    uint32_t era; // counts the rewinds, so a handle cannot name the node that took over its place
    gr_error error;
};

// `last` has filled its tape. Makes room for more and returns it, or else takes it back and fails.
gr_value gr_tape_grow(gr_value last);

// Records "<op>: <cause>" unless the tape has failed already. Returns a failed value.
gr_value gr_tape_fail(gr_tape *tape, gr_status status, const char *op, const char *format, ...)
    GR_PRINTF(4, 5);

// Fails `tape` with the reason why it does not hold `value`.
gr_value gr_tape_reject(gr_tape *tape, const char *op, gr_value value);

static inline uint32_t gr_tape_index(gr_value value) {
    return (uint32_t)value.id;
}

static inline bool gr_tape_holds(const gr_tape *tape, gr_value value) {
    uint32_t index = gr_tape_index(value);
    return __builtin_expect(tape && value.tape == tape && index < tape->count &&
                                tape->nodes[index].id == value.id,
                            true);
}

// The node of `value`, until the next one is recorded. If it has none, fails its tape.
static inline gr_tape_node *gr_tape_node_of(const char *op, gr_value value) {
    if (gr_tape_holds(value.tape, value))
        return &value.tape->nodes[gr_tape_index(value)];
    gr_tape_reject(value.tape, op, value);
    return NULL;
}

static inline bool gr_tape_node_is_leaf(const gr_tape_node *node) {
    return node->input[0] == GR_NO_NODE;
}
