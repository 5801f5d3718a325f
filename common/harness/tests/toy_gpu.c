// A pretend GPU in host memory, with faults that can be switched on. Its clock counts 4 ms for each
// run of a rung and 1 ms for a yardstick's, so that every figure made from them is known.
#include "toy_stage.h"

#include "base/alloc.h"
#include "harness/gpu.h"

#include <string.h>

enum { YARDSTICK = 1, RUNS_UNTIL_HOT = 2, JOBS_OF_ONE_GATE = 6 };

static struct {
    bool timing;
    double seconds;
    uint64_t runs, jobs;
} card;

static bool fault(const char *name) {
    return strcmp(toy_fault, name) == 0;
}

static float *floats(gr_gpu_array array) {
    return (float *)((char *)array.buffer + array.offset);
}

static void *allocate(gr_gpu *gpu, size_t bytes, gr_error *error) {
    (void)gpu;
    if (!fault("is full"))
        return gr_alloc_aligned(bytes, 1);
    gr_fail(error, GR_NO_MEMORY, "the card is full");
    return NULL;
}

static void release(gr_gpu *gpu, void *buffer) {
    (void)gpu;
    gr_free(buffer);
}

static bool upload(gr_gpu *gpu, gr_gpu_array target, const void *source, size_t bytes,
                   gr_error *error) {
    (void)gpu, (void)error;
    memcpy(floats(target), source, bytes);
    return true;
}

static bool download(gr_gpu *gpu, void *target, gr_gpu_array source, size_t bytes,
                     gr_error *error) {
    (void)gpu, (void)error;
    memcpy(target, floats(source), bytes);
    return true;
}

static bool synchronize(gr_gpu *gpu, gr_error *error) {
    (void)gpu, (void)error;
    return true;
}

static bool start_clock(gr_gpu *gpu, gr_error *error) {
    card.timing = true;
    card.seconds = 0;
    return synchronize(gpu, error);
}

static bool stop_clock(gr_gpu *gpu, double *seconds, gr_error *error) {
    card.timing = false;
    *seconds = card.seconds;
    return synchronize(gpu, error);
}

static unsigned read_counters(uint64_t *totals) {
    for (uint64_t i = 0; i < GR_COUNTERS; i++)
        totals[i] = card.runs * (i + 1);
    totals[GR_SECTORS] *= fault("strides") ? 8 : 1;
    return (1U << GR_LAUNCHES) - 1;
}

// Returns whether the run is to do its work.
static bool begin_run(int rung) {
    bool slow = fault("dawdles") || (fault("stumbles") && card.jobs <= JOBS_OF_ONE_GATE);
    card.seconds += (rung == YARDSTICK ? 1e-3
                     : slow            ? 4.8e-3
                                       : 4e-3) *
                    (fault("is throttled") ? 1.5 : 1);
    card.runs += !card.timing;
    return !card.timing && !(fault("works only once") && card.runs % 2 == 0);
}

static bool gemm(gr_gpu *gpu, int rung, const gr_gemm_problem *problem, const gr_gpu_array *arrays,
                 gr_error *error) {
    (void)gpu;
    if (!begin_run(rung))
        return true;
    gr_gemm_problem p = *problem;
    p.a = floats(arrays[0]);
    p.b = floats(arrays[1]);
    p.c = floats(arrays[2]);
    bool ok = toy_multiply(&p, error);
    if (fault("overheats") && card.runs > RUNS_UNTIL_HOT)
        p.c[0]++;
    return ok;
}

static bool reduce(gr_gpu *gpu, int rung, const gr_reduce_problem *problem,
                   const gr_gpu_array *arrays, gr_error *error) {
    (void)gpu, (void)error;
    if (!begin_run(rung))
        return true;
    const float *values = floats(arrays[0]);
    float *output = floats(arrays[1]);
    int64_t count = problem->count;
    if (rung == YARDSTICK) {
        memcpy(output, values, (size_t)count * (fault("copies half") ? 2 : 4));
        return true;
    }
    if (fault("assumes alignment"))
        values -= (uintptr_t)values % 16 / sizeof *values;
    count += fault("reads one more") - (fault("loses one of many") && count > 10000);
    float sum = fault("forgets to clear") ? *output : 0;
    for (int64_t i = 0; i < count; i++)
        sum += fault("truncates") ? (float)(int)values[i] : values[i];
    *output = sum;
    return true;
}

static gr_gpu gpu = {allocate,    release,    upload, download, synchronize,
                     start_clock, stop_clock, gemm,   NULL,     reduce};

static int devices(gr_stage_device *list) {
    list[0] = (gr_stage_device){
        .name = "card:0", .gpu = true, .slow = true, .model = "Toy 9000", .driver = "1.2"};
    list[1] = (gr_stage_device){.name = "card:1", .spare = true, .unavailable = "it is not there"};
    list[2] = (gr_stage_device){
        .name = "sim:0", .gpu = true, .emulated = true, .spare = true, .count = read_counters};
    if (fault("has no card"))
        list[0] = list[1];
    return 3;
}

static bool describe_rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    *info = (gr_rung_info){index == YARDSTICK ? "peer" : "loop", index == YARDSTICK, 512, NULL};
    return index <= YARDSTICK;
}

static gr_job *start_gemm(const char *device, int rung, const gr_gemm_problem *problem,
                          gr_error *error) {
    (void)device;
    card.runs = 0;
    card.jobs += rung != YARDSTICK;
    return gr_gpu_gemm_job(&gpu, rung, problem, error);
}

static gr_job *start_reduce(const char *device, int rung, const gr_reduce_problem *problem,
                            gr_error *error) {
    (void)device;
    card.runs = 0;
    return gr_gpu_reduce_job(&gpu, rung, rung == YARDSTICK, problem, error);
}

static gr_trainer *start_mlp(const char *device, const gr_mlp_problem *problem, gr_error *error) {
    static int trainers;
    gr_mlp_problem changed = *problem;
    if (fault("does not repeat") && ++trainers > 2)
        changed.learning_rate *= 1.001;
    return toy_stage.start_mlp(device, &changed, error);
}

const gr_stage toy_gpu_stage = {.chapter = "04-gpu",
                                .devices = devices,
                                .rung = describe_rung,
                                .start_gemm = start_gemm,
                                .reduce_rung = describe_rung,
                                .start_reduce = start_reduce,
                                .start_mlp = start_mlp};
