// Lists the benchmarks, and prepares them one at a time.
#include "harness/bench/suite.h"

#include "base/alloc.h"
#include "harness/stages.h"

#include <stdio.h>
#include <string.h>

typedef struct selection {
    const char *device; // or NULL for all
    gr_target *targets;
    size_t count, capacity;
    char seen[256]; // the names of all devices, each as " name"
} selection;

static void note_device(selection *self, const char *name) {
    size_t length = strlen(name);
    for (const char *at = self->seen; (at = strchr(at, ' ')); at++)
        if (strncmp(at + 1, name, length) == 0 && (at[1 + length] == ' ' || !at[1 + length]))
            return;
    size_t used = strlen(self->seen);
    snprintf(self->seen + used, sizeof self->seen - used, " %s", name);
}

static bool select_stage(gr_suite *suite, selection *self, const gr_stage *stage, gr_error *error) {
    gr_target targets[GR_MAX_STAGE_DEVICES];
    int count = gr_stage_targets(stage, targets);
    for (int i = 0; i < count; i++) {
        const gr_stage_device *device = &targets[i].device;
        if (!device->unavailable[0])
            note_device(self, device->name);
        if (self->device && strcmp(self->device, device->name) != 0)
            continue;
        if (device->unavailable[0]) {
            fprintf(stderr, "gradus-bench: skipping %s on %s: %s\n", stage->chapter, device->name,
                    device->unavailable);
            suite->skips++;
            continue;
        }
        gr_target *grown = gr_grow(self->targets, &self->capacity, self->count + 1, sizeof *grown);
        if (!grown)
            return gr_fail(error, GR_NO_MEMORY, "out of memory");
        self->targets = grown;
        targets[i].oracle = gr_oracle_stage ? gr_oracle_stage->oracle : NULL;
        grown[self->count++] = targets[i];
    }
    return true;
}

static bool select_targets(gr_suite *suite, selection *self, gr_error *error) {
    for (const gr_stage_entry *entry = gr_stages; entry->chapter; entry++) {
        if (!entry->stage) {
            fprintf(stderr, "gradus-bench: skipping %s: %s\n", entry->chapter, entry->reason);
            suite->skips++;
        } else if (!select_stage(suite, self, entry->stage, error)) {
            return false;
        }
    }
    if (self->count == 0 && self->device)
        return gr_fail(error, GR_DEVICE, "no stage can run on '%s'; the devices here are:%s",
                       self->device, self->seen);
    return self->count > 0 || gr_fail(error, GR_DEVICE, "no stage could run");
}

bool gr_suite_init(gr_suite *suite, const char *device, gr_error *error) {
    *suite = (gr_suite){0};
    selection chosen = {.device = device};
    bool ok = select_targets(suite, &chosen, error);
    for (const gr_workload *const *workload = gr_workloads; ok && *workload; workload++)
        for (size_t i = 0; ok && i < chosen.count; i++)
            if ((*workload)->offered(chosen.targets[i].stage))
                ok = (*workload)->list(&chosen.targets[i], &suite->cases, error);
    gr_free(chosen.targets);
    return ok;
}

static void release(gr_suite *suite) {
    if (suite->job)
        suite->job->destroy(suite->job);
    suite->job = NULL;
}

gr_job *gr_suite_prepare(gr_suite *suite, const gr_case *item) {
    if (item != suite->current) {
        release(suite);
        suite->current = item;
        suite->max_error = 0;
        suite->failure = (gr_error){0};
        suite->job = item->workload->prepare(item, &suite->max_error, &suite->failure);
    }
    return suite->job;
}

void gr_suite_free(gr_suite *suite) {
    release(suite);
    gr_free(suite->cases.items);
}
