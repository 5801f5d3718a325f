// The table of attention rungs, and the job that deals a problem's heads out to the threads.
#include "attention_ladder/ladder.h"

#include "base/alloc.h"
#include "harness/check.h"
#include "threads.h"

#include <stdatomic.h>

static const struct {
    gr_rung_info info;
    gr_head_rung *attend; // NULL for the top, which takes all heads at once
} RUNGS[] = {
    {{.name = "composed", .largest_size = 1024}, gr_attend_composed},
    {{.name = "online-softmax", .largest_size = 1024}, gr_attend_online},
    {{.name = "tiled", .largest_size = 1024}, gr_attend_tiled},
    {{.name = "tuned", .largest_size = 4096}, NULL},
};

typedef struct heads_job {
    gr_job job;
    gr_head_rung *attend;
    gr_attention_problem problem;
    atomic_bool failed;
} heads_job;

static void attend_share(void *context, int task, int tasks) {
    heads_job *self = context;
    const gr_attention_problem *p = &self->problem;
    gr_range share = gr_share(p->heads, 1, task, tasks);
    for (int64_t number = share.begin; number < share.end; number++) {
        int64_t at = number * p->length * p->head_size;
        gr_one_head head = {.length = p->length,
                            .size = p->head_size,
                            .scale = p->scale,
                            .queries = p->queries + at,
                            .keys = p->keys + at,
                            .values = p->values + at,
                            .output = p->output + at};
        if (!self->attend(&head))
            self->failed = true;
    }
}

static bool run(gr_job *job, gr_error *error) {
    heads_job *self = (heads_job *)job;
    self->failed = false;
    gr_parallel(gr_thread_count(), attend_share, self);
    return !self->failed || gr_fail(error, GR_NO_MEMORY, "out of memory for attention");
}

static void destroy(gr_job *job) {
    gr_free(job);
}

bool gr_cpu_attention_rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    if (index < 0 || index >= (int)(sizeof RUNGS / sizeof RUNGS[0]))
        return false;
    *info = RUNGS[index].info;
    return true;
}

gr_job *gr_cpu_start_attention(const char *device, int rung, const gr_attention_problem *problem,
                               gr_error *error) {
    if (!gr_cpu_attention_rung(device, rung, &(gr_rung_info){0})) {
        gr_fail(error, GR_INVALID, "the attention ladder on %s has no rung %d", device, rung);
        return NULL;
    }
    if (!RUNGS[rung].attend)
        return gr_start_tuned_attention(problem, error);
    heads_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    *self = (heads_job){{.run = run, .destroy = destroy}, RUNGS[rung].attend, *problem, false};
    return &self->job;
}
