// What a model makes of each column of a table, and what its outputs mean.
#pragma once

#include "data/csv.h"

#include <jansson.h>

typedef enum gr_column_kind {
    GR_COLUMN_NUMBER,
    GR_COLUMN_BOOLEAN,
    GR_COLUMN_DATE,
    GR_COLUMN_CATEGORY, // an input for each
    GR_COLUMN_IDLE,     // numbers that are left out. Their input stays, and is always 0, so that
                        // a table of numbers has as many inputs as it has features.
    GR_COLUMN_LEFT_OUT, // no input
    GR_COLUMN_KINDS
} gr_column_kind;

extern const char *const gr_column_kind_names[GR_COLUMN_KINDS];

typedef struct gr_column {
    gr_column_kind kind;
    char *name;    // NULL if the table had no header
    int64_t input; // its first
    char unit[GR_UNIT_SIZE];
    gr_csv_answer day_first;
    json_t *categories; // their names. "" makes a category of the gaps.
    json_t *places;     // of each of those, by its name and by its key
    const char *reason; // why it is left out; not stored
} gr_column;

// Starts zeroed.
typedef struct gr_schema {
    gr_column *columns; // in the order of the table
    int64_t count;
    int64_t label;  // its column, which has categories for a classifier and numbers otherwise
    bool has_table; // if not, the label is put last, and was never among the columns
    int64_t inputs;
    // An input is (x − mean) / its standard deviation, and 0 for a gap. May be NULL.
    double *means, *deviations;
    double target_mean, target_deviation; // a regression's output is scaled likewise
} gr_schema;

// ---- schema.c

// Makes `count` columns of numbers with no names.
bool gr_schema_start(gr_schema *schema, int64_t count, int64_t label, gr_error *error);

// For images, and for a model from another program: classes that are named 0, 1, 2 and so on.
bool gr_schema_plain(gr_schema *schema, int64_t inputs, int64_t classes, gr_error *error);
void gr_schema_free(gr_schema *schema);

// Once the kinds and categories are settled.
void gr_schema_number_inputs(gr_schema *schema);

// Which changes nothing yet.
bool gr_schema_make_scaling(gr_schema *schema, gr_error *error);

// How many inputs the column has, and whether they depend on its cells. The label has none.
int64_t gr_inputs_of(const gr_schema *schema, int64_t column);
bool gr_is_feature(const gr_schema *schema, int64_t column);

// NULL for a regression.
static inline json_t *gr_classes_of(const gr_schema *schema) {
    return schema->columns[schema->label].categories;
}

// Takes over `names`, a list of strings, which is NULL if memory was short.
bool gr_set_categories(gr_column *column, json_t *names, gr_error *error);

// The place of the cell's category, or for a boolean its truth. −1 if it has none.
int64_t gr_place_of(const gr_column *column, const char *cell);

// ---- schema_json.c. common/docs/formats.md has the format.

// NULL if memory is short.
json_t *gr_schema_to_json(const gr_schema *schema);

// It must fit a network of that many inputs and outputs. Free the schema even if this fails.
bool gr_schema_from_text(gr_schema *schema, const char *json, int64_t inputs, int64_t outputs,
                         gr_error *error);
