// The graph: ops on arrays, and the edges that say which must come before which.
// Each pass has a file, and they are listed here in the order in which they run.
#pragma once

#include "compiler/access.h"

// Arrays 0 to buffer_count − 1 are the trace's buffers. The others are the compiler's own.
typedef struct gr_array {
    int64_t bytes;
    bool has_memory, survives;
    int last_write; // the op, while the graph is being built
    int slot;       // see memory_plan.c
} gr_array;

typedef struct gr_op {
    gr_instruction work; // its views name no buffers
    gr_access operands[GR_OPERANDS];
    int first_edge, edge_count; // those that lead to it
    int first_follower;         // a list of those that leave it
    bool visible;               // the caller can see its result
    int group, next;            // the next op of that group, or GR_NONE
} gr_op;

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
    bool fusable;
    int product; // the matmul whose epilogue the other ops are, or GR_NONE
    int64_t count;
    int64_t columns; // the length of the rows that it reduces or adds together, or 0
    bool reduces_rows, sums_columns;
    // Where its axes part: the number of places in one step along each but the last, rising.
    int64_t cuts[GR_MOST_AXES];
    int cut_count;
} gr_op_group;

typedef struct gr_graph {
    gr_array *arrays;
    gr_op *ops;
    gr_edge *edges;
    gr_op_group *groups; // one for each op at first
    int *order;          // of the groups that are left
    int array_count, buffer_count, op_count, edge_count, group_count;
    size_t array_capacity, op_capacity, edge_capacity;
} gr_graph;

// Each of these returns false if memory is short.

// graph.c. A reduction of more than this is split in two, or left to the device's own kernels.
enum { GR_LONGEST_ROW = 1 << 16 };
bool gr_build_graph(gr_graph *graph, const gr_trace *sealed);
void gr_free_graph(gr_graph *graph);

// hazards.c
bool gr_find_edges(gr_graph *graph);

// dead_code.c. It finds the edges anew.
bool gr_remove_dead_code(gr_graph *graph);

// grouping.c
typedef enum gr_fusing { GR_FUSE_NOTHING, GR_FUSE_ROWS, GR_FUSE_ROWS_AND_COLUMNS } gr_fusing;
bool gr_group_ops(gr_graph *graph, gr_fusing fusing);

// Whether anything outside the op's group needs its result.
bool gr_must_store(const gr_graph *graph, int op);

// The length of the rows that a reduce folds, if it folds only the last axes. Or the number of
// columns that it leaves, if it folds only the first. Otherwise 0.
int64_t gr_folded_row(const gr_instruction *reduce);
int64_t gr_kept_row(const gr_instruction *reduce);

// graph_print.c
void gr_print_graph(gr_page *page, const gr_graph *graph);
void gr_print_groups(gr_page *page, const gr_graph *graph);
void gr_print_dot(gr_page *page, const gr_graph *graph);
void gr_print_op_names(gr_page *page, const gr_graph *graph, const gr_op_group *group);

#define GR_EACH_OP(op, graph, group) \
    for (int(op) = (group)->first; (op) != GR_NONE; (op) = (graph)->ops[op].next)
