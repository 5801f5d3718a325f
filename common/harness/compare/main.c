// gradus-compare: its options, and the order of its work.
#include "harness/compare/compare.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/options.h"
#include "data/idx_names.h"
#include "harness/check.h"
#include "harness/stages.h"

#include <stddef.h>
#include <stdlib.h>

enum { DATA_EPOCHS = 5, DIGITS_EPOCHS = 40, MOST_EPOCHS = 1000000, WRONG_USAGE = 2 };

typedef struct options {
    const char *data, *json;
    int64_t epochs;
    bool overwrite, strict, help;
} options;

#define AS(kind, field) GR_OPTION_##kind, offsetof(options, field)

static const gr_option table[] = {
    {"data", "PATH", AS(TEXT, data),
     "a folder with the four IDX files of MNIST or its like, plain or gzipped\n"
     "                (default: the embedded 8 x 8 digits)"},
    {"json", "FILE", AS(TEXT, json), "also write the results there"},
    {"overwrite", "", AS(FLAG, overwrite),
     "even in place of a file that holds something other than such results"},
    {"epochs", "N", AS(FROM_0, epochs),
     "of the final training (default: 5, or 40 on the digits; 0 skips it)"},
    {"strict", "", AS(FLAG, strict), "fail if a chapter or a device is skipped"},
    {"help", "", AS(FLAG, help), "print this"},
    {0},
};

static bool print_usage(void) {
    puts(
        "Usage: gradus-compare [--data PATH] [--json FILE] [--overwrite] [--epochs N] [--strict]\n"
        "\n"
        "Gives every stage the same three training steps, checks them against f64 and times them.\n"
        "Then trains the last stage that is not emulated, and prints its test accuracy.\n");
    gr_print_options(table, 16, stdout);
    return puts("\nExit status: 0 if all stages agree, 1 for a failure, 2 for wrong usage.") >= 0;
}

static bool parse_options(char **words, options *chosen, gr_error *error) {
    *chosen = (options){.epochs = -1};
    if (!gr_parse_options(table, words, chosen, NULL, error))
        return false;
    if (chosen->epochs < 0)
        chosen->epochs = chosen->data ? DATA_EPOCHS : DIGITS_EPOCHS;
    return chosen->epochs <= MOST_EPOCHS ||
           gr_fail(error, GR_INVALID, "--epochs takes up to %d", MOST_EPOCHS);
}

typedef struct results {
    const char *source; // of the data
    gr_row *rows;
    size_t count;
    gr_training training;
    bool trained;
} results;

static void add_row(results *self, gr_row row) {
    gr_print_row(stdout, &row);
    self->rows[self->count++] = row;
}

static bool measure_stages(results *self, const gr_task *task, gr_error *error) {
    int64_t chapters = 0;
    while (gr_stages[chapters].chapter)
        chapters++;
    self->rows = gr_check_alloc(chapters * GR_MAX_STAGE_DEVICES, sizeof *self->rows, error);
    if (!self->rows)
        return false;
    gr_print_heading(stdout, self->source, task);
    for (const gr_stage_entry *entry = gr_stages; entry->chapter; entry++) {
        gr_target targets[GR_MAX_STAGE_DEVICES];
        int count = entry->stage ? gr_stage_targets(entry->stage, targets) : 0;
        if (count == 0)
            add_row(self, gr_skipped_row(entry->chapter,
                                         entry->stage ? "it found no device" : entry->reason));
        for (int i = 0; i < count; i++)
            if (!targets[i].device.spare)
                add_row(self, gr_measure_row(&targets[i], task, self->rows, self->count));
    }
    return true;
}

static const gr_row *first_row(const results *self, gr_row_status status) {
    for (size_t i = 0; i < self->count; i++)
        if (self->rows[i].status == status)
            return &self->rows[i];
    return NULL;
}

static bool judge(const results *self, bool strict, gr_error *error) {
    const gr_row *failed = first_row(self, GR_ROW_FAILED);
    const gr_row *skipped = first_row(self, GR_ROW_SKIPPED);
    if (failed)
        return gr_fail(error, GR_INVALID, "%s failed on %s: %s", failed->chapter,
                       failed->target.device.name, failed->why.message);
    if (strict && skipped)
        return gr_fail(error, GR_UNSUPPORTED, "%s was skipped, which --strict forbids: %s",
                       skipped->chapter, skipped->why.message);
    return first_row(self, GR_ROW_OK) || gr_fail(error, GR_UNSUPPORTED, "no stage could run");
}

static bool train_last(results *self, const gr_task *task, int epochs, gr_error *error) {
    if (epochs == 0)
        return true;
    const gr_row *last = gr_last_trainer(self->rows, self->count);
    if (!last) {
        puts("\nNothing to train: no stage of this build runs a network on real hardware.");
        return true;
    }
    self->trained = gr_train(&self->training, &last->target, task, epochs, error);
    return self->trained;
}

// Finds an unwritable path before the long work. The temporary file is made again at the end, so
// that Ctrl-C leaves none behind; a pipe has none, and cannot be opened twice.
static bool try_json(gr_output *json, const options *chosen, gr_error *error) {
    static const char earlier[] = "{\n  \"data\": *\n  \"stages\": *";
    if (chosen->data && gr_is_idx_file_of(chosen->data, chosen->json))
        return gr_fail(error, GR_INVALID, "--json would overwrite --data; name another file");
    if (!(chosen->overwrite || gr_output_spares_others(chosen->json, earlier, error)) ||
        !gr_output_open(json, chosen->json, error))
        return false;
    if (json->temporary[0])
        gr_output_abandon(json);
    return true;
}

static bool save_json(gr_output *json, const char *path, const results *self, gr_error *error) {
    fflush(stdout);
    if (!json->stream && !gr_output_open(json, path, error))
        return false;
    gr_write_json(json->stream, self->source, self->rows, self->count,
                  self->trained ? &self->training : NULL);
    return gr_output_commit(json, error);
}

static bool complain(const gr_error *error) {
    fflush(stdout);
    fprintf(stderr, "gradus-compare: %s\n", error->message);
    return false;
}

static bool compare(const options *chosen) {
    gr_error error = {0};
    gr_output json = {0};
    gr_dataset data = {0};
    gr_task task = {0};
    results self = {.source = chosen->data ? chosen->data : "UCI optical digits"};

    bool measured = (!chosen->json || try_json(&json, chosen, &error)) &&
                    (chosen->data ? gr_dataset_read_idx(&data, chosen->data, &error)
                                  : gr_dataset_digits(&data, &error)) &&
                    gr_task_init(&task, &data, &error) && measure_stages(&self, &task, &error);
    bool ok = (measured && judge(&self, chosen->strict, &error) &&
               train_last(&self, &task, (int)chosen->epochs, &error)) ||
              complain(&error);

    // A stage that failed is a result too.
    gr_error saving = {0};
    if (measured && chosen->json && !save_json(&json, chosen->json, &self, &saving))
        ok = complain(&saving);

    gr_output_abandon(&json);
    gr_free(self.training.epoch_seconds);
    gr_free(self.rows);
    gr_task_free(&task);
    gr_dataset_free(&data);
    return ok;
}

int main(int argc, char **argv) {
    gr_error error = {0};
    options chosen;
    if (!parse_options(argv + (argc > 0), &chosen, &error)) {
        complain(&error);
        fputs("Try 'gradus-compare --help'.\n", stderr);
        return WRONG_USAGE;
    }
    bool ok = chosen.help ? print_usage() : compare(&chosen);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        gr_fail(&error, GR_IO, "cannot write to standard output");
        ok = complain(&error);
    }
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
