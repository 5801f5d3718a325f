// An optimizer does the same to each parameter, and one launch can do it to many. So a group may
// take its turn together with another of the same kernel, if no edge stands in the way.
#include "passes/program.h"

enum { SMALL_BYTES = 64 << 10 };

typedef struct batcher {
    const gr_graph *graph;
    gr_fusing fusing;
    gr_job *jobs;
} batcher;

static gr_job *job_of(const batcher *b, int op) {
    return &b->jobs[b->graph->groups[b->graph->ops[op].group].number];
}

// The CPU's launcher sizes its scratch memory for one length of row.
static bool can_share(const batcher *b, const gr_job *job) {
    return job->launch && job->group->product == GR_NONE &&
           (b->fusing.for_gpu || !job->group->columns);
}

// Takes another turn, if that is of the same kernel and has room.
static bool move(const batcher *b, gr_job *job, int turn) {
    gr_job *host = &b->jobs[turn];
    const gr_kernel *kernel = job->launch->kernel;
    if (!host->sharers || !can_share(b, host) || host->launch->kernel != kernel ||
        (host->sharers + 1) * kernel->word_count > b->fusing.batch_words)
        return false;
    b->jobs[job->turn].sharers--;
    host->sharers++;
    job->turn = turn;
    return true;
}

// The bytes that the job reads, or writes, in arrays that have buffers of their own, or slots.
static int64_t bytes_in(const batcher *b, const gr_job *job, bool written, bool own) {
    const gr_kernel_ir *ir = job->launch->kernel->ir;
    int64_t bytes = 0;
    for (int i = 0; i < ir->operand_count; i++) {
        const gr_array *array = &b->graph->arrays[job->launch->arrays[i]];
        if ((ir->operands[i].use != GR_READ) == written && gr_has_own_buffer(array) == own &&
            !array->holds_bands)
            bytes += job->launch->spans[i];
    }
    return bytes;
}

// What runs earlier needs the memory for its results sooner. A weight's cast may, since the casts
// together are smaller than the weights. Any other job may only join the one just before it.
static void rise(const batcher *b, gr_job *job) {
    const gr_graph *g = b->graph;
    int earliest = 0;
    if (!b->fusing.for_gpu ||
        bytes_in(b, job, true, false) > bytes_in(b, job, false, true) + SMALL_BYTES)
        for (earliest = job->turn ? job->turn - 1 : 0; !b->jobs[earliest].sharers;)
            earliest--;
    GR_EACH_OP (op, g, job->group) {
        for (int e = 0; e < g->ops[op].edge_count; e++) {
            const gr_job *source = job_of(b, g->edges[g->ops[op].first_edge + e].from);
            if (source != job && source->turn >= earliest)
                earliest = source->turn + 1;
        }
    }
    while (earliest < job->turn && !move(b, job, earliest))
        earliest++;
}

// What runs later keeps its operands for longer, so those must be small, as the sums of bands are.
static void sink(const batcher *b, gr_job *job) {
    const gr_graph *g = b->graph;
    if (bytes_in(b, job, false, false) > SMALL_BYTES)
        return;
    int latest = g->group_count - 1;
    GR_EACH_OP (op, g, job->group) {
        for (int e = g->ops[op].first_follower; e != GR_NONE; e = g->edges[e].next_follower) {
            const gr_job *follower = job_of(b, g->edges[e].to);
            if (follower != job && follower->turn <= latest)
                latest = follower->turn - 1;
        }
    }
    while (latest > job->turn && !move(b, job, latest))
        latest--;
}

void gr_batch_jobs(gr_job *jobs, const gr_graph *graph, gr_fusing fusing) {
    batcher b = {graph, fusing, jobs};
    for (int i = 0; i < graph->group_count; i++)
        jobs[i].turn = i, jobs[i].sharers = 1;
    for (int i = 0; i < graph->group_count; i++)
        if (can_share(&b, &jobs[i]))
            rise(&b, &jobs[i]);
    for (int i = graph->group_count - 1; fusing.for_gpu && i >= 0; i--)
        if (can_share(&b, &jobs[i]))
            sink(&b, &jobs[i]);
    for (int i = 0; i < graph->group_count; i++)
        jobs[i].first_sharer = GR_NONE;
    for (int i = graph->group_count - 1; i >= 0; i--) {
        jobs[i].next_sharer = jobs[jobs[i].turn].first_sharer;
        jobs[jobs[i].turn].first_sharer = i;
    }
}
