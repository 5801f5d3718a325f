// A barrier that also passes on failures. A rank that has failed still waits at it, because a
// neighbour may be reading its memory.
#include "distributed/group.h"

static void end_round_if_full(gr_team *team) {
    if (team->waiting == 0 || team->waiting + team->gone < team->count)
        return;
    if (team->gone > 0)
        gr_fail(&team->cause, GR_INVALID, "a rank of the group returned before this call");
    for (int i = 1; team->gone == 0 && i < team->count; i++)
        if (team->ranks[i].call != team->ranks[0].call)
            gr_fail(&team->cause, GR_INVALID,
                    "ranks 0 and %d make different calls, or differ in a tensor's type or size", i);
    team->broken = team->cause.status != GR_OK;
    team->waiting = 0;
    team->round++;
    pthread_cond_broadcast(&team->round_ended);
}

bool gr_barrier(gr_group *self) {
    gr_team *team = self->team;
    pthread_mutex_lock(&team->lock);
    if (!team->broken) {
        gr_pass_on_failure(self->context, &team->cause);
        uint64_t round = team->round;
        team->waiting++;
        end_round_if_full(team);
        while (team->round == round)
            pthread_cond_wait(&team->round_ended, &team->lock);
    }
    bool whole = !team->broken;
    if (!whole)
        gr_fail(&self->context->error, team->cause.status, "%s", team->cause.message);
    pthread_mutex_unlock(&team->lock);
    return whole;
}

void gr_leave_team(gr_group *self) {
    gr_team *team = self->team;
    pthread_mutex_lock(&team->lock);
    gr_pass_on_failure(self->context, &team->cause);
    team->gone++;
    end_round_if_full(team);
    pthread_mutex_unlock(&team->lock);
}

bool gr_team_has_failed(gr_team *team) {
    pthread_mutex_lock(&team->lock);
    bool failed = team->cause.status != GR_OK;
    pthread_mutex_unlock(&team->lock);
    return failed;
}
