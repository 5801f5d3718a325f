// The processes that mpirun has started together. This is part of the program and not of the
// library, which would otherwise need MPI wherever it goes.
#pragma once

#include "distributed/group.h"

// world.c. What the launcher's variables say, before MPI is started; or one process alone.
gr_world gr_launched_world(void);
enum { GR_UNKNOWN_SIZE = 0 }; // of a world whose launcher tells only MPI

// Fails if this is one of several tasks that cannot reach each other.
bool gr_check_launch(const gr_world *world, gr_error *error);

// How many tasks Slurm has granted to this job, and not started.
int gr_idle_tasks(const gr_world *world);

// binding.c. Unless told otherwise, Open MPI binds each of one or two ranks to a single core, which
// suits programs without threads. If that leaves cores idle, this takes back the launcher's own.
// It comes before any thread is started or counted.
void gr_undo_default_binding(void);

// Whether a launcher has left this process one core, and its machine has more for each rank.
bool gr_is_confined(const gr_world *world);

// ---- mpi.c or mpi_missing.c. Neither does anything for one process alone.

bool gr_join_world(gr_world *world, gr_error *error);

// Every process that has joined must come here, and all leave with the first failure of any.
// `report` is called on rank 0 before any other is let go, since mpirun ends all when one fails.
void gr_leave_world(gr_world *world, gr_error *error, void (*report)(const gr_error *error));
