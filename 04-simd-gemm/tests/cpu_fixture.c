// Random views, and `cpu` against `ref`.
#include "cpu_fixture.h"

#include "base/alloc.h"
#include "base/random.h"
#include "base/testing.h"
#include "cpu/cpu.h"
#include "ref/ref.h"
#include "threads.h"

#include <string.h>

enum { MARGIN = 3, MOST_VIEWS = 9 };

static gr_backend *cpu;
static gr_random numbers;
static gr_buffer *buffers[MOST_VIEWS];
static int buffer_count;

int open_cpu(void **state) {
    (void)state;
    numbers = (gr_random){1};
    cpu = gr_cpu_driver.open(0, &(gr_error){0});
    return cpu ? 0 : 1;
}

int close_cpu(void **state) {
    (void)state;
    release_views();
    cpu->ops->close(cpu);
    return 0;
}

int64_t pick(int64_t count) {
    return (int64_t)gr_random_below(&numbers, (uint64_t)count);
}

double element_of(const gr_view *view, int64_t offset) {
    const void *memory = gr_host_memory(view->buffer);
    return gr_is_real(view->dtype) ? gr_load_real(memory, view->dtype, offset)
                                   : (double)gr_load_integer(memory, view->dtype, offset);
}

void set_element(const gr_view *view, int64_t offset, double value) {
    gr_store_real(gr_host_memory(view->buffer), view->dtype, offset, value);
}

static int64_t buffer_length(const gr_view *view) {
    int64_t last = view->offset;
    for (int axis = 0; axis < view->shape.rank; axis++)
        last += (view->shape.sizes[axis] - 1) * view->strides[axis];
    return last + 1 + MARGIN;
}

gr_view random_view(gr_dtype dtype, gr_shape shape, layout order, double low, double high) {
    gr_view view = {.dtype = dtype, .shape = shape, .offset = MARGIN};
    int64_t step = order == STRIDED ? 2 : 1;
    for (int inner = 0; inner < shape.rank; inner++) {
        int axis = order == TRANSPOSED ? inner : shape.rank - 1 - inner;
        if (order == ONE_ELEMENT || order == (inner == 0 ? SAME_COLUMNS : SAME_ROWS))
            continue;
        view.strides[axis] = step;
        step = step * shape.sizes[axis] + (order == PADDED);
    }

    int64_t length = buffer_length(&view);
    assert_true(buffer_count < MOST_VIEWS);
    view.buffer = cpu->ops->allocate(cpu, length * gr_element_size(dtype), &(gr_error){0});
    assert_non_null(view.buffer);
    buffers[buffer_count++] = view.buffer;
    for (int64_t offset = 0; offset < length; offset++)
        set_element(&view, offset, low == high ? low : gr_random_uniform(&numbers, low, high));
    return view;
}

void release_views(void) {
    while (buffer_count > 0)
        cpu->ops->release(cpu, buffers[--buffer_count]);
}

void run_on_cpu(const gr_instruction *instruction) {
    gr_error error = {0};
    if (!cpu->ops->run(cpu, instruction, &error))
        fail_msg("%s", error.message);
}

// Inside parallel work, the back end has one thread.
static void run_alone(void *instruction, int task, int tasks) {
    (void)tasks;
    if (task == 0)
        run_on_cpu(instruction);
}

void assert_like_ref(const gr_instruction *instruction, double tolerance) {
    const gr_view *out = &instruction->out;
    int64_t length = buffer_length(out);
    size_t bytes = length * gr_element_size(out->dtype);
    void *memory = gr_host_memory(out->buffer);
    char *before = gr_alloc(2, bytes), *got = before + bytes;
    memcpy(before, memory, bytes);
    run_on_cpu(instruction);
    memcpy(got, memory, bytes);

    if (instruction->kind != GR_MATMUL) {
        memcpy(memory, before, bytes);
        gr_parallel(2, run_alone, (void *)instruction);
        assert_int_equal(memcmp(got, memory, bytes), 0);
    }

    memcpy(memory, before, bytes);
    assert_true(gr_ref_run(cpu, instruction, &(gr_error){0}));
    if (gr_is_real(out->dtype)) {
        for (int64_t at = 0; at < length; at++)
            assert_close(gr_load_real(got, out->dtype, at), element_of(out, at), tolerance);
    } else {
        assert_int_equal(memcmp(got, memory, bytes), 0);
    }
    gr_free(before);
}
