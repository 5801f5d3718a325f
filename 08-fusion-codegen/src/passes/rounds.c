// Grouping is greedy: the first join that is allowed is made, and may rule out a better one. This
// pass finds the joins that are likely to be the worse, and puts them off to a later round.
#include "passes/graph.h"

#include "backend/element.h"

// What comes before and after an op is looked for only within its stretch.
enum {
    AFTER_PRODUCT = 1 << 0,
    AFTER_REDUCE = 1 << 1,
    BEFORE_ROW_REDUCE = 1 << 2,
    IS_KEPT = 1 << 3,     // a later stretch or the caller reads it, so it is stored in any case
    ONLY_SUMMED = 1 << 4, // it ends up in column sums, and nowhere else
    RECOMPUTES = 1 << 5,  // from half precision or a row's statistics, which were saved for it
};

static void look_back(gr_graph *g, gr_op *op) {
    op->marks = op->work.kind == GR_MATMUL   ? AFTER_PRODUCT
                : op->work.kind == GR_REDUCE ? AFTER_REDUCE
                                             : 0;
    for (int e = op->first_edge; e < op->first_edge + op->edge_count; e++) {
        const gr_op *source = &g->ops[g->edges[e].from];
        const gr_access *saved = &gr_operands_of(source)[g->edges[e].from_operand];
        if (!g->edges[e].carries)
            continue;
        if (source->stretch == op->stretch)
            op->marks |= source->marks & (AFTER_PRODUCT | AFTER_REDUCE);
        else if (saved->count > 1 && (gr_element_size(saved->dtype) < sizeof(float) ||
                                      saved->count < op->operands[GR_OUT].count))
            op->marks |= RECOMPUTES;
    }
}

static void look_ahead(gr_graph *g, gr_op *op) {
    bool only_summed = op->work.kind == GR_MAP && !op->visible;
    op->marks |= op->visible ? IS_KEPT : 0;
    for (int e = op->first_follower; e != GR_NONE; e = g->edges[e].next_follower) {
        const gr_op *reader = &g->ops[g->edges[e].to];
        if (!g->edges[e].carries)
            continue;
        op->marks |= reader->stretch == op->stretch ? reader->marks & BEFORE_ROW_REDUCE : IS_KEPT;
        only_summed &= (reader->marks & ONLY_SUMMED) != 0;
    }
    if (op->work.kind == GR_REDUCE)
        op->marks |= gr_reduced_row(&op->work) ? BEFORE_ROW_REDUCE : ONLY_SUMMED;
    op->marks |= only_summed ? ONLY_SUMMED : 0;
}

void gr_mark_ops(gr_graph *graph, gr_fusing fusing) {
    for (int i = 0, stretch = 0; i < graph->op_count; i++) {
        gr_op *op = &graph->ops[i];
        op->stretch = stretch += op->work.kind == GR_MATMUL || op->work.kind == GR_COMPOUND;
        look_back(graph, op);
    }
    // An epilogue saves a trip through memory. On the CPU that trip is often only to the cache.
    for (int i = graph->op_count - 1; fusing.for_gpu && i >= 0; i--)
        look_ahead(graph, &graph->ops[i]);
}

gr_round gr_round_of(const gr_op *earlier, const gr_op *later) {
    // An epilogue cannot reduce. So the maps that could be one keep apart from column sums, and
    // from a row's reduction where the value between them is stored anyway.
    bool could_end_epilogue =
        (earlier->marks & (AFTER_PRODUCT | AFTER_REDUCE | IS_KEPT)) == (AFTER_PRODUCT | IS_KEPT);
    if ((earlier->marks ^ later->marks) & ONLY_SUMMED ||
        (could_end_epilogue && later->marks & BEFORE_ROW_REDUCE))
        return GR_JOIN_LAST;
    // Backward computes a value again so that it need not be stored. In the forward kernel, which
    // it could join, it would be stored after all.
    return earlier->stretch != later->stretch && later->marks & RECOMPUTES ? GR_JOIN_FAR
                                                                           : GR_JOIN_NEAR;
}
