// Reads the variables of Open MPI, of MPICH and its relatives, and of Slurm with PMIx.
#include "parallel/world.h"

#include <stdlib.h>

static int number_in(const char *variable) {
    const char *text = getenv(variable);
    long number = text && *text ? strtol(text, NULL, 10) : -1;
    return number >= 0 && number <= INT32_MAX ? (int)number : -1;
}

gr_world gr_launched_world(void) {
    static const char *const names[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                           {"PMI_RANK", "PMI_SIZE"},
                                           {"PMIX_RANK", "SLURM_NTASKS"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        int rank = number_in(names[i][0]), size = number_in(names[i][1]);
        if (rank >= 0 && rank < size)
            return (gr_world){.rank = rank, .size = size, .local_size = 1};
    }
    return (gr_world){.size = 1, .local_size = 1};
}
