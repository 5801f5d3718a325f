// A schema as it is stored in a model. Version 1 knows only numbers and classes, and version 2 adds
// the members "table" and "target".
#include "app/table/schema.h"

#include "base/alloc.h"
#include "base/text.h"

#include <string.h>

enum { VERSION = 2, VALUES_PER_INPUT = 8 };

// ---- Writing

static json_t *column_to_json(const gr_schema *schema, int64_t i) {
    const gr_column *c = &schema->columns[i];
    if (i == schema->label)
        return json_pack("{ss* ss ss*}", "name", c->name, "kind", "label", "unit",
                         *c->unit ? c->unit : NULL);
    return json_pack("{ss* ss ss* so* sO*}", "name", c->name, "kind", gr_column_kind_names[c->kind],
                     "unit", *c->unit ? c->unit : NULL, "day_first",
                     c->day_first ? json_boolean(c->day_first == GR_CSV_YES) : NULL, "categories",
                     c->kind == GR_COLUMN_CATEGORY ? c->categories : NULL);
}

// Makes the list if this is its first item. Takes over the item.
static bool append(json_t *about, const char *list, json_t *item) {
    if (!json_object_get(about, list))
        json_object_set_new(about, list, json_array());
    return json_array_append_new(json_object_get(about, list), item) == 0;
}

static bool append_input(json_t *about, const gr_schema *schema, const gr_column *c, int64_t j) {
    const char *category = json_string_value(json_array_get(c->categories, (size_t)j));
    return (!c->name || append(about, "columns",
                               json_sprintf("%s%s%s", c->name, category ? "=" : "",
                                            category ? category : ""))) &&
           (!schema->means ||
            (append(about, "means", json_real(schema->means[c->input + j])) &&
             append(about, "spreads", json_real(schema->deviations[c->input + j]))));
}

json_t *gr_schema_to_json(const gr_schema *schema) {
    json_t *about = json_pack("{si sO* sI}", "version", schema->has_table ? VERSION : 1, "classes",
                              gr_classes_of(schema), "label_column",
                              (json_int_t)(schema->has_table ? schema->label + 1 : 0));
    bool whole = gr_classes_of(schema)
                     ? about != NULL
                     : json_object_set_new(about, "target",
                                           json_pack("{sf sf}", "mean", schema->target_mean,
                                                     "spread", schema->target_deviation)) == 0;
    for (int64_t i = 0; whole && i < schema->count; i++) {
        whole = !schema->has_table || append(about, "table", column_to_json(schema, i));
        for (int64_t j = 0; whole && j < gr_inputs_of(schema, i); j++)
            whole = append_input(about, schema, &schema->columns[i], j);
    }
    if (whole)
        return about;
    json_decref(about);
    return NULL;
}

// ---- Reading. A function that returns false with no error has found the description damaged.

static bool are_names(const json_t *list, int64_t count) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i)))
            return false;
    return count > 0 && json_array_size(list) == (size_t)count;
}

static bool take_name(gr_column *column, const json_t *name, gr_error *error) {
    return !name ||
           (json_is_string(name) &&
            ((column->name = gr_copy_string(json_string_value(name))) || gr_no_memory(error)));
}

static bool take_column(gr_column *column, json_t *about, bool is_label, gr_error *error) {
    const char *kind, *unit = "";
    json_t *name = NULL, *categories = NULL;
    int day_first = -1;
    if (json_unpack(about, "{s?o ss s?s s?b s?o}", "name", &name, "kind", &kind, "unit", &unit,
                    "day_first", &day_first, "categories", &categories) != 0 ||
        strlen(unit) >= GR_UNIT_SIZE || !take_name(column, name, error))
        return false;
    memcpy(column->unit, unit, strlen(unit));
    column->day_first = day_first < 0 ? GR_CSV_UNKNOWN : day_first ? GR_CSV_YES : GR_CSV_NO;
    if (is_label)
        return strcmp(kind, "label") == 0;
    while (column->kind < GR_COLUMN_KINDS && strcmp(kind, gr_column_kind_names[column->kind]) != 0)
        column->kind++;
    if (column->kind != GR_COLUMN_CATEGORY)
        return column->kind < GR_COLUMN_KINDS;
    return are_names(categories, (int64_t)json_array_size(categories)) &&
           gr_set_categories(column, json_incref(categories), error);
}

static bool take_table(gr_schema *schema, const json_t *table, int64_t label, gr_error *error) {
    int64_t count = (int64_t)json_array_size(table);
    schema->has_table = true;
    bool ok = label >= 1 && label <= count && gr_schema_start(schema, count, label - 1, error);
    for (int64_t i = 0; ok && i < count; i++)
        ok = take_column(&schema->columns[i], json_array_get(table, (size_t)i), i == label - 1,
                         error);
    // Either all features have names, or none.
    for (int64_t i = 0, first = label == 1; ok && i < count; i++)
        ok = i == label - 1 || !schema->columns[i].name == !schema->columns[first].name;
    return ok;
}

// Version 1 has a column of numbers for each input.
static bool take_numbers(gr_schema *schema, const json_t *names, int64_t inputs, int64_t label,
                         gr_error *error) {
    schema->has_table = label > 0;
    bool ok = label >= 0 && label <= inputs + 1 && (!names || are_names(names, inputs)) &&
              gr_schema_start(schema, inputs + 1, label ? label - 1 : inputs, error);
    for (int64_t i = 0; ok && i < inputs; i++)
        ok = take_name(&schema->columns[i + (i >= schema->label)], json_array_get(names, (size_t)i),
                       error);
    return ok;
}

static bool take_outputs(gr_schema *schema, json_t *about, int64_t outputs, gr_error *error) {
    json_t *classes = json_object_get(about, "classes");
    if (classes)
        return are_names(classes, outputs) &&
               gr_set_categories(&schema->columns[schema->label], json_incref(classes), error);
    return json_unpack(about, "{s{sF sF}}", "target", "mean", &schema->target_mean, "spread",
                       &schema->target_deviation) == 0 &&
           outputs == 1 && schema->target_deviation > 0 && schema->has_table;
}

static bool take_scaling(gr_schema *schema, const json_t *about, gr_error *error) {
    const json_t *means = json_object_get(about, "means"),
                 *deviations = json_object_get(about, "spreads");
    bool ok = gr_schema_make_scaling(schema, error);
    for (int64_t i = 0; ok && i < schema->inputs; i++) {
        schema->means[i] = json_number_value(json_array_get(means, (size_t)i));
        schema->deviations[i] = json_number_value(json_array_get(deviations, (size_t)i));
        ok = json_is_number(json_array_get(means, (size_t)i)) && schema->deviations[i] > 0;
    }
    return ok;
}

static bool take_all(gr_schema *schema, json_t *about, int64_t inputs, int64_t outputs,
                     gr_error *error) {
    json_int_t version = json_integer_value(json_object_get(about, "version")),
               label = json_integer_value(json_object_get(about, "label_column"));
    if (version > VERSION)
        return gr_fail(error, GR_UNSUPPORTED,
                       "it has format version %lld, and this Gradus reads up to %d", version,
                       VERSION);
    if (version < 1 ||
        !(version == 1
              ? take_numbers(schema, json_object_get(about, "columns"), inputs, label, error)
              : take_table(schema, json_object_get(about, "table"), label, error)))
        return false;
    gr_schema_number_inputs(schema);
    return schema->inputs == inputs && take_outputs(schema, about, outputs, error) &&
           (!json_object_get(about, "means") || take_scaling(schema, about, error));
}

bool gr_schema_from_text(gr_schema *schema, const char *json, int64_t inputs, int64_t outputs,
                         gr_error *error) {
    size_t most = GR_MOST_JSON_VALUES + (size_t)(VALUES_PER_INPUT * inputs + outputs);
    if (gr_json_is_larger(json, strlen(json), most))
        return gr_fail(error, GR_UNSUPPORTED,
                       "its description has more values than the limit of %zu", most);
    json_t *about = json_loads(json, 0, NULL);
    bool ok = take_all(schema, about, inputs, outputs, error);
    json_decref(about);
    return ok || gr_fail(error, GR_FORMAT, "its description of the columns is damaged");
}
