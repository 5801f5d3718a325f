// Maps. A kernel knows only adjacent elements of one type. An operand that is anything else
// (broadcast, strided, transposed, f16, a constant) goes through a small buffer, a tile at a time.
#include "cpu/cpu.h"

#include "base/alloc.h"
#include "cpu/tiles.h"
#include "threads.h"

enum { TILE = 2048, SQUARE_SIDE = 32 };

typedef struct map_plan {
    gr_instruction work;
    const gr_cpu_kernels *kernels;
    gr_map_kernel *kernel;
    gr_move_kernel *cast; // if not NULL, it does the whole job
    gr_dtype arithmetic;
    gr_tiling tiling;
} map_plan;

typedef struct stage {
    _Alignas(GR_ALIGNMENT) union {
        float f32[TILE];
        double f64[TILE];
        int64_t i64[TILE];
    } elements;
    gr_tile source; // what it holds, and in what shape
    int64_t rows, columns;
} stage;

static bool is_ready(const map_plan *plan, const gr_view *view, const gr_tile *tile,
                     const gr_patch *patch) {
    return view->dtype == plan->arithmetic && (patch->columns == 1 || tile->column_stride == 1) &&
           (patch->rows == 1 || tile->row_stride == patch->columns);
}

static void *fill_stage(const map_plan *plan, const gr_view *view, gr_tile tile, int64_t rows,
                        int64_t columns, stage *buffer) {
    gr_dtype dtype = view->dtype;
    if (!view->buffer) {
        dtype = plan->arithmetic;
        gr_store_real(&buffer->elements, dtype, 0, view->constant);
        tile.data = &buffer->elements;
    }
    gr_move_kernel *move = plan->kernels->move[dtype][plan->arithmetic];
    gr_tile dense = {&buffer->elements, columns, 1};
    if (tile.row_stride == columns * tile.column_stride)
        move(&dense, &tile, 1, rows * columns);
    else
        move(&dense, &tile, rows, columns);
    return &buffer->elements;
}

static void *load(const map_plan *plan, const gr_view *view, const gr_patch *patch, stage *buffer) {
    gr_tile tile = view->buffer ? gr_tile_of(view, patch) : (gr_tile){0};
    if (view->buffer && is_ready(plan, view, &tile, patch))
        return tile.data;

    // A constant, a scalar or a broadcast row is the same under each tile, so it is loaded once.
    if (buffer->rows >= patch->rows && buffer->columns == patch->columns &&
        buffer->source.data == tile.data)
        return &buffer->elements;
    buffer->source = tile;
    buffer->rows = patch->rows;
    buffer->columns = patch->columns;
    return fill_stage(plan, view, tile, patch->rows, patch->columns, buffer);
}

static int64_t place_of(const gr_shape *shape, const int64_t *position) {
    int64_t place = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        place = place * shape->sizes[axis] + position[axis];
    return place;
}

static void map_share(void *context, int task, int tasks) {
    const map_plan *plan = context;
    const gr_view *out = &plan->work.out;
    stage buffers[GR_MAX_INPUTS], result;
    for (int n = 0; n < GR_MAX_INPUTS; n++) { // not `= {0}`, which would clear all the elements
        buffers[n].source.data = NULL;
        buffers[n].rows = buffers[n].columns = 0;
    }

    gr_patch patch;
    gr_first_patch(&patch, &plan->tiling, task, tasks);
    for (; patch.remaining > 0; gr_next_patch(&patch)) {
        void *in[GR_MAX_INPUTS] = {0};
        for (int n = 0; n < plan->work.inputs; n++)
            in[n] = load(plan, &plan->work.in[n], &patch, &buffers[n]);

        gr_tile target = gr_tile_of(out, &patch), dense = {&result.elements, patch.columns, 1};
        bool direct = is_ready(plan, out, &target, &patch);
        plan->kernel(direct ? target.data : dense.data, in, patch.rows * patch.columns,
                     place_of(&out->shape, patch.corner));
        if (!direct)
            plan->kernels->move[plan->arithmetic][out->dtype](&target, &dense, patch.rows,
                                                              patch.columns);
    }
}

static void cast_share(void *context, int task, int tasks) {
    const map_plan *plan = context;
    gr_patch patch;
    gr_first_patch(&patch, &plan->tiling, task, tasks);
    for (; patch.remaining > 0; gr_next_patch(&patch)) {
        gr_tile target = gr_tile_of(&plan->work.out, &patch);
        gr_tile source = gr_tile_of(&plan->work.in[0], &patch);
        plan->cast(&target, &source, patch.rows, patch.columns);
    }
}

// An axis along which some input is adjacent while the output is not, or -1.
static int transposed_axis(const gr_instruction *work) {
    int last = work->out.shape.rank - 1;
    for (int n = 0; n < work->inputs; n++)
        for (int axis = 0; axis < last; axis++)
            if (work->in[n].strides[axis] == 1 && work->in[n].strides[last] > 1)
                return axis;
    return -1;
}

// Tiles are runs of whole rows, or pieces of one long row. For a transposed input they are
// squarish, so that every cache line is used up on both sides.
static gr_tiling choose_tiling(const gr_instruction *work, bool in_order) {
    const gr_shape *shape = &work->out.shape;
    int last = shape->rank - 1, across = in_order ? -1 : transposed_axis(work);
    int row_axis = across < 0 ? last - 1 : across;
    int64_t rows = across < 0 ? 1 : gr_smaller(shape->sizes[across], SQUARE_SIDE);
    int64_t columns = gr_smaller(shape->sizes[last], TILE / rows);
    return (gr_tiling){*shape, row_axis, last, TILE / columns, columns};
}

// Roughly how many additions an op is worth.
static int64_t cost_of(gr_map_op op) {
    static const int extra[GR_MAP_OP_COUNT] = {
        [GR_MAP_DIV] = 1,  [GR_MAP_SQRT] = 1, [GR_MAP_EXP] = 3,  [GR_MAP_LOG] = 3,
        [GR_MAP_TANH] = 7, [GR_MAP_ERF] = 7,  [GR_MAP_COS] = 15, [GR_MAP_RANDOM] = 7,
    };
    return 1 + extra[op];
}

static void run_plan(map_plan *plan) {
    gr_instruction *work = &plan->work;
    // These two depend on an element's place. Any other map may take the elements in any order.
    bool in_order = work->map == GR_MAP_INDEX || work->map == GR_MAP_RANDOM;
    if (!in_order)
        gr_sort_axes(work, &work->out);
    gr_merge_axes(work);
    if (work->out.shape.rank == 1) {
        gr_add_axis(&work->out);
        for (int n = 0; n < work->inputs; n++)
            gr_add_axis(&work->in[n]);
    }
    plan->tiling = choose_tiling(work, in_order);
    bool copies = plan->kernel == plan->kernels->map[plan->arithmetic][GR_MAP_COPY];
    plan->cast = copies && work->in[0].buffer
                     ? plan->kernels->move[work->in[0].dtype][work->out.dtype]
                     : NULL;
    int threads = gr_threads_for(gr_shape_count(&work->out.shape) * cost_of(work->map));
    gr_parallel(threads, plan->cast ? cast_share : map_share, plan);
}

static bool is_one_element(const gr_view *view) {
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->strides[axis] != 0)
            return false;
    return true;
}

// Whether the view's elements are adjacent, so that a kernel can take them as they are.
static bool is_one_run(const gr_view *view, gr_dtype arithmetic) {
    return view->buffer && view->dtype == arithmetic && gr_is_dense(view);
}

// Planning would take longer than a small map does. False if the map needs a plan.
static bool run_unplanned(const map_plan *plan, const gr_instruction *map) {
    int64_t count = gr_shape_count(&map->out.shape);
    if (count > TILE || !is_one_run(&map->out, plan->arithmetic))
        return false;
    stage buffers[GR_MAX_INPUTS];
    void *in[GR_MAX_INPUTS] = {0};
    for (int n = 0; n < map->inputs; n++) {
        const gr_view *view = &map->in[n];
        if (is_one_run(view, plan->arithmetic)) {
            in[n] = gr_element_address(view, view->offset);
            continue;
        }
        if (view->buffer && !is_one_element(view))
            return false;
        gr_tile one = {view->buffer ? gr_element_address(view, view->offset) : NULL, 0, 0};
        in[n] = fill_stage(plan, view, one, 1, count, &buffers[n]);
    }
    plan->kernel(gr_element_address(&map->out, map->out.offset), in, count, 0);
    return true;
}

bool gr_cpu_map(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    (void)self, (void)error;
    map_plan plan;
    plan.kernels = gr_best_kernels();
    plan.arithmetic = instruction->inputs > 0 ? gr_arithmetic_of(instruction->in[0].dtype) : GR_I64;
    plan.kernel = plan.kernels->map[plan.arithmetic][instruction->map];
    if (!run_unplanned(&plan, instruction)) {
        plan.work = *instruction;
        run_plan(&plan);
    }
    return true;
}

void gr_cpu_round(const gr_view *to, const gr_view *from, gr_precision precision) {
    const gr_cpu_kernels *kernels = gr_best_kernels();
    map_plan plan = {
        .work = {.kind = GR_MAP, .out = *to, .in = {*from}, .inputs = 1, .map = GR_MAP_COPY},
        .kernels = kernels,
        .kernel = kernels->round[precision],
        .arithmetic = GR_F32,
    };
    run_plan(&plan);
}
