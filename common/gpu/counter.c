// The table of calls of a device that only counts.
#include "gpu/counter.h"

#include "base/alloc.h"

#include <string.h>

enum { ALIGNMENT = 256 }; // of an allocation on a card, on which the choice of a kernel may depend

// ---- Memory

static gr_pool_block *create_buffer(void *owner, size_t bytes, gr_error *error) {
    gr_gpu_counter *counter = ((gr_gpu_device *)owner)->counter;
    if (bytes > PTRDIFF_MAX - counter->held_bytes) {
        gr_fail(error, GR_NO_MEMORY, "no device could hold %zu bytes more", bytes);
        return NULL;
    }
    gr_gpu_buffer *buffer = gr_alloc(1, sizeof *buffer);
    if (!buffer) {
        gr_no_memory(error);
        return NULL;
    }
    buffer->address = counter->next_address;
    counter->next_address += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    counter->held_bytes += bytes;
    if (counter->held_bytes > counter->peak_held_bytes)
        counter->peak_held_bytes = counter->held_bytes;
    return &buffer->block;
}

static void destroy_buffer(void *owner, gr_pool_block *block) {
    ((gr_gpu_device *)owner)->counter->held_bytes -= block->bytes;
    gr_free(block);
}

static bool upload(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error) {
    (void)device, (void)buffer, (void)offset, (void)source, (void)bytes, (void)error;
    return true;
}

static bool download(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, void *target,
                     size_t bytes, gr_error *error) {
    (void)offset;
    if (buffer != device->counter->index_fault)
        return gr_fail(error, GR_UNSUPPORTED, "%s only counts, so it has no values to read",
                       device->name);
    memset(target, 0, bytes);
    return true;
}

// ---- Counting

void gr_gpu_clear_counts(gr_gpu_count_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        gr_free(list->items[i].kernel);
        gr_free(list->items[i].label);
    }
    gr_free(list->items);
    *list = (gr_gpu_count_list){0};
}

static bool add(gr_gpu_count_list *list, const char *kernel, const char *label,
                gr_gpu_effort effort, int64_t launches, gr_error *error) {
    for (size_t i = 0; i < list->count; i++) {
        gr_gpu_count *known = &list->items[i];
        if (known->effort.bytes == effort.bytes && known->effort.operations == effort.operations &&
            strcmp(known->kernel, kernel) == 0 && strcmp(known->label, label) == 0) {
            known->launches += launches;
            return true;
        }
    }
    gr_gpu_count *items = gr_grow(list->items, &list->capacity, list->count + 1, sizeof *items);
    if (!items)
        return gr_no_memory(error);
    list->items = items;
    gr_gpu_count first = {gr_copy_string(kernel), gr_copy_string(label), effort, launches};
    if (first.kernel && first.label) {
        items[list->count++] = first;
        return true;
    }
    gr_free(first.kernel);
    gr_free(first.label);
    return gr_no_memory(error);
}

static bool count_launch(gr_gpu_device *device, const char *kernel, gr_gpu_effort effort,
                         gr_error *error) {
    gr_gpu_counter *counter = device->counter;
    return device->rehearses ||
           add(&counter->counts, kernel, counter->label ? counter->label : "", effort, 1, error);
}

static double span_bytes(const gr_gpu_span *spans, int count) {
    double bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += spans[i].buffer ? (double)spans[i].bytes : 0;
    return bytes;
}

static bool dispatch(gr_gpu_device *device, const gr_gpu_work *work, gr_error *error) {
    gr_gpu_effort effort = work->effort;
    if (effort.bytes == 0)
        effort.bytes = span_bytes(work->arrays, GR_GPU_ARRAYS) +
                       span_bytes(work->addressed, work->addressed_count);
    return count_launch(device, work->kernel->name, effort, error);
}

static bool copy(gr_gpu_device *device, gr_gpu_buffer *target, size_t target_offset,
                 gr_gpu_buffer *source, size_t source_offset, size_t bytes, gr_error *error) {
    (void)target, (void)target_offset, (void)source, (void)source_offset;
    return count_launch(device, "copy", (gr_gpu_effort){.bytes = 2 * (double)bytes}, error);
}

// ---- A recording is the list of its own launches, which each replay adds to the device's.

static void forget(gr_gpu_device *device, void *commands) {
    (void)device;
    gr_gpu_clear_counts(commands);
    gr_free(commands);
}

static void *record(gr_gpu_device *device, int64_t count, gr_gpu_task *task, void *context,
                    gr_error *error) {
    (void)count;
    gr_gpu_count_list *own = gr_alloc(1, sizeof *own), before = device->counter->counts;
    if (!own) {
        gr_no_memory(error);
        return NULL;
    }
    device->counter->counts = *own;
    bool done = task(context, error);
    *own = device->counter->counts;
    device->counter->counts = before;
    if (done)
        return own;
    forget(device, own);
    return NULL;
}

static bool replay(gr_gpu_device *device, void *commands, gr_error *error) {
    const gr_gpu_count_list *own = commands;
    for (size_t i = 0; i < own->count; i++) {
        const gr_gpu_count *c = &own->items[i];
        if (!add(&device->counter->counts, c->kernel, c->label, c->effort, c->launches, error))
            return false;
    }
    return true;
}

// ---- The rest

static void unload(gr_gpu_device *device, const unsigned char *code) {
    (void)device, (void)code;
}

static bool synchronize(gr_gpu_device *device, gr_error *error) {
    (void)device, (void)error;
    return true;
}

// A clock that never starts is never stopped.
static bool start_clock(gr_gpu_device *device, gr_error *error) {
    return gr_fail(error, GR_UNSUPPORTED, "%s only counts, so it has no clock", device->name);
}

static void close_device(gr_gpu_device *device) {
    gr_pool_trim(&device->pool);
    gr_gpu_clear_counts(&device->counter->counts);
    gr_free(device);
}

void gr_gpu_start_counting(gr_gpu_device *device, gr_gpu_counter *counter,
                           const gr_gpu_calls *api) {
    static const gr_gpu_calls calls = {.create_buffer = create_buffer,
                                       .destroy_buffer = destroy_buffer,
                                       .upload = upload,
                                       .download = download,
                                       .copy = copy,
                                       .dispatch = dispatch,
                                       .unload = unload,
                                       .synchronize = synchronize,
                                       .record = record,
                                       .replay = replay,
                                       .forget = forget,
                                       .start_clock = start_clock,
                                       .close = close_device};
    gr_gpu_start(device, &calls);
    device->api = api;
    device->counter = counter;
    device->emulated = true;
    counter->next_address = ALIGNMENT; // 0 stands for no array
}
