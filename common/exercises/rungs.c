// Hands one rung to the harness's checker.
#include "exercises/rungs.h"

#include "harness/workloads/attention.h"
#include "harness/workloads/gemm.h"
#include "harness/workloads/reduce.h"

#include <string.h>

gr_target gr_exercise_target(const gr_stage *stage, const char *family) {
    gr_target targets[GR_MAX_STAGE_DEVICES];
    const gr_target *best = NULL;
    for (int i = gr_stage_targets(stage, targets); i-- > 0;) {
        const gr_stage_device *device = &targets[i].device;
        if (strncmp(device->name, family, strlen(family)) == 0 &&
            (!best || device->emulated || !best->device.emulated))
            best = &targets[i];
    }
    if (!best || *best->device.unavailable)
        gr_reject("there is no %s device: %s", family, best ? best->device.unavailable : "");
    return *best;
}

static int find_rung(const gr_target *target, bool (*describe)(const char *, int, gr_rung_info *),
                     const char *name) {
    gr_rung_info info;
    for (int rung = 0; describe(target->device.name, rung, &info); rung++)
        if (strcmp(info.name, name) == 0)
            return rung;
    gr_reject("the ladder on %s has no rung %s", target->device.name, name);
}

int gr_find_gemm_rung(const gr_target *target, const char *name) {
    return find_rung(target, target->stage->rung, name);
}

static gr_job *checked_gemm(const gr_target *target, const char *rung, gr_gemm_shape shape) {
    gr_error error = {0};
    gr_given("random A (%d × %d) and B (%d × %d) on %s%s", (int)shape.m, (int)shape.k, (int)shape.k,
             (int)shape.n, target->device.name,
             shape.beta == 0 ? ", and a C full of NaN, which beta = 0 must not read" : "");
    gr_job *job =
        gr_checked_gemm(target, gr_find_gemm_rung(target, rung), &shape, &(double){0}, &error);
    if (!job)
        gr_reject("%s", error.message);
    return job;
}

void gr_exercise_gemm_shape(gr_target target, const char *rung, int64_t m, int64_t n, int64_t k) {
    gr_job *job = checked_gemm(&target, rung, (gr_gemm_shape){m, n, k, -0.75F, 1.5F, true});
    job->destroy(job);
}

void gr_exercise_gemm(gr_target target, const char *rung) {
    static const gr_gemm_shape plain[] = {{32, 32, 32, 1, 0, false}, {3, 5, 7, 1, 0, false}};
    for (size_t i = 0; i < GR_LENGTH(plain); i++) {
        gr_job *job = checked_gemm(&target, rung, plain[i]);
        job->destroy(job);
    }
    gr_exercise_gemm_shape(target, rung, 2, 2, 0);
    gr_exercise_gemm_shape(target, rung, 131, 133, 9);
    gr_exercise_gemm_shape(target, rung, 35, 37, 330);
}

void gr_exercise_sum(gr_target target, const char *rung) {
    static const int64_t counts[] = {256, 5, 1, 0, 1027, 20011};
    int number = find_rung(&target, target.stage->reduce_rung, rung);
    for (size_t i = 0; i < GR_LENGTH(counts); i++) {
        gr_error error = {0};
        gr_given("%d random floats to add up, on %s", (int)counts[i], target.device.name);
        if (!gr_check_sum(&target, number, counts[i], &error))
            gr_reject("%s", error.message);
    }
}

void gr_exercise_attention(gr_target target, const char *rung) {
    static const gr_attention_shape shapes[] = {{1, 1, 8}, {1, 3, 8}, {2, 33, 40}, {1, 131, 16}};
    int number = find_rung(&target, target.stage->attention_rung, rung);
    for (size_t i = 0; i < GR_LENGTH(shapes); i++) {
        gr_error error = {0};
        gr_given("%d head(s) of %d random queries, keys and values of size %d, on %s",
                 (int)shapes[i].heads, (int)shapes[i].length, (int)shapes[i].head_size,
                 target.device.name);
        if (!gr_check_attention(&target, number, shapes[i], &error))
            gr_reject("%s", error.message);
    }
}

static gr_counts count_case(const gr_case *item) {
    gr_error error = {0};
    gr_counts before = {0}, after = {0};
    gr_job *job = item->workload->prepare(item, &(double){0}, &error);
    item->target.device.count(before.of);
    if (!job || !job->run(job, &error))
        gr_reject("%s", error.message);
    item->target.device.count(after.of);
    for (int i = 0; i < GR_COUNTERS; i++)
        after.of[i] -= before.of[i];
    job->destroy(job);
    return after;
}

gr_counts gr_count_gemm(gr_target target, const char *rung) {
    gr_case item = gr_gemm_case(&target, gr_find_gemm_rung(&target, rung), 128);
    return count_case(&item);
}

gr_counts gr_count_sum(gr_target target, const char *rung) {
    return count_case(&(gr_case){.workload = &gr_reduce_workload,
                                 .target = target,
                                 .variant = find_rung(&target, target.stage->reduce_rung, rung),
                                 .size = 1 << 16});
}

gr_counts gr_count_attention(gr_target target, const char *rung) {
    gr_case item =
        gr_attention_case(&target, find_rung(&target, target.stage->attention_rung, rung), 256);
    return count_case(&item);
}
