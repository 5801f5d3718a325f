// What an optimizer remembers of each parameter.
#include "base/alloc.h"
#include "optim/optimizer.h"
#include "tensor/compute.h"

// Flushed, so that it is whole even if the step that needs it runs out of memory.
gr_tensor *gr_new_state(const gr_tensor *like, double value) {
    if (like && like->context->backend->capturing)
        return gr_refuse(like->context, "each replay would reset the optimizer; take one such step "
                                        "before the capture");
    gr_tensor *state = gr_fill(gr_empty_like(like), value);
    return state && gr_flush(state->context) ? gr_keep(state) : NULL;
}

// A fill fuses with the first update, but a replay would repeat it. An upload happens once.
static gr_tensor *zeros_like(const gr_tensor *like) {
    if (!like->context->backend->capturing)
        return gr_fill(gr_empty_like(like), 0);
    void *zeros = gr_alloc((size_t)gr_count(like), gr_element_size(like->view.dtype));
    if (!zeros)
        return gr_out_of_memory(like->context);
    gr_tensor *uploaded = gr_from(like->context, like->view.dtype, like->view.shape, zeros);
    gr_free(zeros);
    return uploaded;
}

// They are not flushed, so a step that fails takes them back.
bool gr_create_moments(gr_moments *moments, int count, const gr_tensor *parameter) {
    bool created = count > 0 && !moments->of[0];
    for (int i = 0; i < count; i++)
        if (!moments->of[i])
            moments->of[i] = gr_keep(zeros_like(parameter));
    return created;
}

void gr_release_moments(gr_moments *moments) {
    for (int i = 0; i < GR_MAX_MOMENTS; i++) {
        gr_release(moments->of[i]);
        moments->of[i] = NULL;
    }
}

gr_tensor *gr_corrections_of(const gr_optimizer *optimizer, const gr_moments *moments) {
    return gr_view_slice(optimizer->corrections, 1, moments->slot, 1, 1);
}

void gr_reset_moments(const gr_optimizer *optimizer, gr_moments *moments) {
    if (moments->of[0])
        gr_fill(gr_corrections_of(optimizer, moments), 0);
    gr_release_moments(moments);
}

bool gr_extend_state(gr_optimizer *optimizer) {
    const gr_module *module = optimizer->module;
    if (optimizer->corrections && optimizer->count == module->count)
        return gr_ok(module->context);
    int64_t slots = optimizer->slots + (int64_t)(module->count - optimizer->count);

    gr_moments *moments =
        gr_grow(optimizer->moments, &optimizer->capacity, module->count, sizeof *moments);
    optimizer->moments = moments ? moments : optimizer->moments;
    void *stepping = gr_resize(optimizer->stepping, (size_t)slots, gr_element_size(module->dtype));
    optimizer->stepping = stepping ? stepping : optimizer->stepping;
    if (!moments || !stepping)
        gr_out_of_memory(module->context);

    gr_tensor *longer =
        gr_new_state(gr_empty(module->context, module->dtype, GR_SHAPE(GR_MAX_MOMENTS, slots)), 0);
    if (optimizer->corrections)
        gr_map_into(gr_view_slice(longer, 1, 0, optimizer->slots, 1), GR_MAP_COPY,
                    optimizer->corrections);
    if (!gr_flush(module->context)) {
        gr_release(longer);
        return false;
    }

    gr_release(optimizer->corrections);
    optimizer->corrections = longer;
    while (optimizer->count < module->count)
        optimizer->moments[optimizer->count++] = (gr_moments){.slot = optimizer->slots++};
    return true;
}
