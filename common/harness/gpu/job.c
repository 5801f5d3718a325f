// A job whose arrays live on a GPU, each between guards.
#include "harness/gpu/job.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "harness/check.h"

#include <string.h>

enum { MOST_ARRAYS = 4, CACHE_LINE = 64, PIECE_BYTES = 1 << 22 };
enum { QUERIES, KEYS, VALUES, OUT, LOG_TOTALS, ATTENTION_VIEWS };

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
    gr_gpu_gemm *gemm;
    gr_gpu_product product;
    gr_gpu_reduce *reduce;
    const gr_gpu_kernels *engine;
    const gr_gpu_attention_rung *attention_rung;
    gr_attention_work attention;
    gr_view views[ATTENTION_VIEWS];
    int array_count;
    host_array host[MOST_ARRAYS];
    gr_gpu_span device[MOST_ARRAYS];
    gr_gpu_buffer *converted[ATTENTION_VIEWS]; // what a rung gets in place of an array
    // Large arrays are poisoned and compared a piece at a time.
    size_t piece_bytes;
    gr_fenced poison;
    unsigned char *piece;
};

static size_t bytes_of(const host_array *array) {
    return (size_t)array->count * sizeof(float);
}

static size_t next_piece(const gpu_job *self, size_t left) {
    return left < self->piece_bytes ? left : self->piece_bytes;
}

static bool poison(gpu_job *self, gr_gpu_buffer *buffer, size_t offset, size_t bytes,
                   gr_error *error) {
    for (size_t at = 0; at < bytes; at += self->piece_bytes)
        if (!gr_gpu_upload(self->gpu->device, buffer, offset + at, self->poison.data,
                           next_piece(self, bytes - at), error))
            return false;
    return true;
}

// Fails with "<complaint> <name>" unless the device holds `expected`.
static bool expect(gpu_job *self, gr_gpu_buffer *buffer, size_t offset, const void *expected,
                   size_t bytes, const char *complaint, const char *name, gr_error *error) {
    for (size_t at = 0; at < bytes; at += self->piece_bytes) {
        size_t size = next_piece(self, bytes - at);
        if (!gr_gpu_download(self->gpu->device, buffer, offset + at, self->piece, size, error))
            return false;
        if (memcmp(self->piece, (const unsigned char *)expected + at, size) != 0)
            return gr_fail(error, GR_INVALID, "%s %s on the device", complaint, name);
    }
    return true;
}

static bool upload_inputs(gpu_job *self, gr_error *error) {
    for (int i = 0; i < self->array_count; i++) {
        const host_array *array = &self->host[i];
        gr_gpu_span to = self->device[i];
        if (array->input && to.bytes &&
            !gr_gpu_upload(self->gpu->device, to.buffer, to.offset, array->input, to.bytes, error))
            return false;
    }
    return gr_gpu_synchronize(self->gpu->device, error);
}

static bool download_outputs(gpu_job *self, gr_error *error) {
    for (int i = 0; i < self->array_count; i++) {
        const host_array *array = &self->host[i];
        gr_gpu_span from = self->device[i];
        if (array->output && from.bytes &&
            !gr_gpu_download(self->gpu->device, from.buffer, from.offset, array->output, from.bytes,
                             error))
            return false;
    }
    return true;
}

static bool check_array(gpu_job *self, int index, gr_error *error) {
    const host_array *array = &self->host[index];
    gr_gpu_span span = self->device[index];
    return expect(self, span.buffer, span.offset - GR_GUARD_BYTES, self->poison.data,
                  GR_GUARD_BYTES, "wrote before the start of", array->name, error) &&
           expect(self, span.buffer, span.offset + span.bytes, self->poison.data, GR_GUARD_BYTES,
                  "wrote past the end of", array->name, error) &&
           (array->output || expect(self, span.buffer, span.offset, array->input, span.bytes,
                                    "changed its input", array->name, error));
}

static bool fetch(gr_job *job, gr_error *error) {
    gpu_job *self = (gpu_job *)job;
    bool ok = download_outputs(self, error);
    for (int i = 0; ok && i < self->array_count; i++) {
        gr_gpu_span span = self->device[i];
        ok = check_array(self, i, error);
        if (ok && !self->host[i].input) // so that the next run cannot pass on this one's result
            ok = poison(self, span.buffer, span.offset, span.bytes, error);
    }
    return ok;
}

static bool run(gr_job *job, gr_error *error) {
    gpu_job *self = (gpu_job *)job;
    return self->queue(self, error) && gr_gpu_synchronize(self->gpu->device, error);
}

static gpu_job *job_of(gr_meter *meter) {
    return (gpu_job *)((char *)meter - offsetof(gpu_job, meter));
}

static bool time_runs(gr_meter *meter, int64_t runs, double *seconds, gr_error *error) {
    gpu_job *self = job_of(meter);
    bool ok = gr_gpu_start_clock(self->gpu->device, error);
    for (int64_t i = 0; ok && i < runs; i++)
        ok = self->queue(self, error);
    return ok && gr_gpu_stop_clock(self->gpu->device, seconds, error);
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
        gr_gpu_release(self->gpu->device, self->device[i].buffer);
    for (int i = 0; i < ATTENTION_VIEWS; i++)
        gr_gpu_release(self->gpu->device, self->converted[i]);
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
    gr_gpu_buffer *buffer =
        gr_gpu_allocate(self->gpu->device, offset + bytes + GR_GUARD_BYTES, error);
    self->device[index] = (gr_gpu_span){buffer, offset, bytes, array->output != NULL};
    return buffer && poison(self, buffer, 0, offset + (array->input ? 0 : bytes), error) &&
           poison(self, buffer, offset + bytes, GR_GUARD_BYTES, error);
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

static bool is_empty(const gr_gpu_product *product) {
    return product->m == 0 || product->n == 0;
}

static bool queue_gemm(gpu_job *self, gr_error *error) {
    return is_empty(&self->product) || self->gemm(self->gpu, self->rung, &self->product, error);
}

static bool convert_inputs(gpu_job *self, gr_gpu_convert *convert, gr_error *error) {
    const gr_gpu_product original = self->product;
    for (int i = GR_A; i <= GR_B && !is_empty(&original); i++) {
        if (!convert(self->gpu, self->rung, &original, i, &self->converted[i], error))
            return false;
        if (self->converted[i]) {
            self->product.matrices[i].buffer = self->converted[i];
            self->product.matrices[i].offset = 0;
        }
    }
    return gr_gpu_synchronize(self->gpu->device, error);
}

gr_job *gr_gpu_gemm_job(gr_gpu *gpu, gr_gpu_gemm *gemm, gr_gpu_convert *convert, int rung,
                        const gr_gemm_problem *problem, gr_error *error) {
    const gr_gemm_problem *p = problem;
    gpu_job plan = {.gpu = gpu, .queue = queue_gemm, .rung = rung, .gemm = gemm, .array_count = 3};
    plan.host[GR_A] = (host_array){"A", p->m * p->k, p->a, NULL};
    plan.host[GR_B] = (host_array){"B", p->k * p->n, p->b, NULL};
    plan.host[GR_C] = (host_array){"C", p->m * p->n, p->beta == 0 ? NULL : p->c, p->c};
    gpu_job *self = (gpu_job *)start(plan, error);
    if (!self)
        return NULL;
    self->product = gr_gpu_dense_product(p->m, p->n, p->k, p->alpha, p->beta);
    for (int i = GR_A; i <= GR_C; i++) {
        self->product.matrices[i].buffer = self->device[i].buffer;
        self->product.matrices[i].offset = self->device[i].offset;
    }
    if (!convert || convert_inputs(self, convert, error))
        return &self->job;
    destroy(&self->job);
    return NULL;
}

static bool queue_reduce(gpu_job *self, gr_error *error) {
    return self->reduce(self->gpu, self->rung, self->device[0], self->device[1], error);
}

gr_job *gr_gpu_reduce_job(gr_gpu *gpu, gr_gpu_reduce *reduce, int rung, bool is_baseline,
                          const gr_reduce_problem *problem, gr_error *error) {
    gpu_job plan = {
        .gpu = gpu, .queue = queue_reduce, .rung = rung, .reduce = reduce, .array_count = 2};
    plan.host[0] = (host_array){"the values", problem->count, problem->values, NULL};
    plan.host[1] =
        (host_array){"the output", is_baseline ? problem->count : 1, NULL, problem->output};
    return start(plan, error);
}

static bool queue_attention(gpu_job *self, gr_error *error) {
    return gr_gpu_run_attention_rung(self->gpu->device, self->engine, self->attention_rung,
                                     &self->attention, error);
}

// The array between its guards, in the shape of the rung's view.
static gr_view guarded_view(const gpu_job *self, int index) {
    gr_view view = self->views[index];
    view.buffer = (gr_buffer *)self->device[index].buffer;
    view.offset = (int64_t)(self->device[index].offset / sizeof(float));
    view.dtype = GR_F32;
    return view;
}

static bool cast(const gpu_job *self, gr_view to, gr_view from, gr_error *error) {
    gr_instruction map = {.kind = GR_MAP, .map = GR_MAP_COPY, .out = to, .in = {from}, .inputs = 1};
    return gr_gpu_run(self->gpu->device, self->engine, &map, error);
}

// Fetching poisons the guarded output, and the cast back passes that on to the rung's own.
static bool widen_and_fetch(gr_job *job, gr_error *error) {
    const gpu_job *self = (gpu_job *)job;
    return cast(self, guarded_view(self, OUT), self->views[OUT], error) && fetch(job, error) &&
           cast(self, self->views[OUT], guarded_view(self, OUT), error);
}

static bool make_views(gpu_job *self, gr_dtype dtype, const gr_attention_problem *p,
                       gr_error *error) {
    gr_gpu_device *device = self->gpu->device;
    gr_shape shape = GR_SHAPE(1, p->heads, p->length, p->head_size);
    int64_t head = p->length * p->head_size;
    for (int i = QUERIES; i <= OUT; i++) {
        self->views[i] = (gr_view){.shape = shape, .strides = {0, head, p->head_size, 1}};
        self->views[i] = guarded_view(self, i);
        if (dtype == GR_F32)
            continue;
        self->views[i] = gr_gpu_scratch_view(device, dtype, shape, error);
        self->converted[i] = (gr_gpu_buffer *)self->views[i].buffer;
        if (!self->converted[i] || !cast(self, self->views[i], guarded_view(self, i), error))
            return false;
    }
    self->views[LOG_TOTALS] =
        gr_gpu_scratch_view(device, GR_F32, GR_SHAPE(1, p->heads, p->length), error);
    self->converted[LOG_TOTALS] = (gr_gpu_buffer *)self->views[LOG_TOTALS].buffer;
    return self->converted[LOG_TOTALS] && gr_gpu_synchronize(device, error);
}

gr_job *gr_gpu_attention_job(gr_gpu *gpu, const gr_gpu_kernels *engine,
                             const gr_gpu_attention_rung *rung, gr_dtype dtype,
                             const gr_attention_problem *problem, gr_error *error) {
    const gr_attention_problem *p = problem;
    int64_t count = p->heads * p->length * p->head_size;
    gpu_job *self = (gpu_job *)start((gpu_job){.gpu = gpu,
                                               .queue = queue_attention,
                                               .engine = engine,
                                               .attention_rung = rung,
                                               .array_count = 4,
                                               .host = {{"the queries", count, p->queries, NULL},
                                                        {"the keys", count, p->keys, NULL},
                                                        {"the values", count, p->values, NULL},
                                                        {"the output", count, NULL, p->output}}},
                                     error);
    if (!self)
        return NULL;
    self->attention = (gr_attention_work){.scale = p->scale,
                                          .causality = GR_CAUSAL_FROM_START,
                                          .dtype = dtype,
                                          .batch = 1,
                                          .heads = p->heads,
                                          .key_heads = p->heads,
                                          .query_count = p->length,
                                          .key_count = p->length,
                                          .head_size = p->head_size,
                                          .queries = &self->views[QUERIES],
                                          .keys = &self->views[KEYS],
                                          .values = &self->views[VALUES],
                                          .out = &self->views[OUT],
                                          .log_totals = &self->views[LOG_TOTALS]};
    if (dtype != GR_F32)
        self->job.fetch = widen_and_fetch;
    if (make_views(self, dtype, p, error))
        return &self->job;
    destroy(&self->job);
    return NULL;
}
