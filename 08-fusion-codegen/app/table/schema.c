// The memory of a schema, and the categories of its columns.
#include "app/table/schema.h"

#include "base/alloc.h"

const char *const gr_column_kind_names[GR_COLUMN_KINDS] = {"number",   "boolean", "date",
                                                           "category", "idle",    "left_out"};

bool gr_schema_start(gr_schema *schema, int64_t count, int64_t label, gr_error *error) {
    schema->columns = gr_alloc((size_t)count, sizeof *schema->columns);
    schema->count = schema->columns ? count : 0;
    schema->label = label;
    return schema->columns || gr_no_memory(error);
}

bool gr_schema_plain(gr_schema *schema, int64_t inputs, int64_t classes, gr_error *error) {
    if (!gr_schema_start(schema, inputs + 1, inputs, error))
        return false;
    gr_schema_number_inputs(schema);
    json_t *names = json_array();
    for (int64_t i = 0; names && i < classes; i++) {
        if (json_array_append_new(names, json_sprintf("%lld", (long long)i)) != 0) {
            json_decref(names);
            names = NULL;
        }
    }
    return gr_set_categories(&schema->columns[inputs], names, error);
}

void gr_schema_free(gr_schema *schema) {
    for (int64_t i = 0; i < schema->count; i++) {
        gr_free(schema->columns[i].name);
        json_decref(schema->columns[i].categories);
        json_decref(schema->columns[i].places);
    }
    gr_free(schema->columns);
    gr_free(schema->means);
    *schema = (gr_schema){0};
}

int64_t gr_inputs_of(const gr_schema *schema, int64_t column) {
    const gr_column *c = &schema->columns[column];
    if (column == schema->label || c->kind == GR_COLUMN_LEFT_OUT)
        return 0;
    return c->kind == GR_COLUMN_CATEGORY ? (int64_t)json_array_size(c->categories) : 1;
}

bool gr_is_feature(const gr_schema *schema, int64_t column) {
    return column != schema->label && schema->columns[column].kind < GR_COLUMN_IDLE;
}

void gr_schema_number_inputs(gr_schema *schema) {
    schema->inputs = 0;
    for (int64_t i = 0; i < schema->count; i++) {
        schema->columns[i].input = schema->inputs;
        schema->inputs += gr_inputs_of(schema, i);
    }
}

bool gr_schema_make_scaling(gr_schema *schema, gr_error *error) {
    schema->means = gr_alloc(2 * (size_t)schema->inputs, sizeof(double));
    if (!schema->means)
        return gr_no_memory(error);
    schema->deviations = schema->means + schema->inputs;
    for (int64_t i = 0; i < schema->inputs; i++)
        schema->deviations[i] = 1;
    return true;
}

static bool add_place(gr_column *column, const char *spelling, size_t place) {
    return json_object_get(column->places, spelling) ||
           json_object_set_new_nocheck(column->places, spelling, json_integer((json_int_t)place)) ==
               0;
}

bool gr_set_categories(gr_column *column, json_t *names, gr_error *error) {
    json_decref(column->categories);
    json_decref(column->places);
    column->kind = GR_COLUMN_CATEGORY;
    column->categories = names;
    column->places = json_object();
    bool whole = names && column->places;
    // Names go in first, for the columns in which "a" is not "A".
    for (int by_key = 0; by_key < 2; by_key++) {
        for (size_t i = 0; whole && i < json_array_size(names); i++) {
            const char *name = json_string_value(json_array_get(names, i));
            whole = add_place(column, by_key ? gr_key_of(name).text : name, i);
        }
    }
    return whole || gr_no_memory(error);
}

static int64_t truth_or_bit(const char *cell) {
    gr_number number;
    if (gr_parse_number(cell, &number) && !*number.unit)
        return number.with_point == 1 || number.with_comma == 1   ? 1
               : number.with_point == 0 || number.with_comma == 0 ? 0
                                                                  : -1;
    return gr_truth_of(cell);
}

int64_t gr_place_of(const gr_column *column, const char *cell) {
    if (column->kind == GR_COLUMN_BOOLEAN)
        return truth_or_bit(cell);
    const json_t *place = json_object_get(column->places, cell);
    if (!place)
        place = json_object_get(column->places, gr_is_gap(cell) ? "" : gr_key_of(cell).text);
    if (place || json_array_size(column->categories) != 2)
        return place ? json_integer_value(place) : -1;

    // Classes such as no and yes answer to FALSE and TRUE too.
    int64_t first = truth_or_bit(json_string_value(json_array_get(column->categories, 0))),
            second = truth_or_bit(json_string_value(json_array_get(column->categories, 1))),
            truth = truth_or_bit(cell);
    return first + second == 1 && truth >= 0 ? truth == second : -1;
}
