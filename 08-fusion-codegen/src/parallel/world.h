// The processes that mpirun has started together. This is part of the program and not of the
// library, which would otherwise need MPI wherever it goes.
#pragma once

#include "parallel/group.h"

// world.c. What the launcher's variables say, before MPI is started; or one process alone.
gr_world gr_launched_world(void);

// ---- mpi.c or mpi_missing.c. Neither does anything for one process alone.

bool gr_join_world(gr_world *world, gr_error *error);

// Every process that has joined must come here, and all leave with the first failure of any.
// `report` is called on rank 0 before any other is let go, since mpirun ends all when one fails.
void gr_leave_world(gr_world *world, gr_error *error, void (*report)(const gr_error *error));
