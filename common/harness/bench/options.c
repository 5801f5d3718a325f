// A table of gradus-bench's options.
#include "harness/bench/options.h"

#include <stddef.h>
#include <string.h>

#define AS(kind, field) GR_OPTION_##kind, offsetof(gr_bench_options, field)

static const gr_option table[] = {
    {"device", "D", AS(TEXT, device), "run on this device only, or on several: cuda:0,vulkan:0"},
    {"sweep", "", AS(FLAG, sweep),
     "add the GEMM sizes between powers of two, and the CPU's largest"},
    {"rounds", "N", AS(FROM_1, rounds),
     "time everything N times over (5; with --save or --baseline 30)"},
    {"save", "FILE", AS(TEXT, save), "write the results as JSON, if all were right"},
    {"baseline", "FILE", AS(TEXT, baseline),
     "exit 1 if anything is slower than in those results, or missing"},
    {"threshold", "PERCENT", AS(POSITIVE, threshold),
     "what counts as slower (10 for a time, 1 for a count)"},
    {"chapter", "FOLDER", AS(TEXT, chapter),
     "this is that chapter built alone; the baseline may have others too"},
    {"html", "FILE", AS(TEXT, html), "write a page of charts"},
    {"merge", "FILE", AS(TEXTS, merges),
     "add to it a file from gpu-check or --save; may be repeated"},
    {"load", "FILE", AS(TEXT, load), "measure nothing, and take the results from this file"},
    {"overwrite", "", AS(FLAG, overwrite),
     "let --save and --html replace a file of another kind than theirs"},
    {"strict", "", AS(FLAG, strict), "fail if a chapter or a device is skipped"},
    {"cpu-table", "", AS(FLAG, cpu_table),
     "also time the CPU's side of the CPU against GPU table, whatever\n"
     "                       the device; the naive loop takes a minute or two"},
    {"stress", "SECONDS", AS(POSITIVE, stress_seconds),
     "only keep each GPU busy, check its results, and report its drift"},
    {"list-devices", "", AS(FLAG, list_devices),
     "only print name, emulated (yes or no), model and driver"},
    {0},
};

void gr_print_bench_usage(void) {
    puts("Usage: gradus-bench [OPTION]... [Google Benchmark's options]\n\n"
         "Checks, then times, every workload on every stage, device and rung.\n"
         "Names are workload/chapter/device/..., as in gemm/04-simd-gemm/cpu/packing/512.\n");
    gr_print_options(table, 23, stdout);
    puts("");
}

// What follows "<name>=" in `word`, or NULL.
static const char *after_equals(const char *word, const char *name) {
    size_t length = strlen(name);
    return strncmp(word, name, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

void gr_peek_at_options(int argc, char **argv, gr_bench_options *chosen) {
    for (int i = 1; i < argc; i++) {
        const char *filter = after_equals(argv[i], "--benchmark_filter");
        const char *format = after_equals(argv[i], "--benchmark_format");
        chosen->filter = filter ? filter : chosen->filter;
        chosen->prints_json = format ? strcmp(format, "json") == 0 : chosen->prints_json;
        chosen->has_min_time |= after_equals(argv[i], "--benchmark_min_time") != NULL;
        chosen->has_out |= after_equals(argv[i], "--benchmark_out") != NULL;
        chosen->lists_only |= strcmp(argv[i], "--benchmark_list_tests") == 0 ||
                              strcmp(argv[i], "--benchmark_list_tests=true") == 0;
    }
}

static bool check_together(const gr_bench_options *chosen, gr_error *error) {
    bool measures = !chosen->list_devices && !chosen->lists_only && chosen->stress_seconds == 0;
    if (chosen->threshold > 0 && !chosen->baseline)
        return gr_fail(error, GR_INVALID, "--threshold needs --baseline");
    if (chosen->merges.count > 0 && !chosen->html)
        return gr_fail(error, GR_INVALID, "--merge needs --html");
    if (chosen->has_out && (chosen->save || chosen->baseline || chosen->rounds > 1))
        return gr_fail(error, GR_INVALID, "--benchmark_out holds one round only; use --save");
    if ((chosen->save || chosen->baseline) && !measures)
        return gr_fail(error, GR_INVALID, "--save and --baseline need benchmarks to be run");
    return !chosen->load || !chosen->save ||
           gr_fail(error, GR_INVALID, "with --load there is nothing new to --save");
}

bool gr_parse_bench_options(int argc, char **argv, gr_bench_options *chosen, gr_error *error) {
    argv[argc] = NULL; // Google Benchmark has closed up the list, but not ended it
    return gr_parse_options(table, argv + (argc > 0), chosen, NULL, error) &&
           check_together(chosen, error);
}
