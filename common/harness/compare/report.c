// The comparison as a table and as JSON.
#include "harness/compare/compare.h"

#include "harness/json.h"

#include <inttypes.h>
#include <math.h>

static const char *const STATUS_NAMES[] = {
    [GR_ROW_OK] = "ok", [GR_ROW_FAILED] = "failed", [GR_ROW_SKIPPED] = "skipped"};

void gr_print_heading(FILE *out, const char *source, const gr_task *task) {
    const gr_dataset *data = task->data;
    fprintf(out, "Data: %s (%" PRId64 " to train on, %" PRId64 " to test on)\n", source,
            data->train.count, data->test.count);
    fprintf(out, "Each stage takes the same %d SGD steps: %" PRId64 "-%d-%" PRId64 ", batch %d\n\n",
            GR_COMPARE_STEPS, data->features, GR_COMPARE_HIDDEN, data->classes, GR_COMPARE_BATCH);
    fprintf(out, "%-19s %-9s %10s %12s %11s %9s\n", "chapter", "device", "loss", "error vs f64",
            "time/step", "speed-up");
    fflush(out);
}

static void print_time(FILE *out, double milliseconds) {
    static const char *const UNITS[] = {"ns", "us", "ms", "s"};
    double time = milliseconds * 1e6;
    int unit = 0;
    for (; time >= 1000 && unit < 3; unit++)
        time /= 1000;
    fprintf(out, " %8.2f %-2s", time, UNITS[unit]);
}

static void print_figures(FILE *out, const gr_row *row) {
    fprintf(out, " %10.6f %12.1e", row->loss_count ? row->losses[row->loss_count - 1] : row->value,
            row->max_error);
    print_time(out, row->step_ms);
    if (row->target.device.emulated)
        fprintf(out, " %9s", "emulated");
    else if (isnan(row->speedup))
        fprintf(out, " %9s", "-");
    else
        fprintf(out, " %8.*fx", row->speedup < 10 ? 2 : 1, row->speedup);
    if (!row->loss_count)
        fprintf(out, "  (%s workload)", row->workload->name);
    else if (row->target.stage && row->target.stage->mlp_inputs)
        fprintf(out, "  (%s inputs)", row->target.stage->mlp_inputs->name);
}

void gr_print_row(FILE *out, const gr_row *row) {
    fprintf(out, "%-19s %-9s", row->chapter, row->target.stage ? row->target.device.name : "-");
    if (row->status == GR_ROW_OK)
        print_figures(out, row);
    else
        fprintf(out, " %s: %s", STATUS_NAMES[row->status], row->why.message);
    fputc('\n', out);
    fflush(out);
}

// Each of these writes a member that is not its object's first.
static void text_member(FILE *out, const char *key, const char *text) {
    fprintf(out, ", \"%s\": ", key);
    gr_json_string(out, text);
}

static void number_member(FILE *out, const char *key, double value) {
    fprintf(out, ", \"%s\": ", key);
    gr_json_number(out, value);
}

static void precision_member(FILE *out, const gr_stage *stage) {
    text_member(out, "precision",
                !stage              ? NULL
                : stage->mlp_inputs ? stage->mlp_inputs->name
                                    : "f32");
}

static void write_row(FILE *out, const gr_row *row) {
    fputs("{\"chapter\": ", out);
    gr_json_string(out, row->chapter);
    text_member(out, "device", row->target.stage ? row->target.device.name : NULL);
    text_member(out, "status", STATUS_NAMES[row->status]);
    if (row->status != GR_ROW_OK)
        text_member(out, "reason", row->why.message);
    fprintf(out, ", \"emulated\": %s", row->target.device.emulated ? "true" : "false");
    text_member(out, "workload", row->workload ? row->workload->name : NULL);
    precision_member(out, row->target.stage);
    if (!isnan(row->value))
        number_member(out, "value", row->value);
    fputs(", \"losses\": [", out);
    for (int i = 0; i < row->loss_count; i++) {
        fputs(i ? ", " : "", out);
        gr_json_number(out, row->losses[i]);
    }
    fputc(']', out);
    number_member(out, "max_error", row->max_error);
    number_member(out, "step_ms", row->step_ms);
    number_member(out, "speedup", row->speedup);
    fputc('}', out);
}

static void write_training(FILE *out, const gr_training *training) {
    fputs("{\"chapter\": ", out);
    gr_json_string(out, training->target.stage->chapter);
    text_member(out, "device", training->target.device.name);
    precision_member(out, training->target.stage);
    text_member(out, "optimizer", training->optimizer);
    fputs(", \"epoch_seconds\": [", out);
    for (int i = 0; i < training->epochs; i++) {
        fputs(i ? ", " : "", out);
        gr_json_number(out, training->epoch_seconds[i]);
    }
    fputc(']', out);
    number_member(out, "test_accuracy", training->test_accuracy);
    fputc('}', out);
}

void gr_write_json(FILE *out, const char *source, const gr_row *rows, size_t count,
                   const gr_training *training) {
    fputs("{\n  \"data\": ", out);
    gr_json_string(out, source);
    fputs(",\n  \"stages\": [", out);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ",\n    " : "\n    ", out);
        write_row(out, &rows[i]);
    }
    fputs("\n  ],\n  \"final\": ", out);
    if (training)
        write_training(out, training);
    else
        fputs("null", out);
    fputs("\n}\n", out);
}
