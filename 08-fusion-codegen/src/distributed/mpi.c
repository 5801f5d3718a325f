// Collectives between processes, through host memory, so that MPI need know nothing of GPUs.
//
// MPI's own default is kept: a call that fails ends the job. mpirun does the same when a process
// dies.
#include "distributed/world.h"
#include "tensor/call.h"
#include "threads.h"

#include <mpi.h>
#include <sched.h>

enum { LEAVING = -1, TRANSFERS_AT_ONCE = 4 };

// Before each transfer all processes say how they are and what they are about to do. So one that
// has failed need only say so, and nobody waits for it in vain.
static bool agree(gr_world *world, int64_t call, gr_error *error) {
    if (world->broken)
        return false;
    int64_t least[] = {error->status == GR_OK ? world->size : world->rank, call, -call};
    MPI_Allreduce(MPI_IN_PLACE, least, 3, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
    int failed = (int)least[0];
    world->broken = failed < world->size || least[1] != -least[2];
    if (failed < world->size) {
        gr_error cause = *error;
        MPI_Bcast(&cause, sizeof cause, MPI_BYTE, failed, MPI_COMM_WORLD);
        gr_fail(error, cause.status, "rank %d: %s", failed, gr_cause_in(cause.message));
    } else if (world->broken) {
        gr_fail(error, GR_INVALID,
                "the ranks are out of step; give each the same options, and as many devices");
    }
    return !world->broken;
}

static bool exchange(gr_group *self, gr_tensor *run, bool reduces) {
    gr_transfer_buffer *transfer = &self->transfer;
    MPI_Datatype type = run->view.dtype == GR_F64 ? MPI_DOUBLE : MPI_FLOAT;
    for (int64_t first = 0; first < gr_count(run);) {
        gr_tensor *piece = gr_piece_of(run, first, TRANSFERS_AT_ONCE);
        gr_pack(transfer, piece, NULL); // on the CPU, that is the tensor's own memory
        if (!agree(self->team->world, (int64_t)(self->call >> 1), &self->context->error))
            return false;
        if (reduces)
            MPI_Allreduce(MPI_IN_PLACE, transfer->host, (int)gr_count(piece), type, MPI_SUM,
                          MPI_COMM_WORLD);
        else
            MPI_Bcast(transfer->host, (int)transfer->bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
        gr_unpack(transfer, piece);
        first += gr_count(piece);
    }
    return gr_ok(self->context);
}

static bool broadcast(gr_group *self, gr_tensor *run) {
    return exchange(self, run, false);
}

static bool all_reduce(gr_group *self, gr_tensor *run) {
    return exchange(self, run, true);
}

// The ranks of a machine may all have the same cores, or each its own, or a socket for every few.
static int count_sharers(MPI_Comm machine) {
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    int claims = CPU_COUNT(&cores);
    MPI_Allreduce(MPI_IN_PLACE, &claims, 1, MPI_INT, MPI_SUM, machine);
    MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, machine);
    return claims ? (int)gr_divide_up(claims, CPU_COUNT(&cores)) : 0;
}

// Only this thread calls MPI: it runs the first rank of the team.
bool gr_join_world(gr_world *world, gr_error *error) {
    static const gr_collective collective = {"MPI", broadcast, all_reduce};
    if (world->size == 1)
        return true;
    int level, size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    bool foreign = world->size == GR_UNKNOWN_SIZE ? world->rank >= size : world->size != size;
    if (foreign || level < MPI_THREAD_FUNNELED) {
        MPI_Finalize();
        return gr_fail(error, GR_UNSUPPORTED, "%s",
                       foreign
                           ? "the launcher belongs to another MPI than this build; use its mpirun"
                           : "this MPI does not allow a program to have threads");
    }
    MPI_Comm machine;
    world->size = size;
    MPI_Comm_rank(MPI_COMM_WORLD, &world->rank);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &world->local_rank);
    MPI_Comm_size(machine, &world->local_size);
    world->sharers = count_sharers(machine);
    MPI_Comm_free(&machine);
    world->collective = &collective;
    return true;
}

void gr_leave_world(gr_world *world, gr_error *error, void (*report)(const gr_error *error)) {
    if (!world->collective) {
        report(error);
        return;
    }
    agree(world, LEAVING, error);
    if (world->rank == 0)
        report(error);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
