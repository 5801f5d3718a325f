// Chooses the weights and batches that all stages start from.
#include "harness/compare/compare.h"

#include "base/alloc.h"
#include "harness/workloads/mlp.h"

bool gr_task_init(gr_task *task, const gr_dataset *data, gr_error *error) {
    *task = (gr_task){.data = data};
    task->problem = (gr_mlp_problem){.layers = 2,
                                     .widths = {data->features, GR_COMPARE_HIDDEN, data->classes},
                                     .learning_rate = 0.1};
    gr_random random = {1};
    task->parameters = gr_mlp_initial_parameters(&task->problem, &random, error);
    task->problem.parameters = task->parameters;

    int64_t order[GR_COMPARE_STEPS * GR_COMPARE_BATCH];
    int64_t count = sizeof order / sizeof order[0];
    if (!task->parameters || !gr_samples_alloc(&task->samples, count, data->features, error))
        return false;
    for (int64_t i = 0; i < count; i++)
        order[i] = (int64_t)gr_random_below(&random, (uint64_t)data->train.count);
    gr_samples_gather(&data->train, data->features, order, count, task->samples.inputs,
                      task->samples.labels);
    for (int step = 0; step < GR_COMPARE_STEPS; step++) {
        int64_t first = (int64_t)step * GR_COMPARE_BATCH;
        task->batches[step] =
            (gr_batch){GR_COMPARE_BATCH, task->samples.inputs + first * data->features,
                       task->samples.labels + first};
    }
    return true;
}

void gr_task_free(gr_task *task) {
    gr_free(task->parameters);
    gr_samples_free(&task->samples);
}
