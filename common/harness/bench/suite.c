// Lists the benchmarks, and prepares them one at a time.
#include "harness/bench/suite.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "harness/bench/costs.h"
#include "harness/check.h"
#include "harness/stages.h"
#include "harness/workloads/gemm.h"

#include <stdio.h>
#include <string.h>

static const double CHEAP_SECONDS = 0.05;
const int64_t gr_duel_sizes[GR_DUEL_SIZES] = {512, 1024, 2048};

// Whether a list of names, with commas between them, starts with this one.
static bool starts_with(const char *list, const char *name) {
    size_t length = strcspn(list, ",");
    return length == strlen(name) && strncmp(list, name, length) == 0;
}

static const char *after_first(const char *list) {
    const char *comma = strchr(list, ',');
    return comma ? comma + 1 : NULL;
}

bool gr_suite_wants(const gr_suite *suite, const gr_target *target) {
    return gr_device_is_listed(suite->device, target->device.name);
}

bool gr_suite_is_last_on_device(const gr_suite *suite, const gr_target *target) {
    for (const gr_target *later = target + 1; later < suite->targets + suite->target_count; later++)
        if (strcmp(later->device.name, target->device.name) == 0)
            return false;
    return true;
}

static void note_absence(gr_suite *suite, const gr_target *target) {
    if (!gr_suite_wants(suite, target) || (target->device.spare && !suite->device))
        return;
    fprintf(stderr, "gradus-bench: skipping %s on %s: %s\n", target->stage->chapter,
            target->device.name, target->device.unavailable);
    suite->skips++;
}

static void add_stage(gr_suite *suite, const gr_stage *stage) {
    gr_target targets[GR_MAX_STAGE_DEVICES];
    int count = gr_stage_targets(stage, targets);
    for (gr_target *target = targets; target < targets + count; target++) {
        target->oracle = gr_oracle_stage ? gr_oracle_stage->oracle : NULL;
        if (target->device.unavailable[0])
            note_absence(suite, target);
        else
            suite->targets[suite->target_count++] = *target;
    }
}

static bool has_first_device(const gr_suite *suite, const char *list, gr_error *error) {
    char names[256] = "";
    for (size_t i = 0; i < suite->target_count; i++) {
        const gr_target *target = &suite->targets[i];
        if (starts_with(list, target->device.name))
            return true;
        size_t used = strlen(names);
        if (gr_suite_is_last_on_device(suite, target))
            snprintf(names + used, sizeof names - used, " %s", target->device.name);
    }
    return gr_fail(error, GR_DEVICE, "no stage can run on '%.*s'; the devices here are:%s",
                   (int)strcspn(list, ","), list, names);
}

bool gr_suite_init(gr_suite *suite, const char *device, gr_error *error) {
    int64_t chapters = 0;
    while (gr_stages[chapters].chapter)
        chapters++;
    *suite = (gr_suite){.device = device};
    suite->targets = gr_check_alloc(chapters * GR_MAX_STAGE_DEVICES, sizeof(gr_target), error);
    if (!suite->targets)
        return false;
    for (const gr_stage_entry *entry = gr_stages; entry->chapter; entry++) {
        if (entry->stage) {
            add_stage(suite, entry->stage);
        } else {
            fprintf(stderr, "gradus-bench: skipping %s: %s\n", entry->chapter, entry->reason);
            suite->skips++;
        }
    }
    for (const char *rest = device; rest; rest = after_first(rest))
        if (!has_first_device(suite, rest, error))
            return false;
    return suite->target_count > 0 || gr_fail(error, GR_DEVICE, "no stage could run");
}

const gr_target *gr_suite_cpu(const gr_suite *suite) {
    const gr_target *last = NULL;
    for (size_t i = 0; i < suite->target_count; i++) {
        const gr_target *target = &suite->targets[i];
        if (!target->device.gpu && gr_target_is_fast(target) &&
            gr_gemm_workload.offered(target->stage))
            last = target;
    }
    return last;
}

bool gr_case_is_on(const gr_case *item, const gr_workload *workload, const gr_target *target) {
    return item->workload == workload && item->target.stage == target->stage &&
           strcmp(item->target.device.name, target->device.name) == 0;
}

static bool add_if_new(gr_cases *cases, gr_case item, gr_error *error) {
    for (const gr_case *old = cases->items; old && old < cases->items + cases->count; old++)
        if (gr_case_is_on(old, item.workload, &item.target) && old->variant == item.variant &&
            old->size == item.size)
            return true;
    return gr_cases_add(cases, item, error);
}

static bool list_cpu_duel(gr_suite *suite, gr_error *error) {
    const gr_target *cpu = gr_suite_cpu(suite);
    if (!cpu)
        return gr_fail(error, GR_UNSUPPORTED, "no stage has a GEMM ladder on the CPU");
    for (int i = 0; i < GR_DUEL_SIZES; i++) {
        gr_case naive = gr_gemm_case(cpu, 0, gr_duel_sizes[i]);
        naive.once = true;
        gr_case best = gr_gemm_case(cpu, gr_top_gemm_rung(cpu), gr_duel_sizes[i]);
        if (!add_if_new(&suite->cases, naive, error) || !add_if_new(&suite->cases, best, error))
            return false;
    }
    return true;
}

// A baseline goes before its ladder, so that each rung's share is known when it is reported.
static void put_baselines_first(gr_case *items, size_t count) {
    size_t placed = 0;
    for (size_t i = 0; i < count; i++)
        if (items[i].is_baseline) {
            gr_case baseline = items[i];
            memmove(items + placed + 1, items + placed, (i - placed) * sizeof *items);
            items[placed++] = baseline;
        }
}

static void drop_extras(gr_cases *cases, size_t first) {
    size_t count = cases->count;
    cases->count = first;
    for (size_t i = first; i < count; i++)
        if (!cases->items[i].extra)
            cases->items[cases->count++] = cases->items[i];
}

bool gr_suite_list(gr_suite *suite, bool sweep, bool cpu_duel, gr_error *error) {
    gr_cases *cases = &suite->cases;
    for (const gr_workload *const *workload = gr_workloads; *workload; workload++)
        for (size_t i = 0; i < suite->target_count; i++) {
            const gr_target *target = &suite->targets[i];
            if (!gr_suite_wants(suite, target) || !(*workload)->offered(target->stage))
                continue;
            size_t first = cases->count;
            if (!(*workload)->list(target, cases, error))
                return false;
            if (!sweep)
                drop_extras(cases, first);
            if (cases->count > first)
                put_baselines_first(cases->items + first, cases->count - first);
        }
    for (const gr_target *target = suite->targets; target < suite->targets + suite->target_count;
         target++)
        if (gr_suite_wants(suite, target) && !gr_list_costs(target, cases, error))
            return false;
    if (cpu_duel && !list_cpu_duel(suite, error))
        return false;
    if (gr_device_is_listed(suite->device, "cpu") && !gr_list_ceilings(cases, error))
        return false;
    suite->results = gr_check_alloc((int64_t)cases->count, sizeof *suite->results, error);
    for (size_t i = 0; suite->results && i < cases->count; i++)
        suite->results[i].wanted = true;
    return suite->results != NULL;
}

gr_result *gr_suite_result(const gr_suite *suite, const gr_case *item) {
    return &suite->results[item - suite->cases.items];
}

double gr_suite_rate(const gr_suite *suite, const gr_case *item) {
    double seconds = gr_suite_result(suite, item)->seconds;
    return seconds > 0 ? (item->bytes > 0 ? item->bytes : item->flops) / seconds : 0;
}

static bool on_same_model(const gr_case *one, const gr_case *other) {
    const char *model = one->target.device.model;
    return *model && strcmp(model, other->target.device.model) == 0;
}

const gr_case *gr_suite_baseline(const gr_suite *suite, const gr_case *item) {
    const gr_case *borrowed = NULL;
    bool has_own = false;
    for (size_t i = 0; item->rung && i < suite->cases.count; i++) {
        const gr_case *other = &suite->cases.items[i];
        if (!other->is_baseline || other->workload != item->workload ||
            other->inputs != item->inputs)
            continue;
        bool own = gr_case_is_on(other, item->workload, &item->target);
        has_own = has_own || own;
        if (gr_suite_rate(suite, other) == 0)
            continue;
        if (own)
            return other;
        if (!borrowed && on_same_model(item, other))
            borrowed = other;
    }
    return has_own ? NULL : borrowed;
}

double gr_suite_share(const gr_suite *suite, const gr_case *item) {
    const gr_case *baseline = gr_suite_baseline(suite, item);
    for (size_t i = 0; baseline && i < suite->cases.count; i++) {
        const gr_case *other = &suite->cases.items[i];
        if (other->is_baseline && gr_case_is_on(other, item->workload, &baseline->target) &&
            other->size == item->size && other->inputs == item->inputs &&
            gr_suite_rate(suite, other) > 0)
            return gr_suite_rate(suite, item) / gr_suite_rate(suite, other);
    }
    return 0;
}

static void release(gr_job **job) {
    if (*job)
        (*job)->destroy(*job);
    *job = NULL;
}

void gr_suite_end_round(gr_suite *suite) {
    gr_result *last = suite->current ? gr_suite_result(suite, suite->current) : NULL;
    if (last && !last->kept)
        release(&last->job);
    suite->current = NULL;
}

// A job is made anew for each round where that is cheap, so that no sample owes its time to one
// lucky layout of memory. On a GPU only one is held, since each may fill it.
gr_job *gr_suite_prepare(gr_suite *suite, const gr_case *item) {
    gr_result *result = gr_suite_result(suite, item);
    if (item == suite->current)
        return result->job;
    gr_suite_end_round(suite);
    suite->current = item;
    suite->failure = (gr_error){0};
    if (!result->job) {
        double start = gr_seconds();
        result->job = item->workload->prepare(item, &result->max_error, &suite->failure);
        result->kept = !item->target.device.gpu && gr_seconds() - start > CHEAP_SECONDS;
    }
    return result->job;
}

void gr_suite_release_all(gr_suite *suite) {
    for (size_t i = 0; suite->results && i < suite->cases.count; i++)
        release(&suite->results[i].job);
    release(&suite->reference_job);
    suite->current = suite->reference = NULL;
}

void gr_suite_free(gr_suite *suite) {
    gr_suite_release_all(suite);
    gr_free(suite->results);
    gr_free(suite->cases.items);
    gr_free(suite->targets);
}
