// Recording operations, and walking them backwards.
#include "autograd/tape.h"

#include <gradus/autograd.h>

bool gr_record_gradients(gr_context *context, bool record) {
    if (!gr_claim(context))
        return false;
    bool before = context->recording;
    context->recording = record;
    gr_unclaim(context);
    return before;
}

static gr_node *attach_node(gr_tensor *tensor) {
    gr_node *node = gr_slab_take(&tensor->context->nodes);
    if (!node)
        return gr_out_of_memory(tensor->context);
    *node = (gr_node){.context = tensor->context,
                      .references = 1,
                      .dtype = tensor->view.dtype,
                      .stored = gr_stored_type(tensor),
                      .shape = tensor->view.shape};
    return tensor->node = node;
}

gr_tensor *gr_require_grad(gr_tensor *tensor) {
    gr_call call = GR_CALL(tensor);
    if (!gr_enter_real(&call))
        return NULL;
    if (tensor->node && !tensor->node->leaf)
        gr_refuse(call.context, "it is the result of %s; use gr_detach first", tensor->node->name);
    call.context->nodes.record_size = sizeof(gr_node); // every tape starts at a leaf
    call.context->release_node = gr_node_release;
    gr_node *node = !tensor->node && gr_widen_storage(tensor->storage) ? attach_node(tensor) : NULL;
    if (node)
        node->leaf = tensor->storage->is_weight = true;
    return gr_leave_status(&call) == GR_OK ? tensor : NULL;
}

gr_tensor *gr_detach(gr_tensor *tensor) {
    gr_call call = GR_CALL(tensor);
    return gr_enter(&call) ? gr_leave(&call, gr_alias(tensor)) : NULL;
}

gr_tensor *gr_saved_for(const gr_tensor *input, gr_tensor *tensor) {
    return input->node ? tensor : NULL;
}

gr_tensor *gr_saved(const gr_node *node, int slot) {
    return gr_widen(node->derivative.saved[slot]);
}

static void append_to_tape(gr_node *node, const gr_call *call, const gr_derivative *derivative) {
    gr_context *context = call->context;
    node->name = call->name;
    node->input_count = call->count;
    node->derivative = *derivative;
    node->uses_f16 = context->precision == GR_PRECISION_F16;
    for (int i = 0; i < call->count; i++) {
        node->inputs[i] = call->inputs[i]->node;
        if (node->inputs[i]) {
            node->inputs[i]->references++;
            node->uses_f16 |= node->inputs[i]->uses_f16;
        }
    }
    // An alias has no node. Saving the result itself would make the two keep each other alive.
    for (int i = 0; i < GR_MAX_SAVED; i++) {
        if (!derivative->saved[i])
            continue;
        gr_tensor *saved = node->derivative.saved[i] = gr_keep(gr_alias(derivative->saved[i]));
        node->saved_versions[i] = saved ? saved->storage->version : 0;
    }
    node->earlier = context->tape_end;
    if (node->earlier)
        node->earlier->later = node;
    context->tape_end = node;
}

gr_tensor *gr_record_as_is(gr_call *call, gr_tensor *result, gr_derivative derivative) {
    bool wanted = false;
    for (int i = 0; i < call->count; i++)
        wanted = wanted || call->inputs[i]->node;
    if (wanted && call->context->recording && result && gr_is_real(result->view.dtype) &&
        attach_node(result))
        append_to_tape(result->node, call, &derivative);
    return gr_leave(call, result);
}

gr_tensor *gr_record(gr_call *call, gr_tensor *result, gr_derivative derivative) {
    return gr_record_as_is(call, gr_convert(result, call->inputs[0]->view.dtype), derivative);
}

gr_tensor *gr_record_stored(gr_call *call, gr_tensor *result, gr_dtype stored,
                            gr_derivative derivative) {
    result = gr_convert(result, call->inputs[0]->view.dtype);
    return gr_record_as_is(call, gr_stored_as(result, stored), derivative);
}

static void drop_saved(gr_node *node) {
    for (int i = 0; i < GR_MAX_SAVED; i++)
        if (node->derivative.saved[i])
            gr_release(node->derivative.saved[i]);
    node->derivative = (gr_derivative){0};
}

// Drops one reference. If it was the last, moves the node from the tape to the list `dead`.
static void unreference(gr_context *context, gr_node *node, gr_node **dead) {
    if (!node || --node->references > 0)
        return;
    if (node->earlier)
        node->earlier->later = node->later;
    if (node->later)
        node->later->earlier = node->earlier;
    else if (!node->leaf)
        context->tape_end = node->earlier;
    node->later = *dead;
    *dead = node;
}

// A loop over a list, because recursion would overflow the stack on a long chain.
void gr_node_release(gr_context *context, gr_node *node) {
    gr_node *dead = NULL;
    unreference(context, node, &dead);
    while (dead) {
        node = dead;
        dead = node->later;
        for (int i = 0; i < node->input_count; i++)
            unreference(context, node->inputs[i], &dead);
        drop_saved(node);
        gr_release(node->grad);
        gr_slab_give(&context->nodes, node);
    }
}

static bool check_saved(const gr_node *node) {
    gr_error *error = &node->context->error;
    if (!node->derivative.backward)
        return gr_fail(error, GR_INVALID,
                       "an earlier backward freed what %s had saved; use gr_backward_keep there",
                       node->name);
    for (int i = 0; i < GR_MAX_SAVED; i++) {
        const gr_tensor *saved = node->derivative.saved[i];
        if (saved && saved->storage->version != node->saved_versions[i])
            return gr_fail(error, GR_INVALID, "a tensor %s that %s saved has been overwritten",
                           gr_describe_shape(saved->view.shape).text, node->name);
    }
    return true;
}

static void step_back(gr_node *node, bool keep) {
    if (gr_ok(node->context) && check_saved(node)) {
        gr_scope scope = gr_scope_begin(node->context);
        node->derivative.backward(node, gr_finish_gradient(node));
        gr_scope_end(scope);
        if (!keep)
            drop_saved(node);
    }
    // Only leaves keep their gradient. A second pass would otherwise count this one again.
    gr_release(node->grad);
    node->grad = NULL;
    node->has_grad = false;
}

static gr_status backward(gr_call call, bool keep) {
    if (!gr_enter(&call))
        return gr_call_status(&call);
    gr_tensor *loss = call.inputs[0];
    if (gr_count(loss) != 1)
        gr_refuse(call.context, "the loss must have one element; use gr_sum or gr_mean");
    else if (!loss->node)
        gr_refuse(call.context, "the loss depends on no tensor that requires a gradient, or was "
                                "computed while gradients were not recorded");
    gr_accumulate(loss->node, gr_fill(gr_empty_like(loss), 1));

    for (gr_node *node = loss->node; node && !node->leaf; node = node->earlier)
        if (node->has_grad)
            step_back(node, keep);
    return gr_leave_status(&call);
}

gr_status gr_backward(gr_tensor *loss) {
    return backward(GR_CALL(loss), false);
}

gr_status gr_backward_keep(gr_tensor *loss) {
    return backward(GR_CALL(loss), true);
}
