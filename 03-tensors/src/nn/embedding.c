// The embedding: a table with one learned row for each integer.
#include "nn/layers.h"

#include <gradus/ops.h>

gr_embedding *gr_embedding_create(gr_module *module, const char *name, int64_t rows,
                                  int64_t width) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_check_size(call.context, "the number of rows", rows);
    gr_check_size(call.context, "the width", width);
    gr_tensor *weight = gr_normal(call.context, module->dtype, GR_SHAPE(rows, width), 0, 1);
    gr_embedding *layer = weight ? gr_module_part(module, sizeof *layer) : NULL;
    if (layer)
        layer->weight = gr_module_adopt(module, name, "weight", weight);
    return gr_leave_status(&call) == GR_OK ? layer : NULL;
}

gr_tensor *gr_embedding_forward(const gr_embedding *layer, gr_tensor *indices) {
    return gr_gather_rows(layer ? layer->weight : NULL, indices);
}
