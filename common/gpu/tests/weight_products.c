// Makes random blocks, multiplies by them on a GPU, and compares with sums in f64.
#include "gpu/tests/weight_products.h"

#include "base/alloc.h"
#include "base/random.h"
#include "base/testing.h"

#include <math.h>
#include <string.h>

enum { LARGEST_BLOCK = 256 };

// Any bytes make a block. These are drawn until its weights are of a size with all the others.
static void draw_block(gr_weight_format format, uint8_t *block, gr_random *random) {
    gr_weight_layout layout = gr_layout_of_weights(format);
    float values[LARGEST_BLOCK], largest = 0;
    while (largest < 1 || largest > 16) {
        for (int i = 0; i < layout.block_bytes; i++)
            block[i] = (uint8_t)gr_random_below(random, 256);
        gr_decode_weights(format, block, 0, layout.block_elements, values);
        largest = 0;
        for (int i = 0; i < layout.block_elements; i++)
            largest = fmaxf(largest, isnan(values[i]) ? INFINITY : fabsf(values[i]));
    }
}

static void *allocate(int64_t count, size_t size) {
    void *memory = gr_alloc((size_t)count, size);
    assert_non_null(memory);
    return memory;
}

static uint8_t *draw_weights(const gr_view *b, size_t bytes, gr_random *random) {
    uint8_t *blocks = memset(allocate(1, bytes), 0xFF, bytes);
    int block_elements = gr_layout_of_weights(b->format).block_elements;
    for (int64_t column = 0; column < b->shape.sizes[1]; column++)
        for (int64_t k = 0; k < b->shape.sizes[0]; k += block_elements)
            draw_block(b->format,
                       blocks + gr_weight_bytes(b->format, b->offset + column * b->strides[1] + k),
                       random);
    return blocks;
}

static float *draw_floats(int64_t count, gr_random *random) {
    float *values = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)gr_random_uniform(random, -1, 1);
    return values;
}

static gr_buffer *send(gr_gpu_device *device, const void *source, size_t bytes) {
    gr_error error = {0};
    gr_gpu_buffer *buffer = gr_gpu_allocate(device, bytes, &error);
    if (!buffer || !gr_gpu_upload(device, buffer, 0, source, bytes, &error))
        fail_msg("%s", error.message);
    return (gr_buffer *)buffer;
}

static gr_view floats_of(int64_t rows, int64_t columns, bool by_columns) {
    return (gr_view){.dtype = GR_F32,
                     .shape = GR_SHAPE(rows, columns),
                     .strides = {by_columns ? 1 : columns, by_columns ? rows : 1}};
}

static gr_instruction instruction_of(weight_trial t) {
    int64_t gap = t.awkward ? gr_layout_of_weights(t.format).block_elements : 0;
    gr_view b = floats_of(t.k, t.n, true);
    b.format = t.format, b.offset = gap, b.strides[1] += gap;
    return (gr_instruction){.kind = GR_MATMUL,
                            .out = floats_of(t.m, t.n, t.awkward),
                            .in = {floats_of(t.m, t.k, t.awkward), b},
                            .inputs = 2,
                            .matmul = {.alpha = 2, .beta = t.awkward ? -3 : 0}};
}

static void compare(weight_trial t, const float *a, const uint8_t *blocks, const float *c,
                    const float *got) {
    gr_instruction work = instruction_of(t);
    float *b = allocate(t.k, sizeof *b);
    for (int64_t column = 0; column < t.n; column++) {
        gr_decode_weights(t.format, blocks, gr_view_offset(&work.in[1], (int64_t[]){0, column}),
                          t.k, b);
        for (int64_t row = 0; row < t.m; row++) {
            int64_t place = gr_view_offset(&work.out, (int64_t[]){row, column});
            double sum = work.matmul.beta * c[place], size = fabs(sum);
            for (int64_t k = 0; k < t.k; k++) {
                double term = work.matmul.alpha * b[k] *
                              a[row * work.in[0].strides[0] + k * work.in[0].strides[1]];
                sum += term, size += fabs(term);
            }
            if (!(fabs(got[place] - sum) <= 1e-6 * size))
                fail_msg("%s, %d x %d x %d, path %d: C[%d, %d] is %.9g, not %.9g",
                         gr_layout_of_weights(t.format).name, (int)t.m, (int)t.n, (int)t.k, t.path,
                         (int)row, (int)column, got[place], sum);
        }
    }
    gr_free(b);
}

gr_gpu_effort check_weight_product(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                                   weight_trial t) {
    gr_random random = {1};
    gr_instruction work = instruction_of(t);
    size_t b_bytes = gr_weight_bytes(t.format, work.in[1].offset + t.n * work.in[1].strides[1]);
    size_t c_bytes = (size_t)(t.m * t.n) * sizeof(float);
    float *a = draw_floats(t.m * t.k, &random), *c = draw_floats(t.m * t.n, &random);
    float *got = allocate(1, c_bytes);
    uint8_t *blocks = draw_weights(&work.in[1], b_bytes, &random);
    work.in[0].buffer = send(device, a, (size_t)(t.m * t.k) * sizeof *a);
    work.in[1].buffer = send(device, blocks, b_bytes);
    work.out.buffer = send(device, c, c_bytes);

    gr_gpu_product product = gr_gpu_product_of(&work);
    gr_error error = {0};
    if (!gr_gpu_multiply(device, kernels, product, t.path, &error) ||
        !gr_gpu_download(device, product.matrices[GR_C].buffer, 0, got, c_bytes, &error))
        fail_msg("%s", error.message);
    for (int i = GR_A; i <= GR_C; i++)
        gr_gpu_release(device, product.matrices[i].buffer);
    compare(t, a, blocks, c, got);
    gr_free(a), gr_free(blocks), gr_free(c), gr_free(got);
    return gr_gpu_product_effort(&product);
}

static gr_gpu_device *tested;
static const gr_gpu_kernels *its_kernels;

static void check(gr_weight_format format, int64_t m, int64_t n, int64_t k, gr_gpu_path path,
                  bool awkward) {
    check_weight_product(tested, its_kernels, (weight_trial){format, m, n, k, path, awkward});
}

TEST(a_few_rows_take_every_format) {
    for (gr_weight_format format = GR_WEIGHTS_F16; format < GR_WEIGHT_FORMATS; format++)
        check(format, 3, 9, 768, GR_GPU_BEST_PATH, false);
    check(GR_WEIGHTS_Q4_0, its_kernels->skinny_rows, 5, 32, GR_GPU_BEST_PATH, true);
}

TEST(every_tile_size_decodes) {
    check(GR_WEIGHTS_Q5_0, 130, 131, 32, GR_GPU_LARGE_TILES, false);
    check(GR_WEIGHTS_Q6_K, 9, 67, 256, GR_GPU_MEDIUM_TILES, true);
}

// A column that ends within a run of four, and columns that start at every even address.
TEST(halves_may_have_any_length) {
    for (int64_t k = 1; k <= 8; k++) {
        check(GR_WEIGHTS_F16, 2, 6, k, GR_GPU_BEST_PATH, true);
        check(GR_WEIGHTS_BF16, 9, 6, k, GR_GPU_SMALL_TILES, true);
    }
}

// As on a driver that cuts loops short. A plain k would be cut after 312 elements, and after 32.
TEST(a_long_k_is_cut_between_blocks) {
    gr_gpu_device was = *tested;
    tested->batched = true;
    tested->most_iterations = 40000;
    check(GR_WEIGHTS_Q4_0, 3, 5, 640, GR_GPU_BEST_PATH, false);
    check(GR_WEIGHTS_Q4_K, 3, 5, 768, GR_GPU_BEST_PATH, false);
    tested->most_iterations = 4096;
    check(GR_WEIGHTS_Q4_K, 3, 5, 512, GR_GPU_BEST_PATH, false);
    tested->batched = was.batched;
    tested->most_iterations = was.most_iterations;
}

int check_weight_products(gr_gpu_device *device, const gr_gpu_kernels *kernels) {
    tested = device, its_kernels = kernels;
    return RUN_TESTS();
}
