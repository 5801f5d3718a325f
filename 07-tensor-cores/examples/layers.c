// Times the products of a GPT-2 training step in bf16, beside cuBLAS, on the CUDA device that the
// argument names. Each has the step's sizes, layouts and type of C, and is checked before it is
// timed. An emulator shows only how each would be tiled, and checks it at a small size.
#include "backend/element.h"
#include "cublas.h"
#include "mma/mma_ladder.h"
#include "tensor/core.h"

#include <math.h>
#include <stdio.h>

typedef struct model {
    int64_t tokens, width, vocabulary;
} model;

static const model GPT2 = {8192, 768, 50257}, SMALL = {24, 16, 35};

// A layer's inputs and outputs, in widths. 0 stands for the vocabulary.
static const struct {
    const char *name;
    int64_t inputs, outputs;
} LAYERS[] = {{"q, k, v", 1, 3},
              {"projection", 1, 1},
              {"MLP up", 1, 4},
              {"MLP down", 4, 1},
              {"logits", 1, 0}};

typedef enum pass { FORWARD, INPUT_GRADIENT, WEIGHT_GRADIENT } pass;
static const char *const PASS_NAMES[] = {"y", "dx", "dW"};

enum { PERIOD = 65521, SAMPLES = 64, RUNS = 20 };

typedef struct bench {
    gr_cuda_device *device;
    gr_gpu_buffer *buffers[3];
    void *blas;
    gr_error error;
} bench;

static int64_t padded(int64_t length) {
    return gr_divide_up(length, 64) * 64;
}

// With x of tokens × inputs and W of outputs × inputs, y = x·Wᵀ, dx = dy·W and dW = dyᵀ·x.
static gr_gpu_product product_of(const bench *b, model size, int layer, pass which) {
    int64_t inputs = LAYERS[layer].inputs * size.width, tokens = size.tokens;
    int64_t outputs = LAYERS[layer].outputs ? LAYERS[layer].outputs * size.width : size.vocabulary;
    gr_gpu_matrix x_rows = {.line_stride = inputs, .depth_stride = 1};
    gr_gpu_matrix x_columns = {.line_stride = 1, .depth_stride = inputs};
    gr_gpu_matrix y_rows = {.line_stride = padded(outputs), .depth_stride = 1};
    gr_gpu_matrix y_columns = {.line_stride = 1, .depth_stride = padded(outputs)};
    gr_gpu_product p = (gr_gpu_product[]){
        {tokens, outputs, inputs, .c_dtype = GR_BF16, .matrices = {x_rows, x_rows, y_rows}},
        {tokens, inputs, outputs, .c_dtype = GR_BF16, .matrices = {y_rows, x_columns, x_rows}},
        {outputs, inputs, tokens, .c_dtype = GR_F32,
         .matrices = {y_columns, x_columns, x_rows}}}[which];
    p.alpha = 1;
    p.dtype = GR_BF16;
    p.batch.count = 1;
    for (int i = GR_A; i <= GR_C; i++)
        p.matrices[i].buffer = b->buffers[i];
    return p;
}

// Small integers, so that every sum is exact.
static int element(int which, int64_t place) {
    uint32_t mixed = (uint32_t)(place % PERIOD + (int64_t)which * PERIOD) * 2654435761U;
    return (int)((mixed ^ mixed >> 15) * 2246822519U >> 16) % 15 - 7;
}

static bool fill(bench *b, model size) {
    static uint16_t period[PERIOD];
    size_t bytes = 2 * (size_t)(size.tokens + size.width) * (size_t)padded(size.vocabulary);
    for (int which = GR_A; which <= GR_C; which++) {
        b->buffers[which] = gr_gpu_allocate(&b->device->gpu, bytes + sizeof period, &b->error);
        for (int i = 0; i < PERIOD; i++)
            gr_store_real(period, GR_BF16, i, element(which, i));
        for (size_t at = 0; at < bytes; at += sizeof period)
            if (!b->buffers[which] || !gr_gpu_upload(&b->device->gpu, b->buffers[which], at, period,
                                                     sizeof period, &b->error))
                return false;
    }
    return true;
}

// With no rung, it is cuBLAS's turn.
static bool queue(bench *b, const gr_mma_rung *rung, const gr_gpu_product *p) {
    return rung ? gr_mma_launch(b->device, rung, p, GR_PRECISION_BF16, &b->error)
                : gr_cublas_mixed_gemm(b->device, &b->blas, p, GR_PRECISION_BF16, &b->error);
}

static double exact(const gr_gpu_product *p, int64_t row, int64_t column) {
    const gr_gpu_matrix *a = &p->matrices[GR_A], *b = &p->matrices[GR_B];
    double sum = 0;
    for (int64_t k = 0; k < p->k; k++)
        sum += element(GR_A, row * a->line_stride + k * a->depth_stride) *
               element(GR_B, column * b->line_stride + k * b->depth_stride);
    return sum;
}

// Spoils elements along C's diagonal, runs the product, and reads them back. A C of bf16 may be off
// by a last place of a typical sum, since cuBLAS may round the parts of a split k.
static bool check(bench *b, const gr_mma_rung *rung, const gr_gpu_product *p) {
    gr_gpu_device *gpu = &b->device->gpu;
    size_t size = gr_element_size(p->c_dtype);
    for (int i = 0; i < 2 * SAMPLES; i++) {
        int64_t row = (p->m - 1) * (i % SAMPLES) / (SAMPLES - 1),
                column = (p->n - 1) * (i % SAMPLES) / (SAMPLES - 1);
        size_t offset = (size_t)(row * p->matrices[GR_C].line_stride + column) * size;
        uint32_t bits = UINT32_MAX;
        if (i < SAMPLES) {
            if (!gr_gpu_upload(gpu, b->buffers[GR_C], offset, &bits, size, &b->error))
                return false;
            continue;
        }
        if ((i == SAMPLES && !queue(b, rung, p)) ||
            !gr_gpu_download(gpu, b->buffers[GR_C], offset, &bits, size, &b->error))
            return false;
        double got = gr_load_real(&bits, p->c_dtype, 0), sum = exact(p, row, column);
        double bound = p->c_dtype == GR_F32 ? 0 : 0x1p-7 * (fabs(sum) + 19 * sqrt((double)p->k));
        if (!(fabs(got - sum) <= bound))
            return gr_fail(&b->error, GR_INVALID, "%s gave %g for %g", rung ? rung->name : "cuBLAS",
                           got, sum);
    }
    return true;
}

static bool measure(bench *b, const gr_mma_rung *rung, const gr_gpu_product *p, double *tflops) {
    double seconds = 0;
    bool ok = check(b, rung, p);
    for (int i = -RUNS; ok && i < RUNS; i++) // the first half wakes the card up
        ok = (i != 0 || gr_gpu_start_clock(&b->device->gpu, &b->error)) && queue(b, rung, p);
    ok = ok && gr_gpu_stop_clock(&b->device->gpu, &seconds, &b->error);
    *tflops = ok ? gr_gpu_product_effort(p).operations * RUNS / seconds / 1e12 : 0;
    return ok;
}

// `busy` is the share of the multiprocessors that have a tile, over all the waves.
static void show_plan(const gr_cuda_device *device, const gr_mma_rung *rung,
                      const gr_gpu_product *p) {
    gr_mma_plan plan = gr_mma_plan_product(device, rung, p);
    int64_t tiles =
        plan.split.parts * gr_gpu_tile_count(p, plan.tiling->rows, plan.tiling->columns);
    int64_t places = gr_divide_up(tiles, device->multiprocessors) * device->multiprocessors;
    printf("%6ld %6ld %6ld  %3d x %-3d %5ld %4.0f%%", (long)p->m, (long)p->n, (long)p->k,
           plan.tiling->rows, plan.tiling->columns, (long)plan.split.parts,
           100 * (double)tiles / (double)places);
}

// The engine's rung, and any above it.
static bool show_product(bench *b, const gr_mma_rung *first, int layer, pass which) {
    bool emulated = b->device->gpu.emulated;
    gr_gpu_product p = product_of(b, GPT2, layer, which),
                   small = product_of(b, SMALL, layer, which);
    printf("%-10s %-2s ", LAYERS[layer].name, PASS_NAMES[which]);
    show_plan(b->device, first, &p);
    double baseline = 0, tflops = 0;
    bool ok = emulated || !gr_cublas_installed() || measure(b, NULL, &p, &baseline);
    for (const gr_mma_rung *rung = first; ok && rung < gr_mma_ladder + gr_mma_ladder_length;
         rung++) {
        if (gr_mma_obstacle(b->device, rung, GR_PRECISION_BF16))
            continue;
        ok = emulated ? check(b, rung, &small) : measure(b, rung, &p, &tflops);
        if (ok && !emulated)
            printf("  %s %5.1f TFLOPS", rung->name, tflops);
        if (ok && baseline > 0)
            printf(", %3.0f%% of cuBLAS", 100 * tflops / baseline);
    }
    putchar('\n');
    return ok;
}

static bool show_all(bench *b, gr_backend *backend) {
    b->device = gr_cuda_device_of(backend);
    const gr_mma_rung *rung = b->device ? gr_mma_best_rung(b->device, GR_PRECISION_BF16) : NULL;
    if (!rung)
        return gr_fail(&b->error, GR_UNSUPPORTED, "%s has no CUDA rung for bf16", backend->name);
    bool ok = fill(b, backend->emulated ? SMALL : GPT2);
    if (ok)
        printf("%-13s %6s %6s %6s  %-9s %5s %5s\n", "product", "m", "n", "k", "tile", "parts",
               "busy");
    for (int layer = 0; ok && layer < (int)(sizeof LAYERS / sizeof *LAYERS); layer++)
        for (pass which = FORWARD; ok && which <= WEIGHT_GRADIENT; which++)
            ok = show_product(b, rung, layer, which);
    for (int i = GR_A; i <= GR_C; i++)
        gr_gpu_release(&b->device->gpu, b->buffers[i]);
    return ok;
}

int main(int argc, char **argv) {
    bench b = {0};
    gr_backend *backend = gr_open_backend(argc > 1 ? argv[1] : "cuda:0", &b.error);
    bool ok = backend && show_all(&b, backend);
    if (!ok)
        fprintf(stderr, "%s\n", b.error.message);
    if (backend)
        backend->ops->close(backend);
    return ok ? 0 : 1;
}
