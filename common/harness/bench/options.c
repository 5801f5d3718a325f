// A table of gradus-bench's options.
#include "harness/bench/options.h"

#include "base/text.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

const char gr_bench_usage[] =
    "Usage: gradus-bench [OPTION]... [Google Benchmark's options]\n"
    "\n"
    "Checks, then times, every workload on every stage, device and rung.\n"
    "Names are workload/chapter/device/..., as in gemm/04-simd-gemm/cpu/packing/512.\n"
    "\n"
    "  --device D           run on this device only, or on several: cuda:0,vulkan:0\n"
    "  --sweep              add the GEMM sizes between powers of two, and the CPU's largest\n"
    "  --rounds N           time everything N times over (5; with --save or --baseline 30)\n"
    "  --save FILE          write the results as JSON, if all were right\n"
    "  --baseline FILE      exit 1 if anything is slower than in those results, or missing\n"
    "  --threshold PERCENT  what counts as slower (10 for a time, 1 for a count)\n"
    "  --chapter FOLDER     this is that chapter built alone; the baseline may have others too\n"
    "  --html FILE          write a page of charts\n"
    "  --merge FILE         add to it a file from gpu-check or --save; may be repeated\n"
    "  --load FILE          measure nothing, and take the results from this file\n"
    "  --strict             fail if a chapter or a device is skipped\n"
    "  --cpu-table          also time the CPU's side of the CPU against GPU table, whatever\n"
    "                       the device; the naive loop takes a minute or two\n"
    "  --stress SECONDS     only keep each GPU busy, check its results, and report its drift\n"
    "  --list-devices       only print name, emulated (yes or no), model and driver\n";

typedef enum kind { FLAG, TEXT, NUMBER, COUNT, MERGE } kind;

#define AT(field) offsetof(gr_bench_options, field)

static const struct option {
    const char *name;
    kind kind;
    size_t place;
} table[] = {
    {"--device", TEXT, AT(device)},       {"--chapter", TEXT, AT(chapter)},
    {"--save", TEXT, AT(save)},           {"--baseline", TEXT, AT(baseline)},
    {"--html", TEXT, AT(html)},           {"--load", TEXT, AT(load)},
    {"--merge", MERGE, AT(merges)},       {"--threshold", NUMBER, AT(threshold)},
    {"--rounds", COUNT, AT(rounds)},      {"--stress", NUMBER, AT(stress_seconds)},
    {"--strict", FLAG, AT(strict)},       {"--sweep", FLAG, AT(sweep)},
    {"--cpu-table", FLAG, AT(cpu_table)}, {"--list-devices", FLAG, AT(list_devices)},
};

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

static bool take_value(const struct option *option, const char *value, gr_bench_options *chosen,
                       gr_error *error) {
    void *field = (char *)chosen + option->place;
    if (!value || !*value)
        return gr_fail(error, GR_INVALID, "%s needs a value", option->name);
    if (option->kind == MERGE && chosen->merge_count == GR_MOST_MERGES)
        return gr_fail(error, GR_INVALID, "--merge takes up to %d files", GR_MOST_MERGES);
    if (option->kind == TEXT || option->kind == MERGE) {
        ((const char **)field)[option->kind == MERGE ? chosen->merge_count++ : 0] = value;
        return true;
    }
    double *number = field;
    bool whole = option->kind == COUNT;
    return (gr_parse_decimal(value, number) && *number > 0 && *number < 1e9 &&
            (!whole || *number == floor(*number))) ||
           gr_fail(error, GR_INVALID, "%s takes a %snumber above 0, not '%s'", option->name,
                   whole ? "whole " : "", value);
}

static bool check_together(const gr_bench_options *chosen, gr_error *error) {
    bool measures = !chosen->list_devices && !chosen->lists_only && chosen->stress_seconds == 0;
    if (chosen->threshold > 0 && !chosen->baseline)
        return gr_fail(error, GR_INVALID, "--threshold needs --baseline");
    if (chosen->merge_count > 0 && !chosen->html)
        return gr_fail(error, GR_INVALID, "--merge needs --html");
    if (chosen->has_out && (chosen->save || chosen->baseline || chosen->rounds > 1))
        return gr_fail(error, GR_INVALID, "--benchmark_out holds one round only; use --save");
    if ((chosen->save || chosen->baseline) && !measures)
        return gr_fail(error, GR_INVALID, "--save and --baseline need benchmarks to be run");
    return !chosen->load || !chosen->save ||
           gr_fail(error, GR_INVALID, "with --load there is nothing new to --save");
}

bool gr_parse_bench_options(int argc, char **argv, gr_bench_options *chosen, gr_error *error) {
    const struct option *end = table + sizeof table / sizeof *table;
    for (int i = 1; i < argc; i++) {
        const struct option *option = table;
        while (option < end && strcmp(argv[i], option->name) != 0 &&
               (option->kind == FLAG || !after_equals(argv[i], option->name)))
            option++;
        if (option == end)
            return gr_fail(error, GR_INVALID, "unknown option '%s'", argv[i]);
        const char *value = after_equals(argv[i], option->name);
        if (option->kind == FLAG)
            *(bool *)((char *)chosen + option->place) = true;
        else if (!take_value(option, value || ++i == argc ? value : argv[i], chosen, error))
            return false;
    }
    return check_together(chosen, error);
}
