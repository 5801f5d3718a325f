// Starts a group, and takes each of its calls through the team and then through the world.
#include "distributed/group.h"

#include "base/hash.h"
#include "tensor/call.h"
#include "tensor/compute.h"

#include <stdlib.h>
#include <string.h>

// ---- Running

typedef struct job {
    gr_team *team;
    gr_member_work *work;
    void *data;
} job;

static void run_rank(void *argument, int number) {
    const job *self = argument;
    gr_group *rank = &self->team->ranks[number];
    self->work(rank, self->data);
    gr_leave_team(rank);
    gr_free_transfer_buffer(&rank->transfer);
}

static bool choose_collective(gr_team *team, gr_error *error) {
    const char *wanted = getenv("GRADUS_COLLECTIVE");
    team->collective = team->count > 1 ? &gr_ring : NULL;
    if (wanted && strcmp(wanted, "nccl") == 0)
        return gr_start_nccl(team, error) || gr_error_prefix(error, "cannot use NCCL");
    if (wanted && *wanted)
        return strcmp(wanted, "ring") == 0 ||
               gr_fail(error, GR_INVALID,
                       "GRADUS_COLLECTIVE is \"%.32s\", but it must be ring or nccl", wanted);
    bool real_cards = team->count > 1;
    for (int i = 0; i < team->count; i++) {
        const gr_backend *backend = team->ranks[i].context->backend;
        real_cards &= strncmp(backend->name, "cuda:", 5) == 0 && !backend->emulated;
    }
    if (real_cards)
        gr_start_nccl(team, &team->why_not_nccl);
    return true;
}

// There is no frame around this, so that the ranks' own calls sign their failures.
gr_status gr_group_run_in(gr_world *world, gr_context *const *contexts, int count,
                          gr_member_work *work, void *data) {
    if (!contexts || count < 1)
        return GR_INVALID;
    if (!gr_ok(contexts[0]))
        return gr_status_of(contexts[0]);
    gr_error *error = &contexts[0]->error;
    if (!work)
        gr_fail(error, GR_INVALID, "the work is NULL");
    if (!work || !gr_check_contexts(contexts, count, error)) {
        gr_error_prefix(error, "gr_group_run");
        return error->status;
    }

    gr_group ranks[GR_MOST_RANKS];
    gr_team team = {ranks, count, .world = world, .lock = PTHREAD_MUTEX_INITIALIZER,
                    .round_ended = PTHREAD_COND_INITIALIZER};
    for (int i = 0; i < count; i++)
        ranks[i] = (gr_group){.team = &team, .number = i, .context = contexts[i]};
    if (choose_collective(&team, error))
        gr_run_together(contexts, count, run_rank, &(job){&team, work, data}, error);
    gr_stop_nccl(&team);
    if (team.cause.status != GR_OK)
        gr_fail(error, team.cause.status, "%s", team.cause.message);
    pthread_cond_destroy(&team.round_ended);
    pthread_mutex_destroy(&team.lock);
    return error->status;
}

gr_status gr_group_run(gr_context *const *contexts, int count, gr_member_work *work, void *data) {
    return gr_group_run_in(&(gr_world){.size = 1}, contexts, count, work, data);
}

gr_context *gr_group_context(const gr_group *group) {
    return group ? group->context : NULL;
}

int gr_group_rank(const gr_group *group) {
    return group ? group->team->world->rank * group->team->count + group->number : 0;
}

int gr_group_size(const gr_group *group) {
    return group ? group->team->world->size * group->team->count : 0;
}

// ---- Collectives

typedef enum operation { BROADCAST, ALL_REDUCE } operation;

static bool in_team(gr_group *self, operation what, gr_tensor *run) {
    const gr_collective *way = self->team->collective;
    // Nobody starts unless all can: inside NCCL, a rank that never came would be waited for.
    gr_synchronize(self->context);
    return gr_barrier(self) && (!way || gr_count(run) == 0 ||
                                (what == ALL_REDUCE ? way->all_reduce : way->broadcast)(self, run));
}

static void in_world(gr_group *self, operation what, gr_tensor *run) {
    const gr_collective *way = self->team->world->collective;
    if (way && self->number == 0 && gr_count(run) > 0)
        (what == ALL_REDUCE ? way->all_reduce : way->broadcast)(self, run);
}

static bool collect(gr_group *self, operation what, gr_tensor *tensor) {
    const int64_t call[] = {what, gr_dtype_of(tensor), gr_count(tensor), self->team->count};
    self->call = gr_hash(0, call, sizeof call);
    gr_scope scope = gr_scope_begin(self->context);
    gr_tensor *run = gr_ok(self->context) ? gr_as_run(tensor) : NULL;
    bool alone = self->team->world->size == 1;

    if (what == ALL_REDUCE)
        in_team(self, ALL_REDUCE, run);
    if (gr_ok(self->context))
        in_world(self, what, run);
    if (what == BROADCAST || !alone)
        in_team(self, BROADCAST, run);

    if (run && !gr_is_dense(&tensor->view))
        gr_map_into(tensor, GR_MAP_COPY, gr_view_reshape(run, tensor->view.shape));
    gr_scope_end(scope);
    return gr_ok(self->context);
}

bool gr_broadcast_in(gr_group *self, gr_tensor *tensor) {
    return collect(self, BROADCAST, tensor);
}

bool gr_all_reduce_in(gr_group *self, gr_tensor *tensor) {
    return collect(self, ALL_REDUCE, tensor);
}

bool gr_broadcast_bytes(gr_group *self, void *bytes, size_t count) {
    gr_scope scope = gr_scope_begin(self->context);
    gr_tensor *tensor = gr_from(self->context, GR_U8, GR_SHAPE((int64_t)count), bytes);
    if (gr_broadcast_in(self, tensor))
        gr_read(tensor, bytes, count);
    gr_scope_end(scope);
    return gr_ok(self->context);
}

static gr_status call_collective(gr_call call, gr_group *group, operation what) {
    if (!group)
        return GR_INVALID;
    call.context = group->context;
    if (!gr_enter(&call)) {
        gr_barrier(group);
        return gr_status_of(group->context);
    }
    gr_tensor *tensor = call.inputs[0];
    if (tensor->node && call.context->recording)
        gr_refuse(call.context, "no gradient passes through a collective; use gr_detach");
    if (what == ALL_REDUCE && tensor->view.dtype != GR_F32 && tensor->view.dtype != GR_F64)
        gr_refuse(call.context, "it sums f32 and f64 only");
    collect(group, what, tensor);
    return gr_leave_status(&call);
}

gr_status gr_group_broadcast(gr_group *group, gr_tensor *tensor) {
    return call_collective(GR_CALL(tensor), group, BROADCAST);
}

gr_status gr_group_sum(gr_group *group, gr_tensor *tensor) {
    return call_collective(GR_CALL(tensor), group, ALL_REDUCE);
}
