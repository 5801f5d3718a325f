// A process's list of control groups, and the files that state a group's CPU quota.
#include "base/cores.h"
#include "fuzz/fuzz.h"

#include <limits.h>
#include <sys/stat.h>

bool gr_fuzz_one(const char *input, size_t size) {
    static const char *const names[] = {"cgroup", "cpu.max", "cpu/cpu.cfs_quota_us",
                                        "cpu/cpu.cfs_period_us"};
    mkdir("cpu", 0700);
    gr_fuzz_write_parts(names, 4, input, size);
    int cores = gr_cpu_quota("cgroup", ".");
    GR_HOLDS(cores >= 1);
    return cores < INT_MAX;
}
