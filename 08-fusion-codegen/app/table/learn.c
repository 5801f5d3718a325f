// Makes a schema of a table. The kinds and the classes come from all its rows. Whatever else is
// learnt comes from the rows for training alone, or the test would leak into the model.
#include "app/table/sheet.h"

#include "base/alloc.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CATEGORIES = 256, FEW_CLASSES = 20, FEW_CATEGORIES = 10 };

static const char is_constant[] = "it is the same in all rows for training";

static bool name_columns(gr_sheet *self) {
    for (int64_t i = 0; i < self->csv.width; i++) {
        self->sources[i] = i;
        if (self->csv.header &&
            !(self->schema->columns[i].name = gr_copy_string(self->csv.header->cells[i])))
            return gr_no_memory(self->error);
    }
    return true;
}

static bool ignore_column(gr_sheet *self, const char *name) {
    int64_t column = gr_sheet_find(self, name, "--ignore");
    if (column < 0)
        return false;
    self->schema->columns[column].kind = GR_COLUMN_LEFT_OUT;
    self->schema->columns[column].reason = "--ignore names it";
    return column != self->schema->label ||
           gr_fail(self->error, GR_INVALID,
                   "--ignore names the label, \"%.60s\"; choose another with --label", name);
}

// A name may have commas in it, so a piece that names nothing is tried again with the next.
static bool ignore_columns(gr_sheet *self) {
    char *list = gr_copy_string(self->ignored ? self->ignored : "");
    bool ok = list || gr_no_memory(self->error);
    for (char *name = list; ok && *name;) {
        char *end = name + strlen(name);
        while (gr_csv_find(&self->csv, name) < 0 && strchr(name, ','))
            *strrchr(name, ',') = '\0';
        ok = ignore_column(self, name);
        name += strlen(name);
        for (char *at = name; at < end; at++)
            *at = *at ? *at : ',';
        name += *name == ',';
    }
    gr_free(list);
    return ok;
}

static bool guess_features(gr_sheet *self) {
    gr_schema *schema = self->schema;
    int64_t features = 0;
    for (int64_t i = 0; i < schema->count; i++) {
        if (gr_is_feature(schema, i) && !self->is_literal && !gr_guess_feature(self, i))
            return false;
        features += gr_is_feature(schema, i);
        if (gr_is_feature(schema, i) && !gr_sheet_is_unique(self, i))
            return false;
    }
    // In a table of x and f(x), the x may well count from 1.
    for (int64_t i = 0; features == 0 && i < schema->count; i++)
        if (schema->columns[i].reason == gr_counts_rows)
            schema->columns[i].kind = GR_COLUMN_NUMBER;
    return true;
}

// ---- Classes and categories

// Numbers come first, by their value.
static int by_name(const void *first, const void *second) {
    const char *a = ((const gr_word *)first)->text, *b = ((const gr_word *)second)->text;
    double x, y;
    x = gr_parse_decimal(a, &x) && !isnan(x) ? x : INFINITY;
    y = gr_parse_decimal(b, &y) && !isnan(y) ? y : INFINITY;
    return x != y ? (x > y) - (x < y) : strcmp(a, b);
}

static int by_count(const void *first, const void *second) {
    const gr_word *a = first, *b = second;
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                                : strcmp(a->key, b->key);
}

// A slip of the keyboard makes a class of its own, and nothing else would show it.
static void note_spellings(gr_sheet *self, int64_t column, const gr_tally *tally) {
    bool is_label = column == self->schema->label;
    const gr_word *respelt = NULL;
    int64_t lone = 0;
    for (int64_t i = 0; i < tally->count; i++)
        lone += tally->words[i].count == 1;
    bool are_common = 4 * tally->count <= tally->filled &&
                      (is_label || (tally->count <= FEW_CATEGORIES && lone <= 2));
    for (const gr_word *word = tally->words; word < tally->words + tally->count; word++) {
        gr_error note = {0};
        respelt = word->other ? word : respelt;
        if (word->count > 1 || !are_common)
            continue;
        gr_csv_blame(&self->csv, word->row, column, &note, "no other row%s has the %s \"%.60s\"",
                     is_label ? "" : " for training", is_label ? "class" : "category", word->text);
        gr_sheet_note(self, "%s; is it misspelt?", note.message);
    }
    if (respelt)
        gr_sheet_note(self, "%.60s: spellings such as \"%.60s\" and \"%.60s\" count as one",
                      gr_sheet_name(self, column).text, respelt->text, respelt->other);
}

static bool name_categories(gr_sheet *self, int64_t column, const gr_word *words, int64_t count) {
    json_t *names = json_array();
    for (int64_t i = 0; names && i < count; i++) {
        if (json_array_append_new(names, json_string(words[i].text)) != 0) {
            json_decref(names);
            names = NULL;
        }
    }
    return gr_set_categories(&self->schema->columns[column], names, self->error);
}

static bool find_classes(gr_sheet *self, gr_sameness sameness) {
    int64_t label = self->schema->label;
    gr_tally tally;
    bool ok = gr_tally_words(&tally, self, label, NULL, self->csv.count, sameness);
    if (ok && (tally.count < 2 || (self->task != GR_CLASSIFY && tally.count > FEW_CLASSES &&
                                   2 * tally.count > tally.filled)))
        ok = gr_fail(self->error, GR_FORMAT,
                     "%.60s has %" PRId64 " different values in %" PRId64
                     " rows, so it cannot hold the classes; choose a column with --label",
                     gr_sheet_name(self, label).text, tally.count, self->csv.count);
    if (ok) {
        note_spellings(self, label, &tally);
        qsort(tally.words, (size_t)tally.count, sizeof *tally.words, by_name);
        ok = name_categories(self, label, tally.words, tally.count);
    }
    gr_tally_free(&tally);
    return ok;
}

// Where there is one word or nothing, as in a column of ticks, the gaps are the other category.
static bool find_categories(gr_sheet *self, int64_t column) {
    gr_column *c = &self->schema->columns[column];
    gr_tally tally;
    bool ok = gr_tally_words(&tally, self, column, self->rows, self->trained, GR_SAME_KEY);
    if (ok && tally.count == 1 && tally.filled < self->trained) {
        ok = name_categories(self, column, (gr_word[]){tally.words[0], {.text = ""}}, 2);
    } else if (ok && tally.count > 1) {
        note_spellings(self, column, &tally);
        qsort(tally.words, (size_t)tally.count, sizeof *tally.words, by_count);
        ok = name_categories(self, column, tally.words,
                             tally.count < MOST_CATEGORIES ? tally.count : MOST_CATEGORIES);
    } else {
        c->kind = GR_COLUMN_LEFT_OUT;
        c->reason = is_constant;
    }
    gr_tally_free(&tally);
    return ok;
}

// ---- Scaling

// By Welford's method, over the cells that are filled. False if they do not vary, which gives a
// standard deviation of 1.
static bool measure(const gr_sheet *self, int64_t column, double *mean, double *deviation) {
    const double *values = gr_sheet_values(self, column);
    double squares = 0, count = 0;
    *mean = 0;
    for (int64_t i = 0; i < self->trained; i++) {
        double value = values[self->rows[i]], distance = value - *mean;
        if (isnan(value))
            continue;
        *mean += distance / ++count;
        squares += distance * (value - *mean);
    }
    *deviation = sqrt(squares / count);
    bool varies = (float)*deviation > 1e-30F;
    *deviation = varies ? *deviation : 1;
    return varies;
}

// An indicator is centred but not stretched, which would give a rare category a huge input.
static void measure_shares(const gr_sheet *self, int64_t column, double *shares) {
    const double *places = gr_sheet_values(self, column);
    double count = 0;
    for (int64_t i = 0; i < self->trained; i++)
        if (!isnan(places[self->rows[i]]))
            shares[(int64_t)places[self->rows[i]]]++, count++;
    for (int64_t j = 0; j < gr_inputs_of(self->schema, column); j++)
        shares[j] /= count;
}

static bool learn_feature(gr_sheet *self, int64_t column) {
    gr_column *c = &self->schema->columns[column];
    if (c->kind == GR_COLUMN_CATEGORY)
        return find_categories(self, column) &&
               (c->kind == GR_COLUMN_LEFT_OUT || gr_sheet_read_column(self, column, c));
    if (!gr_sheet_read_column(self, column, c))
        return false;
    if (!self->is_literal && !measure(self, column, &(double){0}, &(double){0})) {
        c->kind = c->kind == GR_COLUMN_NUMBER ? GR_COLUMN_IDLE : GR_COLUMN_LEFT_OUT;
        c->reason = is_constant;
    }
    return true;
}

static bool scale_inputs(gr_sheet *self) {
    gr_schema *schema = self->schema;
    int64_t features = 0;
    gr_schema_number_inputs(schema);
    if (!gr_schema_make_scaling(schema, self->error))
        return false;
    for (int64_t i = 0; i < schema->count; i++) {
        int64_t input = schema->columns[i].input;
        if (!gr_is_feature(schema, i))
            continue;
        features++;
        if (schema->columns[i].kind == GR_COLUMN_CATEGORY)
            measure_shares(self, i, schema->means + input);
        else
            measure(self, i, schema->means + input, schema->deviations + input);
    }
    if (features == 0)
        gr_sheet_report(self);
    return features > 0 ||
           gr_fail(self->error, GR_FORMAT, "all its columns but the label are left out");
}

static bool learn_label(gr_sheet *self) {
    gr_schema *schema = self->schema;
    gr_column *label = &schema->columns[schema->label];
    bool has_truths = false;
    label->kind = GR_COLUMN_CATEGORY;
    if ((!self->is_literal && !gr_guess_label(self, &has_truths)) ||
        !gr_sheet_find_mark(self, true))
        return false;
    bool has_classes = label->kind == GR_COLUMN_CATEGORY;
    gr_sameness sameness = self->is_literal ? GR_SAME_SPELLING
                           : has_truths     ? GR_SAME_TRUTH
                                            : GR_SAME_KEY;
    if ((has_classes && !find_classes(self, sameness)) ||
        !gr_sheet_read_column(self, schema->label, label) || !gr_sheet_split(self))
        return false;
    return has_classes ||
           measure(self, schema->label, &schema->target_mean, &schema->target_deviation) ||
           gr_fail(self->error, GR_FORMAT,
                   "the label, %.60s, is the same in all rows for training; choose a column with "
                   "--label",
                   gr_sheet_name(self, schema->label).text);
}

bool gr_sheet_learn(gr_sheet *self) {
    gr_schema *schema = self->schema;
    int64_t label = gr_sheet_find_label(self);
    schema->has_table = true;
    if (label < 0 || !gr_sheet_is_unique(self, label) ||
        !gr_schema_start(schema, self->csv.width, label, self->error) ||
        !gr_sheet_make_room(self) || !name_columns(self) || !ignore_columns(self) ||
        !guess_features(self) || !learn_label(self))
        return false;
    for (int64_t i = 0; i < schema->count; i++)
        if (gr_is_feature(schema, i) && !learn_feature(self, i))
            return false;
    return scale_inputs(self);
}
