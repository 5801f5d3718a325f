// A classifier's file has the tensors of PyTorch's nn.Sequential, and the rest as JSON in its
// metadata.
#include "cli/classifier.h"

#include "base/alloc.h"
#include "base/text.h"
#include "io/weights.h"

#include <gradus/autograd.h>
#include <gradus/checkpoint.h>
#include <gradus/ops.h>

#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, ROWS_AT_ONCE = 512 };
static const char description_key[] = "gradus.classifier";

void build_classifier(session *s, classifier *c) {
    c->module = gr_module_create(s->context, GR_F32);
    for (int i = 0; i < c->layer_count; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", 2 * i); // the ReLUs have the odd numbers
        c->layers[i] = gr_linear_create(c->module, name, c->widths[i], c->widths[i + 1]);
    }
}

bool make_scaling(session *s, classifier *c) {
    c->means = take_memory(s, 2 * c->widths[0], sizeof(double));
    c->spreads = c->means ? c->means + c->widths[0] : NULL;
    for (int64_t i = 0; c->means && i < c->widths[0]; i++)
        c->spreads[i] = 1;
    return c->means != NULL;
}

bool number_classes(session *s, classifier *c, int64_t count) {
    c->classes = json_array();
    for (int64_t i = 0; i < count && gr_ok(s->context); i++)
        if (json_array_append_new(c->classes, json_sprintf("%lld", (long long)i)) != 0)
            gr_out_of_memory(s->context);
    return gr_ok(s->context);
}

const char *name_of_class(const classifier *c, int64_t number) {
    return json_string_value(json_array_get(c->classes, (size_t)number));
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

static bool are_names(const json_t *list, int64_t count) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i)))
            return false;
    return json_array_size(list) == (size_t)count;
}

static bool take_description(session *s, classifier *c, const json_t *about) {
    json_int_t version = json_integer_value(json_object_get(about, "version"));
    if (version > VERSION)
        return gr_fail(s->error, GR_UNSUPPORTED,
                       "it has format version %lld, and this Gradus reads up to %d", version,
                       VERSION);
    const json_t *means = json_object_get(about, "means"),
                 *spreads = json_object_get(about, "spreads");
    c->classes = json_incref(json_object_get(about, "classes"));
    c->columns = json_incref(json_object_get(about, "columns"));
    c->label_column = json_integer_value(json_object_get(about, "label_column"));
    bool ok = version > 0 && are_names(c->classes, c->widths[c->layer_count]) &&
              (!c->columns || are_names(c->columns, c->widths[0])) && c->label_column >= 0 &&
              c->label_column <= c->widths[0] + 1 && (!means || make_scaling(s, c));
    for (int64_t i = 0; ok && means && i < c->widths[0]; i++) {
        c->means[i] = json_number_value(json_array_get(means, (size_t)i));
        c->spreads[i] = json_number_value(json_array_get(spreads, (size_t)i));
        ok = json_is_number(json_array_get(means, (size_t)i)) && c->spreads[i] > 0;
    }
    return ok || gr_fail(s->error, GR_FORMAT, "its %s is damaged", description_key);
}

static bool read_description(session *s, classifier *c, const char *text) {
    size_t most = GR_MOST_JSON_VALUES + (size_t)(3 * c->widths[0] + c->widths[c->layer_count]);
    json_t *about = gr_json_is_larger(text, strlen(text), most) ? NULL : json_loads(text, 0, NULL);
    bool ok = take_description(s, c, about);
    json_decref(about);
    return ok;
}

bool load_classifier(session *s, classifier *c, const char *path) {
    gr_file *file = gr_file_open(s->context, path);
    const char *text = gr_metadata_string(gr_file_metadata(file, description_key), 0, NULL);
    // A checkpoint has the weights, but not the scaling that they were trained with.
    if (gr_file_metadata(file, "gradus.recipe"))
        gr_fail(s->error, GR_FORMAT,
                "%s is a checkpoint, which is for --resume; give the model beside it", path);
    else if (file && !(find_widths(c, file, s->error) &&
                       (text ? read_description(s, c, text)
                             : number_classes(s, c, c->widths[c->layer_count]))))
        gr_error_prefix(s->error, "%s", path);
    gr_file_close(file);
    build_classifier(s, c);
    return gr_module_load(c->module, path) == GR_OK && gr_ok(s->context);
}

bool save_classifier(session *s, const classifier *c, const char *path) {
    json_t *about = json_pack("{si sO sO* sI}", "version", VERSION, "classes", c->classes,
                              "columns", c->columns, "label_column", (json_int_t)c->label_column);
    bool whole =
        !c->means ||
        (json_object_set_new(about, "means", json_of_reals(c->means, c->widths[0])) == 0 &&
         json_object_set_new(about, "spreads", json_of_reals(c->spreads, c->widths[0])) == 0);
    char *text = whole ? json_dumps(about, JSON_COMPACT) : NULL;
    if (text)
        gr_save_weights(c->module, path, NULL, 0,
                        (gr_named_text[]){{"format", "pt"}, {description_key, text}}, 2);
    else
        gr_out_of_memory(s->context);
    free(text);
    json_decref(about);
    return gr_ok(s->context);
}

void free_classifier(classifier *c) {
    gr_free(c->means);
    json_decref(c->columns);
    json_decref(c->classes);
}

gr_tensor *logits_of(const classifier *c, const float *inputs, int64_t rows) {
    gr_tensor *x =
        gr_from(gr_module_context(c->module), GR_F32, GR_SHAPE(rows, c->widths[0]), inputs);
    for (int i = 0; i < c->layer_count; i++)
        x = gr_linear_forward(c->layers[i], i > 0 ? gr_relu(x) : x);
    return x;
}

int32_t *classify(session *s, const classifier *c, const gr_samples *samples) {
    int32_t *classes = take_memory(s, samples->count, sizeof *classes);
    bool recording = gr_record_gradients(s->context, false);
    for (int64_t first = 0; first < samples->count && gr_ok(s->context); first += ROWS_AT_ONCE) {
        int64_t rows =
            samples->count - first < ROWS_AT_ONCE ? samples->count - first : ROWS_AT_ONCE;
        gr_scope scope = gr_scope_begin(s->context);
        gr_tensor *logits = logits_of(c, samples->inputs + first * c->widths[0], rows);
        gr_read(gr_cast(gr_argmax(logits, -1), GR_I32), classes + first,
                (size_t)rows * sizeof *classes);
        gr_scope_end(scope);
    }
    gr_record_gradients(s->context, recording);
    if (gr_ok(s->context))
        return classes;
    gr_free(classes);
    return NULL;
}
