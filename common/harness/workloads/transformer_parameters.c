// Names, sizes and starting values of a transformer's parameters.
#include "harness/workloads/transformer_parameters.h"

#include <math.h>
#include <stdio.h>

// Sizes are in model widths. A layer with no inputs is a layer norm.
typedef struct layer {
    const char *name;
    int outputs, inputs;
} layer;

static const layer BLOCK[] = {{"ln_1", 1, 0}, {"attn.c_attn", 3, 1}, {"attn.c_proj", 1, 1},
                              {"ln_2", 1, 0}, {"mlp.c_fc", 4, 1},    {"mlp.c_proj", 1, 4}};
static const layer LAST = {"ln_f", 1, 0};
enum { EMBEDDINGS = 2, BLOCK_LAYERS = sizeof BLOCK / sizeof BLOCK[0] };

// A matrix within ±√(3 / inputs) keeps the variance of what passes through it.
static gr_transformer_tensor matrix(int64_t outputs, int64_t inputs) {
    return (gr_transformer_tensor){.count = outputs * inputs, .spread = sqrt(3 / (double)inputs)};
}

bool gr_transformer_tensor_at(const gr_transformer_shape *shape, int index,
                              gr_transformer_tensor *tensor) {
    if (index < EMBEDDINGS) {
        *tensor = matrix(index == 0 ? shape->vocabulary : shape->context, shape->width);
        snprintf(tensor->name, sizeof tensor->name, "%s.weight", index == 0 ? "wte" : "wpe");
        return true;
    }
    int number = (index - EMBEDDINGS) / 2, block = number / BLOCK_LAYERS;
    bool bias = (index - EMBEDDINGS) % 2;
    const layer *part = block < shape->layers ? &BLOCK[number % BLOCK_LAYERS] : &LAST;
    int64_t outputs = part->outputs * shape->width;
    if (bias || part->inputs == 0)
        *tensor = (gr_transformer_tensor){.count = outputs, .centre = bias ? 0 : 1, .spread = 0.25};
    else
        *tensor = matrix(outputs, part->inputs * shape->width);

    char prefix[16] = "";
    if (part != &LAST)
        snprintf(prefix, sizeof prefix, "h.%d.", block);
    snprintf(tensor->name, sizeof tensor->name, "%s%s.%s", prefix, part->name,
             bias ? "bias" : "weight");
    return number <= shape->layers * BLOCK_LAYERS;
}

int64_t gr_transformer_parameter_count(const gr_transformer_shape *shape) {
    int64_t count = 0;
    gr_transformer_tensor tensor;
    for (int i = 0; gr_transformer_tensor_at(shape, i, &tensor); i++)
        count += tensor.count;
    return count;
}

void gr_transformer_fill(const gr_transformer_shape *shape, gr_random *random, float *parameters) {
    gr_transformer_tensor tensor;
    for (int i = 0; gr_transformer_tensor_at(shape, i, &tensor); i++) {
        gr_random_fill(random, parameters, (size_t)tensor.count, tensor.centre - tensor.spread,
                       tensor.centre + tensor.spread);
        parameters += tensor.count;
    }
}
