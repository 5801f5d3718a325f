// Reads the variables of Open MPI, of MPICH and its relatives, and of Slurm.
#include "distributed/world.h"

#include <stdlib.h>

static int number_in(const char *variable) {
    const char *text = getenv(variable);
    long number = text && *text ? strtol(text, NULL, 10) : -1;
    return number >= 0 && number <= INT32_MAX ? (int)number : -1;
}

// srun gives the size of its own step, which may be less than the job's.
static int slurm_tasks(void) {
    int step = number_in("SLURM_STEP_NUM_TASKS");
    return step > 0 ? step : number_in("SLURM_NTASKS");
}

// A batch script and an interactive shell are task 0 too, though no other task has been started.
static bool is_slurm_s_shell(void) {
    bool in_step = getenv("SLURM_STEP_ID") || getenv("SLURM_STEP_NUM_TASKS");
    return number_in("SLURM_PROCID") <= 0 &&
           (getenv("SLURM_PTY_PORT") || (getenv("SLURM_JOB_ID") && !in_step));
}

gr_world gr_launched_world(void) {
    const int launchers[][2] = {
        // a rank and a size
        {number_in("OMPI_COMM_WORLD_RANK"), number_in("OMPI_COMM_WORLD_SIZE")},
        {number_in("PMI_RANK"), number_in("PMI_SIZE")},
        {number_in("PMI_ID"), GR_UNKNOWN_SIZE},
        {number_in("PMIX_RANK"), slurm_tasks()}};
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        int rank = launchers[i][0], size = launchers[i][1];
        if (rank >= 0)
            return (gr_world){.rank = rank,
                              .size = rank < size ? size : GR_UNKNOWN_SIZE,
                              .local_size = 1,
                              .launched = true};
    }
    return (gr_world){.size = 1, .local_size = 1};
}

bool gr_check_launch(const gr_world *world, gr_error *error) {
    bool unconnected = !world->launched && number_in("SLURM_PROCID") >= 0 && slurm_tasks() > 1 &&
                       !is_slurm_s_shell();
    return !unconnected ||
           gr_fail(
               error, GR_UNSUPPORTED,
               "srun has started %d tasks without MPI, so they would each train alone; use srun "
               "--mpi=pmix or mpirun. For runs that are meant to be separate, start each with "
               "env -u SLURM_PROCID",
               slurm_tasks());
}

int gr_idle_tasks(const gr_world *world) {
    return !world->launched && is_slurm_s_shell() && slurm_tasks() > 1 ? slurm_tasks() - 1 : 0;
}
