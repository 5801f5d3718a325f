// How many threads are worth running. The machine's number of cores is the wrong answer under
// taskset, in a batch job or in a container, which all grant a program only some of them.
#pragma once

enum { GR_MOST_THREADS = 256 };

// OMP_NUM_THREADS if that starts with a positive number, and otherwise gr_usable_cores. At most
// GR_MOST_THREADS.
int gr_default_threads(void);

// The cores that the calling thread may run on, but no more than the process's CPU quota pays for.
int gr_usable_cores(void);

// That quota in cores, rounded up, or INT_MAX if there is none. It is the smallest of the process's
// control group and the groups above it, under either version of Linux's cgroups. `membership` is
// /proc/self/cgroup and `mounts` is /sys/fs/cgroup. A line longer than PATH_MAX counts as no quota.
int gr_cpu_quota(const char *membership, const char *mounts);
