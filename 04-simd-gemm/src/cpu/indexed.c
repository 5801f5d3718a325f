// Gather and scatter-add. Where one index stands for a whole row, as in an embedding, the row moves
// as a run of vectors. Any other index is a run of one element.
#include "cpu/cpu.h"

#include "cpu/tiles.h"
#include "ref/ref.h"
#include "threads.h"

#include <stdatomic.h>

enum { STEPS_PER_RUN = 64 };

typedef struct indexed_plan {
    const gr_instruction *work;
    const gr_cpu_kernels *kernels;
    const gr_view *table; // what the indices point into
    const gr_view *plain; // what has their shape
    gr_shape runs;        // that shape, with one element for each run
    int64_t length, table_step, plain_step;
    atomic_bool reported;
} indexed_plan;

static void make_plan(indexed_plan *plan, const gr_instruction *work, const gr_view *table,
                      const gr_view *plain) {
    *plan = (indexed_plan){.work = work,
                           .kernels = gr_best_kernels(),
                           .table = table,
                           .plain = plain,
                           .runs = plain->shape,
                           .length = 1};
    // A run takes in the last axes, as long as the index stays and both views step evenly.
    for (int axis = plain->shape.rank - 1; axis > work->indexed.axis; axis--) {
        if (plain->shape.sizes[axis] == 1)
            continue;
        if (plan->length == 1) {
            plan->table_step = table->strides[axis];
            plan->plain_step = plain->strides[axis];
        }
        if (work->in[1].strides[axis] != 0 ||
            table->strides[axis] != plan->length * plan->table_step ||
            plain->strides[axis] != plan->length * plan->plain_step)
            break;
        plan->length *= plain->shape.sizes[axis];
        plan->runs.sizes[axis] = 1;
    }
}

// At which element of the table's buffer the run at `position` starts, or −1 if its index is bad.
static int64_t find_run(indexed_plan *plan, const int64_t *position) {
    const gr_view *indices = &plan->work->in[1], *table = plan->table;
    int axis = plan->work->indexed.axis;
    int64_t index = gr_load_integer(gr_host_memory(indices->buffer), indices->dtype,
                                    gr_view_offset(indices, position));
    if (index < 0 || index >= table->shape.sizes[axis]) {
        if (!atomic_exchange(&plan->reported, true))
            gr_host_report_index(plan->work, index, table->shape.sizes[axis]);
        return -1;
    }
    int64_t shift = (index - position[axis]) * table->strides[axis];
    return gr_view_offset(table, position) + shift;
}

// Its address, or NULL.
static void *look_up(indexed_plan *plan, const int64_t *position) {
    int64_t first = find_run(plan, position);
    return first < 0 ? NULL : gr_element_address(plan->table, first);
}

static void *plain_run(const indexed_plan *plan, const int64_t *position) {
    return gr_element_address(plan->plain, gr_view_offset(plan->plain, position));
}

static void gather_share(void *context, int task, int tasks) {
    indexed_plan *plan = context;
    gr_move_kernel *copy = plan->kernels->move[plan->table->dtype][plan->table->dtype];
    _Alignas(int64_t) char zero[sizeof(int64_t)] = {0};
    gr_range share = gr_share(gr_shape_count(&plan->runs), 1, task, tasks);
    int64_t position[GR_MAX_RANK];
    gr_position_of(&plan->runs, share.begin, position);
    for (int64_t run = share.begin; run < share.end; run++) {
        gr_tile source = {look_up(plan, position), 0, plan->table_step};
        gr_tile target = {plain_run(plan, position), 0, plan->plain_step};
        copy(&target, source.data ? &source : &(gr_tile){zero, 0, 0}, 1, plan->length);
        gr_next_position(&plan->runs, position);
    }
}

// A table in a weight format has a run for each row. It is decoded a piece at a time, since the
// output may have any strides.
static void decode_share(void *context, int task, int tasks) {
    enum { PIECE = 256 }; // whole blocks of every format
    indexed_plan *plan = context;
    gr_range share = gr_share(plan->runs.sizes[0], 1, task, tasks);
    for (int64_t row = share.begin; row < share.end; row++) {
        int64_t position[GR_MAX_RANK] = {row}, first = find_run(plan, position);
        for (; position[1] < plan->length; position[1] += PIECE) {
            int64_t count = gr_smaller(PIECE, plan->length - position[1]);
            float values[PIECE] = {0};
            if (first >= 0)
                gr_decode_weights(plan->table->format, gr_host_memory(plan->table->buffer),
                                  first + position[1], count, values);
            gr_tile target = {plain_run(plan, position), 0, plan->plain_step};
            plan->kernels->move[GR_F32][GR_F32](&target, &(gr_tile){values, 0, 1}, 1, count);
        }
    }
}

// totals += terms, over some columns of one run. Anything but adjacent f32 goes through a buffer.
static void add_run(const indexed_plan *plan, char *totals, char *terms, gr_range columns) {
    enum { PIECE = 256 };
    const gr_cpu_kernels *kernels = plan->kernels;
    gr_map_kernel *add = kernels->map[GR_F32][GR_MAP_ADD];
    gr_dtype dtype = plan->table->dtype;
    if (dtype == GR_F32 && plan->table_step == 1 && plan->plain_step == 1) {
        void *in[GR_MAX_INPUTS] = {(float *)totals + columns.begin, (float *)terms + columns.begin};
        add(in[0], in, columns.end - columns.begin, 0);
        return;
    }
    int64_t size = (int64_t)gr_element_size(dtype);
    for (int64_t j = columns.begin; j < columns.end; j += PIECE) {
        int64_t count = gr_smaller(PIECE, columns.end - j);
        float sums[PIECE], added[PIECE];
        gr_tile target = {totals + j * plan->table_step * size, 0, plan->table_step};
        gr_tile source = {terms + j * plan->plain_step * size, 0, plan->plain_step};
        kernels->move[dtype][GR_F32](&(gr_tile){sums, 0, 1}, &target, 1, count);
        kernels->move[dtype][GR_F32](&(gr_tile){added, 0, 1}, &source, 1, count);
        add(sums, (void *[GR_MAX_INPUTS]){sums, added}, count, 0);
        kernels->move[GR_F32][dtype](&target, &(gr_tile){sums, 0, 1}, 1, count);
    }
}

// Two runs may land on the same row, so threads share the columns and each visits every run.
static void scatter_share(void *context, int task, int tasks) {
    indexed_plan *plan = context;
    gr_range share = gr_share(plan->length, GR_LINE_FLOATS, task, tasks);
    int64_t position[GR_MAX_RANK] = {0};
    do {
        void *totals = look_up(plan, position), *terms = plain_run(plan, position);
        if (totals && plan->length == 1 && plan->table->dtype == GR_F32)
            *(float *)totals += *(float *)terms;
        else if (totals)
            add_run(plan, totals, terms, share);
    } while (gr_next_position(&plan->runs, position));
}

bool gr_cpu_gather(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    (void)self, (void)error;
    indexed_plan plan;
    make_plan(&plan, instruction, &instruction->in[0], &instruction->out);
    int threads = gr_threads_for(gr_shape_count(&plan.runs) * (STEPS_PER_RUN + plan.length));
    gr_parallel(threads, plan.table->format == GR_WEIGHTS_PLAIN ? gather_share : decode_share,
                &plan);
    return true;
}

bool gr_cpu_scatter_add(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    if (instruction->out.dtype == GR_F64 || instruction->in[0].dtype != instruction->out.dtype)
        return gr_ref_run(self, instruction, error);
    indexed_plan plan;
    make_plan(&plan, instruction, &instruction->out, &instruction->in[0]);
    int64_t threads = gr_smaller(gr_threads_for(gr_shape_count(&plan.plain->shape)),
                                 1 + plan.length / (4 * STEPS_PER_RUN));
    gr_parallel((int)threads, scatter_share, &plan);
    return true;
}
