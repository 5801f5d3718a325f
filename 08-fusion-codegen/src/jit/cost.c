// The cost report: fusion over a device that only counts.
#include "jit/fusion_call.h"

#include "base/alloc.h"
#include "gpu/counter.h"
#include "gpu/gpu_backend.h"

#ifdef GR_WITH_CUDA
#include "backend/cuda_backend.h"
#include "device/counting.h"
#endif

#include <gradus/cost.h>

struct gr_cost_report {
    gr_cost cost;
    gr_gpu_count_list counts; // which has the kernels' texts
    gr_kernel_cost kernels[];
};

static gr_backend *open_card(const char *card, gr_error *error) {
#ifdef GR_WITH_CUDA
    gr_cuda_device *device = gr_cuda_open_counting(card, error);
    return device ? gr_gpu_open_backend(&device->gpu, &gr_cuda_kernels, error) : NULL;
#else
    gr_fail(error, GR_DEVICE, "counting for \"%.64s\" needs a build that has 05-cuda", card);
    return NULL;
#endif
}

static gr_gpu_counter *counter_of(const gr_recorder *self) {
    const gr_gpu_device *device = self ? gr_gpu_device_of(self->backend.inner) : NULL;
    return device ? device->counter : NULL;
}

gr_context *gr_open_counter(const char *card) {
    gr_error error = {0};
    gr_backend *device = open_card(card ? card : "h100", &error);
    gr_backend *fused = device ? gr_fused_driver.open_over(device, &error) : NULL;
    gr_context *context = gr_context_create(fused, &error);
    if (gr_ok(context)) {
        gr_recorder *self = gr_recorder_of(fused);
        self->compiles_at_once = true; // the cost is that of the kernels that a loop ends up with
        counter_of(self)->index_fault = (gr_gpu_buffer *)gr_device_buffer(
            fused, context->index_fault->view.buffer, &context->error);
    }
    return context;
}

bool gr_only_counts(const gr_recorder *self) {
    return counter_of(self) != NULL;
}

void gr_label_launches(gr_recorder *self, const char *ops) {
    gr_gpu_counter *counter = counter_of(self);
    if (counter)
        counter->label = ops;
}

void gr_clear_cost(gr_recorder *self) {
    if (self->cost)
        gr_gpu_clear_counts(&self->cost->counts);
    gr_free(self->cost);
    self->cost = NULL;
}

static bool take_counts(gr_recorder *self, gr_error *error) {
    const gr_gpu_device *device = gr_gpu_device_of(self->backend.inner);
    gr_gpu_counter *counter = device->counter;
    gr_cost_report *report =
        gr_alloc(1, sizeof *report + counter->counts.count * sizeof *report->kernels);
    if (!report)
        return gr_no_memory(error);
    gr_clear_cost(self);
    self->cost = report;
    report->counts = counter->counts;
    counter->counts = (gr_gpu_count_list){0};

    gr_cost *cost = &report->cost;
    *cost = (gr_cost){.card = device->model,
                      .peak_bytes = counter->peak_held_bytes,
                      .peak_used_bytes = device->pool.peak_used_bytes,
                      .kernels = report->kernels,
                      .kernel_count = report->counts.count};
    for (size_t i = 0; i < cost->kernel_count; i++) {
        const gr_gpu_count *c = &report->counts.items[i];
        report->kernels[i] = (gr_kernel_cost){c->kernel, c->label, c->launches,
                                              c->effort.operations, c->effort.bytes};
        cost->launches += c->launches;
        cost->operations += (double)c->launches * c->effort.operations;
        cost->bytes += (double)c->launches * c->effort.bytes;
    }
    return true;
}

const gr_cost *gr_take_cost(gr_context *context) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    gr_recorder *self = gr_recorder_of(context->backend);
    if (!gr_only_counts(self))
        gr_refuse(context, "the context does not count; open one with gr_open_counter");
    else if (self->backend.capturing)
        gr_refuse(context, "a step that is being captured has no cost yet");
    else if (gr_run_trace(self, &context->error))
        take_counts(self, &context->error);
    return gr_leave_status(&call) == GR_OK ? &self->cost->cost : NULL;
}
