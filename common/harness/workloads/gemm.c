// Checks and lists the `gemm` workload.
#include "harness/workloads/gemm.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "harness/check.h"
#include "harness/workloads/gemm_reference.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SMALLEST_SIZE = 32, LARGEST_SIZE = 8192, LARGEST_EMULATED_SIZE = 160 };
enum { LARGEST_USUAL_CPU_SIZE = 1024 };
enum { SMALL_PRODUCT = 1 << 16 }; // m·n·k up to which a shape meets every scaling
enum { SMALL_EMULATED_SUM = 48 }; // and m + n + k, on an emulator, which pays for whole tiles

// m, n, k
static const int64_t AWKWARD_SHAPES[][3] = {
    {0, 3, 2},      {3, 0, 2},      {2, 2, 0},       {1, 1, 1},       // empty and least
    {1, 67, 5},     {67, 1, 5},     {5, 7, 1},       {1, 1, 1031},    // vectors
    {3, 5, 7},      {15, 17, 16},   {16, 16, 16},    {33, 35, 17},    // around a register tile
    {31, 63, 33},   {48, 32, 24},   {64, 64, 64},    {65, 129, 31},   //
    {1100, 9, 5},   {5, 8300, 3},   {7, 19, 2100},   {128, 128, 128}, // past a cache block
    {131, 197, 67}, {128, 10, 256}, {259, 271, 531},                  // enough for threads
};

// Only a real GPU can afford these, and only these fill one.
static const int64_t LARGE_SHAPES[][3] = {
    {1024, 1024, 1024}, {2049, 2051, 257}, {1540, 2820, 132}, // whole tiles, odd, and whole float4s
    {3, 4099, 1025},    {4100, 2, 1028},   {67, 65, 20011},   // skinny, and deep
    {2200000, 1, 2},    {1, 2200000, 2},                      // more tiles than a grid has rows
};

// alpha, beta
static const float SCALINGS[][2] = {{1, 0}, {-0.75F, 1.5F}, {1, 1}, {2.5F, 0}, {0, -2}, {0, 0}};

typedef struct matrix {
    gr_fenced array;
    float *before; // a copy from before the run
} matrix;

typedef struct gemm_job {
    gr_job job;
    gr_job *inner; // the stage's
    gr_gemm_problem problem;
    matrix a, b, c;
} gemm_job;

static bool run(gr_job *job, gr_error *error) {
    gr_job *inner = ((gemm_job *)job)->inner;
    return inner->run(inner, error);
}

static void destroy(gr_job *job) {
    gemm_job *self = (gemm_job *)job;
    if (self->inner)
        self->inner->destroy(self->inner);
    matrix *matrices[] = {&self->a, &self->b, &self->c};
    for (int i = 0; i < 3; i++) {
        gr_fenced_free(&matrices[i]->array);
        gr_free(matrices[i]->before);
    }
    gr_free(self);
}

// A matrix that a factor of 0 leaves unread stays poisoned.
static float *make_matrix(matrix *self, int64_t count, float factor, const gr_number_format *format,
                          bool skewed, gr_random *random, gr_error *error) {
    float *values = gr_fenced_alloc(&self->array, count, sizeof *values, skewed, error);
    self->before = gr_check_alloc(count, sizeof *values, error);
    if (!values || !self->before)
        return NULL;
    if (factor != 0)
        gr_random_fill(random, values, (size_t)count, -1, 1);
    if (factor != 0 && format)
        gr_shorten(values, count, format);
    memcpy(self->before, values, self->array.bytes);
    return values;
}

static bool check_input(const matrix *input, const char *name, gr_error *error) {
    if (memcmp(input->array.data, input->before, input->array.bytes) != 0)
        return gr_fail(error, GR_INVALID, "changed its input %s", name);
    return gr_fenced_check(&input->array, name, error);
}

static bool run_and_check(gemm_job *self, const gr_gemm_problem *problem, double *max_error,
                          gr_error *error) {
    double start = gr_seconds();
    bool finished = gr_job_finish(self->inner, error);
    self->job.checked_seconds = gr_seconds() - start;
    return finished && gr_fenced_check(&self->c.array, "C", error) &&
           check_input(&self->a, "A", error) && check_input(&self->b, "B", error) &&
           gr_gemm_verify(problem, self->c.before, max_error, error);
}

gr_job *gr_checked_gemm(const gr_target *target, int rung, const gr_gemm_shape *shape,
                        double *max_error, gr_error *error) {
    gemm_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->job = (gr_job){.run = run, .destroy = destroy};
    gr_rung_info info = {0};
    target->stage->rung(target->device.name, rung, &info);
    gr_random random = {2};
    gr_gemm_problem p = {
        .m = shape->m, .n = shape->n, .k = shape->k, .alpha = shape->alpha, .beta = shape->beta};
    p.a = make_matrix(&self->a, p.m * p.k, p.alpha, info.inputs, shape->skewed, &random, error);
    p.b = make_matrix(&self->b, p.k * p.n, p.alpha, info.inputs, shape->skewed, &random, error);
    p.c = make_matrix(&self->c, p.m * p.n, p.beta, NULL, shape->skewed, &random, error);
    if (p.a && p.b && p.c)
        self->inner = target->stage->start_gemm(target->device.name, rung, &p, error);
    bool ok = self->inner && run_and_check(self, &p, max_error, error);

    // The clock sees the later runs, so they must do the work too.
    if (ok && p.beta == 0 && p.m * p.n * p.k <= SMALL_PRODUCT) {
        gr_fenced_poison(&self->c.array);
        ok = run_and_check(self, &p, max_error, error) || gr_error_prefix(error, "second run");
    }
    if (ok) {
        self->problem = p;
        self->job.meter = self->inner->meter;
        return &self->job;
    }
    gr_error_prefix(error,
                    "m = %" PRId64 ", n = %" PRId64 ", k = %" PRId64 ", alpha = %g, beta = %g", p.m,
                    p.n, p.k, p.alpha, p.beta);
    destroy(&self->job);
    return NULL;
}

// With beta = 0 nothing needs the old C, so its place keeps the last result that passed.
bool gr_recheck_gemm(gr_job *job, gr_error *error) {
    gemm_job *self = (gemm_job *)job;
    matrix *c = &self->c;
    memcpy(c->before, c->array.data, c->array.bytes);
    gr_fenced_poison(&c->array);
    double max_error = 0;
    return gr_job_finish(self->inner, error) && gr_fenced_check(&c->array, "C", error) &&
           (memcmp(c->before, c->array.data, c->array.bytes) == 0 ||
            gr_gemm_verify(&self->problem, c->before, &max_error, error));
}

static int64_t largest_size(const gr_target *target, const gr_rung_info *info) {
    int64_t limit = target->device.emulated ? LARGEST_EMULATED_SIZE : LARGEST_SIZE;
    return info->largest_size < limit ? info->largest_size : limit;
}

static bool check_shape(const gr_target *target, int rung, const int64_t *sizes, gr_error *error) {
    bool small = target->device.emulated ? sizes[0] + sizes[1] + sizes[2] <= SMALL_EMULATED_SUM
                                         : sizes[0] * sizes[1] * sizes[2] <= SMALL_PRODUCT;
    size_t scalings = small ? sizeof SCALINGS / sizeof SCALINGS[0] : 2;
    for (size_t s = 0; s < scalings; s++) {
        gr_gemm_shape shape = {sizes[0],       sizes[1],       sizes[2],
                               SCALINGS[s][0], SCALINGS[s][1], s % 2 == 1};
        double max_error = 0;
        gr_job *job = gr_checked_gemm(target, rung, &shape, &max_error, error);
        if (!job)
            return false;
        job->destroy(job);
    }
    return true;
}

bool gr_check_rung(const gr_target *target, int rung, gr_error *error) {
    gr_rung_info info = {0};
    if (!target->stage->rung(target->device.name, rung, &info))
        return gr_fail(error, GR_INVALID, "the ladder has no rung %d", rung);
    int64_t side = largest_size(target, &info);
    bool ok = true;
    for (size_t i = 0; ok && i < sizeof AWKWARD_SHAPES / sizeof AWKWARD_SHAPES[0]; i++) {
        const int64_t *sizes = AWKWARD_SHAPES[i];
        int64_t product = sizes[0] * sizes[1] * sizes[2];
        if (product <= SMALL_PRODUCT || product <= side * side * side)
            ok = check_shape(target, rung, sizes, error);
    }
    if (gr_target_is_real_gpu(target))
        for (size_t i = 0; ok && i < sizeof LARGE_SHAPES / sizeof LARGE_SHAPES[0]; i++)
            ok = check_shape(target, rung, LARGE_SHAPES[i], error);
    return ok || gr_error_prefix(error, "rung %s", info.name);
}

int gr_top_gemm_rung(const gr_target *target) {
    int top = 0;
    gr_rung_info info = {0};
    for (int rung = 0; target->stage->rung(target->device.name, rung, &info); rung++)
        if (!info.is_baseline)
            top = rung;
    return top;
}

gr_case gr_gemm_case(const gr_target *target, int rung, int64_t size) {
    gr_rung_info info = {0};
    target->stage->rung(target->device.name, rung, &info);
    gr_case item = {.workload = &gr_gemm_workload,
                    .target = *target,
                    .variant = rung,
                    .size = size,
                    .rung = info.name,
                    .is_baseline = info.is_baseline,
                    .inputs = info.inputs,
                    .flops = 2 * (double)(size * size * size)};
    snprintf(item.name, sizeof item.name, "/%s/%" PRId64, info.name, size);
    return item;
}

static bool offered(const gr_stage *stage) {
    return stage->rung && stage->start_gemm;
}

static bool test(const gr_target *target, gr_error *error) {
    gr_rung_info info = {0};
    for (int rung = 0; target->stage->rung(target->device.name, rung, &info); rung++)
        if (!gr_check_rung(target, rung, error))
            return false;
    return true;
}

// A ladder with a rung for each precision would take minutes at every size.
static bool is_worth_timing(const gr_target *target, const gr_rung_info *info, int64_t size) {
    return !info->inputs || target->device.emulated || size == SMALLEST_SIZE || size == 1024 ||
           size >= 4096;
}

static bool list(const gr_target *target, gr_cases *cases, gr_error *error) {
    gr_rung_info info = {0};
    for (int rung = 0; target->stage->rung(target->device.name, rung, &info); rung++) {
        // Every rung runs at the smallest size, where the whole course can be compared.
        int64_t size = SMALLEST_SIZE;
        do {
            gr_case item = gr_gemm_case(target, rung, size);
            bool between = size % 3 == 0;
            item.extra = between || (!target->device.gpu && size > LARGEST_USUAL_CPU_SIZE);
            if (is_worth_timing(target, &info, size) && !gr_cases_add(cases, item, error))
                return false;
            size = between ? size / 3 * 4 : size / 2 * 3;
        } while (size <= largest_size(target, &info));
    }
    return true;
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    gr_gemm_shape shape = {.m = item->size, .n = item->size, .k = item->size, .alpha = 1};
    return gr_checked_gemm(&item->target, item->variant, &shape, max_error, error);
}

const gr_workload gr_gemm_workload = {"gemm", offered, test, list, prepare};
