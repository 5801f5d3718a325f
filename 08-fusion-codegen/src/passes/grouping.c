// Decides which ops share a kernel. Each op starts as a group of its own, and then tries to join
// the groups that it reads from. Two groups can be one if
//   - they walk the same places, or one has a value for each row of the other;
//   - wherever they touch the same memory, they do so in step;
//   - no third group has to run between them.
#include "passes/graph.h"

#include "base/alloc.h"

enum {
    MOST_OPS = 48,     // in one kernel: more would cost compile time and registers, and save little
    MOST_HELD_SUMS = 3 // of columns, that a GPU's registers hold beside a row
};

// Keeps the cuts a chain, in which each divides the next. Otherwise no set of axes has them all.
static bool add_cut(gr_op_group *group, int64_t cut) {
    if (cut == 1 || cut == group->count)
        return true;
    int at = 0;
    while (at < group->cut_count && group->cuts[at] < cut)
        at++;
    if (at < group->cut_count && group->cuts[at] == cut)
        return true;
    if (group->cut_count == GR_MOST_AXES - 1 || (at > 0 && cut % group->cuts[at - 1] != 0) ||
        (at < group->cut_count && group->cuts[at] % cut != 0))
        return false;
    for (int i = group->cut_count++; i > at; i--)
        group->cuts[i] = group->cuts[i - 1];
    group->cuts[at] = cut;
    return true;
}

static bool add_cuts_of(gr_op_group *group, const gr_access *access) {
    int64_t cut = group->count / access->count;
    for (int axis = access->rank - 1; access->array != GR_NONE && axis > 0; axis--)
        if (!add_cut(group, cut *= access->sizes[axis]))
            return false;
    return true;
}

// The loop over a row has one index.
static bool has_plain_rows(gr_op_group *group) {
    return !group->columns || (add_cut(group, group->columns) &&
                               (group->cut_count == 0 || group->cuts[0] >= group->columns));
}

static bool describe_reduce(gr_op_group *group, const gr_op *op) {
    const gr_access *in = &op->operands[0], *out = &op->operands[GR_OUT];
    // The device's own kernel can turn such terms around, and read them side by side.
    if (gr_repeats(in) || (in->rank > 0 && in->strides[in->rank - 1] != 1))
        return false;
    group->count = in->count;
    group->columns = gr_reduced_row(&op->work);
    group->reduces_rows = group->columns > 0;
    if (group->reduces_rows)
        return in->dtype != GR_I32 && in->dtype != GR_I64 && in->dtype != GR_U8 &&
               group->columns <= GR_LONGEST_ROW && add_cuts_of(group, out);
    group->columns = gr_kept_row(&op->work);
    group->column_sums = 1;
    return group->columns > 0 && op->work.reduce == GR_REDUCE_SUM && in->dtype == GR_F32 &&
           gr_is_contiguous(out);
}

static gr_op_group group_of_one(const gr_op *op, int number, gr_fusing fusing) {
    const gr_access *out = &op->operands[GR_OUT];
    gr_op_group group = {number, 1, number, .product = GR_NONE, .count = out->count};
    const gr_instruction *work = &op->work;
    if (!fusing.on || gr_uses_f64(work))
        return group;
    int64_t columns = work->kind == GR_MATMUL ? work->out.shape.sizes[work->out.shape.rank - 1] : 0;
    if (columns && gr_row_stride(out, columns)) {
        group.product = number;
        group.columns = columns;
    }
    group.fusable = work->kind == GR_MAP ? add_cuts_of(&group, out)
                                         : work->kind == GR_REDUCE && describe_reduce(&group, op);
    for (int i = 0; i < work->inputs; i++)
        group.fusable = group.fusable && add_cuts_of(&group, &op->operands[i]);
    group.fusable = group.fusable && has_plain_rows(&group);
    return group;
}

bool gr_is_generated_reduce(const gr_instruction *work, gr_fusing fusing) {
    if (work->kind != GR_REDUCE)
        return false;
    gr_op op;
    op.work = *work;
    op.operands[0] = gr_access_of(&work->in[0], 0);
    op.operands[GR_OUT] = gr_access_of(&work->out, 1);
    return group_of_one(&op, 0, fusing).fusable;
}

// ---- The three conditions. Each returns NULL, or what stands in the way.

static const char *join_shapes(const gr_op_group *a, const gr_op_group *b, gr_op_group *both,
                               gr_fusing fusing) {
    const gr_op_group *large = a->count >= b->count ? a : b, *small = large == a ? b : a;
    *both = *large;
    if (a->columns && b->columns && (a->columns != b->columns || a->count != b->count))
        return "they work on rows of different lengths";
    int64_t factor = large->count / small->count;
    if (a->count != b->count &&
        !(large->reduces_rows && small->count * large->columns == large->count))
        return "they differ in their number of elements";
    both->columns = a->columns ? a->columns : b->columns;
    both->reduces_rows |= small->reduces_rows;
    both->column_sums += small->column_sums;
    both->product = a->product != GR_NONE ? a->product : b->product;
    both->fusable = both->product == GR_NONE;
    both->size += small->size;
    if (both->product != GR_NONE && (both->reduces_rows || both->column_sums))
        return "a matmul's epilogue cannot reduce";
    if (fusing.for_gpu && both->reduces_rows &&
        both->column_sums > (both->columns <= fusing.longest_held_row ? MOST_HELD_SUMS : 0))
        return "the columns' sums would not fit in registers";
    for (int i = 0; i < small->cut_count; i++)
        if (!add_cut(both, small->cuts[i] * factor))
            return "no one set of axes suits both";
    if (!has_plain_rows(both))
        return "a row would not be a single axis";
    return both->size > MOST_OPS ? "the kernel is full" : NULL;
}

static const char *check_edge(const gr_graph *g, const gr_edge *edge, int64_t count) {
    const gr_op *from = &g->ops[edge->from], *to = &g->ops[edge->to];
    if (from->work.kind == GR_REDUCE && edge->from_operand == GR_OUT &&
        !gr_reduced_row(&from->work))
        return "a column's sum is not known until the kernel ends";
    if ((to->work.kind == GR_REDUCE && edge->to_operand == GR_OUT && !gr_reduced_row(&to->work)) ||
        to->work.kind == GR_MATMUL || (from->work.kind == GR_MATMUL && !edge->carries))
        return "one would overwrite what the other still needs";
    return gr_in_step(&from->operands[edge->from_operand], &to->operands[edge->to_operand], count)
               ? NULL
               : "they go through the same memory in different orders";
}

// `a` comes first. Either `b` moves up to it, or it moves down to `b`.
static const char *find_position(const gr_graph *g, int a, int b, gr_op_group *both) {
    const gr_op_group *first = &g->groups[a], *second = &g->groups[b];
    bool can_rise = true, can_sink = true;
    GR_EACH_OP (op, g, second) {
        const gr_edge *edge = &g->edges[g->ops[op].first_edge];
        for (const gr_edge *end = edge + g->ops[op].edge_count; edge < end; edge++) {
            int other = g->ops[edge->from].group;
            const char *obstacle = other == a ? check_edge(g, edge, both->count) : NULL;
            if (obstacle)
                return obstacle;
            can_rise &= other == b || g->groups[other].position <= first->position;
        }
    }
    GR_EACH_OP (op, g, first) {
        for (int e = g->ops[op].first_follower; !can_rise && e != GR_NONE;
             e = g->edges[e].next_follower) {
            int other = g->ops[g->edges[e].to].group;
            can_sink &= other == a || g->groups[other].position >= second->position;
        }
    }
    both->position = can_rise ? first->position : second->position;
    // A matmul that waited would keep its operands alive, and they are the largest arrays there
    // are.
    return can_rise || (can_sink && both->product == GR_NONE)
               ? NULL
               : "another kernel has to run between them";
}

// Keeps the ops in their order, in which each comes after those it reads.
static void merge(gr_graph *g, int a, int b, gr_op_group both) {
    int left = g->groups[a].first, right = g->groups[b].first, *link = &both.first;
    while (left != GR_NONE || right != GR_NONE) {
        int *next = right == GR_NONE || (left != GR_NONE && left < right) ? &left : &right;
        gr_op *op = &g->ops[ *link = *next];
        *next = op->next;
        op->group = a;
        link = &op->next;
    }
    *link = GR_NONE;
    g->groups[a] = both;
    g->groups[b].size = 0;
}

static const char *try_to_join(gr_graph *g, int op, int other, gr_fusing fusing) {
    int a = g->ops[op].group, b = g->ops[other].group;
    if (a == b)
        return NULL;
    if (g->groups[a].position > g->groups[b].position)
        return try_to_join(g, other, op, fusing);
    gr_op_group both;
    const char *obstacle = join_shapes(&g->groups[a], &g->groups[b], &both, fusing);
    if (!obstacle)
        obstacle = find_position(g, a, b, &both);
    if (!obstacle)
        merge(g, a, b, both);
    return obstacle;
}

// ---- Who tries to join whom

static const gr_op_group *group_at(const gr_graph *g, int op) {
    return &g->groups[g->ops[op].group];
}

// Only whole groups become epilogues. A part of one would have to store its values for the rest.
static void join_sources(gr_graph *g, int op, gr_round round, gr_fusing fusing) {
    for (int i = 0; i < g->ops[op].edge_count; i++) {
        gr_edge *edge = &g->edges[g->ops[op].first_edge + i];
        const gr_op_group *source = group_at(g, edge->from);
        bool is_due =
            round == GR_JOIN_PRODUCTS
                ? source->product == edge->from && source->size == 1
                : source->fusable && gr_round_of(&g->ops[edge->from], &g->ops[op]) == round;
        if (edge->carries && group_at(g, op)->fusable && is_due)
            edge->obstacle = try_to_join(g, edge->from, op, fusing);
    }
}

// Two ops that read the same elements can share the load. `readers` has each array's last.
static void join_siblings(gr_graph *g, int op, int *readers, gr_round round, gr_fusing fusing) {
    for (int i = 0; group_at(g, op)->fusable && i < g->ops[op].work.inputs; i++) {
        const gr_access *read = &g->ops[op].operands[i];
        if (read->array == GR_NONE || read->count == 1 || gr_repeats(read))
            continue;
        int other = readers[read->array];
        for (int j = 0; other != GR_NONE && j < g->ops[other].work.inputs; j++)
            if (gr_round_of(&g->ops[other], &g->ops[op]) == round &&
                g->ops[other].operands[j].count == read->count &&
                gr_in_step(&g->ops[other].operands[j], read, read->count))
                try_to_join(g, other, op, fusing);
        readers[read->array] = op;
    }
}

bool gr_group_ops(gr_graph *graph, gr_fusing fusing) {
    size_t count = (size_t)graph->op_count;
    graph->groups = gr_alloc(count, sizeof *graph->groups);
    graph->order = gr_alloc(count, sizeof *graph->order);
    int *readers = gr_alloc((size_t)graph->array_count, sizeof *readers);
    bool ok = graph->groups && graph->order && readers;
    for (int op = 0; ok && op < graph->op_count; op++) {
        graph->groups[op] = group_of_one(&graph->ops[op], op, fusing);
        graph->ops[op].group = op;
        graph->ops[op].next = graph->order[op] = GR_NONE;
    }
    gr_mark_ops(graph, fusing);
    for (gr_round round = GR_JOIN_NEAR; ok && round <= GR_JOIN_LAST; round++) {
        for (int array = 0; array < graph->array_count; array++)
            readers[array] = GR_NONE;
        for (int op = 0; op < graph->op_count; op++) {
            join_sources(graph, op, round, fusing);
            join_siblings(graph, op, readers, round, fusing);
        }
    }
    gr_free(readers);

    for (int i = 0; ok && i < graph->op_count; i++)
        if (graph->groups[i].size)
            graph->order[graph->groups[i].position] = i;
    for (int i = 0; ok && i < graph->op_count; i++)
        if (graph->order[i] != GR_NONE)
            graph->order[graph->group_count++] = graph->order[i];
    for (int i = 0; i < graph->group_count; i++)
        graph->groups[graph->order[i]].number = i;
    return ok;
}

bool gr_must_store(const gr_graph *graph, int op) {
    const gr_op *writer = &graph->ops[op];
    for (int e = writer->first_follower; e != GR_NONE; e = graph->edges[e].next_follower)
        if (graph->edges[e].carries && graph->ops[graph->edges[e].to].group != writer->group)
            return true;
    return writer->visible;
}
