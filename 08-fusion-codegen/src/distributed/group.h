// What a group is made of, and the interface of its collectives.
#pragma once

#include "distributed/together.h"
#include "distributed/transfer.h"

#include <gradus/parallel.h>

#include <pthread.h>

// Each takes a dense vector that is not empty and whose device is idle, and overwrites it. A
// failure goes to the rank's context.
typedef struct gr_collective {
    const char *name;
    bool (*broadcast)(gr_group *self, gr_tensor *run);
    bool (*all_reduce)(gr_group *self, gr_tensor *run);
} gr_collective;

// The processes of one job, each with a team of the same size: see world.h. Here a rank is MPI's, a
// process.
typedef struct gr_world {
    const gr_collective *collective; // among each team's first rank; NULL if there is one process
    int rank, size;
    int local_rank, local_size; // among those on this machine
    int sharers;                // how many of those may run on each core, or 0 if not known
    bool launched;              // by the launcher of an MPI, even if alone
    bool broken;                // all have heard that one has failed or left
} gr_world;

// The ranks in this process.
typedef struct gr_team {
    gr_group *ranks;
    int count;
    const gr_collective *collective; // NULL if there is one rank
    struct gr_nccl *nccl;
    gr_error why_not_nccl; // if real cards have to do with the ring
    gr_world *world;

    pthread_mutex_t lock;
    pthread_cond_t round_ended;
    uint64_t round;
    int waiting, gone;
    gr_error cause; // the first thing that went wrong
    bool broken;    // all have heard of it
} gr_team;

struct gr_group {
    gr_team *team;
    int number; // in the team
    gr_context *context;
    uint64_t call; // stands for the collective that it is in, with its type and size
    gr_transfer_buffer transfer;
    int64_t bytes_sent; // by the ring
};

// ---- barrier.c

// Waits until every rank has come here or has left. It gives all the same answer: false if one
// has failed, has left, or is in another call. Then it never waits again.
bool gr_barrier(gr_group *self);
void gr_leave_team(gr_group *self);

// Whether another rank has given up, without waiting for it.
bool gr_team_has_failed(gr_team *team);

// ---- group.c

// gr_group_run, with the other processes of `world` in the group too.
gr_status gr_group_run_in(gr_world *world, gr_context *const *contexts, int count,
                          gr_member_work *work, void *data);

// The public calls, without their frame. They also take a parameter, and must be called even after
// a failure, so that the others hear of it.
bool gr_broadcast_in(gr_group *self, gr_tensor *tensor);
bool gr_all_reduce_in(gr_group *self, gr_tensor *tensor);
bool gr_broadcast_bytes(gr_group *self, void *bytes, size_t count);

// ---- data_parallel.c

// gr_group_step, and `*stop` becomes true for all if it is for one.
double gr_step_and_vote(gr_group *self, gr_optimizer *optimizer, gr_tensor *loss, double share,
                        bool *stop);

// ---- ring.c and nccl.c

extern const gr_collective gr_ring;

// Makes NCCL the team's collective, or says why it cannot.
bool gr_start_nccl(gr_team *team, gr_error *error);
void gr_stop_nccl(gr_team *team);
