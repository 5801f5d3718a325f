// A model's file has the tensors of PyTorch's nn.Sequential, and its schema as JSON in the
// metadata.
#include "app/classifier.h"

#include "base/alloc.h"
#include "io/weights.h"

#include <gradus/autograd.h>
#include <gradus/checkpoint.h>
#include <gradus/ops.h>

#include <math.h>
#include <stdlib.h>

enum { ROWS_AT_ONCE = 512 };
static const char description_key[] = "gradus.classifier";

void build_classifier(session *s, classifier *c) {
    c->module = gr_module_create(s->context, GR_F32);
    for (int i = 0; i < c->layer_count; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", 2 * i); // the ReLUs have the odd numbers
        c->layers[i] = gr_linear_create(c->module, name, c->widths[i], c->widths[i + 1]);
    }
}

float *read_parameter(session *s, const classifier *c, int number) {
    gr_tensor *tensor = gr_module_parameter(c->module, number);
    float *values = take_memory(s, gr_count(tensor), sizeof *values);
    gr_read(tensor, values, (size_t)gr_count(tensor) * sizeof *values);
    return values;
}

// An idle input is 0 throughout training, so its weights would stay as they were drawn.
void silence_idle_inputs(session *s, classifier *c) {
    float *weights = NULL;
    for (const gr_column *column = c->schema.columns; column < c->schema.columns + c->schema.count;
         column++) {
        if (column->kind != GR_COLUMN_IDLE)
            continue;
        weights = weights ? weights : read_parameter(s, c, 0);
        for (int64_t row = 0; weights && row < c->widths[1]; row++)
            weights[row * c->widths[0] + column->input] = 0;
    }
    bool recording = gr_record_gradients(s->context, false);
    if (weights)
        gr_write(gr_module_parameter(c->module, 0), weights,
                 (size_t)(c->widths[0] * c->widths[1]) * sizeof *weights);
    gr_record_gradients(s->context, recording);
    gr_free(weights);
}

static bool check_weights(session *s, const classifier *c, const char *path) {
    for (int number = 0; number < 2 * c->layer_count && gr_ok(s->context); number++) {
        float *values = read_parameter(s, c, number);
        int64_t count = gr_count(gr_module_parameter(c->module, number));
        for (int64_t i = 0; gr_ok(s->context) && i < count; i++)
            if (!isfinite(values[i]))
                gr_fail(s->error, GR_FORMAT, "%s: %s holds a NaN or an infinity", path,
                        gr_module_name(c->module, number));
        gr_free(values);
    }
    return gr_ok(s->context);
}

static bool find_widths(classifier *c, const gr_file *file, gr_error *error) {
    for (; c->layer_count < MOST_LAYERS; c->layer_count++) {
        char name[24];
        snprintf(name, sizeof name, "%d.weight", 2 * c->layer_count);
        gr_shape shape = gr_file_shape(file, gr_file_find(file, name));
        if (shape.rank != 2)
            break;
        // Only then do the file's bytes vouch for the sizes.
        if (gr_shape_count(&shape) == 0 || !gr_file_dtype(file, gr_file_find(file, name), NULL))
            return gr_fail(error, GR_FORMAT, "%s is empty, or of a type that cannot be read", name);
        if (c->layer_count > 0 && shape.sizes[1] != c->widths[c->layer_count])
            return gr_fail(error, GR_FORMAT, "%s does not fit the layer before it", name);
        c->widths[c->layer_count] = shape.sizes[1];
        c->widths[c->layer_count + 1] = shape.sizes[0];
    }
    return c->layer_count > 0 ||
           gr_fail(error, GR_FORMAT,
                   "it has no matrix 0.weight, so it is no classifier from `gradus train`");
}

static bool read_schema(classifier *c, const char *text, gr_error *error) {
    int64_t inputs = c->widths[0], outputs = c->widths[c->layer_count];
    return text ? gr_schema_from_text(&c->schema, text, inputs, outputs, error)
                : gr_schema_plain(&c->schema, inputs, outputs, error);
}

bool load_classifier(session *s, classifier *c, const char *path) {
    gr_file *file = gr_file_open(s->context, path);
    const char *text = gr_metadata_string(gr_file_metadata(file, description_key), 0, NULL);
    // A checkpoint has the weights, but not the scaling that they were trained with.
    if (gr_file_metadata(file, "gradus.recipe"))
        gr_fail(s->error, GR_FORMAT,
                "%s is a checkpoint, which is for --resume; give the model beside it", path);
    else if (file && !(find_widths(c, file, s->error) && read_schema(c, text, s->error)))
        gr_error_prefix(s->error, "%s", path);
    gr_file_close(file);
    build_classifier(s, c);
    return gr_module_load(c->module, path) == GR_OK && check_weights(s, c, path);
}

bool save_classifier(session *s, const classifier *c, const char *path) {
    json_t *about = gr_schema_to_json(&c->schema);
    char *text = about ? json_dumps(about, JSON_COMPACT) : NULL;
    if (text)
        gr_save_weights(c->module, path, NULL, 0,
                        (gr_named_text[]){{"format", "pt"}, {description_key, text}}, 2);
    else
        gr_out_of_memory(s->context);
    free(text);
    json_decref(about);
    return gr_ok(s->context);
}

gr_tensor *forward(const classifier *c, const float *inputs, int64_t rows) {
    gr_tensor *x =
        gr_from(gr_module_context(c->module), GR_F32, GR_SHAPE(rows, c->widths[0]), inputs);
    for (int i = 0; i < c->layer_count; i++)
        x = gr_linear_forward(c->layers[i], i > 0 ? gr_relu(x) : x);
    return x;
}

float *outputs_of(session *s, const classifier *c, const gr_samples *samples) {
    int64_t width = c->widths[c->layer_count];
    float *outputs = take_memory(s, samples->count, (size_t)width * sizeof *outputs);
    bool recording = gr_record_gradients(s->context, false);
    for (int64_t first = 0; first < samples->count && gr_ok(s->context); first += ROWS_AT_ONCE) {
        int64_t rows =
            samples->count - first < ROWS_AT_ONCE ? samples->count - first : ROWS_AT_ONCE;
        gr_scope scope = gr_scope_begin(s->context);
        gr_read(forward(c, samples->inputs + first * c->widths[0], rows), outputs + first * width,
                (size_t)(rows * width) * sizeof *outputs);
        gr_scope_end(scope);
    }
    gr_record_gradients(s->context, recording);
    if (gr_ok(s->context))
        return outputs;
    gr_free(outputs);
    return NULL;
}

int64_t class_of(const classifier *c, const float *outputs, int64_t sample) {
    int64_t count = c->widths[c->layer_count], best = 0;
    const float *logits = outputs + sample * count;
    for (int64_t i = 1; i < count; i++)
        best = logits[i] > logits[best] ? i : best;
    return best;
}

double value_of(const classifier *c, const float *outputs, int64_t sample) {
    return outputs[sample] * c->schema.target_deviation + c->schema.target_mean;
}
