// Stands in for mpi.c in a build that has no MPI.
#include "parallel/world.h"

bool gr_join_world(gr_world *world, gr_error *error) {
    return world->size == 1 ||
           gr_fail(error, GR_UNSUPPORTED,
                   "this build has no MPI, so the %d processes would each train alone; install it "
                   "(Debian: libopenmpi-dev) and build again, or use --device a,b",
                   world->size);
}

void gr_leave_world(gr_world *world, gr_error *error, void (*report)(const gr_error *error)) {
    (void)world;
    report(error);
}
