// Data-parallel training. Replicas start equal and apply the same summed gradient, so they stay
// equal with no weight ever being sent again.
#include "autograd/tape.h"
#include "base/hash.h"
#include "distributed/group.h"
#include "io/stream.h"
#include "optim/optimizer.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

#include <math.h>

static bool enter(gr_call *call, gr_group *self, const gr_optimizer *optimizer) {
    call->context = gr_group_context(self);
    if (gr_enter(call)) {
        if (optimizer && optimizer->module->context == call->context)
            return true;
        gr_leave(call, gr_refuse(call->context, "it needs an optimizer in this rank's context"));
    }
    if (self)
        gr_barrier(self);
    return false;
}

// ---- Starting equal

// An optimizer makes such a tensor only when it first needs it.
static void replicate_optional(gr_group *self, gr_tensor **state, const gr_tensor *like) {
    uint8_t exists = *state != NULL;
    if (!gr_broadcast_bytes(self, &exists, sizeof exists))
        return;
    if (exists && !*state)
        *state = gr_new_state(like, 0);
    if (exists) {
        gr_broadcast_in(self, *state);
    } else {
        gr_release(*state);
        *state = NULL;
    }
}

static bool add_to_hash(void *hash, const void *bytes, size_t count) {
    *(uint64_t *)hash = gr_hash(*(uint64_t *)hash, bytes, count);
    return true;
}

// Weights that cannot be written, such as those mapped from a file, have to be equal already.
static bool check_equal(gr_group *self, const gr_parameter *parameter) {
    uint64_t own = 0;
    gr_stream_weights(parameter->tensor, GR_WEIGHTS_PLAIN, add_to_hash, &own);
    uint64_t first = own;
    if (gr_broadcast_bytes(self, &first, sizeof first) && first != own)
        gr_refuse(self->context, "\"%s\" differs from rank 0's, and is read-only", parameter->name);
    return gr_barrier(self);
}

static void replicate(gr_group *self, gr_optimizer *optimizer) {
    const gr_module *module = optimizer->module;
    gr_extend_state(optimizer);
    bool ok = gr_broadcast_in(self, optimizer->corrections) &&
              gr_broadcast_in(self, optimizer->dials) &&
              gr_broadcast_in(self, self->context->random_key) &&
              gr_broadcast_bytes(self, optimizer->settings, sizeof optimizer->settings);
    replicate_optional(self, &optimizer->loss_scale, optimizer->skipped_steps);
    replicate_optional(self, &optimizer->good_steps, optimizer->skipped_steps);
    for (size_t i = 0; ok && i < module->count; i++) {
        gr_tensor *weights = module->parameters[i].tensor;
        ok = weights->storage->read_only ? check_equal(self, &module->parameters[i])
                                         : gr_broadcast_in(self, weights);
        for (int moment = 0; moment < GR_MAX_MOMENTS; moment++)
            replicate_optional(self, &optimizer->moments[i].of[moment], weights);
    }
}

gr_status gr_group_replicate(gr_group *group, gr_optimizer *optimizer) {
    gr_call call = GR_CALL_ON(NULL);
    if (!enter(&call, group, optimizer))
        return group ? gr_status_of(group->context) : GR_INVALID;
    if (gr_group_size(group) > 1)
        replicate(group, optimizer);
    return gr_leave_status(&call);
}

// ---- The flat gradient. Each parameter's is a view of it, so backward fills it with no copying,
// and one all-reduce sums them all. A few notes travel at its start: the loss, the votes to
// stop, and for each parameter how many ranks have a gradient for it.

enum { LOSS, STOP_VOTES, USERS, LINE = 16 };

static int64_t padded(int64_t count) {
    return (count + LINE - 1) / LINE * LINE;
}

static int64_t notes_length(const gr_module *module) {
    return padded(USERS + (int64_t)module->count);
}

static gr_node *node_of(const gr_module *module, size_t number) {
    return module->parameters[number].tensor->node;
}

// That of the last step, if every gradient still lies in its place there.
static gr_tensor *find_flat_gradient(const gr_module *module, int64_t *count) {
    gr_tensor *first = NULL;
    bool in_place = true;
    *count = notes_length(module);
    for (size_t i = 0; i < module->count; i++) {
        const gr_node *node = node_of(module, i);
        if (!node)
            continue;
        first = first ? first : node->grad;
        in_place = in_place && node->grad && node->grad->storage == first->storage &&
                   node->grad->view.offset == *count;
        *count += padded(gr_shape_count(&node->shape));
    }
    gr_tensor *flat = in_place && first ? gr_alias(first) : NULL;
    if (flat)
        flat->view = (gr_view){.buffer = first->view.buffer,
                               .dtype = module->dtype,
                               .shape = GR_SHAPE(*count),
                               .strides = {1}};
    return flat;
}

static gr_tensor *flat_gradient(const gr_module *module) {
    int64_t count, place = notes_length(module);
    gr_tensor *flat = find_flat_gradient(module, &count);
    if (flat)
        return flat;
    flat = gr_zeros(module->context, module->dtype, GR_SHAPE(count));
    gr_flush(module->context); // so that the first step's trace is that of the later ones
    for (size_t i = 0; flat && i < module->count; i++) {
        gr_node *node = node_of(module, i);
        if (!node)
            continue;
        int64_t size = gr_shape_count(&node->shape);
        gr_release(node->grad);
        node->grad = gr_keep(gr_view_reshape(gr_view_slice(flat, 0, place, size, 1), node->shape));
        place += padded(size);
    }
    return flat;
}

static gr_tensor *note_of(gr_tensor *flat, int64_t note) {
    return gr_view_slice(flat, 0, note, 1, 1);
}

// Another rank may have a gradient where this one has none, so this one sends zeros.
static void complete_gradients(const gr_module *module, gr_tensor *flat) {
    gr_fill(gr_view_slice(flat, 0, USERS, (int64_t)module->count, 1), 1);
    for (size_t i = 0; i < module->count; i++) {
        const gr_node *node = node_of(module, i);
        if (node && !node->has_grad) {
            gr_fill(node->grad, 0);
            gr_fill(note_of(flat, USERS + (int64_t)i), 0);
        }
    }
}

// All must take the same step, and that leaves alone a parameter which nobody has used.
static void adopt_gradients(const gr_module *module, gr_tensor *flat) {
    for (size_t i = 0; i < module->count; i++) {
        gr_node *node = node_of(module, i);
        if (node && !node->has_grad)
            node->has_grad = gr_item(note_of(flat, USERS + (int64_t)i)) > 0;
    }
}

// ---- The step

// From the host, so that a new value compiles no new kernel.
static gr_tensor *number_like(const gr_tensor *like, double value) {
    float single = (float)value;
    return gr_from(like->context, like->view.dtype, GR_SCALAR,
                   like->view.dtype == GR_F64 ? (void *)&value : (void *)&single);
}

static double step_together(gr_group *self, gr_optimizer *optimizer, gr_tensor *loss, double share,
                            bool *stop) {
    gr_module *module = optimizer->module;
    gr_tensor *flat = flat_gradient(module);
    if (flat) {
        gr_scope scope = gr_scope_begin(self->context);
        // The batch's mean is the sum of the ranks' means, each weighted by its share.
        gr_tensor *weighted = gr_mul(gr_cast(loss, module->dtype), number_like(flat, share));
        gr_optimizer_backward(optimizer, weighted);
        complete_gradients(module, flat);
        gr_map_into(note_of(flat, LOSS), GR_MAP_COPY, gr_view_reshape(weighted, GR_SCALAR));
        gr_map_into(note_of(flat, STOP_VOTES), GR_MAP_COPY, number_like(flat, *stop));
        gr_scope_end(scope);
    }
    gr_all_reduce_in(self, flat);
    adopt_gradients(module, flat);
    gr_optimizer_step(optimizer);
    *stop = gr_item(note_of(flat, STOP_VOTES)) > 0;
    return gr_item(note_of(flat, LOSS));
}

static double step_alone(gr_optimizer *optimizer, gr_tensor *loss) {
    gr_optimizer_backward(optimizer, loss);
    gr_optimizer_step(optimizer);
    return gr_item(loss);
}

double gr_step_and_vote(gr_group *self, gr_optimizer *optimizer, gr_tensor *loss, double share,
                        bool *stop) {
    gr_call call = GR_CALL(loss);
    call.name = "gr_group_step";
    if (!enter(&call, self, optimizer))
        return NAN;
    if (!(share >= 0 && share <= 1))
        gr_refuse(call.context, "the share must be from 0 to 1, not %g", share);
    gr_module_zero_grad(optimizer->module);
    bool alone = gr_group_size(self) == 1 && share == 1 && !self->team->collective;
    double mean =
        alone ? step_alone(optimizer, loss) : step_together(self, optimizer, loss, share, stop);
    return gr_leave_status(&call) == GR_OK ? mean : NAN;
}

double gr_group_step(gr_group *group, gr_optimizer *optimizer, gr_tensor *loss, double share) {
    return gr_step_and_vote(group, optimizer, loss, share, &(bool){false});
}
