// The graph: ops on arrays, and the edges that say which must come before which.
// Each pass has a file, and they are listed here in the order in which they run.
#pragma once

#include "passes/access.h"
#include "passes/fusing.h"

// Arrays 0 to buffer_count − 1 are the trace's buffers. The others are the compiler's own.
typedef struct gr_array {
    int64_t bytes;
    bool has_memory, survives;
    bool holds_bands; // see gr_split_bands
    int last_write;   // the op, while the graph is being built
    int slot;         // see memory_plan.c
} gr_array;

// The room that a compound op needs beyond a primitive's.
typedef struct gr_wide_op {
    gr_compound compound; // first, so that an instruction's `compound` leads here
    gr_access operands[GR_COMPOUND_OPERANDS];
    struct gr_wide_op *next;
} gr_wide_op;

typedef struct gr_op {
    gr_instruction work;             // its views name no buffers
    gr_access operands[GR_OPERANDS]; // a primitive's
    int first_edge, edge_count;      // those that lead to it
    int first_follower;              // a list of those that leave it
    bool visible;                    // the caller can see its result
    bool in_bands;                   // it is the `first` of gr_split_bands
    int stretch, marks;              // the matmuls and compounds up to it; see rounds.c
    int group, next;                 // the next op of that group, or GR_NONE
} gr_op;

// For a pass that takes ops of any kind. There are gr_operand_count of them.
static inline const gr_access *gr_operands_of(const gr_op *op) {
    return op->work.kind == GR_COMPOUND ? ((gr_wide_op *)op->work.compound)->operands
                                        : op->operands;
}

// `to` must wait for `from`, because those operands of theirs overlap.
typedef struct gr_edge {
    int from, to;
    int from_operand, to_operand;
    bool carries; // `to` reads what `from` wrote; otherwise it only overwrites
    int next_follower;
    const char *obstacle; // why the two are not in one kernel
} gr_edge;

enum { GR_MOST_AXES = GR_MAX_RANK };

// Ops that become one kernel, which walks `count` places.
typedef struct gr_op_group {
    int first, size; // its ops, in their order; a size of 0 if they have moved to another
    int position;    // groups run by rising position
    int number;      // in that order, once all groups are made
    bool fusable;
    int product; // the matmul whose epilogue the other ops are, or GR_NONE
    int64_t count;
    int64_t columns; // the length of the rows that it reduces or adds together, or 0
    bool reduces_rows;
    int column_sums;
    // Where its axes part: the number of places in one step along each but the last, rising.
    int64_t cuts[GR_MOST_AXES];
    int cut_count;
} gr_op_group;

typedef struct gr_graph {
    gr_array *arrays;
    gr_op *ops;
    gr_wide_op *wide_ops; // a list
    gr_edge *edges;
    gr_op_group *groups; // one for each op at first
    int *order;          // of the groups that are left
    int array_count, buffer_count, op_count, edge_count, group_count;
    size_t array_capacity, op_capacity, edge_capacity;
} gr_graph;

// Each of these returns false if memory is short.

// graph.c
bool gr_build_graph(gr_graph *graph, const gr_trace *sealed, gr_fusing fusing);
void gr_free_graph(gr_graph *graph);
void gr_free_wide_ops(gr_wide_op *list);

// reductions.c. A row longer than this is split, or left to the device's own kernels.
enum { GR_LONGEST_ROW = 1 << 16 };

// The length of the rows that a reduce reduces, if it reduces only the last axes. Or the number of
// columns that it leaves, if it reduces only the first. Otherwise 0.
int64_t gr_reduced_row(const gr_instruction *reduce);
int64_t gr_kept_row(const gr_instruction *reduce);

// Three rewrites of a reduction, which leave any other instruction alone. A split returns whether
// `first` now has to run before `work`; the caller supplies the array between them.
void gr_simplify_reduce(gr_instruction *work);
bool gr_split_long_row(gr_instruction *work, gr_instruction *first);
// Here `first` is no true instruction: its output is only the first of the rows that it writes, one
// for each band, which are work->in[0]. `work` may need to be split again.
bool gr_split_bands(gr_instruction *work, gr_instruction *first, gr_fusing fusing);

// hazards.c
bool gr_find_edges(gr_graph *graph);

// dead_code.c. It finds the edges anew.
bool gr_remove_dead_code(gr_graph *graph);

// rounds.c. When two ops try to join: one that reads the other, or two that read the same.
typedef enum gr_round { GR_JOIN_NEAR, GR_JOIN_FAR, GR_JOIN_PRODUCTS, GR_JOIN_LAST } gr_round;
void gr_mark_ops(gr_graph *graph, gr_fusing fusing);
gr_round gr_round_of(const gr_op *earlier, const gr_op *later);

// grouping.c
bool gr_group_ops(gr_graph *graph, gr_fusing fusing);

// Whether this is a reduction that a program would run in a generated kernel.
bool gr_is_generated_reduce(const gr_instruction *work, gr_fusing fusing);

// Whether anything outside the op's group needs its result.
bool gr_must_store(const gr_graph *graph, int op);

// graph_print.c
void gr_print_graph(gr_string_buffer *out, const gr_graph *graph);
void gr_print_groups(gr_string_buffer *out, const gr_graph *graph);
void gr_print_dot(gr_string_buffer *out, const gr_graph *graph);
void gr_print_op_names(gr_string_buffer *out, const gr_graph *graph, const gr_op_group *group);

#define GR_EACH_OP(op, graph, group) \
    for (int(op) = (group)->first; (op) != GR_NONE; (op) = (graph)->ops[op].next)
