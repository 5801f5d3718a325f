// Reads the columns that a schema describes, and turns rows into the network's inputs.
#include "app/table/sheet.h"

#include "base/alloc.h"
#include "base/random.h"

#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HELD_OUT = 5, FAR = 5 }; // one row in five; standard deviations from the mean

// ---- Opening

static gr_csv_answer is_name(const void *knowledge, const char *cell) {
    const gr_sheet *self = knowledge;
    const json_t *known = json_object_get(self->words, gr_key_of_name(cell).text);
    return !known ? GR_CSV_UNKNOWN : json_is_true(known) ? GR_CSV_YES : GR_CSV_NO;
}

static bool add_word(gr_sheet *self, const char *word, bool is_a_name) {
    return !word || json_object_set_new_nocheck(self->words, gr_key_of_name(word).text,
                                                json_boolean(is_a_name)) == 0;
}

static bool list_words(gr_sheet *self) {
    const gr_column *columns = self->schema->columns;
    bool whole = (self->words = json_object()) != NULL;
    for (int64_t i = 0; i < self->schema->count; i++)
        for (size_t j = 0; j < json_array_size(columns[i].categories); j++)
            whole &=
                add_word(self, json_string_value(json_array_get(columns[i].categories, j)), false);
    for (int64_t i = 0; i < self->schema->count; i++)
        whole &= add_word(self, columns[i].name, true);
    return (whole && add_word(self, self->label, true)) || gr_no_memory(self->error);
}

bool gr_sheet_open(gr_sheet *self) {
    const gr_csv *csv = &self->csv;
    setlocale(LC_CTYPE, "C.UTF-8"); // which knows the cases of all letters
    self->hints.is_name = self->schema->count || self->label ? is_name : NULL;
    self->hints.knowledge = self;
    self->hints.has_no_footer = self->is_literal;
    if (!list_words(self) || !gr_csv_read(&self->csv, self->path, &self->hints, self->error))
        return false;
    if (csv->title_line)
        gr_sheet_note(self, "row %" PRId64 " starts a title, which is passed over",
                      csv->title_line);
    if (csv->units_line)
        gr_sheet_note(self, "row %" PRId64 " holds units, and is passed over", csv->units_line);
    if (csv->footer_line)
        gr_sheet_note(self, "row %" PRId64 " starts totals or notes, which are passed over",
                      csv->footer_line);
    return true;
}

bool gr_sheet_make_room(gr_sheet *self) {
    size_t rows = (size_t)self->csv.count, columns = (size_t)self->schema->count;
    self->sources = gr_alloc(columns, sizeof *self->sources);
    self->values = gr_alloc(columns, rows * sizeof *self->values);
    self->rows = gr_alloc(rows, sizeof *self->rows);
    if (!self->sources || !self->values || !self->rows)
        return gr_no_memory(self->error);
    for (size_t i = 0; i < columns; i++)
        self->sources[i] = -1;
    for (size_t row = 0; row < rows; row++)
        self->rows[row] = (int64_t)row;
    return true;
}

void gr_sheet_close(gr_sheet *self) {
    gr_csv_free(&self->csv);
    json_decref(self->words);
    gr_free(self->sources);
    gr_free(self->values);
    gr_free(self->rows);
}

// ---- Columns

bool gr_sheet_find_mark(gr_sheet *self, bool with_label) {
    const gr_schema *schema = self->schema;
    self->mark = self->hints.has_decimal_comma == GR_CSV_YES ? ',' : '.';
    if (self->hints.has_decimal_comma)
        return true;
    int64_t *numeric = gr_alloc((size_t)schema->count, sizeof *numeric), count = 0;
    if (!numeric)
        return gr_no_memory(self->error);
    for (int64_t i = 0; i < schema->count; i++)
        if (schema->columns[i].kind == GR_COLUMN_NUMBER && self->sources[i] >= 0 &&
            (with_label || i != schema->label))
            numeric[count++] = self->sources[i];
    bool ok = gr_csv_decimal_mark(&self->csv, numeric, count, &self->mark, self->error);
    gr_free(numeric);
    return ok;
}

// The order is that of --dates, or that which the column shows, or another column, or the model.
static bool read_dates(gr_sheet *self, int64_t column, gr_column *found) {
    int64_t source = self->sources[column];
    gr_csv_answer order = self->hints.has_day_first;
    order = order ? order : gr_csv_has_day_first(&self->csv, source);
    bool relied = false;
    if (!order && gr_csv_dates(&self->csv, source, order, &relied, gr_sheet_values(self, column),
                               &(gr_error){0}))
        return true;
    for (int64_t i = 0; !order && i < self->schema->count; i++)
        if (self->schema->columns[i].kind == GR_COLUMN_DATE && self->sources[i] >= 0)
            order = gr_csv_has_day_first(&self->csv, self->sources[i]);
    if (!order && relied && found->day_first)
        gr_sheet_note(
            self, "%.60s: the %s is taken to come first, as in training; --dates says otherwise",
            gr_sheet_name(self, column).text, found->day_first == GR_CSV_YES ? "day" : "month");
    found->day_first = order ? order : found->day_first;
    return gr_csv_dates(&self->csv, source, found->day_first, &relied,
                        gr_sheet_values(self, column), self->error);
}

bool gr_sheet_read_column(gr_sheet *self, int64_t column, gr_column *found) {
    const gr_csv *csv = &self->csv;
    int64_t source = self->sources[column];
    double *values = gr_sheet_values(self, column);
    if (source >= 0 && found->kind == GR_COLUMN_NUMBER)
        return gr_csv_numbers(csv, source, self->mark, found->unit, values, self->error);
    if (source >= 0 && found->kind == GR_COLUMN_DATE)
        return read_dates(self, column, found);
    for (int64_t row = 0; row < csv->count; row++) {
        const char *cell = source < 0 ? "" : csv->rows[row].cells[source];
        int64_t place = gr_place_of(found, cell);
        values[row] = place < 0 ? NAN : (double)place;
        if (place < 0 && column == self->schema->label && !gr_is_gap(cell))
            return gr_csv_blame(csv, row, source, self->error, "the model has no class \"%.60s\"",
                                cell);
    }
    return true;
}

// ---- Following a schema

// The cells have a unit, and those in training had none.
static bool accept_unit(gr_sheet *self, int64_t column, const char *unit) {
    const gr_schema *schema = self->schema;
    int64_t source = self->sources[column], input = schema->columns[column].input;
    double size = column == schema->label ? fabs(schema->target_mean) + schema->target_deviation
                  : schema->means         ? fabs(schema->means[input]) + schema->deviations[input]
                                          : INFINITY;
    bool are_fractions = *unit == '%' && size < 2;
    for (int64_t row = 0; row < self->csv.count; row++) {
        const char *cell = self->csv.rows[row].cells[source];
        gr_number number;
        if (!gr_parse_number(cell, &number) || !*number.unit)
            continue;
        if (number.unit_is_word && !gr_csv_name_has(&self->csv, source, unit))
            return gr_csv_blame(&self->csv, row, source, self->error,
                                "\"%.40s\" has a unit, and the numbers in training had none", cell);
        gr_sheet_values(self, column)[row] /= are_fractions ? 100 : 1;
    }
    gr_sheet_note(self, "%.60s: training had no %s, so 45%s is taken as %s",
                  gr_sheet_name(self, column).text, unit, unit, are_fractions ? "0.45" : "45");
    return true;
}

static bool note_surprises(gr_sheet *self, int64_t column) {
    const gr_schema *schema = self->schema;
    const gr_column *c = &schema->columns[column];
    const double *values = gr_sheet_values(self, column);
    int64_t source = self->sources[column], gaps = 0, unseen = 0, far = 0, rows = self->csv.count;
    const char *example = NULL;
    for (int64_t row = 0; row < rows; row++) {
        const char *cell = source < 0 ? "" : self->csv.rows[row].cells[source];
        if (!isnan(values[row]))
            far += schema->means && !c->categories &&
                   fabs(values[row] - schema->means[c->input]) > FAR * schema->deviations[c->input];
        else if (!schema->means)
            return gr_fail(self->error, GR_FORMAT,
                           "row %" PRId64
                           " has a gap in %.60s, and the model has no mean to fill it with",
                           self->csv.rows[row].line, gr_sheet_name(self, column).text);
        else if (c->categories ? gr_is_gap(cell) : gr_is_gap_among_numbers(cell))
            gaps++;
        else if (unseen++ == 0)
            example = cell;
    }
    gr_key name = gr_sheet_name(self, column);
    if (gaps)
        gr_sheet_note(self, "%.60s: %" PRId64 " gap%s, filled from the rows of training", name.text,
                      gaps, gaps > 1 ? "s" : "");
    if (unseen)
        gr_sheet_note(self,
                      "%.60s: %" PRId64 " row%s a category never seen in training, such as "
                      "\"%.60s\", which counts as a gap",
                      name.text, unseen, unseen > 1 ? "s have" : " has", example);
    if (2 * far > rows - gaps && c->kind != GR_COLUMN_BOOLEAN)
        gr_sheet_note(self,
                      "%.60s: most values lie far from those in training; is it the same "
                      "column, in the same unit?",
                      name.text);
    return true;
}

bool gr_sheet_follow(gr_sheet *self, bool with_label) {
    const gr_schema *schema = self->schema;
    if (!gr_sheet_make_room(self) || !gr_sheet_match(self, with_label) ||
        !gr_sheet_find_mark(self, with_label))
        return false;
    for (int64_t i = 0; i < schema->count; i++) {
        gr_column found = schema->columns[i];
        if (i == schema->label ? !with_label : !gr_is_feature(schema, i))
            continue;
        if (!gr_sheet_read_column(self, i, &found) ||
            (*found.unit && !*schema->columns[i].unit && !accept_unit(self, i, found.unit)) ||
            (i != schema->label && !note_surprises(self, i)))
            return false;
    }
    return true;
}

// ---- Rows

static int by_number(const void *first, const void *second) {
    return (*(const int64_t *)first > *(const int64_t *)second) -
           (*(const int64_t *)first < *(const int64_t *)second);
}

bool gr_sheet_split(gr_sheet *self) {
    const double *labels = gr_sheet_values(self, self->schema->label);
    int64_t count = 0, first_lost = -1;
    for (int64_t row = 0; row < self->csv.count; row++) {
        if (!isnan(labels[row]))
            self->rows[count++] = row;
        else if (first_lost < 0)
            first_lost = row;
    }
    if (first_lost >= 0)
        gr_sheet_note(self,
                      "rows with no label are left out: %" PRId64
                      ", of which the first is row %" PRId64,
                      self->csv.count - count, self->csv.rows[first_lost].line);
    self->tested = !self->holds_out ? 0 : count < HELD_OUT ? 1 : count / HELD_OUT;
    self->trained = count - self->tested;
    if (self->trained < 1)
        return gr_fail(self->error, GR_FORMAT, "%s of its rows has a label",
                       count ? "only one" : "none");
    gr_random_shuffle(&(gr_random){self->seed}, self->rows, (size_t)count);
    qsort(self->rows, (size_t)self->trained, sizeof *self->rows, by_number);
    return true;
}

static bool encode_row(const gr_sheet *self, int64_t row, float *inputs) {
    const gr_schema *schema = self->schema;
    memset(inputs, 0, (size_t)schema->inputs * sizeof *inputs);
    for (int64_t i = 0; i < schema->count; i++) {
        const gr_column *c = &schema->columns[i];
        double value = gr_is_feature(schema, i) ? gr_sheet_values(self, i)[row] : NAN;
        for (int64_t j = 0; !isnan(value) && j < gr_inputs_of(schema, i); j++) {
            double x = c->categories ? (double)(value == (double)j) : value;
            if (schema->means)
                x = (x - schema->means[c->input + j]) / schema->deviations[c->input + j];
            if (!(fabs(x) <= FLT_MAX))
                return gr_fail(self->error, GR_FORMAT, "row %" PRId64 " lies too far from training",
                               self->csv.rows[row].line);
            inputs[c->input + j] = (float)x;
        }
    }
    return true;
}

bool gr_sheet_take(gr_sheet *self, int64_t first, int64_t count, gr_samples *samples,
                   double **targets) {
    const gr_schema *schema = self->schema;
    gr_csv_free_cells(&self->csv); // which take more memory than the inputs will
    if (!gr_samples_alloc(samples, count, schema->inputs, self->error))
        return false;
    if (targets && !gr_classes_of(schema) && !(*targets = gr_alloc((size_t)count, sizeof(double))))
        return gr_no_memory(self->error);
    for (int64_t i = 0; i < count; i++) {
        int64_t row = self->rows[first + i];
        double label = gr_sheet_values(self, schema->label)[row];
        if (!encode_row(self, row, samples->inputs + i * schema->inputs))
            return false;
        if (targets && *targets)
            (*targets)[i] = label;
        else if (targets)
            samples->labels[i] = (int32_t)label;
    }
    return true;
}
