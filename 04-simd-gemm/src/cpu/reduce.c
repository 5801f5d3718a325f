// Reductions, as a tree. A pass reduces fixed blocks along one axis and leaves a much smaller
// tensor for the next pass. No running total gets long, so the error grows only with the tree's
// height. The blocks follow from the view alone, so any number of threads gives the same bits.
#include "cpu/cpu.h"

#include "base/alloc.h"
#include "cpu/tiles.h"
#include "threads.h"

enum {
    CHAIN = 64,             // the most terms that one running total takes
    ROW_BLOCK = 32 * CHAIN, // a row is dealt out to 32 totals
    STAGED = 4096,          // elements in a tile that goes through a buffer
    RESULTS = 1024,         // of one tile
    SHORT_ROW = 32,
    FEW_COLUMNS = 8,
};

typedef struct pass {
    gr_view in, out; // `out` has one element for each block of `in`
    const gr_cpu_kernels *kernels;
    gr_reduce_op op;
    gr_tiling tiling;
    bool reduces_rows; // or else columns
    bool staged;
} pass;

static void reduce_share(void *context, int task, int tasks) {
    const pass *p = context;
    gr_dtype arithmetic = gr_arithmetic_of(p->in.dtype);
    const gr_reduce_kernels *reduce = &p->kernels->reduce[arithmetic][p->op];
    int along = p->reduces_rows ? p->tiling.column_axis : p->tiling.row_axis;
    int across = p->reduces_rows ? p->tiling.row_axis : p->tiling.column_axis;
    _Alignas(GR_ALIGNMENT) union {
        float f32[STAGED];
        double f64[STAGED];
        int64_t i64[STAGED];
    } terms, totals;

    gr_patch patch;
    gr_first_patch(&patch, &p->tiling, task, tasks);
    for (; patch.remaining > 0; gr_next_patch(&patch)) {
        gr_tile tile = gr_tile_of(&p->in, &patch);
        if (p->staged) {
            gr_tile dense = {&terms, patch.columns, 1};
            p->kernels->move[p->in.dtype][arithmetic](&dense, &tile, patch.rows, patch.columns);
            tile = dense;
        }
        (p->reduces_rows ? reduce->rows : reduce->columns)(&totals, &tile, patch.rows,
                                                           patch.columns);

        patch.corner[along] = patch.position[along];
        gr_tile target = {gr_element_address(&p->out, gr_view_offset(&p->out, patch.corner)), 0,
                          p->out.strides[across]};
        p->kernels->move[arithmetic][p->out.dtype](&target, &(gr_tile){&totals, 0, 1}, 1,
                                                   p->reduces_rows ? patch.rows : patch.columns);
    }
}

// Chooses the tiles for the innermost axis that is still to be reduced, and the shape they leave.
static void plan_pass(pass *p, const gr_shape *goal) {
    const gr_shape *shape = &p->in.shape;
    int last = shape->rank - 1, along = last;
    while (shape->sizes[along] == goal->sizes[along])
        along--;
    int across = along == last ? last - 1 : last;
    int64_t length = shape->sizes[along], width = shape->sizes[across];

    // Vectors lie along the reduced axis if it is the inner one, and across it if not. Where that
    // would leave them mostly empty, it pays to turn the tile around.
    p->reduces_rows = length >= SHORT_ROW && (along == last || width < FEW_COLUMNS);
    p->staged = p->in.dtype != gr_arithmetic_of(p->in.dtype) ||
                p->in.strides[p->reduces_rows ? along : across] != 1;
    int64_t block = gr_smaller(length, p->reduces_rows ? ROW_BLOCK : CHAIN);
    int64_t results = p->staged || p->reduces_rows ? gr_smaller(STAGED / block, RESULTS) : RESULTS;
    p->tiling = p->reduces_rows ? (gr_tiling){*shape, across, along, results, block}
                                : (gr_tiling){*shape, along, across, block, results};
    p->out.shape = *shape;
    p->out.shape.sizes[along] = (length - 1) / block + 1;
}

bool gr_cpu_reduce(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    gr_instruction work = *instruction;
    if (gr_shape_count(&work.out.shape) == gr_shape_count(&work.in[0].shape)) {
        work.kind = GR_MAP;
        work.map = GR_MAP_COPY;
        return gr_cpu_map(self, &work, error);
    }
    gr_sort_axes(&work, &work.in[0]);
    gr_merge_axes(&work);
    if (work.out.shape.rank == 1) {
        gr_add_axis(&work.out);
        gr_add_axis(&work.in[0]);
    }

    pass p = {.in = work.in[0], .kernels = gr_best_kernels(), .op = work.reduce};
    for (;;) {
        plan_pass(&p, &work.out.shape);
        bool final = gr_shape_count(&p.out.shape) == gr_shape_count(&work.out.shape);
        if (final) {
            p.out = work.out;
        } else {
            size_t bytes = gr_make_dense(&p.out, gr_arithmetic_of(p.in.dtype));
            p.out.buffer = self->ops->allocate(self, bytes, error);
        }
        if (p.out.buffer)
            gr_parallel(gr_threads_for(gr_shape_count(&p.in.shape)), reduce_share, &p);
        if (p.in.buffer != work.in[0].buffer)
            self->ops->release(self, p.in.buffer);
        if (final || !p.out.buffer)
            return final;
        p.in = p.out;
    }
}
