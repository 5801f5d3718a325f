// From the trace to ops on arrays.
//
// The engine computes in place wherever it can, which would tie unrelated ops together: a reader of
// the old value must run before the writer of the new. So each write of a whole buffer, but for its
// last, gets a new array. A result that nothing outside its kernel reads then needs no memory at
// all.
#include "compiler/graph.h"

#include "base/alloc.h"
#include "tensor/element.h"

enum { DEEPEST_COPY = 4, SHORTEST_PIECE = 256, LONGEST_PIECE = 4096 };

typedef struct builder {
    gr_graph *graph;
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

static bool replaces_all(const gr_instruction *work, int64_t bytes) {
    bool adds = work->kind == GR_SCATTER_ADD || (work->kind == GR_MATMUL && work->matmul.beta != 0);
    return !adds && is_whole(&work->out, bytes);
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

// ---- Reductions

// The first axis of the run at the end of the shape that is folded, or is kept. Size 1 is both.
static int last_run(const gr_instruction *reduce, bool folded, int64_t *length) {
    const int64_t *sizes = reduce->in[0].shape.sizes, *left = reduce->out.shape.sizes;
    int axis = reduce->out.shape.rank;
    for (*length = 1; axis > 0 && (sizes[axis - 1] == 1 || (left[axis - 1] == 1) == folded); axis--)
        *length *= sizes[axis - 1];
    return axis;
}

int64_t gr_folded_row(const gr_instruction *reduce) {
    int64_t length;
    last_run(reduce, true, &length);
    return length * gr_shape_count(&reduce->out.shape) == gr_shape_count(&reduce->in[0].shape)
               ? length
               : 0;
}

int64_t gr_kept_row(const gr_instruction *reduce) {
    int64_t length;
    last_run(reduce, false, &length);
    return length == gr_shape_count(&reduce->out.shape) ? length : 0;
}

// One long row would leave all threads but one team idle. As many short rows, it can fuse with the
// maps before it, and the few results are folded afterwards.
static void split_long_row(builder *b, gr_instruction *work, int *arrays) {
    int64_t length = gr_folded_row(work), piece = LONGEST_PIECE;
    gr_access source = gr_access_of(&work->in[0], arrays[0]);
    if (length <= GR_LONGEST_ROW || length != source.count || !gr_is_contiguous(&source) ||
        source.dtype != GR_F32)
        return;
    while (piece >= SHORTEST_PIECE && length % piece != 0)
        piece--;
    if (piece < SHORTEST_PIECE)
        return;
    gr_instruction first = *work;
    first.in[0] =
        (gr_view){NULL, GR_F32, GR_SHAPE(length / piece, piece), {piece, 1}, source.offset, 0};
    first.out = (gr_view){.dtype = GR_F32, .shape = GR_SHAPE(length / piece, 1)};
    int parts = add_temporary(b, &first.out);
    add_op(b, &first, (int[]){arrays[0], GR_NONE, GR_NONE, parts, GR_NONE});
    arrays[0] = parts;
    work->in[0] = first.out;
    work->out = (gr_view){.dtype = GR_F32, .shape = GR_SHAPE(1, 1), .offset = work->out.offset};
}

static void add_instruction(builder *b, gr_instruction *work, int *numbers, int place) {
    int buffer = numbers[GR_OUT];
    for (int i = 0; i < GR_OPERANDS; i++)
        numbers[i] = numbers[i] == GR_NONE ? GR_NONE : b->holder[numbers[i]];
    int64_t bytes = b->graph->arrays[buffer].bytes;
    if (replaces_all(work, bytes))
        numbers[GR_OUT] = b->holder[buffer] =
            place == b->last_whole[buffer] ? buffer : add_array(b, bytes);

    // The sum of one term is that term, but for a zero's sign, which the sum's 0 takes away.
    if (work->kind == GR_REDUCE && gr_folded_row(work) == 1) {
        bool sums = work->reduce == GR_REDUCE_SUM;
        work->kind = GR_MAP;
        work->map = sums ? GR_MAP_ADD : GR_MAP_COPY;
        work->inputs = sums ? 2 : 1;
        work->in[1] = (gr_view){.dtype = work->in[0].dtype, .shape = work->in[0].shape};
    }
    if (work->kind == GR_REDUCE)
        split_long_row(b, work, numbers);
    if (work->kind == GR_MAP)
        add_map(b, work, numbers, 0);
    else
        add_op(b, work, numbers);
}

bool gr_build_graph(gr_graph *graph, const gr_trace *sealed) {
    size_t count = (size_t)sealed->buffer_count;
    *graph = (gr_graph){.buffer_count = sealed->buffer_count};
    builder b = {.graph = graph, .holder = gr_alloc(2 * count, sizeof(int))};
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
            int numbers[GR_OPERANDS];
            gr_trace_read(sealed, &at, &work, numbers);
            if (building)
                add_instruction(&b, &work, numbers, place);
            else if (replaces_all(&work, graph->arrays[numbers[GR_OUT]].bytes))
                b.last_whole[numbers[GR_OUT]] = place;
        }
    }
    gr_free(b.holder);
    return !b.failed;
}

void gr_free_graph(gr_graph *graph) {
    gr_free(graph->arrays);
    gr_free(graph->ops);
    gr_free(graph->edges);
    gr_free(graph->groups);
    gr_free(graph->order);
    *graph = (gr_graph){0};
}
