// The short tables that gradus-bench prints: devices, ladders, and the CPU against the GPU.
#include "harness/bench/suite.h"

#include "harness/workloads/gemm.h"

#include <inttypes.h>

enum { MOST_COLUMNS = 4 };

void gr_print_devices(FILE *out, const gr_suite *suite) {
    for (size_t i = 0; i < suite->target_count; i++) {
        const gr_target *target = &suite->targets[i];
        const gr_stage_device *device = &target->device;
        if (gr_suite_wants(suite, target) && gr_suite_is_last_on_device(suite, target))
            fprintf(out, "%s\t%s\t%s\t%s\n", device->name, device->emulated ? "yes" : "no",
                    *device->model ? device->model : "-", *device->driver ? device->driver : "-");
    }
}

// ---- One ladder on one target

enum { ANY = -1 };

typedef struct ladder {
    const gr_suite *suite;
    const gr_workload *workload;
    const gr_target *target;
} ladder;

// The first case after `item`, or from the start for NULL, that has a result. NULL after the last.
static const gr_case *next_case(const ladder *self, const gr_case *item) {
    const gr_cases *cases = &self->suite->cases;
    for (item = item ? item + 1 : cases->items; item < cases->items + cases->count; item++) {
        const gr_result *result = gr_suite_result(self->suite, item);
        if (item->rung && gr_case_is_on(item, self->workload, self->target) &&
            (result->seconds > 0 || result->counted))
            return item;
    }
    return NULL;
}

static const gr_case *find_case(const ladder *self, int rung, int64_t size) {
    const gr_case *item = next_case(self, NULL);
    while (item && (item->variant != rung || (size != ANY && item->size != size)))
        item = next_case(self, item);
    return item;
}

// The largest size with a result that is below `limit`, or 0.
static int64_t size_below(const ladder *self, int64_t limit) {
    int64_t largest = 0;
    for (const gr_case *item = NULL; (item = next_case(self, item));)
        if (item->size < limit && item->size > largest)
            largest = item->size;
    return largest;
}

static void print_counters(FILE *out, const ladder *self) {
    int64_t size = size_below(self, INT64_MAX);
    fprintf(out, "\n%s of size %" PRId64 ", %s on %s (emulated: counts, not times)\n%-20s",
            self->workload->name, size, self->target->stage->chapter, self->target->device.name,
            "rung");
    unsigned counted = gr_suite_result(self->suite, next_case(self, NULL))->counted;
    for (int i = 0; i < GR_COUNTERS; i++)
        if (counted >> i & 1)
            fprintf(out, "  %12s", gr_counter_names[i]);
    for (const gr_case *item = NULL; (item = next_case(self, item));) {
        if (item->size != size || item->is_baseline)
            continue;
        fprintf(out, "\n%-20s", item->rung);
        for (int i = 0; i < GR_COUNTERS; i++)
            if (counted >> i & 1)
                fprintf(out, "  %*" PRIu64, snprintf(NULL, 0, "%12s", gr_counter_names[i]),
                        gr_suite_result(self->suite, item)->counters[i]);
    }
    fputc('\n', out);
}

static void print_rate(FILE *out, const gr_suite *suite, const gr_case *item) {
    char rate[32] = "-", share[16] = "";
    if (item)
        snprintf(rate, sizeof rate, "%.1f", gr_suite_rate(suite, item) / 1e9);
    if (item && gr_suite_share(suite, item) > 0)
        snprintf(share, sizeof share, "%.1f%%", 100 * gr_suite_share(suite, item));
    fprintf(out, " %9s %6s", rate, share);
}

static void print_rates(FILE *out, const ladder *self) {
    const gr_case *baseline = gr_suite_baseline(self->suite, next_case(self, NULL));
    int last_rung = 0;
    for (const gr_case *item = NULL; (item = next_case(self, item));)
        last_rung = item->variant > last_rung ? item->variant : last_rung;
    if (!baseline && !self->target->device.gpu && last_rung == 0)
        return;
    int64_t sizes[MOST_COLUMNS]; // from the largest down
    int columns = 0;
    for (int64_t size = INT64_MAX; columns < MOST_COLUMNS && (size = size_below(self, size));)
        sizes[columns++] = size;

    fprintf(out, "\n%s, %s on %s: %s, %s%s", self->workload->name, self->target->stage->chapter,
            self->target->device.name, next_case(self, NULL)->bytes > 0 ? "GB/s" : "GFLOP/s",
            baseline ? "and the share of " : "with no baseline",
            !baseline          ? ""
            : baseline->inputs ? "the baseline at each precision"
                               : baseline->rung);
    if (baseline && !gr_case_is_on(baseline, self->workload, self->target))
        fprintf(out, " (%s on %s)", baseline->target.stage->chapter, baseline->target.device.name);
    fprintf(out, "\n%-20s", "rung");
    for (int i = columns - 1; i >= 0; i--)
        fprintf(out, " %9" PRId64 " %6s", sizes[i], "");
    for (int rung = 0; rung <= last_rung; rung++) {
        const gr_case *any = find_case(self, rung, ANY);
        if (any)
            fprintf(out, "\n%-20s", any->rung);
        for (int i = columns - 1; any && i >= 0; i--)
            print_rate(out, self->suite, find_case(self, rung, sizes[i]));
    }
    fputc('\n', out);
}

// ---- The CPU against the GPU

typedef enum duel_row { LOWEST_RUNG, FASTEST_RUNG, WITH_TRANSFERS } duel_row;

static const gr_result *duel_result(const ladder *self, duel_row row, int64_t size) {
    const gr_result *best = NULL;
    for (const gr_case *item = NULL; (item = next_case(self, item));) {
        const gr_result *result = gr_suite_result(self->suite, item);
        if (item->size == size && !item->is_baseline &&
            (row != LOWEST_RUNG || item->variant == 0) &&
            (!best || result->seconds < best->seconds))
            best = result;
    }
    return best;
}

// Returns whether every size had a result.
static bool print_duel_row(FILE *out, const gr_suite *suite, const gr_target *target,
                           duel_row row) {
    static const char *const LABELS[] = {"the naive loop", "best rung", "with transfers"};
    ladder self = {suite, &gr_gemm_workload, target};
    bool complete = true;
    fprintf(out, "%-16s %-9s %-15s", target->stage->chapter, target->device.name, LABELS[row]);
    for (int i = 0; i < GR_DUEL_SIZES; i++) {
        const gr_result *result = duel_result(&self, row, gr_duel_sizes[i]);
        if (result) {
            double transfers = row == WITH_TRANSFERS ? result->upload + result->download : 0;
            fprintf(out, " %11.3f", 1e3 * (result->seconds + transfers));
        } else {
            fprintf(out, " %11s", "-");
            complete = false;
        }
    }
    fputc('\n', out);
    return complete;
}

static void print_duel(FILE *out, const gr_suite *suite) {
    fprintf(out, "\n%-42s", "CPU against GPU: milliseconds for a GEMM");
    for (int i = 0; i < GR_DUEL_SIZES; i++)
        fprintf(out, " %11" PRId64, gr_duel_sizes[i]);
    fputc('\n', out);
    const gr_target *cpu = gr_suite_cpu(suite);
    bool complete = true, any_gpu = false;
    for (duel_row row = LOWEST_RUNG; cpu && row <= FASTEST_RUNG; row++)
        complete = print_duel_row(out, suite, cpu, row) && complete;
    for (size_t i = 0; i < suite->target_count; i++) {
        const gr_target *target = &suite->targets[i];
        if (gr_target_is_real_gpu(target) && gr_suite_wants(suite, target) &&
            !target->stage->mlp_inputs) {
            print_duel_row(out, suite, target, FASTEST_RUNG);
            print_duel_row(out, suite, target, WITH_TRANSFERS);
            any_gpu = true;
        }
    }
    if (!any_gpu)
        fputs("GPU: not yet measured on a GPU\n", out);
    if (!complete)
        fputs("--cpu-table fills in the CPU's rows, which takes a minute or two.\n", out);
}

void gr_print_tables(FILE *out, const gr_suite *suite) {
    bool any_gemm = false, any_gpu_stage = false;
    for (const gr_workload *const *workload = gr_workloads; *workload; workload++)
        for (size_t i = 0; i < suite->target_count; i++) {
            ladder self = {suite, *workload, &suite->targets[i]};
            any_gpu_stage = any_gpu_stage || self.target->device.gpu;
            if (!next_case(&self, NULL))
                continue;
            any_gemm = any_gemm || *workload == &gr_gemm_workload;
            if (self.target->device.emulated)
                print_counters(out, &self);
            else
                print_rates(out, &self);
        }
    if (any_gemm && any_gpu_stage)
        print_duel(out, suite);
}
