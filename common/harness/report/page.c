// The page, and its tables.
#include "harness/report/page.h"

#include "base/file.h"
#include "base/svg.h"
#include "harness/report/sections.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

static const char head[] =
    "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<title>Gradus benchmarks</title>\n<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:78em;margin:2em auto;padding:0 "
    "1em;color:#222;background:#fff}\n"
    "h2{margin-top:1.8em;border-bottom:1px solid #ccc}h3{font-size:1em;margin:1.4em 0 .3em}\n"
    "table{border-collapse:collapse;display:block;overflow-x:auto;font-variant-numeric:tabular-"
    "nums}\n"
    "th,td{padding:.15em .7em;text-align:right;white-space:nowrap;border-bottom:1px solid #eee}\n"
    "th:first-child,td:first-child,.text td,.text th{text-align:left}small{color:#666}\n"
    ".bar{display:block;height:.8em;background:#0072b2}.bad{color:#b00020;font-weight:bold}\n"
    "svg{max-width:48em;font-size:12px}.grid{stroke:#e4e4e4}\n"
    ".legend{list-style:none;margin:0;font-size:.9em}.legend "
    "i{display:inline-block;width:2em;margin:0 .5em .25em 0}\n"
    "</style>\n<h1>Gradus benchmarks</h1>\n"
    "<p>Every result was checked before it was timed, and a time is that of the fastest sample. An "
    "emulated\n"
    "device has counts and no times.\n";

void gr_write_html(FILE *out, const char *html, ...) {
    va_list texts;
    va_start(texts, html);
    for (; *html; html++)
        if (*html == '%')
            gr_svg_write_text(out, va_arg(texts, const char *));
        else
            fputc(*html, out);
    va_end(texts);
}

const char *gr_source_of(const gr_results *results) {
    const char *slash = results->path ? strrchr(results->path, '/') : NULL;
    return slash ? slash + 1 : results->path ? results->path : "this run";
}

static bool same_place(const gr_record *a, const gr_record *b) {
    return strcmp(a->chapter, b->chapter) == 0 && strcmp(a->device, b->device) == 0;
}

static bool same_ladder(const gr_record *a, const gr_record *b) {
    return same_place(a, b) && strcmp(a->workload, b->workload) == 0 && a->size > 0 && b->size > 0;
}

static bool same_rung(const gr_record *a, const gr_record *b) {
    return same_ladder(a, b) && strcmp(a->rung, b->rung) == 0;
}

static bool same_device(const gr_record *a, const gr_record *b) {
    return strcmp(a->device, b->device) == 0;
}

static bool is_first(const gr_results *results, const gr_record *record,
                     bool (*same)(const gr_record *a, const gr_record *b)) {
    const gr_record *first = results->records;
    while (first < record && !same(first, record))
        first++;
    return first == record && same(record, record);
}

static void write_machines(FILE *out, const gr_results *results, int count) {
    fputs("<table class='text'>\n", out);
    for (const gr_results *r = results; r < results + count; r++) {
        gr_write_html(
            out, "<tr><th>%<td>commit %, on %\n<tr><td><td>%; % threads\n<tr><td><td>%; nvcc %\n",
            gr_source_of(r), gr_about(r, "commit"), gr_about(r, "date"), gr_about(r, "cpu"),
            gr_about(r, "cpu_threads"), gr_about(r, "compiler"), gr_about(r, "nvcc"));
        GR_EACH_RECORD (record, r)
            if (gr_is_on_gpu(record) && is_first(r, record, same_device))
                gr_write_html(out, "<tr><td><td>%: %%\n", record->device,
                              gr_about_device(r, record->device),
                              record->emulated ? " (emulated)" : "");
    }
    fputs("</table>\n", out);
}

// ---- The change from the baseline

static void write_paragraph(FILE *out, const char *line) {
    gr_write_html(out, "<p>%\n", line);
}

static void write_findings(FILE *out, const gr_gate *gate, gr_verdict least, gr_verdict most) {
    fputs("<table class='text'>\n", out);
    for (int verdict = (int)most; verdict >= (int)least; verdict--)
        for (const gr_finding *f = gate->findings; f < gate->findings + gate->count; f++) {
            char text[96];
            gr_describe_finding(f, text, sizeof text);
            if ((int)f->verdict == verdict)
                gr_write_html(out,
                              verdict > GR_BETTER ? "<tr><td class='bad'>%<td>%<td>%\n"
                                                  : "<tr><td>%<td>%<td>%\n",
                              gr_verdict_name(f->verdict), f->before->name, text);
        }
    fputs("</table>\n", out);
}

static void write_change(FILE *out, const gr_gate *gate) {
    gr_write_html(
        out,
        "<h2>The change from the baseline</h2>\n<p>Against %, of commit %, the gate <b>%</b>.\n",
        gr_source_of(gate->baseline), gr_about(gate->baseline, "commit"),
        gr_gate_passes(gate, &(gr_error){0}) ? "passes" : "fails");
    gr_name_differences(gate, write_paragraph, out);
    write_findings(out, gate, GR_BETTER, GR_NOT_COMPARED);
    fputs(
        "<details><summary>Those that did not change beyond the threshold or the noise</summary>\n",
        out);
    write_findings(out, gate, GR_SAME, GR_SAME);
    fputs("</details>\n", out);
}

// ---- The climb

// The work is a ladder's size, or else the rest of a name.
typedef struct climb {
    const char *title, *workload, *rest;
    int64_t size;
} climb;

static bool climbs(const climb *c, const gr_record *record) {
    return strcmp(record->workload, c->workload) == 0 && !record->is_baseline &&
           !record->emulated &&
           (c->rest ? strcmp(record->rest, c->rest) == 0 : record->size == c->size);
}

static bool is_best_there(const climb *c, const gr_results *results, const gr_record *record) {
    GR_EACH_RECORD (other, results)
        if (climbs(c, other) && same_place(other, record) && other->seconds < record->seconds)
            return false;
    return climbs(c, record);
}

static void write_climb(FILE *out, const climb *c, const gr_results *results) {
    double slowest = 0, fastest = INFINITY;
    GR_EACH_RECORD (record, results)
        if (is_best_there(c, results, record))
            slowest = fmax(slowest, record->seconds), fastest = fmin(fastest, record->seconds);
    if (slowest == 0)
        return;
    gr_write_html(
        out,
        "<h3>% <small>%</small></h3>\n<table>\n<tr><th>chapter<th>device<th>time<th>speed-up<th>\n",
        c->title, gr_source_of(results));
    GR_EACH_RECORD (record, results) {
        if (!is_best_there(c, results, record))
            continue;
        bool brief = record->seconds < 1e-3;
        gr_write_html(out, "<tr><td>% <small>%</small><td>%", record->chapter, record->rung,
                      record->device);
        fprintf(out, "<td>%.4g %s<td>%.1f<td><span class='bar' style='width:%.0fpx'></span>\n",
                record->seconds * (brief ? 1e6 : 1e3), brief ? "µs" : "ms",
                slowest / record->seconds,
                4 + 300 * log(slowest / record->seconds) / fmax(log(slowest / fastest), log(10)));
    }
    fputs("</table>\n", out);
}

static void write_climbs(FILE *out, const gr_results *results, int count) {
    static const climb all[] = {
        {"A product of 32 × 32 matrices", "gemm", NULL, 32},
        {"An SGD step of 784-256-10", "mlp", "sgd/784-256-10", 0},
        {"GELU of 4096 × 1024, forward and backward", "chain", "gelu/4096x1024", 0},
        {"A step of a small GPT", "transformer", "2-layers-32-wide", 0},
    };
    fputs("<h2>The climb</h2>\n<p>The same work in each chapter that can do it. Bars are "
          "logarithmic.\n",
          out);
    for (const gr_results *r = results; r < results + count; r++)
        for (size_t i = 0; i < sizeof all / sizeof *all; i++)
            write_climb(out, &all[i], r);
}

// ---- Ladders

// The next size of this ladder above `size`, or 0.
static int64_t size_above(const gr_results *results, const gr_record *ladder, int64_t size) {
    int64_t next = 0;
    GR_EACH_RECORD (record, results)
        if (same_ladder(record, ladder) && record->size > size && (!next || record->size < next))
            next = record->size;
    return next;
}

static void write_rate(FILE *out, const gr_results *results, const gr_record *rung, int64_t size) {
    fputs("<td>", out);
    GR_EACH_RECORD (record, results) {
        if (!same_rung(record, rung) || record->size != size)
            continue;
        double rate = (record->bytes > 0 ? record->bytes : record->flops) / 1e9;
        fprintf(out, rate < 1 ? "%.2g" : "%.1f", rate);
        if (record->share > 0)
            fprintf(out, " <small>%.0f%%</small>", 100 * record->share);
    }
}

static void write_rates(FILE *out, const gr_results *results, const gr_record *ladder) {
    fprintf(out, "<tr><th>%s, and the share of the baseline",
            ladder->bytes > 0 ? "GB/s" : "GFLOP/s");
    for (int64_t size = 0; (size = size_above(results, ladder, size));)
        fprintf(out, "<th>%lld", (long long)size);
    GR_EACH_RECORD (rung, results) {
        if (!same_ladder(rung, ladder) || !is_first(results, rung, same_rung))
            continue;
        gr_write_html(out, "\n<tr><td>% <small>%</small>", rung->rung,
                      rung->is_baseline ? "baseline" : "");
        for (int64_t size = 0; (size = size_above(results, ladder, size));)
            write_rate(out, results, rung, size);
    }
}

static void write_counts(FILE *out, const gr_results *results, const gr_record *ladder) {
    int64_t size = ladder->size;
    while (size_above(results, ladder, size))
        size = size_above(results, ladder, size);
    fprintf(out, "<tr><th>emulated, at size %lld", (long long)size);
    for (int i = 0; i < GR_COUNTERS; i++)
        if (ladder->counted >> i & 1)
            fprintf(out, "<th>%s", gr_counter_names[i]);
    GR_EACH_RECORD (record, results) {
        if (!same_ladder(record, ladder) || record->size != size)
            continue;
        gr_write_html(out, "\n<tr><td>%", record->rung);
        for (int i = 0; i < GR_COUNTERS; i++)
            if (ladder->counted >> i & 1)
                fprintf(out, "<td>%.0f", record->counters[i]);
    }
}

static void write_ladders(FILE *out, const gr_results *results, int count) {
    fputs("<h2>Ladders</h2>\n", out);
    for (const gr_results *r = results; r < results + count; r++)
        GR_EACH_RECORD (ladder, r) {
            if (!is_first(r, ladder, same_ladder))
                continue;
            gr_write_html(out, "<h3>%: % on % <small>%</small></h3>\n<table>\n", ladder->chapter,
                          ladder->workload, ladder->device, gr_source_of(r));
            (ladder->emulated ? write_counts : write_rates)(out, r, ladder);
            fputs("\n</table>\n", out);
        }
}

// ---- Errors

// The first by name that comes after `last`, or NULL.
static const char *next_chapter(const gr_results *results, const char *last) {
    const char *next = NULL;
    GR_EACH_RECORD (record, results)
        if (strcmp(record->chapter, last) > 0 && (!next || strcmp(record->chapter, next) < 0))
            next = record->chapter;
    return next;
}

static void write_errors(FILE *out, const gr_results *results, int count) {
    static const char *const workloads[] = {"gradient",  "gemm", "reduce", "attention",
                                            "quantized", "mlp",  "chain",  "transformer"};
    enum { WORKLOADS = sizeof workloads / sizeof *workloads };
    fputs("<h2>Errors</h2>\n<p>The largest in each stage, against "
          "f64.\n<table>\n<tr><th>chapter<th>device",
          out);
    for (int i = 0; i < WORKLOADS; i++)
        fprintf(out, "<th>%s", workloads[i]);
    for (const gr_results *r = results; r < results + count; r++)
        for (const char *chapter = next_chapter(r, ""); chapter; chapter = next_chapter(r, chapter))
            GR_EACH_RECORD (place, r) {
                if (strcmp(place->chapter, chapter) != 0 || !is_first(r, place, same_place) ||
                    strcmp(place->workload, "ceiling") == 0)
                    continue;
                gr_write_html(out, "\n<tr><td>% <small>%</small><td>%", place->chapter,
                              count > 1 ? gr_source_of(r) : "", place->device);
                for (int i = 0; i < WORKLOADS; i++) {
                    double largest = -1;
                    GR_EACH_RECORD (record, r)
                        if (same_place(record, place) &&
                            strcmp(record->workload, workloads[i]) == 0 && !record->is_baseline)
                            largest = fmax(largest, record->max_error);
                    fputs("<td>", out);
                    if (largest >= 0)
                        fprintf(out, "%.1e", largest);
                }
            }
    fputs("\n</table>\n", out);
}

bool gr_write_page(const char *path, const gr_results *results, int count, const gr_gate *gate,
                   gr_error *error) {
    gr_output page;
    if (!gr_output_open(&page, path, error))
        return false;
    FILE *out = page.stream;
    fputs(head, out);
    write_machines(out, results, count);
    if (gate)
        write_change(out, gate);
    write_climbs(out, results, count);
    write_ladders(out, results, count);
    gr_write_duel(out, results, count);
    gr_write_rooflines(out, results, count);
    write_errors(out, results, count);
    fputs("</html>\n", out);
    return gr_output_commit(&page, error);
}
