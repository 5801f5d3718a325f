// Removes the ops whose results nobody can ever see. A gather stays even then, since it writes the
// flag that reports a bad index.
#include "passes/graph.h"

#include "base/alloc.h"

bool gr_remove_dead_code(gr_graph *graph) {
    bool *needed = gr_alloc((size_t)graph->op_count, sizeof *needed);
    if (!needed)
        return false;
    for (int i = graph->op_count - 1; i >= 0; i--) {
        const gr_op *op = &graph->ops[i];
        needed[i] = needed[i] || op->visible;
        for (int e = op->first_edge; needed[i] && e < op->first_edge + op->edge_count; e++)
            needed[graph->edges[e].from] |= graph->edges[e].carries;
    }

    int kept = 0;
    for (int i = 0; i < graph->op_count; i++)
        if (needed[i] && kept++ != i)
            graph->ops[kept - 1] = graph->ops[i];
    gr_free(needed);
    bool changed = kept != graph->op_count;
    graph->op_count = kept;
    return !changed || gr_find_edges(graph);
}
