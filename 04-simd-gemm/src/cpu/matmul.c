// Matmuls, as calls of the f32 GEMM. It takes any strides, so f32 views reach it without a copy.
// Shorter types and lower precisions go through f32 scratch. Weights in a format have a product of
// their own.
#include "cpu/cpu.h"

#include "cpu/tiles.h"
#include "gemm/weights.h"
#include "ref/ref.h"
#include "threads.h"

#include <stdatomic.h>

// In multiply-adds: a product this large keeps all the threads busy by itself.
static const double large_product = 1 << 24;
static const double multiply_adds_per_step = 8;
enum { MOST_SLAB_ROWS = 16, DEEPEST_SLAB = 1 << 15 };

typedef struct batch {
    gr_backend *backend;
    gr_view a, b, c;
    gr_gemm gemm;   // but for its three addresses
    gr_shape shape; // the leading axes
    atomic_bool failed;
    gr_error *error;
    gr_tile_done *tile_done;
    void *context;
} batch;

typedef struct batch_item {
    const batch *work;
    int64_t top; // its first row, among those of all the matrices
} batch_item;

static void report_tile(void *context, int64_t row, int64_t column, int64_t rows, int64_t columns) {
    const batch_item *item = context;
    item->work->tile_done(item->work->context, item->top + row, column, rows, columns);
}

static void *matrix_at(const gr_view *view, const int64_t *position) {
    return gr_element_address(view, gr_view_offset(view, position));
}

static void multiply_share(void *context, int task, int tasks) {
    batch *work = context;
    gr_range share = gr_share(gr_shape_count(&work->shape), 1, task, tasks);
    gr_gemm gemm = work->gemm;
    gr_error error = {0};
    int64_t position[GR_MAX_RANK] = {0};
    for (int64_t n = share.begin; n < share.end; n++) {
        gr_position_of(&work->shape, n, position);
        gemm.a.data = matrix_at(&work->a, position);
        gemm.c.data = matrix_at(&work->c, position);
        batch_item item = {work, n * gemm.m};
        gemm.context = &item;
        const void *b = matrix_at(&work->b, position);
        gemm.b.data = work->b.dtype == GR_F32 ? b : NULL;
        if (!(gemm.b.data ? gr_gemm_run(&gemm, &error)
                          : gr_multiply_in_slabs(work->backend, &gemm, b, work->b.dtype, &error))) {
            if (!atomic_exchange(&work->failed, true))
                gr_fail(work->error, error.status, "%s", error.message);
            return;
        }
    }
}

// Matrices that share one B, and lie one under the other, are a single taller matrix.
static void stack_matrices(batch *work) {
    gr_gemm *g = &work->gemm;
    for (; work->shape.rank > 0; work->shape.rank--) {
        int axis = work->shape.rank - 1;
        if (work->shape.sizes[axis] == 1)
            continue;
        if (work->b.strides[axis] != 0)
            return;
        if (g->m == 1) {
            g->a.row_stride = work->a.strides[axis];
            g->c.row_stride = work->c.strides[axis];
        }
        if (work->a.strides[axis] != g->m * g->a.row_stride ||
            work->c.strides[axis] != g->m * g->c.row_stride)
            return;
        g->m *= work->shape.sizes[axis];
    }
}

static bool multiply(batch *work, const gr_instruction *instruction) {
    int rows = work->c.shape.rank - 2, columns = rows + 1;
    work->gemm = (gr_gemm){
        .m = work->c.shape.sizes[rows],
        .n = work->c.shape.sizes[columns],
        .k = work->a.shape.sizes[columns],
        .alpha = (float)instruction->matmul.alpha,
        .beta = (float)instruction->matmul.beta,
        .a = {NULL, work->a.strides[rows], work->a.strides[columns]},
        .b = {NULL, work->b.strides[rows], work->b.strides[columns]},
        .c = {NULL, work->c.strides[rows], work->c.strides[columns]},
        .tile_done = work->tile_done ? report_tile : NULL,
    };
    work->shape = work->c.shape;
    work->shape.rank = rows;
    stack_matrices(work);

    // Threads take whole matrices if those are small. If not, the GEMM shares out each one.
    int64_t count = gr_shape_count(&work->shape);
    double each = (double)work->gemm.m * (double)work->gemm.n * (double)work->gemm.k;
    int threads = 1;
    if (work->b.dtype == GR_F32 && each < large_product && count >= gr_thread_count())
        threads = gr_threads_for((int64_t)((double)count * each / multiply_adds_per_step));
    gr_parallel(threads, multiply_share, work);
    return !atomic_load(&work->failed);
}

// Points `view` at a rounded f32 copy of itself. What was broadcast is copied once, and a
// transposed matrix stays transposed.
static bool widen(gr_backend *self, gr_view *view, gr_precision precision, bool keep_values,
                  gr_error *error) {
    gr_view source = *view;
    int rows = view->shape.rank - 2, columns = rows + 1;
    for (int axis = 0; axis <= columns; axis++)
        if (source.strides[axis] == 0)
            source.shape.sizes[axis] = 1;

    gr_view copy = source;
    copy.buffer = self->ops->allocate(self, gr_make_dense(&copy, GR_F32), error);
    if (!copy.buffer)
        return false;
    if (source.strides[rows] < source.strides[columns]) {
        copy.strides[rows] = 1;
        copy.strides[columns] = copy.shape.sizes[rows];
    }
    if (keep_values)
        gr_cpu_round(&copy, &source, precision);

    copy.shape = view->shape;
    for (int axis = 0; axis <= columns; axis++)
        if (source.strides[axis] == 0)
            copy.strides[axis] = 0;
    *view = copy;
    return true;
}

static void release_copy(gr_backend *self, const gr_view *view, const gr_view *original) {
    if (view->buffer != original->buffer)
        self->ops->release(self, view->buffer);
}

// Points `view` at a dense f32 copy of itself, unless its rows are already contiguous f32.
static bool make_rows(gr_backend *self, gr_view *view, bool keep_values, gr_error *error) {
    if (view->dtype == GR_F32 && (view->strides[1] == 1 || view->shape.sizes[1] == 1))
        return true;
    gr_view copy = *view;
    copy.buffer = self->ops->allocate(self, gr_make_dense(&copy, GR_F32), error);
    if (!copy.buffer)
        return false;
    if (keep_values)
        gr_cpu_round(&copy, view, GR_PRECISION_F32);
    *view = copy;
    return true;
}

static bool multiply_by_weights(gr_backend *self, const gr_instruction *instruction,
                                gr_tile_done *tile_done, void *context, gr_error *error) {
    const gr_view *b = &instruction->in[1], *out = &instruction->out;
    gr_view a = instruction->in[0], c = *out;
    bool ok = make_rows(self, &a, true, error) &&
              make_rows(self, &c, instruction->matmul.beta != 0, error);
    gr_weight_gemm gemm = {
        .m = c.shape.sizes[0],
        .n = c.shape.sizes[1],
        .k = a.shape.sizes[1],
        .alpha = (float)instruction->matmul.alpha,
        .beta = (float)instruction->matmul.beta,
        .a = gr_element_address(&a, a.offset),
        .a_row_stride = a.strides[0],
        .format = b->format,
        .b = (const char *)gr_host_memory(b->buffer) + gr_weight_bytes(b->format, b->offset),
        .column_bytes = (int64_t)gr_weight_bytes(b->format, b->strides[1]),
        .c = gr_element_address(&c, c.offset),
        .c_row_stride = c.strides[0],
        .tile_done = tile_done,
        .context = context,
    };
    ok = ok && gr_weight_gemm_run(&gemm, error);
    if (ok && c.buffer != out->buffer)
        gr_cpu_round(out, &c, GR_PRECISION_F32);
    release_copy(self, &a, &instruction->in[0]);
    release_copy(self, &c, out);
    return ok;
}

bool gr_cpu_matmul_then(gr_backend *self, const gr_instruction *instruction,
                        gr_tile_done *tile_done, void *context, gr_error *error) {
    const gr_view *in = instruction->in, *out = &instruction->out;
    if (in[1].format != GR_WEIGHTS_PLAIN)
        return multiply_by_weights(self, instruction, tile_done, context, error);
    batch work = {.backend = self,
                  .a = in[0],
                  .b = in[1],
                  .c = *out,
                  .error = error,
                  .tile_done = tile_done,
                  .context = context};
    bool short_inputs = in[0].dtype != GR_F32, short_output = out->dtype != GR_F32, ok = true;
    gr_precision precision = short_inputs ? GR_PRECISION_F32 : instruction->matmul.precision;
    int64_t rows = gr_shape_count(&out->shape) / out->shape.sizes[out->shape.rank - 1];
    bool in_slabs = short_inputs && rows <= MOST_SLAB_ROWS &&
                    in[0].shape.sizes[out->shape.rank - 1] <= DEEPEST_SLAB;
    if (short_inputs || precision != GR_PRECISION_F32)
        ok = widen(self, &work.a, precision, true, error) &&
             (in_slabs || widen(self, &work.b, precision, true, error));
    if (ok && short_output)
        ok = widen(self, &work.c, GR_PRECISION_F32, instruction->matmul.beta != 0, error);

    ok = ok && multiply(&work, instruction);
    if (ok && short_output)
        gr_cpu_round(out, &work.c, GR_PRECISION_F32);

    release_copy(self, &work.a, &in[0]);
    release_copy(self, &work.b, &in[1]);
    release_copy(self, &work.c, out);
    return ok;
}

bool gr_cpu_matmul(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    return instruction->in[0].dtype == GR_F64
               ? gr_ref_run(self, instruction, error)
               : gr_cpu_matmul_then(self, instruction, NULL, NULL, error);
}
