// The shapes of reductions, and the rewrites that the graph and the interpreter both make of them.
#include "passes/graph.h"

enum { SHORTEST_PIECE = 256, LONGEST_PIECE = 4096 };

// The first axis of the run at the end of the shape that is reduced, or is kept. Size 1 is both.
static int last_run(const gr_instruction *reduce, bool reduced, int64_t *length) {
    const int64_t *sizes = reduce->in[0].shape.sizes, *left = reduce->out.shape.sizes;
    int axis = reduce->out.shape.rank;
    for (*length = 1; axis > 0 && (sizes[axis - 1] == 1 || (left[axis - 1] == 1) == reduced);
         axis--)
        *length *= sizes[axis - 1];
    return axis;
}

int64_t gr_reduced_row(const gr_instruction *reduce) {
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

// The sum of one term is that term, but for a zero's sign, which the sum's 0 takes away.
void gr_simplify_reduce(gr_instruction *work) {
    if (work->kind != GR_REDUCE || gr_reduced_row(work) != 1)
        return;
    bool sums = work->reduce == GR_REDUCE_SUM;
    work->kind = GR_MAP;
    work->map = sums ? GR_MAP_ADD : GR_MAP_COPY;
    work->inputs = sums ? 2 : 1;
    work->in[1] = (gr_view){.dtype = work->in[0].dtype, .shape = work->in[0].shape};
}

// One long row would leave all threads but one team idle. As many short rows, it can fuse with the
// maps before it, and the few results are reduced afterwards.
bool gr_split_long_row(gr_instruction *work, gr_instruction *first) {
    if (work->kind != GR_REDUCE)
        return false;
    int64_t length = gr_reduced_row(work), piece = LONGEST_PIECE;
    gr_access source = gr_access_of(&work->in[0], 0);
    if (length <= GR_LONGEST_ROW || length != source.count || !gr_is_contiguous(&source) ||
        source.dtype != GR_F32)
        return false;
    while (piece >= SHORTEST_PIECE && length % piece != 0)
        piece--;
    if (piece < SHORTEST_PIECE)
        return false;
    *first = *work;
    first->in[0] = (gr_view){work->in[0].buffer,
                             GR_F32,
                             GR_SHAPE(length / piece, piece),
                             {piece, 1},
                             .offset = source.offset};
    work->in[0] = first->out =
        (gr_view){NULL, GR_F32, GR_SHAPE(length / piece, 1), {1, 1}, .offset = 0};
    work->out = (gr_view){work->out.buffer, GR_F32, GR_SHAPE(1, 1), .offset = work->out.offset};
    return true;
}

// A GPU's blocks cannot add to one sum, except by atomics, whose order changes from run to run. So
// each block sums a band of the rows, and those sums are the terms of another kernel.
bool gr_split_bands(gr_instruction *work, gr_instruction *first, gr_fusing fusing) {
    int64_t columns =
        fusing.for_gpu && gr_is_generated_reduce(work, fusing) ? gr_kept_row(work) : 0;
    if (columns == 0 || gr_reduced_row(work))
        return false;
    int64_t bands = gr_count_bands(gr_shape_count(&work->in[0].shape) / columns, columns, fusing);
    if (bands == 1)
        return false;
    *first = *work;
    first->out.offset = 0;
    work->in[0] = (gr_view){NULL, GR_F32, GR_SHAPE(bands, columns), {columns, 1}, .offset = 0};
    work->out = (gr_view){
        work->out.buffer, GR_F32, GR_SHAPE(1, columns), {columns, 1}, .offset = work->out.offset};
    return true;
}
