// The host side of attention: its arguments, its scratch memory, and its passes.
#include "gpu/attention.h"

#include "backend/element.h"
#include "gpu/walk.h"

enum {
    MOST_DECODED_QUERIES = 4,
    // Parts are short, so that a short cache still makes many groups, until there are so many that
    // merging them would take long. The longest part fits any budget and any limit on loops.
    SHORTEST_PART = 128,
    LONGEST_PART = 1024,
    ENOUGH_PARTS = 64,
    MOST_READ = 8,
    MOST_WRITTEN = 2,
    MOST_SPANS = MOST_READ + MOST_WRITTEN + 1, // with `carried`
    ITERATIONS_AROUND_STEPS = 4, // a kernel's start and end loop no more than so many steps do
};

bool gr_gpu_can_attend(const gr_attention_work *w) {
    int64_t longest = w->query_count > w->key_count ? w->query_count : w->key_count;
    return w->dtype != GR_F64 && !(w->mask && w->mask->dtype == GR_F64) &&
           w->head_size <= GR_LARGEST_HEAD && longest <= GR_LONGEST_ATTENTION &&
           w->batch * w->heads <= INT32_MAX / longest;
}

bool gr_gpu_decodes(const gr_attention_work *work) {
    return !work->backward && work->query_count <= MOST_DECODED_QUERIES;
}

gr_gpu_tensor gr_gpu_tensor_of(const gr_view *view) {
    if (!view)
        return (gr_gpu_tensor){0};
    int64_t size = (int64_t)gr_element_size(view->dtype), strides[4] = {0};
    for (int axis = 0; axis < view->shape.rank; axis++)
        strides[axis] = view->shape.sizes[axis] > 1 ? view->strides[axis] : 0;
    int64_t starts = view->offset | strides[0] | strides[1] | strides[2];
    bool vectors = strides[3] == 1 && (starts | view->shape.sizes[3]) * size % 16 == 0;
    return (gr_gpu_tensor){
        .address = gr_gpu_address((gr_gpu_buffer *)view->buffer, (size_t)(view->offset * size)),
        .sample_stride = strides[0],
        .head_stride = strides[1],
        .row_stride = strides[2],
        .column_stride = strides[3],
        .dtype = (int32_t)view->dtype,
        .vectors = vectors};
}

gr_gpu_attention gr_gpu_attention_of(const gr_attention_work *work) {
    return (gr_gpu_attention){.queries = gr_gpu_tensor_of(work->queries),
                              .keys = gr_gpu_tensor_of(work->keys),
                              .values = gr_gpu_tensor_of(work->values),
                              .out = gr_gpu_tensor_of(work->out),
                              .log_totals = gr_gpu_tensor_of(work->log_totals),
                              .mask = gr_gpu_tensor_of(work->mask),
                              .lengths = gr_gpu_tensor_of(work->lengths),
                              .out_grad = gr_gpu_tensor_of(work->out_grad),
                              .query_grad = gr_gpu_tensor_of(work->query_grad),
                              .key_grad = gr_gpu_tensor_of(work->key_grad),
                              .value_grad = gr_gpu_tensor_of(work->value_grad),
                              .batch = (int32_t)work->batch,
                              .heads = (int32_t)work->heads,
                              .key_heads = (int32_t)work->key_heads,
                              .query_count = (int32_t)work->query_count,
                              .key_count = (int32_t)work->key_count,
                              .head_size = (int32_t)work->head_size,
                              .causality = (int32_t)work->causality,
                              .scale = (float)work->scale};
}

gr_view gr_gpu_scratch_view(gr_gpu_device *device, gr_dtype dtype, gr_shape shape,
                            gr_error *error) {
    gr_view view = {.dtype = dtype, .shape = shape};
    int64_t count = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        view.strides[axis] = count;
        count *= shape.sizes[axis];
    }
    view.buffer =
        (gr_buffer *)gr_gpu_allocate(device, (size_t)count * gr_element_size(dtype), error);
    return view;
}

// One instruction, on its way through its passes.
typedef struct job {
    gr_gpu_device *device;
    const gr_attention_kernels *kernels;
    const gr_attention_work *work;
    gr_gpu_attention arguments;
    gr_error *error;
} job;

// So many floats for each query.
static gr_view take_scratch(const job *j, int64_t width) {
    const gr_attention_work *w = j->work;
    gr_shape shape = {.rank = 4, .sizes = {w->batch, w->heads, w->query_count, width}};
    return gr_gpu_scratch_view(j->device, GR_F32, shape, j->error);
}

static void release_scratch(const job *j, const gr_view *scratch) {
    gr_gpu_release(j->device, (gr_gpu_buffer *)scratch->buffer);
}

// What a pass touches. An entry may be NULL.
typedef struct operands {
    const gr_view *read[MOST_READ], *written[MOST_WRITTEN];
} operands;

// The pairs of a query and a key that the causal rule leaves. Only the device knows the lengths.
static double visible_pairs(const gr_attention_work *w) {
    double queries = (double)w->query_count, keys = (double)w->key_count;
    double side = queries < keys ? queries : keys, pairs = queries * keys;
    if (w->causality == GR_CAUSAL_FROM_START)
        pairs = queries * side - side * (side - 1) / 2;
    else if (w->causality == GR_CAUSAL_TO_END)
        pairs = side * keys - side * (side - 1) / 2;
    return (double)(w->batch * w->heads) * pairs;
}

// Each product takes a multiply-add for each pair and each element of the head.
static double operations_of(const gr_attention_work *w, int products) {
    return 2 * products * (double)w->head_size * visible_pairs(w);
}

// All of a dispatch but its cost. The spans go to `spans`, where the work points.
static gr_gpu_work work_of(const job *j, const gr_attention_tiling *tiling, int64_t groups,
                           const operands *touched, gr_gpu_span spans[MOST_SPANS]) {
    gr_gpu_work work = {.kernel = tiling->kernel,
                        .grid = tiling->grid,
                        .addressed = spans,
                        .arguments = &j->arguments,
                        .argument_bytes = sizeof j->arguments};
    work.grid.groups[0] = groups;
    for (int i = 0; i < GR_GPU_CONSTANTS; i++)
        work.constants[i] = tiling->constants[i];
    for (int i = 0; i < MOST_READ + MOST_WRITTEN; i++) {
        const gr_view *view = i < MOST_READ ? touched->read[i] : touched->written[i - MOST_READ];
        if (view)
            spans[work.addressed_count++] = gr_gpu_span_of(view, i >= MOST_READ);
        work.effort.bytes += gr_gpu_view_bytes(view);
    }
    return work;
}

static bool dispatch(const job *j, const gr_attention_tiling *tiling, const gr_gpu_work *work) {
    return tiling->dispatch ? tiling->dispatch(j->device, *work, j->error)
                            : gr_gpu_dispatch(j->device, work, j->error);
}

// A step is a few products of tiles, and an exponential for each score.
static int64_t step_cost(const job *j, const gr_attention_tiling *tiling, int products) {
    return products * gr_gpu_tile_cost(tiling->rows, tiling->step, j->work->head_size);
}

// A pass whose groups own tiles. Cutting its loop changes no bit, since a group goes on from the
// very sums that it stopped at.
static bool run_tiles(job *j, gr_attention_pass pass, int products, const operands *touched) {
    const gr_attention_work *w = j->work;
    gr_gpu_attention *p = &j->arguments;
    gr_attention_tiling tiling = j->kernels->tiling(j->device, p, pass);
    int64_t groups = w->batch * w->heads * gr_divide_up(w->query_count, tiling.rows);
    int64_t steps = gr_divide_up(w->key_count, tiling.step);
    if (pass == GR_PASS_KEY_GRADS) {
        groups = w->batch * w->key_heads * gr_divide_up(w->key_count, tiling.rows);
        steps = w->heads / w->key_heads * gr_divide_up(w->query_count, tiling.step);
    }
    int64_t cost = step_cost(j, &tiling, products), longest = steps;
    if (j->device->batched)
        longest = gr_smaller(j->device->most_iterations / tiling.step_iterations,
                             GR_GPU_SMALLEST_BUDGET / cost) -
                  ITERATIONS_AROUND_STEPS;
    if (longest < 1)
        return gr_fail(j->error, GR_UNSUPPORTED, "%s cuts loops too short for attention",
                       j->device->name);

    gr_gpu_span spans[MOST_SPANS];
    gr_gpu_work work = work_of(j, &tiling, groups, touched, spans);
    gr_gpu_buffer *carried = NULL;
    if (steps > longest) {
        size_t bytes = (size_t)(groups * tiling.carried_floats) * sizeof(float);
        carried = gr_gpu_allocate(j->device, bytes, j->error);
        if (!carried)
            return false;
        spans[work.addressed_count++] = (gr_gpu_span){carried, 0, bytes, true};
    }
    p->carried.address = gr_gpu_address(carried, 0);
    p->steps = (int32_t)steps;
    bool done = true;
    for (p->first_step = 0; done && p->first_step < steps; p->first_step = p->last_step) {
        p->last_step = (int32_t)gr_smaller(p->first_step + longest, steps);
        int64_t taken = p->last_step - p->first_step;
        work.group_cost = (taken + 1) * cost; // one more for its own rows and its results
        work.effort.operations = operations_of(w, products) * (double)taken / (double)steps;
        done = dispatch(j, &tiling, &work);
    }
    gr_gpu_release(j->device, carried);
    return done;
}

static bool run_forward(job *j) {
    const gr_attention_work *w = j->work;
    operands touched = {{w->queries, w->keys, w->values, w->mask, w->lengths},
                        {w->out, w->log_totals}};
    return run_tiles(j, GR_PASS_FORWARD, 2, &touched);
}

static bool run_backward(job *j) {
    const gr_attention_work *w = j->work;
    gr_view row_terms = take_scratch(j, 1);
    j->arguments.row_terms = gr_gpu_tensor_of(&row_terms);
    operands by_queries = {
        {w->queries, w->keys, w->values, w->mask, w->lengths, w->out_grad, w->log_totals, w->out},
        {w->query_grad, &row_terms}};
    operands by_keys = {{w->queries, w->keys, w->values, w->mask, w->lengths, w->out_grad,
                         w->log_totals, &row_terms},
                        {w->key_grad, w->value_grad}};
    bool done = row_terms.buffer && run_tiles(j, GR_PASS_QUERY_GRADS, 3, &by_queries) &&
                run_tiles(j, GR_PASS_KEY_GRADS, 4, &by_keys);
    release_scratch(j, &row_terms);
    return done;
}

static bool run_pass(const job *j, const gr_attention_tiling *tiling, int64_t groups,
                     int64_t group_cost, double operations, const operands *touched) {
    gr_gpu_span spans[MOST_SPANS];
    gr_gpu_work work = work_of(j, tiling, groups, touched, spans);
    work.group_cost = group_cost;
    work.effort.operations = operations;
    return dispatch(j, tiling, &work);
}

// The parts cover the keys that there is room for. Only the device knows how many of them are in
// use, so the same dispatches serve every length, and can be recorded.
static bool run_split(job *j, const gr_attention_tiling *split) {
    const gr_attention_work *w = j->work;
    int64_t length = gr_smaller(gr_divide_up(w->key_count, (int64_t)ENOUGH_PARTS * SHORTEST_PART) *
                                    SHORTEST_PART,
                                LONGEST_PART);
    int64_t parts = gr_divide_up(w->key_count, length);
    gr_view sums = take_scratch(j, parts * w->head_size);
    gr_view statistics = take_scratch(j, parts * 2);
    j->arguments.parts = (int32_t)parts;
    j->arguments.part_length = (int32_t)length;
    j->arguments.part_sums = gr_gpu_tensor_of(&sums);
    j->arguments.part_statistics = gr_gpu_tensor_of(&statistics);

    gr_attention_tiling merge = j->kernels->tiling(j->device, &j->arguments, GR_PASS_MERGE);
    int64_t tiles = gr_divide_up(w->heads / w->key_heads * w->query_count, split->rows);
    operands of_parts = {{w->queries, w->keys, w->values, w->mask, w->lengths},
                         {&sums, &statistics}};
    operands of_merge = {{&sums, &statistics, w->lengths}, {w->out, w->log_totals}};
    bool done = sums.buffer && statistics.buffer &&
                run_pass(j, split, w->batch * w->key_heads * tiles * parts,
                         gr_divide_up(length, split->step) * step_cost(j, split, 2),
                         operations_of(w, 2), &of_parts) &&
                run_pass(j, &merge, w->batch * w->heads * w->query_count,
                         (parts + 1) * w->head_size * GR_GPU_ELEMENT_COST / 4,
                         2 * (double)gr_shape_count(&sums.shape), &of_merge);
    release_scratch(j, &sums);
    release_scratch(j, &statistics);
    return done;
}

bool gr_gpu_attend(gr_gpu_device *device, const gr_attention_kernels *kernels,
                   const gr_attention_work *work, gr_error *error) {
    job j = {device, kernels, work, gr_gpu_attention_of(work), error};
    if (work->backward)
        return run_backward(&j);
    gr_attention_tiling split = {0};
    if (gr_gpu_decodes(work))
        split = kernels->tiling(device, &j.arguments, GR_PASS_PARTS);
    return split.kernel ? run_split(&j, &split) : run_forward(&j);
}
