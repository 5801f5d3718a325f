// gradus-bench: measures, saves, holds the results to a baseline, and draws them.
#include "base/alloc.h"
#include "base/cores.h"
#include "base/file.h"
#include "harness/bench/driver.h"
#include "harness/report/gate.h"
#include "harness/report/page.h"
#include "harness/stages.h"

#include <stdlib.h>
#include <string.h>

enum { WRONG_USAGE = 2, USUAL_ROUNDS = 5, GATE_ROUNDS = 30, SECOND_LOOKS = 3 };

typedef struct bench {
    gr_bench_options chosen;
    gr_suite suite;
    gr_results results[1 + GR_MOST_OPTION_ITEMS]; // this run's, and then those to merge
    gr_results baseline;
    gr_gate gate;
    FILE *out; // for tables, which must not mix with JSON
} bench;

// ---- The context

static void describe_processor(void) {
    char line[256] = "", threads[16];
    FILE *file = fopen("/proc/cpuinfo", "r");
    const char *name = NULL;
    while (file && !name && fgets(line, sizeof line, file))
        if (strncmp(line, "model name", 10) == 0 || strncmp(line, "CPU part", 8) == 0)
            name = strstr(line, ": ");
    if (file)
        fclose(file);
    line[strcspn(line, "\n")] = '\0';
    gr_driver_describe("cpu", name ? name + 2 : "unknown");
    snprintf(threads, sizeof threads, "%d", gr_default_threads());
    gr_driver_describe("cpu_threads", threads);
}

static void describe(const bench *self) {
    const char *commit = getenv("GRADUS_COMMIT");
    gr_driver_describe("gradus_results", GR_RESULTS_VERSION);
    gr_driver_describe("commit", commit && *commit ? commit : "unknown");
    gr_driver_describe("compiler", gr_compiler_version);
    gr_driver_describe("nvcc", *gr_nvcc_version ? gr_nvcc_version : "none");
    gr_driver_describe("sweep", self->chosen.sweep ? "yes" : "no");
    describe_processor();
    const gr_suite *suite = &self->suite;
    for (const gr_target *target = suite->targets; target < suite->targets + suite->target_count;
         target++) {
        char key[48], value[192];
        snprintf(key, sizeof key, "device %s", target->device.name);
        snprintf(value, sizeof value, "%s; driver %s", target->device.model, target->device.driver);
        if (target->device.gpu && gr_suite_is_last_on_device(suite, target))
            gr_driver_describe(key, value);
    }
}

// ---- Measuring

// `earlier` is the pattern of the files that this one may replace unasked.
static bool can_write(const bench *self, const char *path, const char *earlier, gr_error *error) {
    gr_output trial = {0};
    bool opened =
        !path || ((self->chosen.overwrite || gr_output_spares_others(path, earlier, error)) &&
                  gr_output_open(&trial, path, error));
    gr_output_abandon(&trial);
    return opened;
}

static bool is_named_twice(const char *path, const char *other) {
    return path && other && (strcmp(path, other) == 0 || gr_same_file(path, other));
}

// Only --save may take the place of an input, and only of its baseline.
static bool spares_inputs(const gr_bench_options *chosen, gr_error *error) {
    bool clash = is_named_twice(chosen->html, chosen->save) ||
                 is_named_twice(chosen->html, chosen->baseline) ||
                 is_named_twice(chosen->html, chosen->load);
    for (int i = 0; i < chosen->merges.count; i++)
        clash |= is_named_twice(chosen->html, chosen->merges.items[i]) ||
                 (is_named_twice(chosen->save, chosen->merges.items[i]) &&
                  !is_named_twice(chosen->save, chosen->baseline));
    return !clash || gr_fail(error, GR_INVALID,
                             "--html or --save would overwrite a file that another option names");
}

// All that can be wrong with a file is found before the minutes of measuring.
static bool read_files(bench *self, gr_error *error) {
    const gr_bench_options *chosen = &self->chosen;
    for (int i = 0; i < chosen->merges.count; i++)
        if (!gr_read_results(&self->results[1 + i], chosen->merges.items[i], error))
            return false;
    return (!chosen->baseline || gr_read_results(&self->baseline, chosen->baseline, error)) &&
           (!chosen->load || gr_read_results(self->results, chosen->load, error)) &&
           spares_inputs(chosen, error) &&
           can_write(self, chosen->save, "{\n  \"context\": *\"gradus_results\"*", error) &&
           can_write(self, chosen->html, "<!doctype html>*<title>Gradus benchmarks<*", error);
}

static char *measure_all(bench *self, gr_error *error) {
    gr_bench_options *chosen = &self->chosen;
    chosen->sweep |= strcmp(gr_about(&self->baseline, "sweep"), "yes") == 0;
    if (!gr_suite_list(&self->suite, chosen->sweep, chosen->cpu_table, error))
        return NULL;
    describe(self);
    int rounds = chosen->lists_only || chosen->has_out ? 1
                 : chosen->rounds > 0                  ? (int)chosen->rounds
                 : chosen->save || chosen->baseline    ? GATE_ROUNDS
                                                       : USUAL_ROUNDS;
    char *json = gr_driver_run(&self->suite, chosen, rounds, chosen->prints_json, error);
    if (json && chosen->prints_json)
        fputs(json, stdout);
    if (json && *json)
        gr_print_tables(self->out, &self->suite);
    if (self->suite.failures)
        gr_fail(error, GR_INVALID, "a benchmark failed, and was given no time");
    return json;
}

static bool save(const char *path, const char *json, gr_error *error) {
    gr_output out;
    if (!gr_output_open(&out, path, error))
        return false;
    fputs(json, out.stream);
    return gr_output_commit(&out, error);
}

// ---- The gate

static bool is_built(const char *chapter) {
    const gr_stage_entry *entry = gr_stages;
    while (entry->chapter &&
           strcmp(entry->stage ? entry->stage->chapter : entry->chapter, chapter) != 0)
        entry++;
    return entry->chapter != NULL;
}

// A burst of noise does not last, and a new job has other addresses.
static bool look_again(bench *self, gr_error *error) {
    gr_suite *suite = &self->suite;
    int suspects = 0;
    gr_suite_release_all(suite);
    for (size_t i = 0; i < suite->cases.count; i++)
        suspects += suite->results[i].wanted =
            gr_is_suspect(&self->gate, suite->cases.items[i].name);
    if (suspects == 0)
        return true;
    fprintf(stderr, "gradus-bench: measuring %d suspect%s again\n", suspects,
            suspects > 1 ? "s" : "");
    gr_results again = {0};
    char *json = gr_driver_run(suite, &self->chosen, 2 * GATE_ROUNDS, true, error);
    if (suite->failures)
        gr_fail(error, GR_INVALID, "a benchmark failed: %s", suite->failure.message);
    else if (json && gr_parse_results(&again, json, error))
        gr_judge_again(&self->gate, &again);
    gr_free(json);
    gr_free_results(&again);
    return error->status == GR_OK;
}

static bool judge(bench *self, gr_error *error) {
    const gr_bench_options *chosen = &self->chosen;
    gr_selection selection = {chosen->device, chosen->filter, chosen->chapter ? is_built : NULL};
    if (!gr_judge(&self->gate, &self->baseline, self->results, selection, chosen->threshold / 100,
                  error))
        return false;
    for (int look = 0; !chosen->load && look < SECOND_LOOKS; look++)
        if (!look_again(self, error))
            return false;
    gr_print_findings(self->out, &self->gate);
    return true;
}

// ---- The whole

static bool run_benchmarks(bench *self, gr_error *error) {
    const gr_bench_options *chosen = &self->chosen;
    char *json = chosen->load ? NULL : measure_all(self, error);
    bool ok = error->status == GR_OK && !chosen->lists_only &&
              (!json || gr_parse_results(self->results, json, error)) &&
              (!chosen->baseline || judge(self, error));
    // A slower run must not take the place of the baseline that has caught it.
    bool replaces = is_named_twice(chosen->save, chosen->baseline);
    if (ok && chosen->save && (!replaces || gr_gate_passes(&self->gate, &(gr_error){0})))
        ok = save(chosen->save, json, error);
    gr_free(json);
    if (ok && chosen->html &&
        gr_write_page(chosen->html, self->results, 1 + chosen->merges.count,
                      chosen->baseline ? &self->gate : NULL, error))
        fprintf(self->out, "\nThe charts are in %s\n", chosen->html);
    return error->status == GR_OK && (!chosen->baseline || gr_gate_passes(&self->gate, error));
}

static bool run(bench *self, gr_error *error) {
    const gr_bench_options *chosen = &self->chosen;
    if (!read_files(self, error) ||
        (!chosen->load && !gr_suite_init(&self->suite, chosen->device, error)))
        return false;
    if (chosen->strict && self->suite.skips)
        return gr_fail(error, GR_UNSUPPORTED, "something was skipped, which --strict forbids");
    if (chosen->list_devices) {
        gr_print_devices(stdout, &self->suite);
        return true;
    }
    if (chosen->stress_seconds > 0)
        return gr_stress(stdout, &self->suite, chosen->stress_seconds, error);
    return run_benchmarks(self, error);
}

int main(int argc, char **argv) {
    static bench self;
    gr_peek_at_options(argc, argv, &self.chosen);
    gr_driver_start(&argc, argv);
    self.out = self.chosen.prints_json ? stderr : stdout;
    gr_error error = {0};
    int status = WRONG_USAGE;
    if (gr_parse_bench_options(argc, argv, &self.chosen, &error))
        status = run(&self, &error) ? EXIT_SUCCESS : EXIT_FAILURE;
    fflush(stdout);
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "gradus-bench: %s\n", error.message);
    gr_free_gate(&self.gate);
    gr_free_results(&self.baseline);
    for (int i = 0; i <= GR_MOST_OPTION_ITEMS; i++)
        gr_free_results(&self.results[i]);
    gr_suite_free(&self.suite);
    gr_driver_stop();
    return status;
}
