// Issuing gathers and scatters. Indices live on the device, so only the device can check them. It
// raises a flag there, which the optimizer obeys at once and the host reads when it next waits.
#include "tensor/compute.h"

static const struct {
    const char *function, *noun, *things;
} uses[] = {
    [GR_INDEX_OF_LABEL] = {"gr_cross_entropy", "label", "classes"},
    [GR_INDEX_OF_ELEMENT] = {"gr_gather", "index", "elements"},
    [GR_INDEX_OF_ROW] = {"gr_gather_rows", "index", "rows"},
};

// The indices as i32 or i64, with the table's sizes on the other axes.
static gr_tensor *stretch_indices(gr_tensor *table, int axis, gr_tensor *indices,
                                  gr_index_use use) {
    if (!table || !indices)
        return NULL;
    if (gr_is_real(indices->view.dtype))
        return gr_refuse(table->context, "each %s must be an integer, not %s", uses[use].noun,
                         gr_element_name(indices->view.dtype));
    gr_shape shape = table->view.shape;
    shape.sizes[axis] = indices->view.shape.sizes[axis];
    if (gr_count(table) == 0 && gr_shape_count(&shape) > 0)
        return gr_refuse(table->context, "there are no %s to choose from", uses[use].things);
    return gr_view_broadcast(indices->view.dtype == GR_U8 ? gr_convert(indices, GR_I32) : indices,
                             shape);
}

static gr_tensor *run_indexed(gr_instruction_kind kind, gr_tensor *out, gr_tensor *values, int axis,
                              gr_tensor *indices, gr_index_use use) {
    if (!out || !values || !indices)
        return NULL;
    if (gr_count(indices) == 0)
        return out;
    out->context->index_fault_unread = true;
    return gr_run(out, &(gr_instruction){
                           .kind = kind,
                           .out = gr_stored_view(out),
                           .in = {gr_stored_view(values), indices->view},
                           .inputs = 2,
                           .indexed = {axis, out->context->index_fault->view.buffer, (int32_t)use},
                       });
}

gr_tensor *gr_take(gr_tensor *table, int axis, gr_tensor *indices, gr_index_use use) {
    indices = stretch_indices(table, axis, indices, use);
    if (!indices)
        return NULL;
    gr_view view = gr_stored_view(table);
    if (!gr_is_matrix_of_blocks(&view) || axis != 0 || indices->view.strides[1] != 0)
        table = gr_decoded(table);
    gr_tensor *out = gr_empty_stored(table, gr_stored_type(table), indices->view.shape);
    return run_indexed(GR_GATHER, out, table, axis, indices, use);
}

gr_tensor *gr_scatter_into(gr_tensor *table, int axis, gr_tensor *indices, gr_tensor *terms,
                           gr_index_use use) {
    indices = stretch_indices(table, axis, indices, use);
    terms = gr_stored_as(gr_convert(terms, gr_dtype_of(table)), gr_stored_type(table));
    terms = gr_view_broadcast(terms, gr_shape_of(indices));
    return run_indexed(GR_SCATTER_ADD, table, terms, axis, indices, use);
}

// It asks for element 1 of a table of one, so a back end has nothing more to know.
void gr_fault_if_spoiled(gr_tensor *spoiled) {
    if (!spoiled)
        return;
    gr_tensor *index = gr_empty(spoiled->context, GR_I32, GR_SHAPE(1));
    gr_map_into(index, GR_MAP_SELECT, spoiled, gr_constant(spoiled, 1), gr_constant(spoiled, 0));
    run_indexed(GR_GATHER, gr_empty_like(index), index, 0, index, GR_INDEX_OF_SPOILED_GRADIENT);
}

gr_tensor *gr_no_fault_yet(gr_context *context, gr_dtype dtype) {
    gr_tensor *tag = gr_view_element(context->index_fault, 0);
    return gr_map_into(gr_empty(context, dtype, GR_SCALAR), GR_MAP_EQUAL, tag, gr_constant(tag, 0));
}

void gr_report_index_fault(gr_context *context) {
    if (!gr_ok(context) || !context->index_fault_unread)
        return;
    gr_backend *backend = context->backend;
    gr_buffer *flag = context->index_fault->view.buffer;
    gr_index_fault fault;
    if (!backend->ops->download(backend, flag, 0, &fault, sizeof fault, &context->error))
        return;
    context->index_fault_unread = false;
    if (fault.tag == 0)
        return;

    backend->ops->upload(backend, flag, 0, &(gr_index_fault){0}, sizeof fault, &context->error);
    if (fault.tag == GR_INDEX_OF_SPOILED_GRADIENT) {
        gr_fail(&context->error, GR_NOT_FINITE,
                "gr_optimizer_step: a gradient is infinite or NaN, so the step changed no weight");
        return;
    }
    bool clamped = fault.index == INT32_MAX || fault.index == INT32_MIN;
    gr_refuse(context, "%s: %s %d%s is out of range for %d %s", uses[fault.tag].function,
              uses[fault.tag].noun, fault.index, clamped ? " or beyond" : "", fault.size,
              uses[fault.tag].things);
}
