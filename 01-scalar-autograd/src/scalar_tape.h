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
    uint32_t era;      // the tape's, when the node was made
    const char *op;    // for drawing
} gr_tape_node;

struct gr_tape {
    gr_tape_node *nodes;
    size_t count, capacity;
    uint32_t era; // counts the rewinds, so a handle cannot name the node that took over its place
    gr_error error;
};

// Makes room for one more node, or fails the tape.
bool gr_tape_grow(gr_tape *tape);

// Records "<op>: <cause>" unless the tape has failed already. Returns a failed value.
gr_value gr_tape_fail(gr_tape *tape, gr_status status, const char *op, const char *format, ...)
    GR_PRINTF(4, 5);

// Fails `tape` with the reason why it does not hold `value`.
gr_value gr_tape_reject(gr_tape *tape, const char *op, gr_value value) __attribute__((cold));

static inline bool gr_tape_holds(const gr_tape *tape, gr_value value) {
    return tape && value.tape == tape && value.index < tape->count &&
           tape->nodes[value.index].era == value.era;
}

// The node of `value`, until the next one is recorded. If it has none, fails its tape.
static inline gr_tape_node *gr_tape_node_of(const char *op, gr_value value) {
    if (gr_tape_holds(value.tape, value))
        return &value.tape->nodes[value.index];
    gr_tape_reject(value.tape, op, value);
    return NULL;
}

static inline bool gr_tape_node_is_leaf(const gr_tape_node *node) {
    return node->input[0] == GR_NO_NODE;
}
