// The page's charts, from the ladders of matrix products on real devices.
#include "harness/report/chart.h"
#include "harness/report/sections.h"

#include <math.h>
#include <string.h>

// A ladder whose rungs each have a precision names it after the rung's idea.
static bool has_short_inputs(const gr_record *record) {
    return strstr(record->rung, "f16") || strstr(record->rung, "tf32");
}

static bool is_timed(const gr_record *record, const char *workload, const char *device) {
    return strcmp(record->workload, workload) == 0 && strcmp(record->device, device) == 0 &&
           !record->emulated && !has_short_inputs(record);
}

// The fastest of our own rungs at the next size above `size`, or NULL.
static const gr_record *best_above(const gr_results *results, const char *workload,
                                   const char *device, int64_t size) {
    const gr_record *best = NULL;
    GR_EACH_RECORD (record, results)
        if (is_timed(record, workload, device) && !record->is_baseline && record->size > size &&
            (!best || record->size < best->size ||
             (record->size == best->size && record->seconds < best->seconds)))
            best = record;
    return best;
}

#define EACH_BEST(record, results, workload, device)                                     \
    for (const gr_record *(record) = best_above(results, workload, device, 0); (record); \
         (record) = best_above(results, workload, device, (record)->size))

// One record stands for each device that has such a ladder.
static bool stands_for_device(const gr_results *results, const gr_record *record) {
    const gr_record *first = best_above(results, "gemm", record->device, 0);
    return first && record == first;
}

// ---- The CPU against the GPU

static double with_transfers(const gr_record *record) {
    return record->seconds + record->upload + record->download;
}

static void add_times(gr_chart *chart, const gr_results *results, const char *device,
                      bool transfers) {
    gr_line line = {.dashed = transfers};
    snprintf(line.name, sizeof line.name, "%s%s (%s)", device,
             transfers ? " with its transfers" : "", gr_source_of(results));
    EACH_BEST (record, results, "gemm", device)
        gr_add_point(&line, (double)record->size,
                     1e3 * (transfers ? with_transfers(record) : record->seconds));
    gr_add_line(chart, &line);
}

// The size from which on the GPU wins at all that both have.
static void write_crossover(FILE *out, const gr_results *host, const gr_results *card,
                            const char *device, bool transfers) {
    int64_t from = 0, least = 0, most = 0;
    EACH_BEST (gpu, card, "gemm", device) {
        const gr_record *cpu = best_above(host, "gemm", "cpu", gpu->size - 1);
        if (!cpu || cpu->size != gpu->size)
            continue;
        least = least ? least : gpu->size;
        most = gpu->size;
        bool wins = (transfers ? with_transfers(gpu) : gpu->seconds) < cpu->seconds;
        from = !wins ? 0 : from ? from : gpu->size;
    }
    if (!most)
        fputs("<td>no size in common", out);
    else if (!from)
        fprintf(out, "<td>not up to %lld", (long long)most);
    else
        fprintf(out, "<td>%lld%s", (long long)from, from == least ? " or less" : "");
}

static void write_crossovers(FILE *out, const gr_results *results, int count,
                             const gr_results *card, const char *device) {
    const gr_record *largest = NULL;
    EACH_BEST (record, card, "gemm", device)
        largest = record;
    for (const gr_results *host = results; largest && host < results + count; host++) {
        gr_write_html(out, "<tr><td>% <small>%</small><td>cpu <small>%</small>", device,
                      gr_source_of(card), gr_source_of(host));
        write_crossover(out, host, card, device, false);
        write_crossover(out, host, card, device, true);
        fprintf(out, "<td>%.0f%% at %lld\n", 100 * (1 - largest->seconds / with_transfers(largest)),
                (long long)largest->size);
    }
}

void gr_write_duel(FILE *out, const gr_results *results, int count) {
    gr_chart chart = {.x_label = "side of the matrices", .y_label = "milliseconds"};
    bool any_gpu = false;
    for (const gr_results *r = results; r < results + count; r++)
        GR_EACH_RECORD (record, r) {
            if (!stands_for_device(r, record))
                continue;
            add_times(&chart, r, record->device, false);
            if (gr_is_on_gpu(record))
                add_times(&chart, r, record->device, any_gpu = true);
        }
    fputs("<h2>CPU against GPU</h2>\n<p>Each device's fastest GEMM in f32.\n", out);
    if (!any_gpu)
        fputs("No GPU has been measured. <code>--merge</code> adds a file from "
              "<code>gpu-check</code>.\n",
              out);
    fputs("<p>\n", out);
    gr_write_chart(out, &chart);
    if (!any_gpu)
        return;
    fputs("<table>\n<tr><th>GPU<th>against<th>crossover<th>with transfers<th>time in transfers\n",
          out);
    for (const gr_results *r = results; r < results + count; r++)
        GR_EACH_RECORD (record, r)
            if (stands_for_device(r, record) && gr_is_on_gpu(record))
                write_crossovers(out, results, count, r, record->device);
    fputs("</table>\n", out);
}

// ---- Rooflines

// The CPU's are the harness's own loops. A GPU's are the most that any f32 GEMM or any pass over
// its largest array has reached.
static void find_ceilings(const gr_results *results, const char *device, double *flops,
                          double *bytes) {
    bool cpu = strcmp(device, "cpu") == 0;
    int64_t largest = 0;
    EACH_BEST (record, results, "reduce", device)
        largest = record->size;
    GR_EACH_RECORD (record, results) {
        if (is_timed(record, cpu ? "ceiling" : "gemm", device))
            *flops = fmax(*flops, record->flops);
        if (is_timed(record, cpu ? "ceiling" : "reduce", device) &&
            (cpu || record->size == largest))
            *bytes = fmax(*bytes, record->bytes);
    }
}

// A product of side n does 2n³ operations, and must move three matrices of 4n² bytes.
static void add_rung(gr_chart *chart, const gr_results *results, const gr_record *first) {
    gr_line line = {0};
    snprintf(line.name, sizeof line.name, "%s: %s", first->chapter, first->rung);
    GR_EACH_RECORD (record, results)
        if (is_timed(record, "gemm", first->device) &&
            strcmp(record->chapter, first->chapter) == 0 &&
            strcmp(record->rung, first->rung) == 0) {
            if (record < first)
                return;
            gr_add_point(&line, (double)record->size / 6, record->flops / 1e9);
        }
    if (line.count > 3) // which leaves out the chapters that have no ladder to speak of
        gr_add_line(chart, &line);
}

// Each token does two operations on a weight, which is moved once.
static void add_quantized(gr_chart *chart, const gr_results *results, const char *device) {
    gr_line line = {.name = "Q4_0 weights, tuned: one token, and a prompt"};
    double weight_bytes = (double)sizeof(gr_q4_block) / GR_BLOCK_LENGTH;
    GR_EACH_RECORD (record, results)
        if (is_timed(record, "quantized", device) && strcmp(record->rung, "tuned") == 0)
            gr_add_point(&line, 2 * (double)record->size / weight_bytes, record->flops / 1e9);
    gr_add_line(chart, &line);
}

static void write_roofline(FILE *out, const gr_results *results, const char *device) {
    double flops = 0, bytes = 0;
    find_ceilings(results, device, &flops, &bytes);
    gr_write_html(out, "<h3>% <small>%</small></h3>\n", device, gr_source_of(results));
    if (flops == 0 || bytes == 0) {
        fputs("<p>Its ceilings were not among the benchmarks that ran.\n", out);
        return;
    }
    gr_chart chart = {.x_label = "operations for each byte", .y_label = "GFLOP/s"};
    gr_line roof = {.dashed = true}, sum = {.name = "the fastest sum of an array"};
    snprintf(roof.name, sizeof roof.name, "the ceilings: %.0f GB/s and %.0f GFLOP/s", bytes / 1e9,
             flops / 1e9);
    double ridge = flops / bytes, left = fmin(0.1, ridge);
    gr_add_point(&roof, left, left * bytes / 1e9);
    gr_add_point(&roof, ridge, flops / 1e9);
    gr_add_point(&roof, fmax(1000, ridge), flops / 1e9);
    gr_add_line(&chart, &roof);
    GR_EACH_RECORD (record, results)
        if (is_timed(record, "gemm", device) && !record->is_baseline)
            add_rung(&chart, results, record);
    EACH_BEST (record, results, "reduce", device) {
        sum.count = 0;
        gr_add_point(&sum, 0.25, record->bytes / 4e9);
    }
    gr_add_line(&chart, &sum);
    add_quantized(&chart, results, device);
    gr_write_chart(out, &chart);
}

void gr_write_rooflines(FILE *out, const gr_results *results, int count) {
    fputs("<h2>Roofline</h2>\n<p>Each GEMM rung by size, under what its device was measured to do "
          "at best.\n"
          "The bytes are the fewest that a product must move. Quantized weights are multiplied as "
          "integers, and so can pass the ceiling of f32.\n",
          out);
    for (const gr_results *r = results; r < results + count; r++)
        GR_EACH_RECORD (record, r)
            if (stands_for_device(r, record))
                write_roofline(out, r, record->device);
}
