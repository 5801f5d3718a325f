// A backward pass with the loss multiplied by a scale, so that small gradients survive f16 on the
// way. The leaves are back in true units afterwards, so other passes and other optimizers need not
// know.
#include "autograd/tape.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

// Takes each leaf that the tape reaches from `last` into the scaled units, or out of them.
static void rescale_leaves(const gr_node *last, gr_tensor *scale, bool into) {
    for (const gr_node *node = last; node; node = node->earlier) {
        for (int i = 0; i < GR_MAX_INPUTS; i++) {
            gr_node *leaf = node->inputs[i];
            if (!leaf || !leaf->leaf || leaf->scaled == into)
                continue;
            leaf->scaled = into;
            if (!leaf->has_grad)
                continue;
            gr_scope scope = gr_scope_begin(leaf->context);
            gr_tensor *grad = gr_widen(leaf->grad);
            gr_map_into(leaf->grad, into ? GR_MAP_MUL : GR_MAP_DIV, grad,
                        gr_convert(scale, gr_dtype_of(grad)));
            gr_scope_end(scope);
            leaf->may_overflow = true;
        }
    }
}

void gr_backward_scaled(gr_tensor *loss, gr_tensor *scale) {
    bool recording = gr_record_gradients(loss->context, true);
    gr_tensor *scaled_loss = gr_mul(gr_cast(loss, gr_dtype_of(scale)), scale);
    gr_record_gradients(loss->context, recording);
    if (!scaled_loss)
        return;
    rescale_leaves(scaled_loss->node, scale, true);
    gr_backward(scaled_loss);
    rescale_leaves(scaled_loss->node, scale, false);
}
