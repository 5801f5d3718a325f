// Finds the edges. A read waits for the writes that it may see. A write waits for the reads and the
// writes of what it replaces.
#include "passes/graph.h"

#include "base/alloc.h"

// An operand that a later op may have to wait for. Each array has two lists of them, newest first.
typedef struct use {
    int op, operand, next;
} use;

typedef struct finder {
    gr_graph *graph;
    use *uses;
    int use_count;
    int *reads, *writes; // for each array
    bool failed;
} finder;

static const gr_access *access_of(const finder *f, int number) {
    return &gr_operands_of(&f->graph->ops[f->uses[number].op])[f->uses[number].operand];
}

static void add_edge(finder *f, int earlier, int to, int operand, bool carries) {
    gr_graph *g = f->graph;
    gr_edge *edges = gr_grow(g->edges, &g->edge_capacity, (size_t)g->edge_count + 1, sizeof *edges);
    if (!edges) {
        f->failed = true;
        return;
    }
    g->edges = edges;
    use from = f->uses[earlier];
    edges[g->edge_count] = (gr_edge){
        from.op, to, from.operand, operand, carries, g->ops[from.op].first_follower, NULL};
    g->ops[from.op].first_follower = g->edge_count++;
    g->ops[to].edge_count++;
}

static void order_read(finder *f, int op, int operand) {
    const gr_access *read = &gr_operands_of(&f->graph->ops[op])[operand];
    for (int at = f->writes[read->array]; at != GR_NONE; at = f->uses[at].next) {
        if (gr_may_overlap(access_of(f, at), read))
            add_edge(f, at, op, operand, true);
        if (gr_covers(access_of(f, at), read))
            break;
    }
}

// What the write covers leaves the list: whoever must wait for that will wait for this write.
static void order_write(finder *f, int *list, int op, int operand) {
    const gr_access *write = &gr_operands_of(&f->graph->ops[op])[operand];
    while (*list != GR_NONE) {
        if (gr_may_overlap(access_of(f, *list), write))
            add_edge(f, *list, op, operand, false);
        if (gr_covers(write, access_of(f, *list)))
            *list = f->uses[*list].next;
        else
            list = &f->uses[*list].next;
    }
}

static bool is_read(const gr_instruction *work, int operand) {
    return work->kind == GR_COMPOUND ? operand < GR_COMPOUND_INPUTS
                                     : operand != GR_OUT || gr_accumulates(work);
}

static void order_op(finder *f, int number) {
    gr_op *op = &f->graph->ops[number];
    op->first_edge = f->graph->edge_count;
    op->edge_count = 0;
    op->first_follower = GR_NONE;
    op->visible = false;
    const gr_access *operands = gr_operands_of(op);
    int count = gr_operand_count(&op->work), first_output = gr_first_output(&op->work);
    for (int i = 0; i < count; i++) {
        int array = operands[i].array;
        if (array != GR_NONE && is_read(&op->work, i))
            order_read(f, number, i);
        if (array != GR_NONE && i >= first_output) {
            order_write(f, &f->reads[array], number, i);
            order_write(f, &f->writes[array], number, i);
        }
    }
    for (int i = 0; i < count; i++) {
        int array = operands[i].array;
        if (array == GR_NONE)
            continue;
        int *list = i >= first_output ? &f->writes[array] : &f->reads[array];
        f->uses[f->use_count] = (use){number, i, *list};
        *list = f->use_count++;
    }
}

bool gr_find_edges(gr_graph *graph) {
    size_t arrays = (size_t)graph->array_count, operands = 0;
    for (int op = 0; op < graph->op_count; op++)
        operands += (size_t)gr_operand_count(&graph->ops[op].work);
    finder f = {.graph = graph,
                .uses = gr_alloc(operands, sizeof(use)),
                .reads = gr_alloc(2 * arrays, sizeof(int))};
    f.failed = !f.uses || !f.reads;
    if (!f.failed) {
        f.writes = f.reads + arrays;
        for (size_t i = 0; i < 2 * arrays; i++)
            f.reads[i] = GR_NONE;
        graph->edge_count = 0;
        for (int op = 0; op < graph->op_count; op++)
            order_op(&f, op);
        for (size_t i = 0; i < arrays; i++)
            for (int at = f.writes[i]; graph->arrays[i].survives && at != GR_NONE;
                 at = f.uses[at].next)
                graph->ops[f.uses[at].op].visible = true;
    }
    gr_free(f.uses);
    gr_free(f.reads);
    return !f.failed;
}
