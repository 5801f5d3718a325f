// The cores that a launcher has bound this process to.
#include "distributed/world.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Open MPI passes these on from its options --bind-to, --map-by, --cpu-set and their like.
static bool binding_was_chosen(void) {
    static const char *const choices[] = {
        "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_list",
        "OMPI_MCA_hwloc_base_cpu_set",        "OMPI_MCA_rmaps_base_cpus_per_rank",
        "OMPI_MCA_rmaps_base_cpus_per_proc",  "OMPI_MCA_orte_rankfile"};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (getenv(choices[i]))
            return true;
    const char *mapping = getenv("OMPI_MCA_rmaps_base_mapping_policy");
    return mapping && strcasestr(mapping, "pe=");
}

// mpirun makes each rank the leader of a process group, and that may be a script that runs us.
static pid_t launcher_process(void) {
    char path[32], line[256] = "";
    snprintf(path, sizeof path, "/proc/%ld/status", (long)getpgrp());
    FILE *status = fopen(path, "r");
    long parent = 0;
    while (status && !parent && fgets(line, sizeof line, status))
        if (strncmp(line, "PPid:", 5) == 0)
            parent = strtol(line + 5, NULL, 10);
    if (status)
        fclose(status);
    return parent ? (pid_t)parent : getppid();
}

void gr_undo_default_binding(void) {
    const char *neighbours = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    cpu_set_t own, all;
    if (!neighbours || binding_was_chosen() || sched_getaffinity(0, sizeof own, &own) != 0 ||
        sched_getaffinity(launcher_process(), sizeof all, &all) != 0)
        return;
    // A binding that gives the rank its share, such as one to a socket, keeps its memory near.
    if (CPU_COUNT(&own) * strtol(neighbours, NULL, 10) < CPU_COUNT(&all))
        sched_setaffinity(0, sizeof all, &all);
}

bool gr_is_confined(const gr_world *world) {
    cpu_set_t own;
    // One core may be two of the system's processors.
    return (world->launched || getenv("SLURM_PROCID")) &&
           sched_getaffinity(0, sizeof own, &own) == 0 && CPU_COUNT(&own) <= 2 &&
           sysconf(_SC_NPROCESSORS_ONLN) / world->local_size > CPU_COUNT(&own);
}
