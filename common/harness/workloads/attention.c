// Checks and lists the `attention` workload.
#include "harness/workloads/attention.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "harness/check.h"
#include "harness/workloads/attention_reference.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { GPT2_HEADS = 12, GPT2_HEAD_SIZE = 64, GPU_TOKENS = 8192, EMULATED_LENGTH = 256 };
enum { HALVES_IN_VECTOR = 8 };
// Of heads · length² · head size: up to which a shape gets every trial and a second run, and up to
// which an emulator and a CPU get it at all.
enum { SMALL_WORK = 1 << 15, MOST_EMULATED_WORK = 1 << 21, MOST_CPU_WORK = 1 << 24 };

static const gr_attention_shape AWKWARD_SHAPES[] = {
    {1, 1, 1},      {1, 2, 3},      {3, 7, 5},      {2, 17, 16},   // less than a tile
    {1, 33, 128},   {2, 64, 64},    {1, 67, 37},    {1, 131, 64},  // around one
    {1, 261, 24},   {3, 200, 128},  {5, 515, 8},                   // several
    {24, 1024, 64}, {3, 2051, 128}, {70000, 3, 16}, {2, 4099, 80}, // enough to fill a GPU
};

static const int64_t BENCHMARK_LENGTHS[] = {EMULATED_LENGTH, 1024, 4096};

// The scale is this over √head_size, which gives the scores a standard deviation of a third of it.
// Mild scores show a lost key, sharp ones a wrong rescaling, and the last overflow exp.
enum { MILD = 1, SHARP = 12, OVERFLOWING = 256 };

enum { QUERIES, KEYS, VALUES, INPUTS };

typedef struct attention_job {
    gr_job job;
    gr_job *inner; // the stage's
    gr_fenced inputs[INPUTS], output;
} attention_job;

static bool run(gr_job *job, gr_error *error) {
    gr_job *inner = ((attention_job *)job)->inner;
    return inner->run(inner, error);
}

static void destroy(gr_job *job) {
    attention_job *self = (attention_job *)job;
    if (self->inner)
        self->inner->destroy(self->inner);
    for (int i = 0; i < INPUTS; i++)
        gr_fenced_free(&self->inputs[i]);
    gr_fenced_free(&self->output);
    gr_free(self);
}

static int64_t work_of(gr_attention_shape shape) {
    return shape.heads * shape.length * shape.length * shape.head_size;
}

// The same numbers each time.
static void fill_input(float *values, int64_t count, int input, const gr_number_format *format) {
    gr_random random = {(uint64_t)(count + input)};
    gr_random_fill(&random, values, (size_t)count, -1, 1);
    if (format)
        gr_shorten(values, count, format);
}

static bool check_inputs(const attention_job *self, int64_t count, const gr_number_format *format,
                         gr_error *error) {
    static const char *const NAMES[] = {"the queries", "the keys", "the values"};
    float *original = gr_check_alloc(count, sizeof *original, error);
    bool ok = original != NULL;
    for (int i = 0; ok && i < INPUTS; i++) {
        fill_input(original, count, i, format);
        ok = memcmp(original, self->inputs[i].data, self->inputs[i].bytes) == 0
                 ? gr_fenced_check(&self->inputs[i], NAMES[i], error)
                 : gr_fail(error, GR_INVALID, "changed %s", NAMES[i]);
    }
    gr_free(original);
    return ok;
}

static gr_job *checked_attention(const gr_target *target, int rung, gr_attention_shape shape,
                                 int sharpness, double *max_error, gr_error *error) {
    attention_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->job = (gr_job){.run = run, .destroy = destroy};
    gr_rung_info info = {0};
    target->stage->attention_rung(target->device.name, rung, &info);
    int64_t count = shape.heads * shape.length * shape.head_size;
    bool ok = gr_fenced_alloc(&self->output, count, sizeof(float), false, error);
    for (int i = 0; ok && i < INPUTS; i++) {
        ok = gr_fenced_alloc(&self->inputs[i], count, sizeof(float), false, error);
        if (ok)
            fill_input(self->inputs[i].data, count, i, info.inputs);
    }
    gr_attention_problem problem = {.heads = shape.heads,
                                    .length = shape.length,
                                    .head_size = shape.head_size,
                                    .scale = (float)(sharpness / sqrt((double)shape.head_size)),
                                    .queries = self->inputs[QUERIES].data,
                                    .keys = self->inputs[KEYS].data,
                                    .values = self->inputs[VALUES].data,
                                    .output = self->output.data};
    if (ok)
        self->inner = target->stage->start_attention(target->device.name, rung, &problem, error);
    // The clock sees the later runs, so they must do the work too.
    ok = self->inner != NULL;
    for (int pass = 0; ok && pass < (work_of(shape) <= SMALL_WORK ? 2 : 1); pass++) {
        gr_fenced_poison(&self->output);
        double start = gr_seconds();
        ok = gr_job_finish(self->inner, error);
        self->job.checked_seconds = gr_seconds() - start;
        ok = ok && gr_fenced_check(&self->output, "the output", error) &&
             check_inputs(self, count, info.inputs, error) &&
             gr_attention_verify(&problem, info.inputs, max_error, error);
    }
    if (ok) {
        self->job.meter = self->inner->meter;
        return &self->job;
    }
    gr_error_prefix(error, "rung %s: %" PRId64 " × %" PRId64 " × %" PRId64 ", scale %.3g",
                    info.name, shape.heads, shape.length, shape.head_size, problem.scale);
    destroy(&self->job);
    return NULL;
}

static bool check_trial(const gr_target *target, int rung, gr_attention_shape shape, int sharpness,
                        gr_error *error) {
    double max_error = 0;
    gr_job *job = checked_attention(target, rung, shape, sharpness, &max_error, error);
    if (job)
        job->destroy(job);
    return job != NULL;
}

bool gr_check_attention(const gr_target *target, int rung, gr_attention_shape shape,
                        gr_error *error) {
    return check_trial(target, rung, shape, MILD, error) &&
           check_trial(target, rung, shape, SHARP, error) &&
           check_trial(target, rung, shape, OVERFLOWING, error);
}

static bool check_shape(const gr_target *target, int rung, const gr_rung_info *info,
                        gr_attention_shape shape, gr_error *error) {
    if (info->inputs)
        shape.head_size += -shape.head_size & (HALVES_IN_VECTOR - 1);
    int64_t work = work_of(shape);
    if (!gr_target_is_real_gpu(target) &&
        work > (target->device.emulated ? MOST_EMULATED_WORK : MOST_CPU_WORK))
        return true;
    if (target->device.emulated && work > SMALL_WORK)
        return check_trial(target, rung, shape, SHARP, error);
    return gr_check_attention(target, rung, shape, error);
}

static bool offered(const gr_stage *stage) {
    return stage->attention_rung && stage->start_attention;
}

static bool test(const gr_target *target, gr_error *error) {
    gr_rung_info info = {0};
    for (int rung = 0; target->stage->attention_rung(target->device.name, rung, &info); rung++)
        for (size_t i = 0; i < sizeof AWKWARD_SHAPES / sizeof AWKWARD_SHAPES[0]; i++)
            if (!check_shape(target, rung, &info, AWKWARD_SHAPES[i], error))
                return false;
    return true;
}

static gr_attention_shape benchmark_shape(const gr_target *target, int64_t length) {
    int64_t batch = target->device.gpu && length < GPU_TOKENS ? GPU_TOKENS / length : 1;
    return (gr_attention_shape){target->device.emulated ? 1 : batch * GPT2_HEADS, length,
                                GPT2_HEAD_SIZE};
}

gr_case gr_attention_case(const gr_target *target, int rung, int64_t length) {
    gr_rung_info info = {0};
    target->stage->attention_rung(target->device.name, rung, &info);
    gr_attention_shape shape = benchmark_shape(target, length);
    // Each key that a query sees takes two multiply-adds a channel: for its score and its value.
    int64_t pairs = shape.heads * length * (length + 1) / 2;
    gr_case item = {.workload = &gr_attention_workload,
                    .target = *target,
                    .variant = rung,
                    .size = length,
                    .rung = info.name,
                    .is_baseline = info.is_baseline,
                    .inputs = info.inputs,
                    .flops = 4 * (double)(pairs * shape.head_size)};
    snprintf(item.name, sizeof item.name, "/%s/%" PRId64, info.name, length);
    return item;
}

static bool list(const gr_target *target, gr_cases *cases, gr_error *error) {
    gr_rung_info info = {0};
    for (int rung = 0; target->stage->attention_rung(target->device.name, rung, &info); rung++)
        for (size_t i = 0; i < sizeof BENCHMARK_LENGTHS / sizeof BENCHMARK_LENGTHS[0]; i++) {
            int64_t length = BENCHMARK_LENGTHS[i];
            bool affordable = i == 0 || (!target->device.emulated && length <= info.largest_size);
            if (affordable && !gr_cases_add(cases, gr_attention_case(target, rung, length), error))
                return false;
        }
    return true;
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    return checked_attention(&item->target, item->variant,
                             benchmark_shape(&item->target, item->size), MILD, max_error, error);
}

const gr_workload gr_attention_workload = {"attention", offered, test, list, prepare};
