// Tests one stage, which CMake names as GR_STAGE, on all of its workloads, rungs and devices.
// The arguments narrow that down: [DEVICE [WORKLOAD...]]. GRADUS_HARDWARE_ONLY skips emulators.
// GR_ORACLE names the oracle stage, from its chapter on.
#include "harness/workloads/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const gr_stage GR_STAGE;

static const gr_oracle *find_oracle(void) {
#ifdef GR_ORACLE
    extern const gr_stage
        GR_ORACLE; // NOLINT(readability-redundant-declaration): it may be GR_STAGE
    return GR_ORACLE.oracle;
#else
    return NULL;
#endif
}

enum { SKIPPED = 77 };

static bool is_offered(const char *name) {
    for (const gr_workload *const *workload = gr_workloads; *workload; workload++)
        if (strcmp((*workload)->name, name) == 0)
            return (*workload)->offered(&GR_STAGE);
    return false;
}

static bool is_wanted(const gr_workload *workload, int argc, char **argv) {
    for (int i = 2; i < argc; i++)
        if (strcmp(workload->name, argv[i]) == 0)
            return true;
    return argc <= 2 && workload->offered(&GR_STAGE);
}

int main(int argc, char **argv) {
    const char *only = argc > 1 ? argv[1] : NULL;
    for (int i = 2; i < argc; i++)
        if (!is_offered(argv[i])) {
            printf("%s has no workload '%s'\n", GR_STAGE.chapter, argv[i]);
            return 1;
        }
    gr_target targets[GR_MAX_STAGE_DEVICES];
    int count = gr_stage_targets(&GR_STAGE, targets);
    int passed = 0;
    int failed = 0;
    int skipped = 0;
    for (gr_target *target = targets; target < targets + count; target++) {
        if (only && strcmp(only, target->device.name) != 0)
            continue;
        target->oracle = find_oracle();
        const char *absence = target->device.unavailable;
        if (target->device.emulated && getenv("GRADUS_HARDWARE_ONLY"))
            absence = "it is emulated";
        if (*absence) {
            printf("skipped %s: %s\n", target->device.name, absence);
            skipped++;
            continue;
        }
        // gpu-check sets this for compute-sanitizer, under which a card is as slow as an emulator.
        target->device.emulated |= getenv("GRADUS_SMALL_CASES") != NULL;
        for (const gr_workload *const *workload = gr_workloads; *workload; workload++) {
            if (!is_wanted(*workload, argc, argv))
                continue;
            gr_error error = {0};
            bool ok = (*workload)->test(target, &error);
            printf("%s %s on %s%s%s\n", ok ? "ok     " : "FAILED ", (*workload)->name,
                   target->device.name, ok ? "" : ": ", error.message);
            fflush(stdout);
            passed += ok;
            failed += !ok;
        }
    }
    if (passed || failed)
        return failed ? 1 : 0;
    printf("%s ran nothing on %s\n", GR_STAGE.chapter, only ? only : "any device");
    return skipped ? SKIPPED : 1;
}
