// Stands in for mpi.c in a build that has no MPI.
#include "distributed/world.h"

#include <stdio.h>

bool gr_join_world(gr_world *world, gr_error *error) {
    char count[16] = "";
    if (world->size != GR_UNKNOWN_SIZE)
        snprintf(count, sizeof count, "%d ", world->size);
    return world->size == 1 ||
           gr_fail(error, GR_UNSUPPORTED,
                   "this build has no MPI, so the %sprocesses would each train alone; install it "
                   "(Debian: libopenmpi-dev) and build again, or use --device a,b",
                   count);
}

void gr_leave_world(gr_world *world, gr_error *error, void (*report)(const gr_error *error)) {
    (void)world;
    report(error);
}
