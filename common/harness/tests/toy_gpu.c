// A pretend GPU in host memory, with faults that can be switched on. Its clock counts 4 ms for each
// run of a rung and 1 ms for a baseline's, so that every figure made from them is known.
#include "toy_stage.h"

#include "base/alloc.h"
#include "harness/gpu/job.h"

#include <string.h>

enum { BASELINE = 1, RUNS_UNTIL_HOT = 2, JOBS_OF_ONE_GATE = 6, CACHE_LINE = 64 };

static struct {
    bool timing;
    double seconds;
    uint64_t runs, jobs;
} card;

static bool fault(const char *name) {
    return strcmp(toy_fault, name) == 0;
}

typedef struct toy_buffer {
    gr_gpu_buffer buffer;
    char *bytes;
} toy_buffer;
_Static_assert(sizeof(toy_buffer) <= CACHE_LINE, "its bytes follow in the next line");

static float *floats(gr_gpu_buffer *buffer, size_t offset) {
    return (float *)(((toy_buffer *)buffer)->bytes + offset);
}

static gr_pool_block *create_buffer(void *device, size_t bytes, gr_error *error) {
    (void)device;
    toy_buffer *made = fault("is full") ? NULL : gr_alloc_aligned(CACHE_LINE + bytes, 1);
    if (!made) {
        gr_fail(error, GR_NO_MEMORY, "the card is full");
        return NULL;
    }
    *made = (toy_buffer){.bytes = (char *)made + CACHE_LINE};
    return &made->buffer.block;
}

static void destroy_buffer(void *device, gr_pool_block *block) {
    (void)device;
    gr_free(block);
}

static bool upload(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error) {
    (void)device, (void)error;
    memcpy(floats(buffer, offset), source, bytes);
    return true;
}

static bool download(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, void *target,
                     size_t bytes, gr_error *error) {
    (void)device, (void)error;
    memcpy(target, floats(buffer, offset), bytes);
    return true;
}

static bool synchronize(gr_gpu_device *device, gr_error *error) {
    (void)device, (void)error;
    return true;
}

static bool start_clock(gr_gpu_device *device, gr_error *error) {
    card.timing = true;
    card.seconds = 0;
    return synchronize(device, error);
}

static bool stop_clock(gr_gpu_device *device, double *seconds, gr_error *error) {
    card.timing = false;
    *seconds = card.seconds;
    return synchronize(device, error);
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
    card.seconds += (rung == BASELINE ? 1e-3
                     : slow           ? 4.8e-3
                                      : 4e-3) *
                    (fault("is throttled") ? 1.5 : 1);
    card.runs += !card.timing;
    return !card.timing && !(fault("works only once") && card.runs % 2 == 0);
}

static bool gemm(gr_gpu *gpu, int rung, const gr_gpu_product *product, gr_error *error) {
    (void)gpu;
    if (!begin_run(rung))
        return true;
    const gr_gpu_matrix *x = product->matrices;
    gr_gemm_problem p = {.m = product->m,
                         .n = product->n,
                         .k = product->k,
                         .alpha = product->alpha,
                         .beta = product->beta,
                         .a = floats(x[GR_A].buffer, x[GR_A].offset),
                         .b = floats(x[GR_B].buffer, x[GR_B].offset),
                         .c = floats(x[GR_C].buffer, x[GR_C].offset)};
    bool ok = toy_multiply(&p, error);
    if (fault("overheats") && card.runs > RUNS_UNTIL_HOT)
        p.c[0]++;
    return ok;
}

static bool reduce(gr_gpu *gpu, int rung, gr_gpu_span in, gr_gpu_span out, gr_error *error) {
    (void)gpu, (void)error;
    if (!begin_run(rung))
        return true;
    const float *values = floats(in.buffer, in.offset);
    float *output = floats(out.buffer, out.offset);
    int64_t count = (int64_t)(in.bytes / sizeof(float));
    if (rung == BASELINE) {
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

// With an empty pool, so that a full card shows.
static gr_gpu *fresh_gpu(void) {
    static const gr_gpu_calls calls = {.create_buffer = create_buffer,
                                       .destroy_buffer = destroy_buffer,
                                       .upload = upload,
                                       .download = download,
                                       .synchronize = synchronize,
                                       .start_clock = start_clock,
                                       .stop_clock = stop_clock};
    static gr_gpu_device device;
    static gr_gpu gpu = {.device = &device};
    gr_gpu_start(&device, &calls);
    gr_pool_trim(&device.pool);
    card.runs = 0;
    return &gpu;
}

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
    *info = (gr_rung_info){.name = index == BASELINE ? "peer" : "loop",
                           .is_baseline = index == BASELINE,
                           .largest_size = 512};
    return index <= BASELINE;
}

static gr_job *start_gemm(const char *device, int rung, const gr_gemm_problem *problem,
                          gr_error *error) {
    (void)device;
    card.jobs += rung != BASELINE;
    return gr_gpu_gemm_job(fresh_gpu(), gemm, NULL, rung, problem, error);
}

static gr_job *start_reduce(const char *device, int rung, const gr_reduce_problem *problem,
                            gr_error *error) {
    (void)device;
    return gr_gpu_reduce_job(fresh_gpu(), reduce, rung, rung == BASELINE, problem, error);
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
