// An adapter's record of the weights that it adapts. A checksum would not do: the same model in
// half precision or quantized has other bytes, and must pass. common/docs/formats.md has the
// format.
#include "pretrained/model.h"

#include "base/alloc.h"
#include "base/text.h"
#include "nn/layers.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

#include <math.h>
#include <string.h>

// A weight's rounding is bounded by the largest in its quantized block, which is up to BLOCK long.
enum { VERSION = 2, SAMPLE = 32, BLOCK = 256, DEVIATIONS = 5 };

// One side may have been rounded to bf16, and the other to f16, whose least step is 2⁻²⁴.
static const double HALF_ROUNDING = 0x1p-8 + 0x1p-10, HALF_STEP = 0x1p-24;

typedef struct sample {
    int count, read; // how many belong to the fingerprint, and how many `values` holds
    float values[BLOCK];
} sample;

// In transformers' order of rows, whichever file the model is from. Only the rows that hold them
// are decoded: whole heads, where those change their order.
static sample first_weights(const gr_language_model *model, const gr_parameter *parameter) {
    int64_t total = gr_count(parameter->tensor), rows = gr_shape_of(parameter->tensor).sizes[0];
    sample first = {total < SAMPLE ? (int)total : SAMPLE, total < BLOCK ? (int)total : BLOCK, {0}};
    int64_t group = gr_is_turned(parameter->name) ? model->config->head_size : 1;
    int64_t in_group = total / rows * group, groups = (first.read + in_group - 1) / in_group;
    gr_scope scope = gr_scope_begin(model->context);
    gr_tensor *top = gr_copy(gr_slice(gr_detach(parameter->tensor), 0, 0, groups * group, 1));
    gr_tensor *flat = gr_reshape(gr_in_row_order(model, parameter->name, top, false), GR_SHAPE(-1));
    gr_read(gr_slice(flat, 0, 0, first.read, 1), first.values, (size_t)first.read * sizeof(float));
    gr_scope_end(scope);
    return first;
}

// ---- The weights W along the adapter's own update U. Merging adds |U|² to W·U, while roundings
// have no direction, and nearly cancel in it.

typedef struct products {
    double overlap, update; // W·U and U·U
} products;

static void add_products(products *sums, const gr_linear *layer, const float *w, const float *a,
                         const float *b, double *row) {
    int64_t rank = gr_shape_of(layer->lora_a).sizes[0], width = gr_shape_of(layer->lora_a).sizes[1];
    for (int64_t out = 0; out < gr_shape_of(layer->weight).sizes[0]; out++) {
        memset(row, 0, (size_t)width * sizeof *row);
        for (int64_t r = 0; r < rank; r++) {
            double factor = layer->lora_scale * b[out * rank + r];
            for (int64_t in = 0; in < width; in++)
                row[in] += factor * a[r * width + in];
        }
        for (int64_t in = 0; in < width; in++) {
            sums->overlap += w[out * width + in] * row[in];
            sums->update += row[in] * row[in];
        }
    }
}

// On the host, so that they depend on no device and no --precision.
static products products_of(const gr_module *module) {
    products sums = {0};
    for (size_t i = 0; i < module->count && gr_ok(module->context); i++) {
        const gr_linear *layer = gr_linear_at(module, i);
        if (!layer || !layer->lora_a)
            continue;
        float *w = gr_read_floats(layer->weight), *a = gr_read_floats(layer->lora_a),
              *b = gr_read_floats(layer->lora_b);
        double *row = gr_alloc((size_t)gr_shape_of(layer->weight).sizes[1], sizeof *row);
        if (w && a && b && row)
            add_products(&sums, layer, w, a, b, row);
        else
            gr_out_of_memory(module->context);
        gr_free(w), gr_free(a), gr_free(b), gr_free(row);
    }
    return sums;
}

// ---- Writing

char *gr_make_fingerprint(const gr_language_model *model) {
    const gr_module *module = model->module;
    json_t *samples = json_object();
    double overlap = products_of(module).overlap;
    bool whole = true, finite = isfinite(overlap);
    for (const gr_parameter *p = module->parameters; p < module->parameters + module->count; p++) {
        if (gr_belongs_to_adapter(p->name))
            continue;
        sample first = first_weights(model, p);
        json_t *list = json_array();
        for (int i = 0; i < first.count; i++) {
            finite &= isfinite(first.values[i]) != 0;
            whole &= json_array_append_new(list, json_real(first.values[i])) == 0;
        }
        whole &= json_object_set_new(samples, p->name, list) == 0;
    }
    // As text, since the overlap needs all 17 digits, where a weight needs 9.
    json_t *record = json_pack("{si sf ss so}", "version", VERSION, "rounding", model->rounding,
                               "overlap", gr_decimal_of(overlap, 17).text, "samples", samples);
    if (!finite)
        gr_fail(&module->context->error, GR_FORMAT, "the model has a NaN or an infinite weight");
    char *text = whole && gr_ok(module->context) ? gr_json_text(record, 9) : NULL;
    json_decref(record);
    return text ? text : gr_out_of_memory(module->context);
}

// ---- Checking

typedef struct comparison {
    const char *different; // the first tensor that rounding does not explain
    double squares, count; // of the differences in the adapted layers
} comparison;

static void compare_sample(comparison *so_far, const gr_language_model *model, size_t number,
                           const json_t *recorded, double rounding) {
    const gr_module *module = model->module;
    const gr_parameter *parameter = &module->parameters[number];
    const gr_linear *layer = gr_linear_at(module, number);
    sample ours = first_weights(model, parameter);
    double theirs[SAMPLE], largest = 0;
    for (int i = 0; i < ours.count; i++) {
        theirs[i] = (float)json_number_value(json_array_get(recorded, (size_t)i));
        largest = fmax(largest, fabs(theirs[i]));
    }
    for (int i = 0; i < ours.read; i++)
        largest = fmax(largest, fabsf(ours.values[i]));
    // Norms and biases are never quantized.
    double slack = HALF_STEP + (gr_shape_of(parameter->tensor).rank > 1 ? rounding * largest : 0);
    bool same = json_array_size(recorded) == (size_t)ours.count;
    for (int i = 0; i < ours.count; i++) {
        double gap = ours.values[i] - theirs[i];
        same &= fabs(gap) <= slack + HALF_ROUNDING * fabsf(ours.values[i]);
        if (layer && layer->lora_a)
            so_far->squares += gap * gap, so_far->count++;
    }
    if (!same && !so_far->different)
        so_far->different = parameter->name;
}

// One file may hold a tied head as a tensor of its own, and another not. The token table then
// stands in for the head that is missing.
static comparison compare_samples(const gr_language_model *model, const json_t *samples,
                                  double rounding) {
    const gr_module *module = model->module;
    const json_t *table = json_object_get(samples, model->family->token_table);
    const json_t *head = json_object_get(samples, GR_HEAD);
    comparison found = {0};
    size_t tensors = head != NULL;
    for (size_t i = 0; i < module->count; i++) {
        const char *name = module->parameters[i].name;
        if (strcmp(name, GR_HEAD) == 0) {
            compare_sample(&found, model, i, head ? head : table, rounding);
        } else if (!gr_belongs_to_adapter(name)) {
            compare_sample(&found, model, i, json_object_get(samples, name), rounding);
            tensors++;
        }
        if (head && !model->config->separate_head && strcmp(name, model->family->token_table) == 0)
            compare_sample(&found, model, i, head, rounding);
    }
    if (!found.different && tensors != json_object_size(samples))
        found.different = "the number of layers";
    return found;
}

// The weights have moved over half the way along the update, and further than chance would take
// differences of that deviation.
static bool has_update(const gr_module *module, double overlap, double deviation) {
    products now = products_of(module);
    double moved = now.overlap - overlap;
    return moved > now.update / 2 && moved > DEVIATIONS * deviation * sqrt(now.update);
}

static bool check_record(const gr_language_model *model, json_t *record, const char *owner) {
    const gr_module *module = model->module;
    gr_error *error = &module->context->error;
    json_int_t version = json_integer_value(json_object_get(record, "version"));
    if (version > VERSION)
        return gr_fail(error, GR_UNSUPPORTED,
                       "%s has format version %lld, and this Gradus reads up to %d", owner, version,
                       VERSION);
    double rounding, overlap;
    const char *digits;
    json_t *samples;
    if (version != VERSION ||
        json_unpack(record, "{sF ss so}", "rounding", &rounding, "overlap", &digits, "samples",
                    &samples) != 0 ||
        !gr_parse_decimal(digits, &overlap) || !json_is_object(samples))
        return gr_fail(error, GR_FORMAT, "%s: its " GR_FINGERPRINT_KEY " is damaged", owner);

    comparison found = compare_samples(model, samples, rounding + model->rounding);
    if (found.squares > 0 && has_update(module, overlap, sqrt(found.squares / found.count)))
        return gr_fail(error, GR_INVALID,
                       "%s: by its fingerprint, this model has the adapter merged in already, and "
                       "would get it twice. Give the model that it was trained on",
                       owner);
    return found.different ? gr_fail(error, GR_INVALID,
                                     "%s is an adapter for another model: its fingerprint differs "
                                     "in %s. Give the model that it was trained on",
                                     owner, found.different)
                           : gr_ok(module->context);
}

bool gr_check_fingerprint(const gr_language_model *model, const char *text, const char *owner) {
    if (!text || !gr_ok(model->module->context))
        return gr_ok(model->module->context);
    bool fits = !gr_json_is_larger(text, strlen(text), GR_MOST_JSON_VALUES);
    json_t *record = fits ? json_loads(text, 0, NULL) : NULL;
    bool ok = check_record(model, record, owner);
    json_decref(record);
    return ok;
}
