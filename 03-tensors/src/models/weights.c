// Where a decoder's parameters come from: the caller's source, or starting values.
#include "models/decoder.h"

gr_builder gr_layer_builder(gr_module *module, int64_t width, int heads) {
    gr_builder builder = {.config = {GR_FAMILY_GPT2, 1, 1, width, heads, .layers = 1}};
    if (gr_complete_config(gr_module_context(module), &builder.config))
        builder.module = module;
    builder.deviation = builder.residual_deviation = builder.config.deviation;
    return builder;
}

// The values of "<layer>.<field>". With a deviation of 0, nothing is drawn.
static gr_tensor *values_of(const gr_builder *builder, const char *layer, const char *field,
                            gr_shape shape, double mean, double deviation) {
    gr_context *context = gr_module_context(builder->module);
    gr_dtype dtype = gr_module_dtype(builder->module);
    if (!builder->source)
        return deviation == 0 ? gr_full(context, dtype, shape, mean)
                              : gr_normal(context, dtype, shape, mean, deviation);
    gr_name name = gr_child_name(builder->module, layer, field);
    if (!gr_ok(context))
        return NULL;
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *values = gr_scope_return(scope, builder->source(builder->user, name.text, shape));
    gr_shape given = gr_shape_of(values);
    if (!values)
        return gr_refuse(context, "there is no weight \"%s\"", name.text);
    if (!gr_same_shape(&given, &shape))
        return gr_refuse(context, "the weight \"%s\" has shape %s, not %s", name.text,
                         gr_describe_shape(given).text, gr_describe_shape(shape).text);
    return values;
}

// Each parameter has a scope, so that values which the module has had to copy are freed at once.
static gr_tensor *add_parameter(const gr_builder *builder, const char *layer, const char *field,
                                gr_shape shape, double mean, double deviation) {
    gr_module *module = builder->module;
    gr_scope scope = gr_scope_begin(gr_module_context(module));
    gr_name name = gr_child_name(module, layer, field);
    gr_tensor *values = values_of(builder, layer, field, shape, mean, deviation);
    gr_tensor *parameter = gr_module_register(module, name.text, values);
    gr_scope_end(scope);
    return parameter;
}

gr_tensor *gr_build_table(const gr_builder *builder, const char *name, int64_t rows) {
    return add_parameter(builder, name, "weight", GR_SHAPE(rows, builder->config.width), 0,
                         builder->deviation);
}

gr_norm gr_build_norm(const gr_builder *builder, const char *parent, const char *name,
                      int64_t width) {
    gr_name layer = gr_child_name(builder->module, parent, name);
    gr_norm norm = {.epsilon = builder->config.epsilon};
    norm.weight = add_parameter(builder, layer.text, "weight", GR_SHAPE(width), 1, 0);
    if (builder->config.family == GR_FAMILY_GPT2)
        norm.bias = add_parameter(builder, layer.text, "bias", GR_SHAPE(width), 0, 0);
    return norm;
}

gr_linear *gr_build_linear(const gr_builder *builder, const char *parent, const char *name,
                           gr_shape weight, bool has_bias, double deviation) {
    gr_scope scope = gr_scope_begin(gr_module_context(builder->module));
    gr_name layer = gr_child_name(builder->module, parent, name);
    gr_tensor *weights = values_of(builder, layer.text, "weight", weight, 0, deviation);
    gr_tensor *biases =
        has_bias ? values_of(builder, layer.text, "bias", GR_SHAPE(weight.sizes[0]), 0, 0) : NULL;
    gr_linear *linear = gr_linear_from(builder->module, layer.text, weights, biases);
    gr_scope_end(scope);
    return linear;
}
