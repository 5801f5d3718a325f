// Issuing compound instructions: as one where the back end supports it, and else by the definition.
#include "tensor/compute.h"
#include "tensor/external.h"

// The input, or a copy if writing an output could spoil it.
static gr_tensor *apart_from(gr_tensor *const *out, int outputs, gr_tensor *input) {
    for (int i = 0; input && i < outputs; i++)
        if (input->storage == out[i]->storage ||
            gr_storages_overlap(input->storage, out[i]->storage))
            return gr_dense_copy(input);
    return input;
}

// A back end is never shown an empty tensor or a constant. The primitives deal with those.
static bool take_views(gr_view *views, gr_tensor *const *tensors, int count) {
    for (int i = 0; i < count; i++) {
        if (!tensors[i]->storage || gr_count(tensors[i]) == 0)
            return false;
        views[i] = gr_stored_view(tensors[i]);
    }
    return true;
}

bool gr_compound_into(gr_tensor *const *out, const gr_compound_op *op, gr_tensor *const *in,
                      const double *attributes) {
    int input_count = op->inputs, output_count = op->outputs;
    // gr_begin_write comes first, so that a read-only output is refused before any is written.
    for (int i = 0; i < output_count; i++)
        if (!out[i] ||
            (gr_count(out[i]) > 0 && !(gr_check_output(out[i]) && gr_begin_write(out[i]))))
            return false;
    gr_tensor *inputs[GR_COMPOUND_INPUTS] = {0};
    for (int i = 0; i < input_count; i++) {
        inputs[i] = apart_from(out, output_count, gr_decoded(in[i]));
        if (!inputs[i])
            return false;
    }

    gr_compound compound = {.inputs = input_count, .outputs = output_count};
    snprintf(compound.name, sizeof compound.name, "%s", op->name);
    for (int i = 0; i < op->attributes; i++)
        compound.attributes[i] = attributes[i];
    bool is_plain =
        take_views(compound.in, inputs, input_count) && take_views(compound.out, out, output_count);

    gr_context *context = out[0]->context;
    gr_backend *backend = context->backend;
    if (is_plain && backend->ops->supports && backend->ops->supports(backend, &compound))
        gr_run(out[0], &(gr_instruction){.kind = GR_COMPOUND, .compound = &compound});
    else
        op->definition(out, inputs, attributes);
    return gr_ok(context);
}
