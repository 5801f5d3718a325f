// Asks Linux for the affinity mask and the CPU quota.
#include "base/cores.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Reads up to two numbers from a file of a control group. What is missing, or is a word, gives 0.
static void read_numbers(const char *group, const char *name, double numbers[2]) {
    char path[3 * PATH_MAX], line[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    numbers[0] = (double)strtoll(line, &rest, 10);
    numbers[1] = (double)strtoll(rest, NULL, 10);
}

// A group may use so many microseconds of CPU time in each period: 150,000 in 100,000 is 1.5 cores.
static double quota_of(const char *group, bool version_2) {
    double time[2], period[2];
    read_numbers(group, version_2 ? "cpu.max" : "cpu.cfs_quota_us", time);
    if (version_2)
        period[0] = time[1];
    else
        read_numbers(group, "cpu.cfs_period_us", period);
    return time[0] > 0 && period[0] > 0 ? time[0] / period[0] : INFINITY;
}

// A container may see only its own group, as the root of the mount. The climb ends there too.
static double least_quota_above(const char *mounts, const char *controllers, char *path) {
    double least = INFINITY;
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        char group[2 * PATH_MAX];
        *end = '\0';
        snprintf(group, sizeof group, "%s/%s%s", mounts, controllers, path);
        least = fmin(least, quota_of(group, *controllers == '\0'));
    }
    return least;
}

int gr_cpu_quota(const char *membership, const char *mounts) {
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT_MAX;
    double least = INT_MAX;
    // A line is "4:cpu,cpuacct:/path" in version 1, and "0::/path" in version 2.
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *path = line;
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (path && (*controllers == '\0' || strstr(controllers, "cpu")))
            least = fmin(least, least_quota_above(mounts, controllers, strsep(&path, "\n")));
    }
    fclose(file);
    return (int)ceil(least);
}

int gr_usable_cores(void) {
    cpu_set_t mask[8]; // room for 8,192 cores, which is as many as Linux can have
    if (sched_getaffinity(0, sizeof mask, mask) != 0)
        return 1;
    int cores = CPU_COUNT_S(sizeof mask, mask);
    int quota = gr_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return cores < quota ? cores : quota;
}

int gr_default_threads(void) {
    const char *setting = getenv("OMP_NUM_THREADS");
    long threads = setting ? strtol(setting, NULL, 10) : 0;
    if (threads < 1)
        threads = gr_usable_cores();
    return threads < GR_MOST_THREADS ? (int)threads : GR_MOST_THREADS;
}
