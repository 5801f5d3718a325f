// Multiply-adds that wait for nothing, and a sum that waits only for memory.
#include "harness/bench/ceilings.h"

#include "base/alloc.h"
#include "base/cores.h"
#include "harness/bench/crew.h"

#include <stdio.h>

enum { FMA_STEPS = 1 << 16, STREAMS = 8, MEMORY_FLOATS = 1 << 27 };
enum { FMA_REPEATS = 64 }; // so many that starting the threads hardly counts

// ---- The kernels, once for each width of vector. This file is compiled to fuse a · b + c.

typedef struct kernels {
    double (*count_up)(float one); // returns the number of multiply-adds, if `one` is 1
    double (*add_up)(const float *values, int64_t count);
} kernels;

// There are as many chains as keep every unit busy, and still fit in the registers.
#define DEFINE_KERNELS(name, attributes, LANES, CHAINS)                                           \
    typedef float name##_vector __attribute__((vector_size(4 * (LANES))));                        \
    __attribute__((attributes)) static double name##_count_up(float one) {                        \
        name##_vector factor = one + (name##_vector){0}, sums[CHAINS];                            \
        for (int chain = 0; chain < (CHAINS); chain++)                                            \
            sums[chain] = factor * (float)chain;                                                  \
        for (int step = 0; step < FMA_STEPS; step++) {                                            \
            _Pragma("GCC unroll 24") for (int chain = 0; chain < (CHAINS); chain++) sums[chain] = \
                sums[chain] * factor + factor;                                                    \
        }                                                                                         \
        double total = 0;                                                                         \
        _Pragma("GCC unroll 24") for (int chain = 0; chain < (CHAINS); chain++) total +=          \
            (LANES) * (sums[chain][(LANES)-1] - (float)chain);                                    \
        return total;                                                                             \
    }                                                                                             \
    __attribute__((attributes)) static double name##_add_up(const float *values, int64_t count) { \
        const name##_vector *vectors = (const name##_vector *)values;                             \
        name##_vector sums[STREAMS] = {0};                                                        \
        int64_t length = count / (LANES) / STREAMS;                                               \
        for (int64_t i = 0; i < length; i++) {                                                    \
            _Pragma("GCC unroll 8") for (int stream = 0; stream < STREAMS; stream++)              \
                sums[stream] += vectors[stream * length + i];                                     \
        }                                                                                         \
        double total = 0;                                                                         \
        for (int i = 0; i < STREAMS * (LANES); i++)                                               \
            total += sums[i / (LANES)][i % (LANES)];                                              \
        return total;                                                                             \
    }                                                                                             \
    static const kernels name = {name##_count_up, name##_add_up};

#ifdef __x86_64__
DEFINE_KERNELS(plain, , 4, 12)
DEFINE_KERNELS(avx2, target("avx2,fma"), 8, 12)
DEFINE_KERNELS(avx512, target("avx512f"), 16, 24)

static const kernels *widest(void) {
    return __builtin_cpu_supports("avx512f")                                 ? &avx512
           : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &avx2
                                                                             : &plain;
}
#else
DEFINE_KERNELS(plain, , 4, 24)

static const kernels *widest(void) {
    return &plain;
}
#endif

static volatile float one = 1; // so that the compiler cannot know the answer

// ---- As benchmarks

typedef struct ceiling_job {
    gr_job job;
    int threads;
    float *values; // ones, or NULL for the multiply-adds
    double expected, counted[GR_MOST_THREADS];
} ceiling_job;

// Whole cache lines for each stream, and not a power of two, which would map all to the same sets.
static int64_t floats_for_each(int threads) {
    return (MEMORY_FLOATS / threads / (16 * STREAMS) - 5) * 16 * STREAMS;
}

static void count(gr_crew *crew, int number, void *job) {
    (void)crew;
    ceiling_job *self = job;
    int64_t each = floats_for_each(self->threads);
    double total = self->values ? widest()->add_up(self->values + number * each, each) : 0;
    for (int i = 0; !self->values && i < FMA_REPEATS; i++)
        total += widest()->count_up(one);
    self->counted[number] = total;
}

static bool run(gr_job *job, gr_error *error) {
    ceiling_job *self = (ceiling_job *)job;
    if (!gr_run_crew(self->threads, count, self))
        return gr_fail(error, GR_NO_MEMORY, "cannot start %d threads", self->threads);
    double total = 0;
    for (int number = 0; number < self->threads; number++)
        total += self->counted[number];
    return total == self->expected ||
           gr_fail(error, GR_INVALID, "it counted %.0f, not %.0f", total, self->expected);
}

static void destroy(gr_job *job) {
    gr_free(((ceiling_job *)job)->values);
    gr_free(job);
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    *max_error = 0;
    ceiling_job *self = gr_alloc(1, sizeof *self);
    float *values = item->bytes > 0 ? gr_alloc_aligned(MEMORY_FLOATS, sizeof *values) : NULL;
    if (!self || (item->bytes > 0 && !values)) {
        gr_free(self);
        gr_free(values);
        gr_no_memory(error);
        return NULL;
    }
    for (int64_t i = 0; values && i < MEMORY_FLOATS; i++)
        values[i] = 1;
    *self = (ceiling_job){.job = {.run = run, .destroy = destroy},
                          .threads = item->variant,
                          .values = values,
                          .expected = values ? item->bytes / sizeof *values : item->flops / 2};
    return &self->job;
}

bool gr_list_ceilings(gr_cases *cases, gr_error *error) {
    static const gr_workload workload = {.name = "ceiling", .prepare = prepare};
    static const gr_stage stage = {.chapter = "harness"};
    for (int i = 0; i < 4; i++) {
        bool memory = i / 2, all = i % 2;
        int threads = all ? gr_default_threads() : 1;
        gr_case item = {.workload = &workload,
                        .target = {&stage, {.name = "cpu"}, NULL},
                        .variant = threads,
                        .is_baseline = true};
        if (memory)
            item.bytes = (double)(threads * floats_for_each(threads)) * sizeof(float);
        else
            item.flops = 2 * FMA_REPEATS * threads * widest()->count_up(one);
        snprintf(item.name, sizeof item.name, "/%s/%s", memory ? "memory" : "fma",
                 all ? "all-threads" : "one-thread");
        if (!gr_cases_add(cases, item, error))
            return false;
    }
    return true;
}
