// A model's parameters as other programs lay them out.
#include "pretrained/model.h"

#include "base/alloc.h"
#include "nn/layers.h"
#include "pretrained/history.h"
#include "tensor/compute.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

#include <string.h>

// GPT-2's linear layers are stored [in, out]. One of them is square, so no shape would tell.
bool gr_is_stored_transposed(const char *name) {
    return gr_name_ends_in(name, "c_attn.weight") || gr_name_ends_in(name, "c_proj.weight") ||
           gr_name_ends_in(name, "c_fc.weight");
}

bool gr_belongs_to_adapter(const char *name) {
    return strstr(name, ".lora_") != NULL;
}

// ---- The order of rows

bool gr_is_turned(const char *name) {
    return (strstr(name, ".q_proj.") || strstr(name, ".k_proj.")) && !strstr(name, ".lora_A.");
}

// With a head of 6, rows 0 1 2 3 4 5 become 0 3 1 4 2 5: a table of 2 by 3, read by its columns.
gr_tensor *gr_reorder_rows(gr_tensor *x, int64_t head_size, bool to_pairs) {
    gr_shape shape = gr_shape_of(x);
    int64_t heads = shape.sizes[0] / head_size, pairs = head_size / 2;
    gr_shape table = to_pairs ? GR_SHAPE(heads, 2, pairs, -1) : GR_SHAPE(heads, pairs, 2, -1);
    return gr_reshape(gr_transpose(gr_reshape(x, table), 1, 2), shape);
}

gr_tensor *gr_in_row_order(const gr_language_model *model, const char *name, gr_tensor *x,
                           bool in_pairs) {
    bool moves = gr_is_turned(name) && model->config->rope.interleaved != in_pairs;
    return moves ? gr_reorder_rows(gr_detach(x), model->config->head_size, in_pairs) : gr_detach(x);
}

// ---- Saving

gr_tensor *gr_merged_parameter(const gr_language_model *model, size_t number, bool in_pairs) {
    const gr_parameter *parameter = &model->module->parameters[number];
    if (gr_belongs_to_adapter(parameter->name))
        return NULL;
    gr_scope scope = gr_scope_begin(model->context);
    const gr_linear *layer = gr_linear_at(model->module, number);
    gr_tensor *weight = gr_detach(parameter->tensor);
    if (layer && layer->lora_a)
        weight =
            gr_product_into(gr_copy(weight), gr_scale(gr_detach(layer->lora_b), layer->lora_scale),
                            layer->lora_a, 1, GR_PRECISION_F32);
    return gr_scope_return(scope, gr_in_row_order(model, parameter->name, weight, in_pairs));
}

bool gr_save_parameters(const gr_language_model *model, const char *path, const char *prefix,
                        gr_tensor *(*choose)(const gr_language_model *model, size_t number),
                        const char *fingerprint) {
    const gr_module *module = model->module;
    gr_named_tensor *tensors = gr_alloc(module->count, sizeof *tensors);
    gr_named_text *metadata = gr_alloc(module->count + 2, sizeof *metadata);
    struct {
        gr_name tensor, history;
    } *names = gr_alloc(module->count, sizeof *names);
    bool has_room = tensors && metadata && names;
    if (!has_room)
        gr_out_of_memory(model->context);
    size_t count = 0, keys = 0;
    if (has_room)
        metadata[keys++] = (gr_named_text){"format", "pt"};
    if (has_room && fingerprint)
        metadata[keys++] = (gr_named_text){GR_FINGERPRINT_KEY, fingerprint};
    gr_scope scope = gr_scope_begin(model->context);
    for (size_t i = 0; has_room && i < module->count; i++) {
        const char *name = module->parameters[i].name;
        gr_tensor *tensor = choose(model, i);
        if (!tensor)
            continue;
        snprintf(names[i].tensor.text, sizeof names[i].tensor.text, "%s%.200s", prefix,
                 gr_transformers_name(model->family, name).text);
        tensors[count++] = (gr_named_tensor){names[i].tensor.text, tensor};
        names[i].history = gr_history_key(name);
        metadata[keys] = (gr_named_text){names[i].history.text, gr_history_of(model, name, tensor)};
        keys += metadata[keys].text != NULL;
    }
    gr_save_safetensors(model->context, path, tensors, count, metadata, keys);
    gr_scope_end(scope);
    gr_free(tensors);
    gr_free(metadata);
    gr_free(names);
    return gr_ok(model->context);
}

// ---- Comparing

float *gr_read_floats(gr_tensor *tensor) {
    if (!tensor)
        return NULL;
    float *values = gr_alloc((size_t)gr_count(tensor), sizeof *values);
    if (!values)
        return gr_out_of_memory(tensor->context);
    if (gr_read(tensor, values, (size_t)gr_count(tensor) * sizeof *values) == GR_OK)
        return values;
    gr_free(values);
    return NULL;
}

// A block's levels reach from its largest weight to the negative of that, and at one end a weight
// may be off by a whole step: q8_0 has 127 of those each way, and q4_0 has 8.
double gr_rounding_of(const char *type) {
    static const struct {
        const char *type;
        double steps;
    } types[] = {{"q8_0", 127}, {"q6_k", 32}, {"q5_0", 16}, {"q5_1", 16},
                 {"q5_k", 16},  {"q4_0", 8},  {"q4_1", 8},  {"q4_k", 8}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(type, types[i].type) == 0)
            return 1 / types[i].steps;
    return 0;
}

// For each row, the square of its largest element.
static gr_tensor *largest_squares(gr_tensor *x) {
    return gr_max(gr_mul(x, x), 1);
}

bool gr_agree_to_rounding(gr_tensor *a, gr_tensor *b, double rounding) {
    double share = rounding + 0x1p-7;
    a = gr_cast(a, GR_F32);
    gr_tensor *gaps = largest_squares(gr_sub(a, gr_cast(b, GR_F32)));
    return gr_item(gr_max(gr_sub(gaps, gr_scale(largest_squares(a), share * share)), 0)) <= 0;
}
