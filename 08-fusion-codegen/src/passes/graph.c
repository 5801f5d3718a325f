// From the trace to ops on arrays.
//
// The engine computes in place wherever it can, which would tie unrelated ops together: a reader of
// the old value must run before the writer of the new. So each write of a whole buffer, but for its
// last, gets a new array. A result that nothing outside its kernel reads then needs no memory at
// all.
#include "passes/graph.h"

#include "backend/element.h"
#include "base/alloc.h"

enum { DEEPEST_COPY = 4 };

typedef struct builder {
    gr_graph *graph;
    gr_fusing fusing;
    int *holder;     // for each buffer, the array that has its present contents
    int *last_whole; // and the last instruction that writes all of it
    bool failed;
} builder;

static int add_array(builder *b, int64_t bytes) {
    gr_graph *g = b->graph;
    gr_array *arrays =
        gr_grow(g->arrays, &g->array_capacity, (size_t)g->array_count + 1, sizeof *arrays);
    if (!arrays) {
        b->failed = true;
        return 0;
    }
    g->arrays = arrays;
    arrays[g->array_count] = (gr_array){.bytes = bytes, .last_write = GR_NONE, .slot = GR_NONE};
    return g->array_count++;
}

// Makes `view` a dense one of a new array, which is returned.
static int add_temporary(builder *b, gr_view *view) {
    int64_t count = 1;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        view->strides[axis] = count;
        count *= view->shape.sizes[axis];
    }
    view->offset = 0;
    return add_array(b, count * (int64_t)gr_element_size(view->dtype));
}

static void add_op(builder *b, const gr_instruction *work, const int *arrays) {
    gr_graph *g = b->graph;
    gr_op *ops = gr_grow(g->ops, &g->op_capacity, (size_t)g->op_count + 1, sizeof *ops);
    if (!ops) {
        b->failed = true;
        return;
    }
    g->ops = ops;
    gr_op *op = &ops[g->op_count];
    op->work = *work;
    op->in_bands = false;
    gr_view flag = {.dtype = GR_I32, .shape = GR_SHAPE(sizeof(gr_index_fault) / 4), .strides = {1}};
    for (int i = 0; i < GR_OPERANDS; i++) {
        const gr_view *view = i == GR_FAULT ? &flag : i == GR_OUT ? &work->out : &work->in[i];
        op->operands[i] = gr_access_of(view, arrays[i]);
        if (i >= GR_OUT && arrays[i] != GR_NONE)
            g->arrays[arrays[i]].last_write = g->op_count;
    }
    g->op_count++;
}

static bool is_whole(const gr_view *view, int64_t bytes) {
    return gr_shape_count(&view->shape) * (int64_t)gr_element_size(view->dtype) == bytes;
}

// Whether that output leaves nothing of what its buffer held.
static bool replaces_all(const gr_instruction *work, int operand, int64_t bytes) {
    if (work->kind == GR_COMPOUND)
        return is_whole(gr_compound_view(work->compound, operand), bytes);
    return operand == GR_OUT && !gr_accumulates(work) && is_whole(&work->out, bytes);
}

// ---- Scalars. One that a large map reads would cost a kernel of its own, so the map computes it
// again.

// The map that wrote all of `array` last, if its inputs are still as they were.
static const gr_op *repeatable_writer(const gr_graph *g, int array, gr_dtype dtype) {
    int number = g->arrays[array].last_write;
    const gr_op *op = number == GR_NONE ? NULL : &g->ops[number];
    if (!op || op->work.kind != GR_MAP || op->operands[GR_OUT].array != array ||
        op->work.out.dtype != dtype || !is_whole(&op->work.out, g->arrays[array].bytes) ||
        op->work.map == GR_MAP_INDEX || op->work.map == GR_MAP_RANDOM)
        return NULL;
    for (int i = 0; i < op->work.inputs; i++)
        if (op->operands[i].array != GR_NONE &&
            g->arrays[op->operands[i].array].last_write >= number)
            return NULL;
    return op;
}

static bool is_fill(const gr_op *op) {
    return op->work.map == GR_MAP_COPY && op->operands[0].array == GR_NONE &&
           op->work.in[0].dtype == op->work.out.dtype && gr_is_real(op->work.out.dtype);
}

static void add_map(builder *b, gr_instruction *work, int *arrays, int depth);

static void repeat_scalars(builder *b, gr_instruction *work, int *arrays, int depth) {
    for (int i = 0; i < work->inputs && !b->failed; i++) {
        gr_view *in = &work->in[i];
        const gr_op *writer =
            arrays[i] == GR_NONE ? NULL : repeatable_writer(b->graph, arrays[i], in->dtype);
        if (writer && is_fill(writer)) {
            double rounded;
            gr_store_real(&rounded, in->dtype, 0, writer->work.in[0].constant);
            *in = (gr_view){
                .dtype = in->dtype, in->shape, .constant = gr_load_real(&rounded, in->dtype, 0)};
            arrays[i] = GR_NONE;
        } else if (writer && writer->operands[GR_OUT].count == 1 && depth < DEEPEST_COPY &&
                   gr_shape_count(&in->shape) > 1 && !gr_uses_f64(&writer->work)) {
            gr_instruction copy = writer->work;
            int sources[GR_OPERANDS];
            for (int j = 0; j < GR_OPERANDS; j++)
                sources[j] = writer->operands[j].array;
            for (int j = 0; j < copy.inputs; j++)
                copy.in[j] = (gr_view){.dtype = copy.in[j].dtype,
                                       .shape = in->shape,
                                       .offset = copy.in[j].offset,
                                       .constant = copy.in[j].constant};
            arrays[i] = sources[GR_OUT] = add_temporary(b, in);
            copy.out = *in;
            add_map(b, &copy, sources, depth + 1);
        }
    }
}

static void add_map(builder *b, gr_instruction *work, int *arrays, int depth) {
    repeat_scalars(b, work, arrays, depth);
    add_op(b, work, arrays);
}

// ---- Instructions

// It fuses with nothing, so the passes need only its accesses. The op's own stay empty.
static void add_compound(builder *b, gr_instruction *work, const int *arrays) {
    gr_graph *g = b->graph;
    gr_wide_op *wide = gr_alloc(1, sizeof *wide);
    if (!wide) {
        b->failed = true;
        return;
    }
    wide->next = g->wide_ops;
    g->wide_ops = wide;
    wide->compound = *work->compound;
    work->compound = &wide->compound;
    for (int i = 0; i < GR_COMPOUND_OPERANDS; i++) {
        const gr_view *view = gr_compound_view(work->compound, i);
        wide->operands[i] = view ? gr_access_of(view, arrays[i]) : (gr_access){.array = GR_NONE};
        if (view && i >= GR_COMPOUND_INPUTS)
            g->arrays[arrays[i]].last_write = g->op_count;
    }
    add_op(b, work, (int[]){GR_NONE, GR_NONE, GR_NONE, GR_NONE, GR_NONE});
}

// Turns the numbers of buffers into those of arrays. Inputs come first, so they get the old ones.
static void choose_arrays(builder *b, const gr_instruction *work, int *numbers, int place) {
    for (int i = 0; i < gr_operand_count(work); i++) {
        int buffer = numbers[i];
        if (buffer == GR_NONE)
            continue;
        int64_t bytes = b->graph->arrays[buffer].bytes;
        if (i >= gr_first_output(work) && replaces_all(work, i, bytes))
            b->holder[buffer] = place == b->last_whole[buffer] ? buffer : add_array(b, bytes);
        numbers[i] = b->holder[buffer];
    }
}

static void note_whole_writes(builder *b, const gr_instruction *work, const int *numbers,
                              int place) {
    for (int i = gr_first_output(work); i < gr_operand_count(work); i++)
        if (numbers[i] != GR_NONE && replaces_all(work, i, b->graph->arrays[numbers[i]].bytes))
            b->last_whole[numbers[i]] = place;
}

// Returns the array of the bands' sums.
static int add_bands(builder *b, const gr_instruction *first, int terms, gr_view *sums) {
    int array = add_temporary(b, sums);
    add_op(b, first, (int[]){terms, GR_NONE, GR_NONE, array, GR_NONE});
    if (!b->failed) {
        gr_op *op = &b->graph->ops[b->graph->op_count - 1];
        op->in_bands = b->graph->arrays[array].holds_bands = true;
        op->operands[GR_OUT] = gr_access_of(sums, array);
    }
    return array;
}

static void add_instruction(builder *b, gr_instruction *work, int *numbers, int place) {
    choose_arrays(b, work, numbers, place);
    gr_simplify_reduce(work);
    gr_instruction first;
    if (gr_split_long_row(work, &first)) {
        int parts = add_temporary(b, &first.out);
        add_op(b, &first, (int[]){numbers[0], GR_NONE, GR_NONE, parts, GR_NONE});
        numbers[0] = parts;
    }
    while (gr_split_bands(work, &first, b->fusing))
        numbers[0] = add_bands(b, &first, numbers[0], &work->in[0]);
    if (work->kind == GR_MAP)
        add_map(b, work, numbers, 0);
    else if (work->kind == GR_COMPOUND)
        add_compound(b, work, numbers);
    else
        add_op(b, work, numbers);
}

bool gr_build_graph(gr_graph *graph, const gr_trace *sealed, gr_fusing fusing) {
    size_t count = (size_t)sealed->buffer_count;
    *graph = (gr_graph){.buffer_count = sealed->buffer_count};
    builder b = {graph, fusing, .holder = gr_alloc(2 * count, sizeof(int))};
    if (!b.holder)
        return false;
    b.last_whole = b.holder + count;
    for (int i = 0; i < sealed->buffer_count && !b.failed; i++) {
        gr_buffer_facts facts = gr_trace_facts(sealed, i);
        b.holder[i] = add_array(&b, facts.bytes);
        if (!b.failed) {
            graph->arrays[i].has_memory = facts.has_memory;
            graph->arrays[i].survives = facts.survives;
        }
    }

    for (int building = 0; building < 2; building++) {
        size_t at = 0;
        for (int place = 0; place < sealed->length && !b.failed; place++) {
            gr_instruction work;
            gr_compound room;
            int numbers[GR_COMPOUND_OPERANDS];
            gr_trace_read(sealed, &at, &work, &room, numbers);
            if (building)
                add_instruction(&b, &work, numbers, place);
            else
                note_whole_writes(&b, &work, numbers, place);
        }
    }
    gr_free(b.holder);
    return !b.failed;
}

void gr_free_wide_ops(gr_wide_op *list) {
    while (list) {
        gr_wide_op *next = list->next;
        gr_free(list);
        list = next;
    }
}

void gr_free_graph(gr_graph *graph) {
    gr_free_wide_ops(graph->wide_ops);
    gr_free(graph->arrays);
    gr_free(graph->ops);
    gr_free(graph->edges);
    gr_free(graph->groups);
    gr_free(graph->order);
    *graph = (gr_graph){0};
}
