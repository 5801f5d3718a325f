// The parts of gradus-compare: the same steps on every stage, a full training on the last, and the
// report of both.
#pragma once

#include "data/dataset.h"
#include "harness/workloads/workload.h"

#include <stdio.h>

enum { GR_COMPARE_STEPS = 3, GR_COMPARE_BATCH = 128, GR_COMPARE_HIDDEN = 256 };

// ---- task.c: the work that every stage is given

typedef struct gr_task {
    const gr_dataset *data;
    float *parameters;
    gr_mlp_problem problem; // with SGD
    gr_samples samples;     // those of the batches
    gr_batch batches[GR_COMPARE_STEPS];
} gr_task;

// Free it even if this fails.
bool gr_task_init(gr_task *task, const gr_dataset *data, gr_error *error);
void gr_task_free(gr_task *task);

// ---- row.c: one line of the comparison

typedef enum gr_row_status { GR_ROW_OK, GR_ROW_FAILED, GR_ROW_SKIPPED } gr_row_status;

// A figure that was not measured is NaN.
typedef struct gr_row {
    const char *chapter;
    gr_target target; // all zero for a chapter that was not built
    gr_row_status status;
    gr_error why;                // unless it is ok
    const gr_workload *workload; // `mlp` where the stage has it, else `gradient`
    double value;                // of the `gradient` expression
    int loss_count;
    float losses[GR_COMPARE_STEPS];
    double max_error, step_ms;
    double speedup; // over the last row before it that did the same work on real hardware
} gr_row;

gr_row gr_skipped_row(const char *chapter, const char *reason);

// Checks the target and, only if it passes, times it. `rows` are the `count` before this one.
gr_row gr_measure_row(const gr_target *target, const gr_task *task, const gr_row *rows,
                      size_t count);

// The last row that passed `mlp` and is not emulated, or NULL.
const gr_row *gr_last_trainer(const gr_row *rows, size_t count);

// ---- training.c: the run to the end

typedef struct gr_training {
    gr_target target;
    const char *optimizer;
    int epochs;
    double *epoch_seconds; // the caller's, to gr_free
    double test_accuracy;
} gr_training;

// Prints its epochs and the accuracy to standard output, and its progress to standard error.
bool gr_train(gr_training *training, const gr_target *target, const gr_task *task, int epochs,
              gr_error *error);

// ---- report.c

void gr_print_heading(FILE *out, const char *source, const gr_task *task);
void gr_print_row(FILE *out, const gr_row *row);
// `training` is NULL if none was finished.
void gr_write_json(FILE *out, const char *source, const gr_row *rows, size_t count,
                   const gr_training *training);
