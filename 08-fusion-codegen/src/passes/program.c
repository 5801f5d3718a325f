// Runs the passes, and turns the groups into steps.
#include "passes/program.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <string.h>

typedef struct planner {
    gr_program *program;
    const gr_graph *graph;
    gr_planning planning;
    gr_kernel_ir ir;
} planner;

bool gr_analyze(gr_graph *graph, const gr_trace *sealed, gr_fusing fusing) {
    return gr_build_graph(graph, sealed, fusing) && gr_find_edges(graph) &&
           gr_remove_dead_code(graph) && gr_group_ops(graph, fusing);
}

static gr_step *add_step(planner *p, size_t label) {
    gr_step *step = &p->program->steps[p->program->step_count++];
    *step = (gr_step){.first_launch = p->program->launch_count, .label = label};
    return step;
}

static void give_work(gr_step *step, const gr_op *op) {
    step->has_work = true;
    step->in_bands = op->in_bands;
    step->work = op->work;
    for (int i = 0; i < gr_operand_count(&op->work); i++) {
        const gr_access *access = &gr_operands_of(op)[i];
        step->arrays[i] = access->array;
        if (access->array != GR_NONE)
            step->traffic += gr_traffic_of(access);
    }
}

static void add_unfused(planner *p, const gr_op_group *group) {
    gr_string_buffer *labels = &p->program->labels;
    GR_EACH_OP (op, p->graph, group) {
        const char *name = gr_op_name(&p->graph->ops[op].work);
        give_work(add_step(p, labels->size), &p->graph->ops[op]);
        gr_string_append(labels, name, strlen(name) + 1);
    }
}

// A reduction gets a kernel even if it is alone, so that its order never depends on its neighbours.
static bool gets_a_kernel(const gr_op_group *group, gr_planning planning) {
    return group->size > 1 || (group->fusable && (group->columns || planning.generate_all));
}

// Gives the job its kernel and, in `room`, its arguments, unless the device is to run its ops.
static bool lower_job(planner *p, gr_job *job, gr_launch_arguments *room) {
    gr_string_buffer *labels = &p->program->labels;
    if (!gets_a_kernel(job->group, p->planning) ||
        !gr_lower(p->graph, job->group, p->planning.fusing, &p->ir, room, &job->target))
        return true;
    job->launch = room;
    job->label = labels->size;
    gr_print_op_names(labels, p->graph, job->group);
    gr_string_append(labels, "", 1);
    return !labels->failed &&
           gr_find_kernel(p->planning.library, &p->ir, labels->text + job->label, room);
}

// The matmul stores the target's result, in the target's place and type.
static void give_product(gr_step *step, const gr_graph *graph, const gr_job *job) {
    const gr_access *place = &graph->ops[job->target].operands[GR_OUT];
    gr_op product = graph->ops[job->group->product];
    gr_view *out = &product.work.out;
    product.operands[GR_OUT] = *place;
    out->dtype = place->dtype;
    out->offset = place->offset;
    out->strides[out->shape.rank - 1] = 1;
    int64_t stride = gr_row_stride(place, job->group->columns);
    for (int axis = out->shape.rank - 2; axis >= 0; stride *= out->shape.sizes[axis--])
        out->strides[axis] = stride;
    give_work(step, &product);
}

static void add_turn(planner *p, const gr_job *jobs, int first) {
    gr_program *program = p->program;
    if (!jobs[first].launch) {
        add_unfused(p, jobs[first].group);
        return;
    }
    gr_step *step = add_step(p, jobs[first].label);
    if (jobs[first].group->product != GR_NONE)
        give_product(step, p->graph, &jobs[first]);
    for (int i = first; i != GR_NONE; i = jobs[i].next_sharer) {
        program->launches[program->launch_count++] = *jobs[i].launch;
        jobs[i].launch->kernel->users++;
        step->traffic += jobs[i].launch->traffic;
        step->launch_count++;
    }
}

static bool add_steps(planner *p, size_t launches) {
    const gr_graph *graph = p->graph;
    gr_job *jobs = gr_alloc((size_t)graph->group_count, sizeof *jobs);
    gr_launch_arguments *lowered = gr_resize(NULL, launches, sizeof *lowered);
    bool ok = jobs && lowered;
    for (int i = 0, used = 0; ok && i < graph->group_count; used += jobs[i++].launch != NULL) {
        jobs[i].group = &graph->groups[graph->order[i]];
        ok = lower_job(p, &jobs[i], lowered + used);
    }
    if (ok)
        gr_batch_jobs(jobs, graph, p->planning.fusing);
    for (int turn = 0; ok && turn < graph->group_count; turn++)
        if (jobs[turn].sharers)
            add_turn(p, jobs, jobs[turn].first_sharer);
    gr_free(jobs);
    gr_free(lowered);
    return ok;
}

static bool fill_program(gr_program *program, gr_graph *graph, gr_planning planning) {
    size_t steps = 0, launches = 0;
    for (int i = 0; i < graph->group_count; i++) {
        const gr_op_group *group = &graph->groups[graph->order[i]];
        steps += (size_t)group->size;
        launches += gets_a_kernel(group, planning);
    }
    // Not zeroed, because most of this room is never touched.
    program->steps = gr_resize(NULL, steps, sizeof *program->steps);
    program->launches = gr_resize(NULL, launches, sizeof *program->launches);
    program->bound = gr_alloc(2 * (size_t)graph->array_count, sizeof(gr_buffer *));
    planner p = {program, graph, .planning = planning};
    bool ok = program->steps && program->launches && program->bound && add_steps(&p, launches);
    program->arrays = graph->arrays;
    program->array_count = graph->array_count;
    program->wide_ops = graph->wide_ops;
    graph->arrays = NULL;
    graph->wide_ops = NULL;
    return ok && !program->labels.failed && gr_plan_memory(program);
}

gr_program *gr_plan_program(const gr_trace *sealed, gr_planning planning) {
    gr_program *program = gr_alloc(1, sizeof *program);
    if (!program)
        return NULL;
    program->holders = 1;
    program->trace = *sealed;
    program->trace.words = gr_resize(NULL, sealed->size, sizeof *sealed->words);
    gr_graph graph = {0};
    bool ok = program->trace.words && gr_analyze(&graph, sealed, planning.fusing) &&
              fill_program(program, &graph, planning);
    gr_free_graph(&graph);
    if (!ok) {
        gr_release_program(program);
        return NULL;
    }
    if (sealed->size)
        memcpy(program->trace.words, sealed->words, sealed->size * sizeof *sealed->words);
    return program;
}

void gr_release_program(gr_program *program) {
    if (!program || --program->holders > 0)
        return;
    for (int i = 0; i < program->launch_count; i++)
        program->launches[i].kernel->users--;
    gr_free(program->trace.words);
    gr_free(program->steps);
    gr_free_wide_ops(program->wide_ops);
    gr_free(program->launches);
    gr_string_free(&program->labels);
    gr_free(program->arrays);
    gr_free(program->slot_bytes);
    gr_free((void *)program->bound);
    gr_free(program);
}

void gr_print_program(gr_string_buffer *out, const gr_program *program) {
    for (int i = 0; i < program->step_count; i++) {
        const gr_step *step = &program->steps[i];
        gr_string_printf(out, "%d: %s", i,
                         step->launch_count ? program->launches[step->first_launch].kernel->name
                                            : "the device's own");
        for (int j = step->first_launch; j < step->first_launch + step->launch_count; j++)
            gr_string_printf(out, "%s %" PRId64 " x %" PRId64,
                             j == step->first_launch ? " on" : " and",
                             program->launches[j].words[GR_ROWS_WORD],
                             program->launches[j].words[GR_COLUMNS_WORD]);
        gr_string_printf(out, ", %" PRId64 " bytes: %s\n", step->traffic,
                         program->labels.text + step->label);
    }
}
