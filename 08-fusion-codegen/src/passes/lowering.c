// From a group of ops to a kernel's IR and launch arguments.
#include "passes/kernel_ir.h"

#include "backend/element.h"

#include <string.h>

typedef struct lowering {
    const gr_graph *graph;
    const gr_op_group *group;
    gr_fusing fusing;
    gr_kernel_ir *ir;
    gr_launch_arguments *arguments;
    int64_t sizes[GR_MOST_AXES];
    int64_t strides[GR_MOST_LAYOUTS][GR_MOST_AXES];
    int ops[GR_MOST_VALUES], results[GR_MOST_VALUES],
        op_count; // each op's value, before it is narrowed
    bool overflowed;
} lowering;

static uint8_t add_word(lowering *l, int64_t word) {
    if (l->ir->word_count == GR_MOST_WORDS) {
        l->overflowed = true;
        return 0;
    }
    l->arguments->words[l->ir->word_count] = word;
    return (uint8_t)l->ir->word_count++;
}

static void choose_axes(lowering *l) {
    const gr_op_group *group = l->group;
    int axes = 0;
    int64_t above = group->count;
    for (int i = group->cut_count - 1; i >= 0; above = group->cuts[i--])
        l->sizes[axes++] = above / group->cuts[i];
    l->sizes[axes++] = above;
    if (group->columns == 1 && above != 1) // a matmul with one column
        l->sizes[axes++] = above = 1;
    l->ir->axes = (int16_t)axes;
    l->ir->word_count = GR_ROWS_WORD;
    add_word(l, group->count / above);
    add_word(l, above);
    for (int axis = 1; axis < axes - 1; axis++)
        add_word(l, l->sizes[axis]);
}

// Each of the group's axes lies within one of the access's.
static uint8_t find_layout(lowering *l, const gr_access *access) {
    gr_access x = gr_stretched(access, l->group->count);
    int64_t strides[GR_MOST_AXES] = {0}, within = 1;
    for (int axis = l->ir->axes - 1, own = x.rank - 1; axis >= 0 && own >= 0; axis--) {
        strides[axis] = l->sizes[axis] == 1 ? 0 : x.strides[own] * within;
        within *= l->sizes[axis];
        if (within == x.sizes[own])
            own--, within = 1;
    }
    int number = 0;
    while (number < l->ir->layout_count && memcmp(l->strides[number], strides, sizeof strides) != 0)
        number++;
    if (number == GR_MOST_LAYOUTS) {
        l->overflowed = true;
        return 0;
    }
    if (number == l->ir->layout_count) {
        memcpy(l->strides[l->ir->layout_count++], strides, sizeof strides);
        for (int axis = 0; axis < l->ir->axes; axis++)
            l->ir->layouts[number].strides[axis] =
                strides[axis] <= 1 ? (uint8_t)strides[axis] : add_word(l, strides[axis]);
    }
    return (uint8_t)number;
}

static bool is_written(const lowering *l, int array) {
    GR_EACH_OP (op, l->graph, l->group)
        if (l->graph->ops[op].operands[GR_OUT].array == array)
            return true;
    return false;
}

static int add_operand(lowering *l, const gr_access *access, gr_operand_use use, int value) {
    gr_kernel_ir *ir = l->ir;
    int64_t size = (int64_t)gr_element_size(access->dtype);
    gr_operand operand = {
        use, access->dtype,  use == GR_ADD_COLUMNS ? 0 : find_layout(l, access),
        0,   (int16_t)value, (int16_t)(l->fusing.for_gpu && !is_written(l, access->array))};
    for (int i = 0; use == GR_READ && i < ir->operand_count; i++) {
        const gr_operand *old = &ir->operands[i];
        if (old->use == GR_READ && old->dtype == operand.dtype && old->layout == operand.layout &&
            l->arguments->arrays[i] == access->array &&
            l->arguments->words[old->word] == access->offset * size)
            return i;
    }
    if (ir->operand_count == GR_MOST_OPERANDS) {
        l->overflowed = true;
        return 0;
    }
    int64_t span = access->last - access->offset + 1;
    operand.word = add_word(l, access->offset * size);
    l->arguments->arrays[ir->operand_count] = access->array;
    l->arguments->spans[ir->operand_count] = span * size;
    l->arguments->traffic += (span < access->count ? span : access->count) * size;
    ir->operands[ir->operand_count] = operand;
    return ir->operand_count++;
}

// A value that is there already is used again.
static int add_value(lowering *l, gr_value value) {
    gr_kernel_ir *ir = l->ir;
    for (int i = 0; i < ir->value_count; i++)
        if (memcmp(&ir->values[i], &value, sizeof value) == 0)
            return i;
    if (ir->value_count == GR_MOST_VALUES) {
        l->overflowed = true;
        return 0;
    }
    ir->values[ir->value_count] = value;
    return ir->value_count++;
}

static int derive(lowering *l, gr_value_kind kind, int op, bool integer, const int *in, int count) {
    gr_value value = {kind, (uint8_t)op, GR_ONCE, integer, 0, {GR_NONE, GR_NONE, GR_NONE}};
    for (int i = 0; i < count; i++) {
        const gr_value *source = &l->ir->values[value.in[i] = (int16_t)in[i]];
        value.level = source->level > value.level ? source->level : value.level;
        if (source->phase > value.phase)
            value.phase = source->phase;
    }
    if (kind == GR_ROW_REDUCTION) {
        value.level = GR_PER_ROW;
        if (++value.phase > l->ir->phases)
            l->ir->phases = value.phase;
    }
    return add_value(l, value);
}

static int add_constant(lowering *l, const gr_view *view) {
    bool integer = !gr_is_real(view->dtype);
    float real = (float)view->constant;
    uint32_t real_bits;
    memcpy(&real_bits, &real, sizeof real_bits);
    int64_t bits = integer ? gr_real_to_integer(view->constant) : real_bits;
    int16_t number = 0;
    while (number < l->ir->constant_count && l->arguments->constants[number] != bits)
        number++;
    if (number == GR_MOST_CONSTANTS) {
        l->overflowed = true;
        return 0;
    }
    if (number == l->ir->constant_count)
        l->arguments->constants[l->ir->constant_count++] = bits;
    return add_value(l, (gr_value){GR_CONSTANT, .integer = integer, .in = {number}});
}

static int add_load(lowering *l, const gr_access *access) {
    int operand = add_operand(l, access, GR_READ, 0);
    const gr_layout *layout = &l->ir->layouts[l->ir->operands[operand].layout];
    gr_value load = {GR_LOAD, .integer = !gr_is_real(access->dtype), .in = {(int16_t)operand}};
    for (int axis = 0; axis < l->ir->axes; axis++)
        if (layout->strides[axis])
            load.level = axis == l->ir->axes - 1 ? GR_PER_ELEMENT : GR_PER_ROW;
    return add_value(l, load);
}

static int result_of(const lowering *l, int op) {
    for (int at = 0; at < l->op_count; at++)
        if (l->ops[at] == op)
            return l->results[at];
    return 0; // not reached: an op comes after those that it reads
}

// Whether the operand is a list of 0, 1, 2 and so on, as long as a row and repeated for each.
static bool reads_column_numbers(const lowering *l, const gr_op *op, const gr_edge *edge) {
    const gr_op *writer = &l->graph->ops[edge->from];
    const gr_access *list = &writer->operands[GR_OUT], *read = &op->operands[edge->to_operand];
    return writer->work.kind == GR_MAP && writer->work.map == GR_MAP_INDEX &&
           list->dtype == GR_F32 && gr_is_contiguous(list) && list->count <= INT32_MAX &&
           list->count == l->sizes[l->ir->axes - 1] && read->dtype == GR_F32 &&
           read->offset == list->offset && read->count == l->group->count && read->rank == 2 &&
           read->strides[0] == 0 && gr_covers(list, read) && read->sizes[1] == list->count;
}

// A value that stays in a register must lose the bits that it would have lost in memory.
static int add_input(lowering *l, const gr_op *op, int operand) {
    const gr_access *access = &op->operands[operand];
    if (access->array == GR_NONE)
        return add_constant(l, &op->work.in[operand]);
    for (int e = op->first_edge, writers = 0; e < op->first_edge + op->edge_count; e++) {
        const gr_edge *edge = &l->graph->edges[e];
        if (edge->to_operand != operand)
            continue;
        // Reading such a list, as a one-hot does, would move more bytes than a row of halves.
        if (writers++ == 0 && l->fusing.for_gpu && reads_column_numbers(l, op, edge)) {
            int column =
                add_value(l, (gr_value){GR_COLUMN, .level = GR_PER_ELEMENT, .integer = true});
            return derive(l, GR_CONVERT, 0, false, &column, 1);
        }
        if (l->graph->ops[edge->from].group != op->group)
            continue;
        int value = result_of(l, edge->from);
        bool exact = access->dtype == GR_F32 || access->dtype == GR_I64;
        return exact ? value
                     : derive(l, GR_NARROW, access->dtype, !gr_is_real(access->dtype), &value, 1);
    }
    return add_load(l, access);
}

static bool is_per_row(const lowering *l, const gr_op *op) {
    return op->operands[GR_OUT].count != l->group->count;
}

static int add_map(lowering *l, const gr_op *op) {
    const gr_instruction *work = &op->work;
    int in[GR_MAX_INPUTS] = {0}, count = work->inputs;
    for (int i = 0; i < count; i++)
        in[i] = add_input(l, op, i);
    bool integer = count == 0 || !gr_is_real(work->in[0].dtype);
    if (work->map == GR_MAP_INDEX || work->map == GR_MAP_RANDOM)
        in[count++] =
            add_value(l, (gr_value){GR_PLACE, .integer = true,
                                    .level = is_per_row(l, op) ? GR_PER_ROW : GR_PER_ELEMENT});
    int value = work->map == GR_MAP_COPY || work->map == GR_MAP_INDEX
                    ? in[0]
                    : derive(l, GR_APPLY, work->map, integer, in, count);
    return integer == gr_is_real(work->out.dtype) ? derive(l, GR_CONVERT, 0, !integer, &value, 1)
                                                  : value;
}

static bool sums_columns(const gr_op *op) {
    return op->work.kind == GR_REDUCE && !gr_reduced_row(&op->work);
}

static int add_result(lowering *l, const gr_op *op) {
    if (op->work.kind == GR_MATMUL)
        return add_value(l, (gr_value){GR_PRODUCT, .level = GR_PER_ELEMENT});
    if (op->work.kind == GR_MAP)
        return add_map(l, op);
    int term = add_input(l, op, 0);
    return sums_columns(op) ? term : derive(l, GR_ROW_REDUCTION, op->work.reduce, false, &term, 1);
}

// The CPU's GEMM adds up in f32 memory, so there a half would only take another pass.
static bool can_be_product(const lowering *l, const gr_access *out) {
    gr_dtype own = l->graph->ops[l->group->product].operands[GR_OUT].dtype;
    return gr_row_stride(out, l->group->columns) && gr_is_real(out->dtype) &&
           (l->fusing.for_gpu || out->dtype == GR_F32 || out->dtype == own);
}

// A matmul always stores something. If its own result is not wanted, then let that be one which is.
// The matmul may use the place for unfinished sums, so nothing else in the kernel may touch the
// array.
static int choose_target(const lowering *l) {
    const gr_graph *g = l->graph;
    int product = l->group->product;
    if (gr_must_store(g, product) || g->ops[product].work.matmul.beta != 0)
        return product;
    GR_EACH_OP (op, g, l->group) {
        const gr_access *out = &g->ops[op].operands[GR_OUT];
        bool suits = gr_must_store(g, op) && can_be_product(l, out);
        GR_EACH_OP (other, g, l->group)
            for (int i = 0; suits && i <= GR_OUT; i++)
                suits = g->ops[other].operands[i].array != out->array ||
                        (other == op && i == GR_OUT) ||
                        (other > op && i != GR_OUT &&
                         gr_in_step(&g->ops[other].operands[i], out, out->count));
        if (suits)
            return op;
    }
    return product;
}

bool gr_lower(const gr_graph *graph, const gr_op_group *group, gr_fusing fusing, gr_kernel_ir *ir,
              gr_launch_arguments *arguments, int *target) {
    memset(ir, 0, offsetof(gr_kernel_ir, values));
    arguments->traffic = 0;
    lowering l;
    l.graph = graph, l.group = group, l.fusing = fusing, l.ir = ir, l.arguments = arguments;
    l.op_count = 0, l.overflowed = false;
    choose_axes(&l);
    GR_EACH_OP (op, graph, group) {
        l.results[l.op_count] = add_result(&l, &graph->ops[op]);
        l.ops[l.op_count++] = op;
    }

    ir->sums_columns = group->column_sums > 0;
    ir->is_epilogue = group->product != GR_NONE;
    *target = ir->is_epilogue ? choose_target(&l) : GR_NONE;
    for (int i = 0; i < l.op_count; i++) {
        const gr_op *op = &graph->ops[l.ops[i]];
        gr_operand_use use = sums_columns(op)     ? GR_ADD_COLUMNS
                             : is_per_row(&l, op) ? GR_WRITE_ROW
                                                  : GR_WRITE;
        if (l.ops[i] == *target)
            ir->result = (int16_t)l.results[i];
        else if (gr_must_store(graph, l.ops[i]))
            add_operand(&l, &op->operands[GR_OUT], use, l.results[i]);
    }
    if (l.overflowed || (fusing.for_gpu && !gr_share_among_threads(ir, arguments, fusing)))
        return false;
    // Any constant may turn into a word. See library.h.
    int most = ir->is_epilogue ? GR_EPILOGUE_WORDS : GR_MOST_WORDS;
    return ir->word_count + ir->constant_count <= most;
}
