// The list of what a captured step did on the host.
#include "tensor/host_step.h"

void gr_add_host_step(gr_context *context, gr_host_step *step, const gr_host_step_ops *ops) {
    *step = (gr_host_step){.ops = ops, .earlier = context->last_host_step};
    if (step->earlier)
        step->earlier->later = step;
    context->last_host_step = step;
}

bool gr_redo_host_steps(gr_host_step *last) {
    gr_host_step *step = last;
    while (step && step->earlier)
        step = step->earlier;
    while (step && step->ops->redo(step))
        step = step->later;
    if (step)
        gr_undo_host_steps(step->earlier);
    return !step;
}

void gr_undo_host_steps(gr_host_step *last) {
    for (gr_host_step *step = last; step; step = step->earlier)
        step->ops->undo(step);
}

void gr_destroy_host_steps(gr_host_step *last) {
    while (last) {
        gr_host_step *earlier = last->earlier;
        last->ops->destroy(last);
        last = earlier;
    }
}
