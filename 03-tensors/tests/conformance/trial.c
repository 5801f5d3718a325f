// Lays out an instruction's operands, runs it on two back ends and compares their memory.
#include "trial.h"

#include "base/alloc.h"
#include "base/random.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { GUARD = 64, NAN_BYTE = 0xFF, POISON_BYTE = 0x5B };

static gr_view *view_of(gr_instruction *work, int operand) {
    return operand == OUT ? &work->out : &work->in[operand];
}

static size_t bytes_of(trial *t, int operand) {
    return (size_t)t->lengths[operand] * gr_element_size(view_of(&t->work, operand)->dtype);
}

static int64_t offset_of(const gr_view *view, int64_t index) {
    int64_t offset = view->offset;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        offset += index % view->shape.sizes[axis] * view->strides[axis];
        index /= view->shape.sizes[axis];
    }
    return offset;
}

// Returns how many elements the view spans.
static int64_t set_strides(gr_view *view, layout how) {
    int last = view->shape.rank - 1;
    int64_t stride = how == STEPPED ? 3 : 1;
    for (int step = 0; step <= last; step++) {
        int axis = how == REVERSED ? step : last - step;
        if (how == TRANSPOSED && last > 0 && step < 2)
            axis = last - 1 + step;
        if ((how == SAME_ROWS && axis == 0) || (how == SAME_COLUMNS && axis == last))
            continue;
        view->strides[axis] = stride;
        stride = stride * view->shape.sizes[axis] + (how == PADDED && step == 0 ? 3 : 0);
    }
    return stride;
}

void add_constant(trial *t, int operand, gr_dtype dtype, gr_shape shape, double value) {
    *view_of(&t->work, operand) = (gr_view){.dtype = dtype, .shape = shape, .constant = value};
    if (operand != OUT && operand >= t->work.inputs)
        t->work.inputs = operand + 1;
}

void add_operand(trial *t, int operand, gr_dtype dtype, gr_shape shape, layout how) {
    add_constant(t, operand, dtype, shape, 0);
    gr_view *view = view_of(&t->work, operand);
    view->offset = how == ALIGNED ? 0 : GUARD + 1 + 2 * operand;
    t->lengths[operand] = view->offset + set_strides(view, how) + GUARD;
    t->arrays[operand] = must_allocate(t->lengths[operand], gr_element_size(dtype));
    memset(t->arrays[operand], operand == OUT ? POISON_BYTE : NAN_BYTE, bytes_of(t, operand));
}

void set_integer(trial *t, int operand, int64_t index, int64_t value) {
    const gr_view *view = view_of(&t->work, operand);
    gr_store_integer(t->arrays[operand], view->dtype, offset_of(view, index), value);
}

void fill_random(trial *t, int operand, double low, double high) {
    const gr_view *view = view_of(&t->work, operand);
    gr_random random = {(uint64_t)operand + 1};
    for (int64_t i = 0, count = gr_shape_count(&view->shape); i < count; i++) {
        if (gr_is_real(view->dtype))
            gr_store_real(t->arrays[operand], view->dtype, offset_of(view, i),
                          gr_random_uniform(&random, low, high));
        else
            set_integer(t, operand, i, (int64_t)gr_random_next(&random));
    }
}

void fill_cycle(trial *t, int operand, const double *values, int64_t count, int64_t run) {
    const gr_view *view = view_of(&t->work, operand);
    for (int64_t i = 0, all = gr_shape_count(&view->shape); i < all; i++)
        gr_store_real(t->arrays[operand], view->dtype, offset_of(view, i), values[i / run % count]);
}

static void require(bool done, const gr_error *error) {
    if (!done)
        fail_msg("%s: %s", current_case(), error->message);
}

static gr_buffer *send(gr_backend *backend, const void *bytes, size_t size) {
    gr_error error = {0};
    gr_buffer *buffer = backend->ops->allocate(backend, size, &error);
    require(buffer && backend->ops->upload(backend, buffer, 0, bytes, size, &error), &error);
    return buffer;
}

static void fetch(gr_backend *backend, gr_buffer *buffer, void *bytes, size_t size) {
    gr_error error = {0};
    require(backend->ops->download(backend, buffer, 0, bytes, size, &error), &error);
    backend->ops->release(backend, buffer);
}

// Returns the whole of the output's buffer.
static char *run_on(gr_backend *backend, trial *t, gr_index_fault *fault) {
    gr_instruction work = t->work;
    for (int n = 0; n <= OUT; n++)
        if (t->arrays[n])
            view_of(&work, n)->buffer = send(backend, t->arrays[n], bytes_of(t, n));
    for (int n = 0; n < OUT; n++)
        if (t->in_place[n])
            work.in[n] = work.out;
    bool indexed = work.kind == GR_GATHER || work.kind == GR_SCATTER_ADD;
    if (indexed)
        work.indexed.fault = send(backend, fault, sizeof *fault);

    gr_error error = {0};
    require(backend->ops->run(backend, &work, &error), &error);

    char *output = must_allocate(1, bytes_of(t, OUT));
    fetch(backend, work.out.buffer, output, bytes_of(t, OUT));
    if (indexed)
        fetch(backend, work.indexed.fault, fault, sizeof *fault);
    for (int n = 0; n < OUT; n++) {
        if (!t->arrays[n])
            continue;
        void *input = must_allocate(1, bytes_of(t, n));
        fetch(backend, work.in[n].buffer, input, bytes_of(t, n));
        if (memcmp(input, t->arrays[n], bytes_of(t, n)) != 0)
            fail_msg("%s: input %d was written to", current_case(), n);
        gr_free(input);
    }
    return output;
}

static bool reals_agree(const trial *t, double got, double expected) {
    if (isnan(expected) || isinf(expected))
        return isnan(expected) ? isnan(got) : got == expected;
    if (t->tolerance == 0)
        return got == expected && !signbit(got) == !signbit(expected);
    gr_dtype dtype = t->work.out.dtype;
    double allowed = t->tolerance * fmax(t->least_scale, fabs(expected));
    if (gr_element_size(dtype) == 2)
        allowed += epsilon_of(dtype) * fmax(fabs(expected), dtype == GR_F16 ? 0x1p-14 : 0);
    // A GPU may flush a result below the smallest normal f32 to zero.
    return fabs(got - expected) <= allowed + (dtype == GR_F64 ? 0 : FLT_MIN);
}

void run_trial_expecting(trial *t, const double *values, int64_t count) {
    gr_index_fault ref_fault = t->fault;
    char *expected = run_on(reference->backend, t, &ref_fault);
    char *got = run_on(context->backend, t, &t->fault);

    const gr_view *out = &t->work.out;
    size_t size = gr_element_size(out->dtype);
    for (int64_t i = 0, all = gr_shape_count(&out->shape); i < all; i++) {
        int64_t at = offset_of(out, i);
        size_t byte = (size_t)at * size;
        double value = element_at(got, out->dtype, at);
        double wanted = element_at(expected, out->dtype, at);
        if (gr_is_real(out->dtype) ? !reals_agree(t, value, wanted)
                                   : memcmp(got + byte, expected + byte, size) != 0)
            fail_msg("%s: element %" PRId64 " is %.17g, but %.17g on ref", current_case(), i, value,
                     wanted);
        if (count > 0 && !reals_agree(t, value, values[i % count]))
            fail_msg("%s: element %" PRId64 " is %.17g, expected %.17g", current_case(), i, value,
                     values[i % count]);
        memcpy(got + byte, (char *)t->arrays[OUT] + byte, size); // leaves only stray writes
    }
    if (memcmp(got, t->arrays[OUT], bytes_of(t, OUT)) != 0)
        fail_msg("%s: memory outside the output was written to", current_case());

    gr_free(got);
    gr_free(expected);
    for (int n = 0; n <= OUT; n++)
        gr_free(t->arrays[n]);
}

void run_trial(trial *t) {
    run_trial_expecting(t, NULL, 0);
}
