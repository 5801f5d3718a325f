// A job whose arrays live on a GPU, each between guards.
#include "harness/gpu.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "harness/check.h"

#include <string.h>

enum { MOST_ARRAYS = 3, CACHE_LINE = 64, PIECE_BYTES = 1 << 22 };

typedef struct host_array {
    const char *name;
    int64_t count;
    const float *input; // what the device's copy starts as; NULL for poison
    float *output;      // where it is fetched to; NULL if it must not change
} host_array;

typedef struct gpu_job gpu_job;
struct gpu_job {
    gr_job job;
    gr_meter meter;
    gr_gpu *gpu;
    bool (*queue)(gpu_job *self, gr_error *error);
    int rung;
    union {
        gr_gemm_problem gemm;
        gr_reduce_problem reduce;
    };
    int array_count;
    host_array host[MOST_ARRAYS];
    gr_gpu_array device[MOST_ARRAYS];
    void *converted[2];
    // Large arrays are poisoned and compared a piece at a time.
    size_t piece_bytes;
    gr_fenced poison;
    unsigned char *piece;
};

static size_t bytes_of(const host_array *array) {
    return (size_t)array->count * sizeof(float);
}

static gr_gpu_array moved(gr_gpu_array array, size_t bytes) {
    return (gr_gpu_array){array.buffer, array.offset + bytes};
}

static size_t next_piece(const gpu_job *self, size_t left) {
    return left < self->piece_bytes ? left : self->piece_bytes;
}

static bool poison(gpu_job *self, gr_gpu_array start, size_t bytes, gr_error *error) {
    for (size_t at = 0; at < bytes; at += self->piece_bytes)
        if (!self->gpu->upload(self->gpu, moved(start, at), self->poison.data,
                               next_piece(self, bytes - at), error))
            return false;
    return true;
}

// Fails with "<complaint> <name>" unless the device holds `expected`.
static bool expect(gpu_job *self, gr_gpu_array start, const void *expected, size_t bytes,
                   const char *complaint, const char *name, gr_error *error) {
    for (size_t at = 0; at < bytes; at += self->piece_bytes) {
        size_t size = next_piece(self, bytes - at);
        if (!self->gpu->download(self->gpu, self->piece, moved(start, at), size, error))
            return false;
        if (memcmp(self->piece, (const unsigned char *)expected + at, size) != 0)
            return gr_fail(error, GR_INVALID, "%s %s on the device", complaint, name);
    }
    return true;
}

static bool upload_inputs(gpu_job *self, gr_error *error) {
    for (int i = 0; i < self->array_count; i++) {
        const host_array *array = &self->host[i];
        if (array->input && array->count &&
            !self->gpu->upload(self->gpu, self->device[i], array->input, bytes_of(array), error))
            return false;
    }
    return self->gpu->synchronize(self->gpu, error);
}

static bool download_outputs(gpu_job *self, gr_error *error) {
    for (int i = 0; i < self->array_count; i++) {
        const host_array *array = &self->host[i];
        if (array->output && array->count &&
            !self->gpu->download(self->gpu, array->output, self->device[i], bytes_of(array), error))
            return false;
    }
    return true;
}

static bool check_array(gpu_job *self, int index, gr_error *error) {
    const host_array *array = &self->host[index];
    gr_gpu_array start = self->device[index];
    gr_gpu_array before = {start.buffer, start.offset - GR_GUARD_BYTES};
    size_t bytes = bytes_of(array);
    return expect(self, before, self->poison.data, GR_GUARD_BYTES, "wrote before the start of",
                  array->name, error) &&
           expect(self, moved(start, bytes), self->poison.data, GR_GUARD_BYTES,
                  "wrote past the end of", array->name, error) &&
           (array->output ||
            expect(self, start, array->input, bytes, "changed its input", array->name, error));
}

static bool fetch(gr_job *job, gr_error *error) {
    gpu_job *self = (gpu_job *)job;
    bool ok = download_outputs(self, error);
    for (int i = 0; ok && i < self->array_count; i++) {
        ok = check_array(self, i, error);
        if (ok && !self->host[i].input) // so that the next run cannot pass on this one's result
            ok = poison(self, self->device[i], bytes_of(&self->host[i]), error);
    }
    return ok;
}

static bool run(gr_job *job, gr_error *error) {
    gpu_job *self = (gpu_job *)job;
    return self->queue(self, error) && self->gpu->synchronize(self->gpu, error);
}

static gpu_job *job_of(gr_meter *meter) {
    return (gpu_job *)((char *)meter - offsetof(gpu_job, meter));
}

static bool time_runs(gr_meter *meter, int64_t runs, double *seconds, gr_error *error) {
    gpu_job *self = job_of(meter);
    bool ok = self->gpu->start_clock(self->gpu, error);
    for (int64_t i = 0; ok && i < runs; i++)
        ok = self->queue(self, error);
    return ok && self->gpu->stop_clock(self->gpu, seconds, error);
}

static bool time_transfers(gr_meter *meter, double *upload, double *download, gr_error *error) {
    gpu_job *self = job_of(meter);
    double start = gr_seconds();
    bool ok = upload_inputs(self, error);
    *upload = gr_seconds() - start;
    ok = ok && download_outputs(self, error);
    *download = gr_seconds() - start - *upload;
    return ok;
}

static void destroy(gr_job *job) {
    gpu_job *self = (gpu_job *)job;
    for (int i = 0; i < self->array_count; i++)
        if (self->device[i].buffer)
            self->gpu->release(self->gpu, self->device[i].buffer);
    for (int i = 0; i < 2; i++)
        if (self->converted[i])
            self->gpu->release(self->gpu, self->converted[i]);
    gr_fenced_free(&self->poison);
    gr_free(self->piece);
    gr_free(self);
}

static bool allocate_pieces(gpu_job *self, gr_error *error) {
    self->piece_bytes = GR_GUARD_BYTES;
    for (int i = 0; i < self->array_count; i++)
        while (self->piece_bytes < bytes_of(&self->host[i]) && self->piece_bytes < PIECE_BYTES)
            self->piece_bytes *= 2;
    int64_t floats = (int64_t)(self->piece_bytes / sizeof(float));
    self->piece = gr_check_alloc(floats, sizeof(float), error);
    return self->piece && gr_fenced_alloc(&self->poison, floats, sizeof(float), false, error);
}

static bool place_array(gpu_job *self, int index, gr_error *error) {
    const host_array *array = &self->host[index];
    size_t skew = (uintptr_t)(array->output ? array->output : array->input) % CACHE_LINE;
    size_t offset = GR_GUARD_BYTES + skew, bytes = bytes_of(array);
    void *buffer = self->gpu->allocate(self->gpu, offset + bytes + GR_GUARD_BYTES, error);
    gr_gpu_array start = self->device[index] = (gr_gpu_array){buffer, offset};
    return buffer &&
           poison(self, (gr_gpu_array){buffer, 0}, offset + (array->input ? 0 : bytes), error) &&
           poison(self, moved(start, bytes), GR_GUARD_BYTES, error);
}

static gr_job *start(gpu_job plan, gr_error *error) {
    gpu_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    *self = plan;
    self->job = (gr_job){.run = run, .fetch = fetch, .destroy = destroy, .meter = &self->meter};
    self->meter = (gr_meter){time_runs, time_transfers};
    bool ok = allocate_pieces(self, error);
    for (int i = 0; ok && i < self->array_count; i++)
        ok = place_array(self, i, error);
    if (ok && upload_inputs(self, error))
        return &self->job;
    destroy(&self->job);
    return NULL;
}

static bool queue_gemm(gpu_job *self, gr_error *error) {
    gr_gpu_array arrays[] = {self->device[0], self->device[1], self->device[2]};
    for (int i = 0; i < 2; i++)
        if (self->converted[i])
            arrays[i] = (gr_gpu_array){self->converted[i], 0};
    return self->gpu->gemm(self->gpu, self->rung, &self->gemm, arrays, error);
}

gr_job *gr_gpu_gemm_job(gr_gpu *gpu, int rung, const gr_gemm_problem *problem, gr_error *error) {
    const gr_gemm_problem *p = problem;
    gpu_job plan = {.gpu = gpu, .queue = queue_gemm, .rung = rung, .gemm = *p, .array_count = 3};
    plan.host[0] = (host_array){"A", p->m * p->k, p->a, NULL};
    plan.host[1] = (host_array){"B", p->k * p->n, p->b, NULL};
    plan.host[2] = (host_array){"C", p->m * p->n, p->beta == 0 ? NULL : p->c, p->c};
    gpu_job *self = (gpu_job *)start(plan, error);
    if (self && gpu->convert &&
        !(gpu->convert(gpu, rung, p, self->device, self->converted, error) &&
          gpu->synchronize(gpu, error))) {
        destroy(&self->job);
        return NULL;
    }
    return (gr_job *)self;
}

static bool queue_reduce(gpu_job *self, gr_error *error) {
    return self->gpu->reduce(self->gpu, self->rung, &self->reduce, self->device, error);
}

gr_job *gr_gpu_reduce_job(gr_gpu *gpu, int rung, bool yardstick, const gr_reduce_problem *problem,
                          gr_error *error) {
    gpu_job plan = {
        .gpu = gpu, .queue = queue_reduce, .rung = rung, .reduce = *problem, .array_count = 2};
    plan.host[0] = (host_array){"the values", problem->count, problem->values, NULL};
    plan.host[1] =
        (host_array){"the output", yardstick ? problem->count : 1, NULL, problem->output};
    return start(plan, error);
}
