// The graph and its groups, as text and as a picture.
#include "passes/graph.h"

static void print_op(gr_string_buffer *out, const gr_graph *graph, int number) {
    const gr_op *op = &graph->ops[number];
    int arrays[GR_COMPOUND_OPERANDS];
    for (int i = 0; i < gr_operand_count(&op->work); i++)
        arrays[i] = gr_operands_of(op)[i].array;
    gr_string_printf(out, "%d: ", number);
    gr_print_instruction(out, &op->work, arrays, 'a');
}

void gr_print_graph(gr_string_buffer *out, const gr_graph *graph) {
    for (int i = 0; i < graph->op_count; i++) {
        const gr_op *op = &graph->ops[i];
        print_op(out, graph, i);
        for (int e = op->first_edge; e < op->first_edge + op->edge_count; e++)
            gr_string_printf(out, "%s%s %d", e == op->first_edge ? "    # " : ", ",
                             graph->edges[e].carries ? "reads" : "follows", graph->edges[e].from);
        gr_string_printf(out, "\n");
    }
}

void gr_print_op_names(gr_string_buffer *out, const gr_graph *graph, const gr_op_group *group) {
    GR_EACH_OP (op, graph, group)
        gr_string_printf(out, "%s%s", op == group->first ? "" : ", ",
                         gr_op_name(&graph->ops[op].work));
}

static const char *shape_of(const gr_op_group *group) {
    if (group->size == 1)
        return "the device's own";
    if (group->product != GR_NONE)
        return "matmul with an epilogue";
    return group->reduces_rows || group->column_sums ? "rows" : "elementwise";
}

static const char *why_apart(const gr_graph *graph, const gr_edge *edge) {
    const gr_op *from = &graph->ops[edge->from], *to = &graph->ops[edge->to];
    const gr_op_group *source = &graph->groups[from->group], *reader = &graph->groups[to->group];
    if (from->work.kind == GR_COMPOUND || to->work.kind == GR_COMPOUND)
        return "a compound instruction is a kernel of its own";
    if (to->work.kind == GR_MATMUL)
        return "a matmul reads its operands from memory";
    if (edge->obstacle)
        return edge->obstacle;
    if (source->product != GR_NONE && source->size > 1)
        return "the matmul has an epilogue already";
    const gr_op *lone = source->fusable || source->product != GR_NONE ? to : from;
    if (lone == to && reader->size > 1)
        return "the reader is another matmul's epilogue";
    if (gr_uses_f64(&lone->work))
        return "f64 is not fused";
    if (lone->work.kind == GR_MATMUL)
        return "only a matmul whose result lies row after row takes an epilogue";
    return lone->work.kind == GR_REDUCE ? "this reduction cannot be fused"
                                        : "gather and scatter-add are not fused";
}

static bool crosses(const gr_graph *graph, const gr_edge *edge) {
    return edge->carries && graph->ops[edge->from].group != graph->ops[edge->to].group;
}

void gr_print_groups(gr_string_buffer *out, const gr_graph *graph) {
    for (int i = 0; i < graph->group_count; i++) {
        const gr_op_group *group = &graph->groups[graph->order[i]];
        gr_string_printf(out, "kernel %d: %s\n", i, shape_of(group));
        GR_EACH_OP (number, graph, group) {
            const gr_op *op = &graph->ops[number];
            gr_string_printf(out, "  %c ", gr_must_store(graph, number) ? '*' : ' ');
            print_op(out, graph, number);
            gr_string_printf(out, "\n");
            for (int e = op->first_edge; e < op->first_edge + op->edge_count; e++)
                if (crosses(graph, &graph->edges[e]))
                    gr_string_printf(out, "        not with %d: %s\n", graph->edges[e].from,
                                     why_apart(graph, &graph->edges[e]));
        }
    }
    gr_string_printf(out, "* is stored in memory\n");
}

void gr_print_dot(gr_string_buffer *out, const gr_graph *graph) {
    gr_string_printf(out, "digraph fusion {\n    node [shape=box, fontname=sans];\n");
    for (int i = 0; i < graph->group_count; i++) {
        const gr_op_group *group = &graph->groups[graph->order[i]];
        gr_string_printf(out, "    subgraph cluster_%d {\n        label=\"kernel %d: %s\";\n", i, i,
                         shape_of(group));
        GR_EACH_OP (op, graph, group)
            gr_string_printf(out, "        op%d [label=\"%d: %s\"%s];\n", op, op,
                             gr_op_name(&graph->ops[op].work),
                             gr_must_store(graph, op) ? ", style=filled" : "");
        gr_string_printf(out, "    }\n");
    }
    for (const gr_edge *edge = graph->edges; edge && edge < graph->edges + graph->edge_count;
         edge++) {
        gr_string_printf(out, "    op%d -> op%d", edge->from, edge->to);
        if (crosses(graph, edge))
            gr_string_printf(out, " [tooltip=\"%s\"]", why_apart(graph, edge));
        gr_string_printf(out, "%s;\n", edge->carries ? "" : " [style=dotted]");
    }
    gr_string_printf(out, "}\n");
}
