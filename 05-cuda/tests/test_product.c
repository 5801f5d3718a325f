// The top rung on every layout and path, exactly, on the device that the argument names.
#include "backend/cuda_backend.h"
#include "base/alloc.h"
#include "base/random.h"
#include "base/testing.h"
#include "gpu/tests/weight_products.h"

#include <math.h>
#include <stdio.h>

static gr_cuda_device *device;

#define assert_done(call)                  \
    do {                                   \
        gr_error error = {0};              \
        if (!(call))                       \
            fail_msg("%s", error.message); \
    } while (0)

// `count` matrices, stored by rows or by columns, `gap` apart and `shift` into their buffer. What
// lies between them is NaN, so that reading it spoils the result and writing it shows.
typedef struct matrices {
    float *host;
    gr_gpu_buffer *buffer;
    int64_t size, shift, row_stride, column_stride, batch_stride;
} matrices;

typedef struct form {
    int64_t m, n, k, count, gap, shift;
} form;

static float *at(const matrices *x, int64_t item, int64_t row, int64_t column) {
    return x->host + x->shift + item * x->batch_stride + row * x->row_stride +
           column * x->column_stride;
}

static matrices create(form f, int64_t rows, int64_t columns, bool transposed, gr_random *random) {
    int64_t leading = (transposed ? rows : columns) + f.gap;
    matrices x = {.shift = f.shift,
                  .row_stride = transposed ? 1 : leading,
                  .column_stride = transposed ? leading : 1,
                  .batch_stride = leading * (transposed ? columns : rows)};
    x.size = f.shift + f.count * x.batch_stride;
    x.host = gr_alloc((size_t)x.size, sizeof(float));
    assert_non_null(x.host);
    for (int64_t i = 0; i < x.size; i++)
        x.host[i] = NAN;
    for (int64_t i = 0; i < f.count * rows * columns; i++)
        *at(&x, i / (rows * columns), i / columns % rows, i % columns) =
            (float)gr_random_below(random, 9) - 4;

    size_t bytes = (size_t)x.size * sizeof(float);
    assert_done((x.buffer = gr_gpu_allocate(&device->gpu, bytes, &error)) &&
                gr_gpu_upload(&device->gpu, x.buffer, 0, x.host, bytes, &error));
    return x;
}

static gr_gpu_matrix matrix_of(const matrices *x, int64_t line_stride, int64_t depth_stride) {
    return (gr_gpu_matrix){
        x->buffer, (size_t)x->shift * sizeof(float), line_stride, depth_stride, {x->batch_stride}};
}

static void destroy(const matrices *x) {
    gr_gpu_release(&device->gpu, x->buffer);
    gr_free(x->host);
}

// Bits 0, 1 and 2 of `layout` transpose A, B and C.
static void check(form f, int layout, gr_gpu_path path) {
    gr_random random = {1};
    matrices a = create(f, f.m, f.k, layout & 1, &random);
    matrices b = create(f, f.k, f.n, layout & 2, &random);
    matrices c = create(f, f.m, f.n, layout & 4, &random);
    gr_gpu_product product = gr_gpu_dense_product(f.m, f.n, f.k, 2, -3);
    product.batch = (gr_gpu_batch){1, f.count, {f.count}};
    product.matrices[GR_A] = matrix_of(&a, a.row_stride, a.column_stride);
    product.matrices[GR_B] = matrix_of(&b, b.column_stride, b.row_stride);
    product.matrices[GR_C] = matrix_of(&c, c.row_stride, c.column_stride);
    float *got = gr_alloc((size_t)c.size, sizeof *got);
    assert_non_null(got);
    assert_done(
        gr_gpu_multiply(&device->gpu, &gr_cuda_kernels, product, path, &error) &&
        gr_gpu_download(&device->gpu, c.buffer, 0, got, (size_t)c.size * sizeof *got, &error));

    for (int64_t i = 0; i < f.count * f.m * f.n; i++) {
        int64_t item = i / (f.m * f.n), row = i / f.n % f.m, column = i % f.n;
        float sum = 0;
        for (int64_t k = 0; k < f.k; k++)
            sum += *at(&a, item, row, k) * *at(&b, item, k, column);
        *at(&c, item, row, column) = 2 * sum - 3 * *at(&c, item, row, column);
    }
    for (int64_t i = 0; i < c.size; i++)
        if (isnan(c.host[i]) ? !isnan(got[i]) : got[i] != c.host[i])
            fail_msg("%ld x %ld x %ld, layout %d, path %d: element %ld is %g, not %g", (long)f.m,
                     (long)f.n, (long)f.k, layout, path, (long)i, got[i], c.host[i]);
    gr_free(got);
    destroy(&a);
    destroy(&b);
    destroy(&c);
}

TEST(both_tile_sizes_take_every_layout) {
    const form forms[] = {
        {132, 68, 20, 1, 4, 0}, // whole float4s, with a tile over each edge
        {33, 35, 17, 2, 0, 0},  // packed, for the sizes
        {16, 12, 8, 3, 0, 1},   // packed, for the address
        {12, 16, 4, 1, 1, 0},   // packed, for the stride
    };
    for (size_t i = 0; i < GR_COUNT(forms); i++) {
        for (int layout = 0; layout < 8; layout++) {
            check(forms[i], layout, GR_GPU_LARGE_TILES);
            check(forms[i], layout, GR_GPU_SMALL_TILES);
        }
    }
}

TEST(skinny_products_take_every_layout) {
    const form forms[] = {{1, 70, 133, 1, 0, 0},
                          {8, 33, 40, 2, 3, 1},
                          {45, 3, 7, 2, 0, 0},
                          {1, 1, 300, 1, 0, 0},
                          {5, 9, 1, 1, 0, 0}};
    for (size_t i = 0; i < GR_COUNT(forms); i++)
        for (int layout = 0; layout < 8; layout++)
            check(forms[i], layout, GR_GPU_BEST_PATH);
}

int main(int argc, char **argv) {
    gr_error error = {0};
    device = gr_cuda_open(argc > 1 ? argv[1] : "gpusim:0", &error);
    if (!device) {
        puts(error.message);
        return error.status == GR_DEVICE ? GR_TEST_SKIPPED : 1;
    }
    int failed = RUN_TESTS() + check_weight_products(&device->gpu, &gr_cuda_kernels);
    gr_cuda_close(device);
    return failed;
}
