// Runs the passes, and turns the groups into steps.
#include "compiler/program.h"

#include "base/alloc.h"
#include "tensor/element.h"

#include <inttypes.h>
#include <string.h>

typedef struct planner {
    gr_program *program;
    const gr_graph *graph;
    gr_planning planning;
    gr_form form;
    int batch_position; // of the first group in the last step, if more may join it; else GR_NONE
} planner;

bool gr_analyze(gr_graph *graph, const gr_trace *sealed, gr_fusing fusing) {
    return gr_build_graph(graph, sealed) && gr_find_edges(graph) && gr_remove_dead_code(graph) &&
           gr_group_ops(graph, fusing);
}

static gr_step *add_step(planner *p, size_t label) {
    gr_step *step = &p->program->steps[p->program->step_count++];
    *step = (gr_step){.first_job = p->program->job_count, .label = label};
    p->batch_position = GR_NONE;
    return step;
}

static void give_work(gr_step *step, const gr_op *op) {
    step->has_work = true;
    step->work = op->work;
    for (int i = 0; i < GR_OPERANDS; i++) {
        const gr_access *access = &op->operands[i];
        int64_t span = access->last - access->offset + 1;
        step->arrays[i] = access->array;
        if (access->array != GR_NONE)
            step->traffic += (span < access->count ? span : access->count) *
                             (int64_t)gr_element_size(access->dtype);
    }
}

static void add_unfused(planner *p, const gr_op_group *group) {
    gr_page *labels = &p->program->labels;
    GR_EACH_OP (op, p->graph, group) {
        const char *name = gr_op_name(&p->graph->ops[op].work);
        give_work(add_step(p, labels->size), &p->graph->ops[op]);
        gr_put_bytes(labels, name, strlen(name) + 1);
    }
}

// An optimizer does the same to each parameter, and one launch can do it to several.
static bool can_join_last_step(const planner *p, const gr_op_group *group,
                               const gr_kernel *kernel) {
    if (p->batch_position == GR_NONE)
        return false;
    const gr_graph *g = p->graph;
    const gr_step *last = &p->program->steps[p->program->step_count - 1];
    if (p->program->jobs[last->first_job].kernel != kernel ||
        (last->job_count + 1) * kernel->word_count > GR_MOST_WORDS)
        return false;
    GR_EACH_OP (op, g, group) {
        for (int e = 0; e < g->ops[op].edge_count; e++) {
            const gr_op_group *source =
                &g->groups[g->ops[g->edges[g->ops[op].first_edge + e].from].group];
            if (source != group && source->position >= p->batch_position)
                return false;
        }
    }
    return true;
}

static bool add_group(planner *p, const gr_op_group *group) {
    gr_program *program = p->program;
    const gr_graph *graph = p->graph;
    gr_fused_job *job = &program->jobs[program->job_count];
    int target = GR_NONE;
    bool worthwhile = group->size > 1 || (group->fusable && p->planning.generate_all);
    if (!worthwhile || !gr_lower(graph, group, &p->form, job, &target)) {
        add_unfused(p, group);
        return true;
    }
    size_t label = program->labels.size;
    gr_print_op_names(&program->labels, graph, group);
    gr_put_bytes(&program->labels, "", 1);
    if (program->labels.failed ||
        !gr_find_kernel(p->planning.library, &p->form, program->labels.text + label, job))
        return false;

    gr_step *step = &program->steps[program->step_count];
    if (can_join_last_step(p, group, job->kernel)) {
        step--;
    } else {
        add_step(p, label);
        p->batch_position = group->columns ? GR_NONE : group->position;
    }
    if (group->product != GR_NONE) {
        const gr_access *place = &graph->ops[target].operands[GR_OUT];
        give_work(step, &graph->ops[group->product]);
        step->arrays[GR_OUT] = place->array;
        step->work.out.offset = place->offset;
    }
    step->traffic += job->traffic;
    step->job_count++;
    program->job_count++;
    return true;
}

static bool fill_program(gr_program *program, gr_graph *graph, gr_planning planning) {
    size_t steps = 0, jobs = 0;
    for (int i = 0; i < graph->group_count; i++) {
        const gr_op_group *group = &graph->groups[graph->order[i]];
        steps += (size_t)group->size;
        jobs += group->size > 1 || planning.generate_all;
    }
    // Not zeroed, because most of this room is never touched.
    program->steps = gr_resize(NULL, steps, sizeof *program->steps);
    program->jobs = gr_resize(NULL, jobs, sizeof *program->jobs);
    program->bound = gr_alloc(2 * (size_t)graph->array_count, sizeof(gr_buffer *));
    planner p = {program, graph, planning, .batch_position = GR_NONE};
    bool ok = program->steps && program->jobs && program->bound;
    for (int i = 0; ok && i < graph->group_count; i++)
        ok = add_group(&p, &graph->groups[graph->order[i]]);
    program->arrays = graph->arrays;
    program->array_count = graph->array_count;
    graph->arrays = NULL;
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
    gr_free(program->trace.words);
    gr_free(program->steps);
    gr_free(program->jobs);
    gr_page_free(&program->labels);
    gr_free(program->arrays);
    gr_free(program->slot_bytes);
    gr_free((void *)program->bound);
    gr_free(program);
}

void gr_print_program(gr_page *page, const gr_program *program) {
    for (int i = 0; i < program->step_count; i++) {
        const gr_step *step = &program->steps[i];
        gr_put(page, "%d: %s", i,
               step->job_count ? program->jobs[step->first_job].kernel->name : "the device's own");
        for (int j = step->first_job; j < step->first_job + step->job_count; j++)
            gr_put(page, "%s %" PRId64 " x %" PRId64, j == step->first_job ? " on" : " and",
                   program->jobs[j].words[GR_ROWS_WORD], program->jobs[j].words[GR_COLUMNS_WORD]);
        gr_put(page, ", %" PRId64 " bytes: %s\n", step->traffic,
               program->labels.text + step->label);
    }
}
