// Writes a model as an ONNX graph. Each kind of column comes in as a matrix of its own type:
//
//   features (f32), dates (f64), categories (strings)  ->  side by side, as f32  ->  one column for
//   each input  ->  indicators  ->  scaled, with 0 for a gap  ->  the layers
#include "app/classifier.h"

#include "app/onnx.h"
#include "base/alloc.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { FEATURES, DATES, CATEGORIES, PORTS };

static const struct {
    const char *name, *as_floats, *metadata;
    onnx_type type;
} ports[PORTS] = {{"features", "features", "columns", ONNX_FLOAT},
                  {"dates", "date_floats", "date_columns", ONNX_DOUBLE},
                  {"categories", "category_floats", "category_columns", ONNX_STRING}};

// What the graph's constants hold.
typedef struct tables {
    int64_t widths[PORTS];
    json_t *metadata;
    double *date_means;

    // For each input of the network
    int64_t *sources; // its column among those of all ports
    float *means, *deviations;
    float *places; // its category's
    bool *is_indicator;
} tables;

static int port_of(const gr_column *column) {
    return column->kind == GR_COLUMN_DATE ? DATES : column->categories ? CATEGORIES : FEATURES;
}

// A date loses its mean while it is still f64. As f32, it would be minutes off.
static bool fill_tables(tables *t, const gr_schema *schema) {
    int64_t source = 0;
    bool whole = true;
    for (int port = 0; port < PORTS; port++) {
        json_t *names = json_array();
        for (int64_t i = 0; i < schema->count; i++) {
            const gr_column *c = &schema->columns[i];
            if (gr_inputs_of(schema, i) == 0 || port_of(c) != port)
                continue;
            for (int64_t j = 0, input = c->input; j < gr_inputs_of(schema, i); j++, input++) {
                t->sources[input] = source;
                t->means[input] = port == DATES ? 0 : (float)schema->means[input];
                t->deviations[input] = (float)schema->deviations[input];
                t->places[input] = (float)j;
                t->is_indicator[input] = port == CATEGORIES;
            }
            if (port == DATES)
                t->date_means[t->widths[DATES]] = schema->means[c->input];
            whole &= !c->name || json_array_append_new(names, json_string(c->name)) == 0;
            t->widths[port]++, source++;
        }
        whole &= !json_array_size(names) ||
                 json_object_set(t->metadata, ports[port].metadata, names) == 0;
        json_decref(names);
    }
    return whole;
}

// ONNX compares strings exactly, so each category is also listed in upper case and with a capital.
static json_t *spellings_of(const gr_column *column) {
    json_t *spellings = json_copy(column->places), *place;
    const char *key;
    json_object_foreach (column->places, key, place) {
        gr_key other = {""};
        if (strlen(key) >= sizeof other.text)
            continue;
        memcpy(other.text, key, strlen(key));
        for (char *at = other.text; *at; at++) {
            *at = (char)toupper((unsigned char)*at);
            if ((at == other.text || !at[1]) && !json_object_get(spellings, other.text))
                json_object_set(spellings, other.text, place);
        }
    }
    return spellings;
}

// Each column has a lookup of its own. A category that is unknown becomes NaN, as a gap is.
static void put_categories(gr_string_buffer *graph, const gr_schema *schema) {
    char index[32], cells[32], places[32], joined[2][32] = {"", ""};
    int64_t count = 0;
    for (int64_t i = 0; i < schema->count; i++) {
        if (i == schema->label || !schema->columns[i].categories)
            continue;
        snprintf(index, sizeof index, "index_%d", (int)count);
        snprintf(cells, sizeof cells, "cells_%d", (int)count);
        snprintf(places, sizeof places, "places_%d", (int)count);
        snprintf(joined[count % 2], sizeof *joined, "places_to_%d", (int)count);
        onnx_constant(graph, index, ONNX_INT64, 0, 1, &count);
        onnx_put(graph, (onnx_node){"Gather", cells, {"categories", index}, {{"axis", 1}}});
        json_t *spellings = spellings_of(&schema->columns[i]);
        graph->failed |= !spellings;
        onnx_look_up(graph, places, cells, spellings);
        json_decref(spellings);
        onnx_put(graph, (onnx_node){"Concat",
                                    joined[count % 2],
                                    {count ? joined[1 - count % 2] : places, count ? places : NULL},
                                    {{"axis", 1}}});
        count++;
    }
    onnx_constant(graph, "nan", ONNX_FLOAT, 0, 1, &(float){NAN});
    onnx_put(graph,
             (onnx_node){"Cast", "all_places", {joined[1 - count % 2]}, {{"to", ONNX_FLOAT}}});
    onnx_put(graph, (onnx_node){"Less", "is_unknown", .inputs = {"all_places", "zero"}});
    onnx_put(graph, (onnx_node){"Where", ports[CATEGORIES].as_floats,
                                .inputs = {"is_unknown", "nan", "all_places"}});
}

static void put_inputs(gr_string_buffer *graph, const gr_schema *schema, const tables *t) {
    onnx_node join = {"Concat", "columns", .attributes = {{"axis", 1}}};
    for (int port = 0, count = 0; port < PORTS; port++) {
        if (t->widths[port]) {
            onnx_port(graph, true, ports[port].name, ports[port].type, t->widths[port]);
            join.inputs[count++] = ports[port].as_floats;
        }
    }
    onnx_constant(graph, "zero", ONNX_FLOAT, 0, 1, &(float){0});
    if (t->widths[DATES]) {
        onnx_constant(graph, "date_means", ONNX_DOUBLE, 0, t->widths[DATES], t->date_means);
        onnx_put(graph, (onnx_node){"Sub", "date_offsets", .inputs = {"dates", "date_means"}});
        onnx_put(
            graph,
            (onnx_node){"Cast", ports[DATES].as_floats, {"date_offsets"}, {{"to", ONNX_FLOAT}}});
    }
    if (t->widths[CATEGORIES])
        put_categories(graph, schema);

    const char *cells = "features", *values = "features";
    if (t->widths[FEATURES] < schema->inputs) {
        onnx_put(graph, join);
        onnx_constant(graph, "sources", ONNX_INT64, 0, schema->inputs, t->sources);
        onnx_constant(graph, "places", ONNX_FLOAT, 0, schema->inputs, t->places);
        onnx_constant(graph, "is_indicator", ONNX_BOOL, 0, schema->inputs, t->is_indicator);
        cells = "cells", values = "unscaled";
        onnx_put(graph, (onnx_node){"Gather", cells, {"columns", "sources"}, {{"axis", 1}}});
        onnx_put(graph, (onnx_node){"Equal", "matches", .inputs = {cells, "places"}});
        onnx_put(graph, (onnx_node){"Cast", "indicators", {"matches"}, {{"to", ONNX_FLOAT}}});
        onnx_put(graph,
                 (onnx_node){"Where", values, .inputs = {"is_indicator", "indicators", cells}});
    }
    onnx_constant(graph, "means", ONNX_FLOAT, 0, schema->inputs, t->means);
    onnx_constant(graph, "spreads", ONNX_FLOAT, 0, schema->inputs, t->deviations);
    onnx_put(graph, (onnx_node){"Sub", "centered", .inputs = {values, "means"}});
    onnx_put(graph, (onnx_node){"Div", "scaled", .inputs = {"centered", "spreads"}});
    onnx_put(graph, (onnx_node){"IsNaN", "is_gap", .inputs = {cells}});
    onnx_put(graph, (onnx_node){"Where", "input_0", .inputs = {"is_gap", "zero", "scaled"}});
}

static void put_layer(gr_string_buffer *graph, const classifier *c, int layer,
                      float *const *parameters) {
    char input[24], sums[24], output[24];
    snprintf(input, sizeof input, "input_%d", layer);
    snprintf(sums, sizeof sums, "sums_%d", layer);
    snprintf(output, sizeof output, "input_%d", layer + 1);
    const char *weight = gr_module_name(c->module, 2 * layer),
               *bias = gr_module_name(c->module, 2 * layer + 1);
    bool last = layer == c->layer_count - 1;
    onnx_constant(graph, weight, ONNX_FLOAT, c->widths[layer + 1], c->widths[layer], parameters[0]);
    onnx_constant(graph, bias, ONNX_FLOAT, 0, c->widths[layer + 1], parameters[1]);
    onnx_put(graph,
             (onnx_node){"Gemm", last ? "logits" : sums, {input, weight, bias}, {{"transB", 1}}});
    if (!last)
        onnx_put(graph, (onnx_node){"Relu", output, .inputs = {sums}});
}

static void put_outputs(gr_string_buffer *graph, const classifier *c) {
    const gr_schema *schema = &c->schema;
    if (gr_classes_of(schema)) {
        onnx_put(graph,
                 (onnx_node){"ArgMax", "classes", {"logits"}, {{"axis", 1}, {"keepdims", 0}}});
        onnx_port(graph, false, "logits", ONNX_FLOAT, c->widths[c->layer_count]);
        onnx_port(graph, false, "classes", ONNX_INT64, 0);
        return;
    }
    onnx_constant(graph, "target_spread", ONNX_FLOAT, 0, 1,
                  &(float){(float)schema->target_deviation});
    onnx_constant(graph, "target_mean", ONNX_FLOAT, 0, 1, &(float){(float)schema->target_mean});
    onnx_constant(graph, "second_axis", ONNX_INT64, 0, 1, &(int64_t){1});
    onnx_put(graph, (onnx_node){"Squeeze", "output", .inputs = {"logits", "second_axis"}});
    onnx_put(graph, (onnx_node){"Mul", "stretched", .inputs = {"output", "target_spread"}});
    onnx_put(graph, (onnx_node){"Add", "values", .inputs = {"stretched", "target_mean"}});
    onnx_port(graph, false, "values", ONNX_FLOAT, 0);
}

bool write_onnx(FILE *out, const classifier *c, float *const *parameters) {
    size_t inputs = (size_t)c->schema.inputs;
    tables t = {.metadata = json_pack("{sO*}", "classes", gr_classes_of(&c->schema)),
                .date_means = gr_alloc(inputs, sizeof *t.date_means),
                .sources = gr_alloc(inputs, sizeof *t.sources),
                .means = gr_alloc(inputs, sizeof *t.means),
                .deviations = gr_alloc(inputs, sizeof *t.deviations),
                .places = gr_alloc(inputs, sizeof *t.places),
                .is_indicator = gr_alloc(inputs, sizeof *t.is_indicator)};
    bool whole = t.metadata && t.date_means && t.sources && t.means && t.deviations && t.places &&
                 t.is_indicator && fill_tables(&t, &c->schema);
    if (whole) {
        gr_string_buffer graph = {0};
        put_inputs(&graph, &c->schema, &t);
        for (int layer = 0; layer < c->layer_count; layer++)
            put_layer(&graph, c, layer, parameters + 2 * (ptrdiff_t)layer);
        put_outputs(&graph, c);
        whole = onnx_write(out, &graph, t.widths[CATEGORIES] > 0, t.metadata);
    }
    json_decref(t.metadata);
    gr_free(t.date_means);
    gr_free(t.sources);
    gr_free(t.means);
    gr_free(t.deviations);
    gr_free(t.places);
    gr_free(t.is_indicator);
    return whole;
}
