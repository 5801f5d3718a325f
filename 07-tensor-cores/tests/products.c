// Lays matrices out with NaN between their elements, so that a stray read or write shows.
#include "products.h"

#include "backend/element.h"
#include "backend/extension.h"
#include "base/alloc.h"
#include "base/random.h"
#include "base/testing.h"
#include "tensor/core.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct matrices {
    gr_view view;
    void *host;
    size_t bytes;
} matrices;

gr_backend *open_or_exit(const char *device) {
    gr_error error = {0};
    gr_backend *backend = gr_open_backend(device, &error);
    if (backend && !(backend->emulated && getenv("GRADUS_HARDWARE_ONLY")))
        return backend;
    printf("%s: %s\n", device, backend ? "it is emulated" : error.message);
    if (backend)
        backend->ops->close(backend);
    exit(backend || error.status == GR_DEVICE ? GR_TEST_SKIPPED : 1);
}

static double draw(const form *f, int which, const int64_t *position, gr_random *random) {
    if (f->filling == RANDOM)
        return gr_random_uniform(random, -1, 1);
    if (f->filling == SPECIAL && which == 0 && position[2] == 2 && position[3] == 1)
        return INFINITY;
    return (double)gr_random_below(random, 15) - 7;
}

static matrices create(const rung_under_test *self, const form *f, int which, gr_random *random) {
    int64_t rows = which == 1 ? f->k : f->m, columns = which == 0 ? f->k : f->n;
    int64_t outer = f->outer ? f->outer : 1, inner = f->inner ? f->inner : 1;
    bool transposed = f->transposed >> which & 1;
    int64_t pitch = (transposed ? rows : columns) + f->gap;
    if (f->padded)
        pitch = gr_divide_up(pitch, 16) * 16;
    int64_t size = pitch * (transposed ? columns : rows);
    unsigned shared = which == 1 ? f->shared : 0;
    gr_dtype dtype = which == 2                                           ? f->c_dtype
                     : !f->halves || self->precision == GR_PRECISION_TF32 ? GR_F32
                     : self->precision == GR_PRECISION_F16                ? GR_F16
                                                                          : GR_BF16;
    matrices x = {.view = {.dtype = dtype,
                           .shape = GR_SHAPE(outer, inner, rows, columns),
                           .strides = {shared & 2 ? 0 : inner * size, shared & 1 ? 0 : size,
                                       transposed ? 1 : pitch, transposed ? pitch : 1},
                           .offset = f->shift}};
    int64_t count = f->shift + outer * inner * size, position[GR_MAX_RANK] = {0};
    x.bytes = (size_t)count * gr_element_size(dtype);
    x.host = gr_alloc(x.bytes, 1);
    assert_non_null(x.host);
    for (int64_t i = 0; i < count; i++)
        gr_store_real(x.host, dtype, i, NAN);
    do
        gr_store_real(x.host, dtype, gr_view_offset(&x.view, position),
                      draw(f, which, position, random));
    while (gr_next_position(&x.view.shape, position));
    if (f->filling == SPECIAL && which == 0) // a NaN whose bits all lie below tf32's
        memcpy(x.host, &(uint32_t){0x7F800001}, sizeof(uint32_t));

    gr_backend *backend = self->backend;
    gr_error error = {0};
    x.view.buffer = backend->ops->allocate(backend, x.bytes, &error);
    if (!x.view.buffer || !backend->ops->upload(backend, x.view.buffer, 0, x.host, x.bytes, &error))
        fail_msg("%s", error.message);
    return x;
}

static double input(const rung_under_test *self, const matrices *x, const int64_t *position) {
    double value = gr_load_real(x->host, x->view.dtype, gr_view_offset(&x->view, position));
    return gr_round_to_precision((float)value, self->precision);
}

// The reference rounds the inputs as the rung must. What is left is the k additions and the two
// operations of the scaling, each of which may lose a whole last place.
static void check_element(const rung_under_test *self, const form *f, const matrices *x,
                          const int64_t *at, void *results) {
    int64_t place = gr_view_offset(&x[2].view, at);
    double sum = -3 * gr_load_real(x[2].host, f->c_dtype, place), sizes = fabs(sum);
    for (int64_t k = 0; k < f->k; k++) {
        double term = 2 * input(self, &x[0], (int64_t[]){at[0], at[1], at[2], k}) *
                      input(self, &x[1], (int64_t[]){at[0], at[1], k, at[3]});
        sum += term;
        sizes += fabs(term);
    }
    if (f->c_dtype != GR_F32) // and is rounded once, at the end
        sum = gr_round_to_precision((float)sum,
                                    f->c_dtype == GR_F16 ? GR_PRECISION_F16 : GR_PRECISION_BF16);
    double got = gr_load_real(results, f->c_dtype, place);
    double bound = f->filling == RANDOM ? (double)(f->k + 2) * 0x1p-23 * sizes : 0;
    if (!(isnan(sum) ? isnan(got) : got == sum || fabs(got - sum) <= bound))
        fail_msg(
            "%s in %s, %ld x %ld x %ld, transposed %u: C[%ld, %ld, %ld, %ld] is %.9g, not %.9g",
            self->name, gr_precision_name(self->precision), (long)f->m, (long)f->n, (long)f->k,
            f->transposed, (long)at[0], (long)at[1], (long)at[2], (long)at[3], got, sum);
    gr_store_real(results, f->c_dtype, place, NAN);
}

void check_product(const rung_under_test *self, form f) {
    gr_backend *backend = self->backend;
    gr_random random = {1};
    matrices x[3];
    for (int which = 0; which < 3; which++)
        x[which] = create(self, &f, which, &random);
    gr_instruction matmul = {.kind = GR_MATMUL,
                             .out = x[2].view,
                             .in = {x[0].view, x[1].view},
                             .inputs = 2,
                             .matmul = {2, -3, self->precision}};
    void *got = gr_alloc(x[2].bytes, 1);
    assert_non_null(got);
    gr_error error = {0};
    if (!self->multiply(self, &matmul, &error) ||
        !backend->ops->download(backend, matmul.out.buffer, 0, got, x[2].bytes, &error))
        fail_msg("%s: %s", self->name, error.message);

    int64_t position[GR_MAX_RANK] = {0};
    do
        check_element(self, &f, x, position, got);
    while (gr_next_position(&matmul.out.shape, position));
    for (size_t i = 0; i < x[2].bytes / gr_element_size(f.c_dtype); i++)
        if (!isnan(gr_load_real(got, f.c_dtype, (int64_t)i)))
            fail_msg("%s wrote element %zu, which is not C's", self->name, i);
    gr_free(got);
    for (int which = 0; which < 3; which++) {
        backend->ops->release(backend, x[which].view.buffer);
        gr_free(x[which].host);
    }
}

void check_exact_products(const rung_under_test *self) {
    static const form forms[] = {
        {1, 1, 1, .transposed = 0},
        {33, 35, 17, .transposed = 7, .gap = 1, .shift = 1},
        {19, 132, 70, .transposed = 1, .gap = 4},
        {130, 9, 5, .transposed = 4, .halves = true},
        // Halves along k are read in place, if their start, depth and strides allow.
        {32, 16, 48, .transposed = 2, .halves = true, .gap = 16, .outer = 2},
        {21, 12, 72, .transposed = 2, .halves = true, .gap = 8, .inner = 2, .shared = 3},
        {16, 16, 16, .transposed = 2, .halves = true, .shift = 4},
        {16, 16, 12, .transposed = 2, .halves = true, .gap = 4},
        {16, 16, 16, .transposed = 2, .halves = true, .outer = 2, .inner = 2, .shared = 1},
        {5, 6, 7, .inner = 2, .shared = 3},
        {7, 6, 9, .c_dtype = GR_BF16, .padded = true},
        {3, 5, 7, .transposed = 4, .c_dtype = GR_F16, .shift = 1},
    };
    for (size_t i = 0; i < GR_COUNT(forms); i++)
        check_product(self, forms[i]);
}

// The sizes are odd, so each line ends inside a chunk, with NaN after it.
void check_layouts(const rung_under_test *self) {
    static const gr_dtype types[] = {GR_F16, GR_F32, GR_BF16, GR_F32};
    for (unsigned transposed = 0; transposed < 4; transposed++)
        check_product(self,
                      (form){transposed & 1 ? 75 : 19, transposed & 2 ? 67 : 133, 69, transposed,
                             .halves = true, .c_dtype = types[transposed], .padded = true});
    check_product(self,
                  (form){1, 9, 1, .transposed = 1, .halves = true, .padded = true, .inner = 2});
}

void check_exact_product(const rung_under_test *self, int64_t m, int64_t n, int64_t k) {
    check_product(self, (form){m, n, k, .filling = INTEGERS});
}

void check_random_product(const rung_under_test *self) {
    check_product(self, (form){24, 20, 300, .filling = RANDOM});
}

void check_special_values(const rung_under_test *self) {
    check_product(self, (form){5, 6, 7, .filling = SPECIAL});
}
