// From a CSV table or a folder of IDX files to a classifier's inputs and classes.
#include "cli/classifier.h"

#include "base/alloc.h"
#include "base/random.h"
#include "base/text.h"
#include "data/csv.h"
#include "gpt2/files.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HELD_OUT = 5, PIXEL_RANGE = 255 }; // one row in five

static float scaled(const classifier *c, int64_t feature, double value) {
    return (float)(c->means ? (value - c->means[feature]) / c->spreads[feature] : value);
}

static bool check_width(session *s, const classifier *c, int64_t features) {
    return c->layer_count == 0 || c->widths[0] == features ||
           gr_fail(s->error, GR_FORMAT, "it has %" PRId64 " features, and the model takes %" PRId64,
                   features, c->widths[0]);
}

// ---- IDX. The reader has divided the pixels already, which is all that most models want.

static bool read_idx(session *s, const classifier *c, gr_dataset *data) {
    if (!gr_dataset_read_idx(data, s->chosen.data, s->error))
        return false;
    if (!check_width(s, c, data->features))
        return gr_error_prefix(s->error, "%s", s->chosen.data);
    for (int part = 0; c->means && part < 2; part++) {
        gr_samples *samples = part ? &data->test : &data->train;
        for (int64_t i = 0; i < samples->count * data->features; i++)
            samples->inputs[i] =
                scaled(c, i % data->features, rintf(samples->inputs[i] * PIXEL_RANGE));
    }
    return true;
}

static bool train_on_idx(session *s, classifier *c, gr_dataset *data) {
    if (s->chosen.label)
        return misuse(s, "--label is for CSV files, and --data is a folder");
    if (!read_idx(s, c, data))
        return false;
    c->widths[0] = data->features;
    if (!c->means && make_scaling(s, c))
        for (int64_t i = 0; i < data->features; i++)
            c->spreads[i] = PIXEL_RANGE;
    if (c->classes && (int64_t)json_array_size(c->classes) < data->classes)
        gr_fail(s->error, GR_FORMAT, "%s has %" PRId64 " classes, and the model %zu",
                s->chosen.data, data->classes, json_array_size(c->classes));
    return gr_ok(s->context) && (c->classes || number_classes(s, c, data->classes));
}

// ---- CSV

typedef struct sheet {
    gr_csv table;
    gr_csv_hints hints;
    int64_t label, *features, feature_count; // columns
    double *values;
    int64_t *order; // of the rows: first those for training
} sheet;

static bool open_sheet(session *s, const classifier *c, sheet *self) {
    const char *first = json_string_value(json_array_get(c->columns, 0));
    self->hints = (gr_csv_hints){(gr_csv_answer)(s->chosen.header + 1),
                                 (gr_csv_answer)(s->chosen.decimal + 1),
                                 s->chosen.label ? s->chosen.label : first};
    if (!gr_csv_read(&self->table, s->chosen.data, self->hints, s->error))
        return false;
    self->features = take_memory(s, self->table.width + c->widths[0], sizeof *self->features);
    self->order = take_memory(s, self->table.count, sizeof *self->order);
    for (int64_t row = 0; self->order && row < self->table.count; row++)
        self->order[row] = row;
    return gr_ok(s->context);
}

static void close_sheet(sheet *self) {
    gr_csv_free(&self->table);
    gr_free(self->features);
    gr_free(self->values);
    gr_free(self->order);
}

static bool find_label(session *s, sheet *self) {
    const gr_csv *table = &self->table;
    const char *wanted = s->chosen.label;
    self->label = wanted ? gr_csv_find(table, wanted) : table->width - 1;
    for (int64_t i = 0; wanted && self->label < 0 && i < table->width; i++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, table->places[i] + 1);
        self->label = strcmp(number, wanted) == 0 ? i : -1;
    }
    if (self->label >= 0)
        return table->width > 1 || gr_fail(s->error, GR_FORMAT,
                                           "it has only one column; its cells must be parted by "
                                           "commas, semicolons or tabs");
    char names[200] = "";
    for (int64_t i = 0; table->header && i < table->width; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s",
                 i ? ", " : ", or one of ", table->header->cells[i]);
    return gr_fail(s->error, GR_INVALID,
                   "it has no column \"%.60s\"; give --label a number from 1 to %" PRId64 "%s",
                   wanted, table->places[table->width - 1] + 1, names);
}

static bool check_names(session *s, const gr_csv *table, int64_t column) {
    int64_t other = gr_csv_namesake(table, column);
    return other < 0 ||
           gr_fail(s->error, GR_FORMAT,
                   "row %" PRId64 ": columns %" PRId64 " and %" PRId64 " are both named \"%.60s\"",
                   table->header->line, table->places[column] + 1, table->places[other] + 1,
                   table->header->cells[column]);
}

// By name where both have names, and otherwise all but the label's, in their order.
static bool read_features(session *s, const classifier *c, sheet *self) {
    const gr_csv *table = &self->table;
    bool by_name = c->columns && table->header;
    for (int64_t i = 0; i < (by_name ? c->widths[0] : table->width); i++) {
        const char *name = json_string_value(json_array_get(c->columns, (size_t)i));
        int64_t column = by_name ? gr_csv_find(table, name) : i;
        if (column < 0)
            return gr_fail(s->error, GR_FORMAT, "it has no column \"%.60s\", which the model needs",
                           name);
        if (table->header && !check_names(s, table, column))
            return false;
        if (column != self->label)
            self->features[self->feature_count++] = column;
    }
    self->values = take_memory(s, table->count * self->feature_count, sizeof(double));
    return self->values && check_width(s, c, self->feature_count) &&
           gr_csv_numbers(table, self->features, self->feature_count, self->hints, self->values,
                          s->error);
}

// Numbers come first, by their value.
static int by_name(const void *first, const void *second) {
    const char *a = *(const char *const *)first, *b = *(const char *const *)second;
    double x, y;
    x = gr_parse_decimal(a, &x) && !isnan(x) ? x : INFINITY;
    y = gr_parse_decimal(b, &y) && !isnan(y) ? y : INFINITY;
    return x != y ? (x > y) - (x < y) : strcmp(a, b);
}

// A slip of the keyboard makes a class of its own, and nothing else would show it.
static void warn_of_lone_classes(const session *s, const sheet *self, const json_t *repeated,
                                 size_t classes) {
    const gr_csv *table = &self->table;
    for (int64_t row = 0; 4 * (int64_t)classes <= table->count && row < table->count; row++) {
        const char *name = table->rows[row].cells[self->label];
        gr_error note = {0};
        if (!*name || !json_is_false(json_object_get(repeated, name)))
            continue;
        gr_csv_blame(table, row, self->label, &note, "no other row has the class \"%.60s\"", name);
        say(s, "warning: %s; is it misspelt?", gr_make_printable(note.message));
    }
}

static bool find_classes(session *s, classifier *c, const sheet *self) {
    const gr_csv *table = &self->table;
    const char **names = (const char **)take_memory(s, table->count, sizeof(char *));
    json_t *seen = json_object();
    size_t count = 0;
    for (int64_t row = 0; names && row < table->count; row++) {
        const char *name = table->rows[row].cells[self->label];
        bool known = json_object_get(seen, name) != NULL;
        if (*name && !known)
            names[count++] = name;
        json_object_set(seen, name, json_boolean(known)); // whether it has come twice
    }
    warn_of_lone_classes(s, self, seen, count);
    json_decref(seen);
    if (names)
        qsort((void *)names, count, sizeof *names, by_name);
    c->classes = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(c->classes, json_string(names[i])) != 0)
            gr_out_of_memory(s->context);
    gr_free((void *)names);
    if (count < 2 || (count > 20 && 2 * (int64_t)count > table->count))
        gr_fail(s->error, GR_FORMAT,
                "column %" PRId64 " has %zu different values in %" PRId64
                " rows, so it cannot hold the classes; choose one with --label",
                table->places[self->label] + 1, count, table->count);
    return gr_ok(s->context);
}

static int by_number(const void *first, const void *second) {
    return (*(const int64_t *)first > *(const int64_t *)second) -
           (*(const int64_t *)first < *(const int64_t *)second);
}

// Only the rows for training count, or the test would leak into the model.
static void standardize(classifier *c, const sheet *self, int64_t rows) {
    for (int64_t j = 0; j < self->feature_count; j++) {
        double mean = 0, squares = 0;
        for (int64_t i = 0; i < rows; i++) {
            double value = self->values[self->order[i] * self->feature_count + j],
                   gap = value - mean;
            mean += gap / (double)(i + 1);
            squares += gap * (value - mean);
        }
        double spread = sqrt(squares / (double)rows);
        c->means[j] = mean;
        c->spreads[j] = (float)spread > 1e-30F ? spread : 1;
    }
}

static bool take_rows(session *s, const classifier *c, const sheet *self, int64_t first,
                      int64_t count, gr_samples *samples) {
    if (!gr_samples_alloc(samples, count, self->feature_count, s->error))
        return false;
    float *input = samples->inputs;
    for (const int64_t *row = self->order + first; row < self->order + first + count; row++)
        for (int64_t j = 0; j < self->feature_count; j++)
            *input++ = scaled(c, j, self->values[*row * self->feature_count + j]);
    return true;
}

static bool take_labels(session *s, const classifier *c, const sheet *self, gr_dataset *data) {
    json_t *numbers = json_object();
    for (size_t i = 0; i < json_array_size(c->classes); i++)
        json_object_set_new(numbers, name_of_class(c, (int64_t)i), json_integer((json_int_t)i));
    for (int64_t i = 0; i < self->table.count && gr_ok(s->context); i++) {
        const char *name = self->table.rows[self->order[i]].cells[self->label];
        const json_t *number = json_object_get(numbers, name);
        int32_t *label = i < data->train.count ? &data->train.labels[i]
                                               : &data->test.labels[i - data->train.count];
        *label = (int32_t)json_integer_value(number);
        if (!number)
            gr_csv_blame(&self->table, self->order[i], self->label, s->error, "%s",
                         *name ? "the model of --init has no such class"
                               : "it is empty; fill it in, or delete the row");
    }
    json_decref(numbers);
    return gr_ok(s->context);
}

static bool train_on_sheet(session *s, classifier *c, sheet *self, gr_dataset *data) {
    const gr_csv *table = &self->table;
    if (!find_label(s, self) || !read_features(s, c, self))
        return false;
    // A model from elsewhere has only numbers for its classes. They take the data's names if those
    // are as many.
    if (c->classes && !c->means) {
        json_t *numbers = c->classes;
        bool renamed =
            find_classes(s, c, self) && json_array_size(c->classes) == json_array_size(numbers);
        json_decref(renamed ? numbers : c->classes);
        c->classes = renamed ? c->classes : numbers;
    }
    if (!gr_ok(s->context) || (!c->classes && !find_classes(s, c, self)))
        return false;

    int64_t tested = table->count < HELD_OUT ? 1 : table->count / HELD_OUT,
            trained = table->count - tested;
    if (trained == 0)
        return gr_fail(s->error, GR_FORMAT, "it has only one row");
    gr_random_shuffle(&(gr_random){(uint64_t)s->chosen.seed}, self->order, (size_t)table->count);
    qsort(self->order, (size_t)trained, sizeof *self->order, by_number);

    data->features = c->widths[0] = self->feature_count;
    if (!c->means && make_scaling(s, c)) {
        standardize(c, self, trained);
        c->label_column = self->label + 1;
        c->columns = table->header ? json_array() : NULL;
        for (int64_t i = 0; table->header && i < self->feature_count; i++)
            if (json_array_append_new(c->columns,
                                      json_string(table->header->cells[self->features[i]])) != 0)
                gr_out_of_memory(s->context);
    }
    return take_rows(s, c, self, 0, trained, &data->train) &&
           take_rows(s, c, self, trained, tested, &data->test) && take_labels(s, c, self, data);
}

bool read_for_training(session *s, classifier *c, gr_dataset *data) {
    if (gr_is_folder(s->chosen.data))
        return train_on_idx(s, c, data);
    sheet self = {0};
    bool ok = open_sheet(s, c, &self) && (train_on_sheet(s, c, &self, data) ||
                                          gr_error_prefix(s->error, "%s", s->chosen.data));
    close_sheet(&self);
    return ok;
}

bool read_for_prediction(session *s, const classifier *c, gr_dataset *data) {
    if (gr_is_folder(s->chosen.data))
        return read_idx(s, c, data);
    sheet self = {0};
    bool ok = open_sheet(s, c, &self);
    bool labelled = self.table.width == c->widths[0] + 1 && !(c->columns && self.table.header);
    self.label = labelled ? c->label_column - 1 : -1;
    ok =
        ok &&
        ((read_features(s, c, &self) && take_rows(s, c, &self, 0, self.table.count, &data->test)) ||
         gr_error_prefix(s->error, "%s", s->chosen.data));
    close_sheet(&self);
    return ok;
}
