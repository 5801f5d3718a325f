// A real device is judged by its times, and an emulated one by its counts, which repeat exactly.
#include "harness/report/gate.h"

#include "base/alloc.h"
#include "harness/report/statistics.h"

#include <math.h>
#include <regex.h>
#include <string.h>

static const double usual_time_threshold = 0.1, usual_count_threshold = 0.01;

// ---- What can be compared

static bool differs(const gr_gate *gate, const char *key) {
    return strcmp(gr_about(gate->baseline, key), gr_about(gate->results, key)) != 0;
}

// The driver follows the model's name, and a new one is something that a gate should notice.
static bool on_other_hardware(const gr_gate *gate, const gr_record *record) {
    const char *then = gr_about_device(gate->baseline, record->device);
    const char *now = gr_about_device(gate->results, record->device);
    size_t length = strcspn(then, ";");
    bool host_matters = !gr_is_on_gpu(record) || record->size == 0;
    return strcspn(now, ";") != length || strncmp(then, now, length) != 0 ||
           (host_matters && (differs(gate, "cpu") || differs(gate, "cpu_threads")));
}

static void name_difference(const char *what, const char *then, const char *now,
                            void (*say)(FILE *out, const char *line), FILE *out) {
    char line[640];
    snprintf(line, sizeof line, "The baseline is from %.60s: \"%.250s\", and this is \"%.250s\".",
             what, then, now);
    if (strcmp(then, now) != 0)
        say(out, line);
}

void gr_name_differences(const gr_gate *gate, void (*say)(FILE *out, const char *line), FILE *out) {
    static const char *const keys[][2] = {{"cpu", "other hardware, another CPU"},
                                          {"cpu_threads", "another number of threads"},
                                          {"compiler", "another compiler"},
                                          {"nvcc", "another nvcc"}};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        name_difference(keys[i][1], gr_about(gate->baseline, keys[i][0]),
                        gr_about(gate->results, keys[i][0]), say, out);
    for (size_t i = 0; i < gate->count; i++) {
        const char *device = gate->findings[i].before->device;
        size_t first = 0;
        while (strcmp(gate->findings[first].before->device, device) != 0)
            first++;
        char what[64];
        snprintf(what, sizeof what, "other hardware or driver as %s", device);
        if (first == i)
            name_difference(what, gr_about_device(gate->baseline, device),
                            gr_about_device(gate->results, device), say, out);
    }
}

// ---- One benchmark

// The counter that has grown most decides; if none has, the one that has shrunk most.
static void compare_counts(const gr_gate *gate, gr_finding *finding, const gr_record *now) {
    const gr_record *then = finding->before;
    unsigned counters = then->counted & ~(1U << GR_BYTES_ASKED);
    if (differs(gate, "nvcc")) // which lays out the same source in other instructions
        counters &= ~(1U << GR_INSTRUCTIONS | 1U << GR_DIVERGENT_BRANCHES);
    if (!counters || (counters & ~now->counted)) {
        finding->verdict = GR_NOT_COMPARED;
        finding->subject = "it has no counts";
        return;
    }
    for (int i = 0; i < GR_COUNTERS; i++) {
        double change =
            now->counters[i] == then->counters[i] ? 0 : now->counters[i] / then->counters[i] - 1;
        bool worse = finding->change > gate->count_threshold || change > gate->count_threshold;
        if (counters >> i & 1 &&
            (worse ? change > finding->change : fabs(change) > fabs(finding->change))) {
            finding->change = change;
            finding->subject = gr_counter_names[i];
        }
    }
    finding->subject = finding->subject ? finding->subject : "counts";
    finding->verdict = finding->change > gate->count_threshold    ? GR_WORSE
                       : finding->change < -gate->count_threshold ? GR_BETTER
                                                                  : GR_SAME;
}

static void compare_times(const gr_gate *gate, gr_finding *finding, const gr_record *now) {
    gr_shift shift = gr_compare_samples(finding->before, now, gate->time_threshold);
    finding->subject = shift.known ? "time" : "it has too few samples; use --rounds 10 or more";
    finding->change = shift.change;
    finding->suspect = shift.known && shift.change > gate->time_threshold;
    finding->verdict = !shift.known   ? GR_NOT_COMPARED
                       : shift.slower ? GR_WORSE
                       : shift.faster ? GR_BETTER
                                      : GR_SAME;
}

static gr_finding compare(const gr_gate *gate, const gr_record *then) {
    gr_finding finding = {.before = then};
    const gr_record *now = gr_find_record(gate->results, then->name);
    if (!now) {
        bool has_device = !gr_is_on_gpu(then) || *gr_about_device(gate->results, then->device);
        finding.verdict = GR_MISSING;
        finding.subject = has_device ? "it has vanished" : "its device is missing";
    } else if (then->emulated && now->emulated) {
        compare_counts(gate, &finding, now);
    } else if (then->emulated || now->emulated || on_other_hardware(gate, then)) {
        finding.verdict = GR_NOT_COMPARED;
        finding.subject = "its time is from other hardware";
    } else {
        compare_times(gate, &finding, now);
    }
    return finding;
}

// ---- All of them

// As Google Benchmark reads a filter: on the whole name, and a leading minus turns it round.
static bool is_selected(const gr_record *record, gr_selection selection, const regex_t *filter) {
    return !record->is_baseline && gr_device_is_listed(selection.devices, record->device) &&
           (!selection.has_chapter || selection.has_chapter(record->chapter)) &&
           (!filter ||
            (regexec(filter, record->whole_name, 0, NULL, 0) == 0) != (*selection.filter == '-'));
}

bool gr_judge(gr_gate *gate, const gr_results *baseline, const gr_results *results,
              gr_selection selection, double threshold, gr_error *error) {
    *gate = (gr_gate){baseline,
                      results,
                      threshold > 0 ? threshold : usual_time_threshold,
                      threshold > 0 ? threshold : usual_count_threshold,
                      gr_alloc(baseline->count, sizeof *gate->findings),
                      0};
    if (!gate->findings)
        return gr_no_memory(error);
    regex_t filter;
    const char *pattern = selection.filter;
    bool filters = pattern && *pattern && strcmp(pattern, "all") != 0;
    if (filters && regcomp(&filter, pattern + (*pattern == '-'), REG_EXTENDED | REG_NOSUB) != 0)
        return gr_fail(error, GR_INVALID, "the filter '%s' is no regular expression", pattern);
    for (size_t i = 0; i < baseline->count; i++)
        if (is_selected(&baseline->records[i], selection, filters ? &filter : NULL))
            gate->findings[gate->count++] = compare(gate, &baseline->records[i]);
    if (filters)
        regfree(&filter);
    return true;
}

bool gr_is_suspect(const gr_gate *gate, const char *name) {
    for (size_t i = 0; i < gate->count; i++)
        if (strcmp(gate->findings[i].before->name, name) == 0)
            return gate->findings[i].suspect;
    return false;
}

void gr_judge_again(gr_gate *gate, const gr_results *again) {
    for (gr_finding *finding = gate->findings; finding < gate->findings + gate->count; finding++) {
        const gr_record *now = gr_find_record(again, finding->before->name);
        if (finding->suspect && now)
            compare_times(gate, finding, now);
    }
}

void gr_free_gate(gr_gate *gate) {
    gr_free(gate->findings);
}

// ---- The verdict

const char *gr_verdict_name(gr_verdict verdict) {
    static const char *const names[] = {"same", "better", "REGRESSION", "MISSING", "NOT COMPARED"};
    return names[verdict];
}

void gr_describe_finding(const gr_finding *finding, char *text, size_t size) {
    if (finding->verdict > GR_WORSE)
        snprintf(text, size, "%s", finding->subject);
    else if (isinf(finding->change))
        snprintf(text, size, "%s, where there were none", finding->subject);
    else
        snprintf(text, size, "%+.1f%% %s", 100 * finding->change, finding->subject);
}

static size_t count_verdicts(const gr_gate *gate, gr_verdict verdict) {
    size_t count = 0;
    for (size_t i = 0; i < gate->count; i++)
        count += gate->findings[i].verdict == verdict;
    return count;
}

static void print_line(FILE *out, const char *line) {
    fprintf(out, "%s\n", line);
}

void gr_print_findings(FILE *out, const gr_gate *gate) {
    fprintf(out, "\nAgainst %s, of commit %s:\n", gate->baseline->path,
            gr_about(gate->baseline, "commit"));
    gr_name_differences(gate, print_line, out);
    for (gr_verdict verdict = GR_NOT_COMPARED; verdict > GR_SAME; verdict--)
        for (const gr_finding *finding = gate->findings; finding < gate->findings + gate->count;
             finding++) {
            char text[96];
            gr_describe_finding(finding, text, sizeof text);
            if (finding->verdict == verdict)
                fprintf(out, "%-12s %s: %s\n", gr_verdict_name(verdict), finding->before->name,
                        text);
        }
    fprintf(out, "%zu the same, %zu better, %zu worse, %zu missing, %zu not compared\n",
            count_verdicts(gate, GR_SAME), count_verdicts(gate, GR_BETTER),
            count_verdicts(gate, GR_WORSE), count_verdicts(gate, GR_MISSING),
            count_verdicts(gate, GR_NOT_COMPARED));
}

bool gr_gate_passes(const gr_gate *gate, gr_error *error) {
    static const char *const advice[] = {
        [GR_WORSE] = "",
        [GR_MISSING] = "; --device and --filter choose a part of the baseline",
        [GR_NOT_COMPARED] = "; save a baseline here, or choose an emulated --device"};
    if (gate->count == 0)
        return gr_fail(error, GR_INVALID, "nothing to compare: %s has none of these benchmarks",
                       gate->baseline->path);
    for (gr_verdict verdict = GR_WORSE; verdict <= GR_NOT_COMPARED; verdict++)
        for (const gr_finding *finding = gate->findings; finding < gate->findings + gate->count;
             finding++) {
            if (finding->verdict != verdict)
                continue;
            char text[96];
            gr_describe_finding(finding, text, sizeof text);
            size_t count = count_verdicts(gate, verdict);
            return gr_fail(error, GR_INVALID, "%s %s: %s (%zu in all)%s", gr_verdict_name(verdict),
                           finding->before->name, text, count, advice[verdict]);
        }
    return true;
}
