// Finds a schema's columns in a file: by name where both have names, and otherwise by their order.
#include "app/table/sheet.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

int64_t gr_sheet_find(const gr_sheet *self, const char *name_or_number, const char *option) {
    const gr_csv *csv = &self->csv;
    int64_t found = gr_csv_find(csv, name_or_number);
    for (int64_t i = 0; found < 0 && i < csv->width; i++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, csv->places[i] + 1);
        found = strcmp(number, name_or_number) == 0 ? i : -1;
    }
    if (found >= 0)
        return found;
    char names[200] = "";
    for (int64_t i = 0; csv->header && i < csv->width; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s",
                 i ? ", " : ", or one of ", csv->header->cells[i]);
    gr_fail(self->error, GR_INVALID,
            "it has no column \"%.60s\"; give %s a number from 1 to %" PRId64 "%s", name_or_number,
            option, csv->places[csv->width - 1] + 1, names);
    return -1;
}

int64_t gr_sheet_find_label(const gr_sheet *self) {
    static const char *const usual[] = {"label", "labels", "target"};
    const gr_csv *csv = &self->csv;
    if (csv->width == 1) {
        gr_fail(self->error, GR_FORMAT, "it has only one column" GR_CSV_ONE_COLUMN);
        return -1;
    }
    if (self->label)
        return gr_sheet_find(self, self->label, "--label");
    for (size_t i = 0; !self->is_literal && i < sizeof usual / sizeof *usual; i++)
        if (gr_csv_find(csv, usual[i]) >= 0)
            return gr_csv_find(csv, usual[i]);
    return csv->width - 1;
}

bool gr_sheet_is_unique(const gr_sheet *self, int64_t source) {
    const gr_csv *csv = &self->csv;
    int64_t other = csv->header ? gr_csv_namesake(csv, source) : -1;
    return other < 0 ||
           gr_fail(self->error, GR_FORMAT,
                   "row %" PRId64 ": columns %" PRId64 " and %" PRId64 " are both named \"%.60s\"",
                   csv->header->line, csv->places[source] + 1, csv->places[other] + 1,
                   csv->header->cells[source]);
}

// ---- By name

static bool match_names(gr_sheet *self, int64_t label) {
    const gr_schema *schema = self->schema;
    bool *taken = gr_alloc((size_t)self->csv.width, sizeof *taken);
    if (!taken)
        return gr_no_memory(self->error);
    bool ok = true;
    if ((self->sources[schema->label] = label) >= 0)
        taken[label] = true;
    for (int64_t i = 0; ok && i < schema->count; i++) {
        if (!gr_is_feature(schema, i))
            continue;
        const char *name = schema->columns[i].name;
        int64_t source = self->sources[i] = gr_csv_find(&self->csv, name);
        if (source < 0 || taken[source])
            ok = gr_fail(self->error, GR_FORMAT,
                         "it has no column \"%.60s\"%s, which the model needs%s", name,
                         source >= 0 && source == label ? " beside the label" : "",
                         self->csv.width > 1 ? "" : GR_CSV_ONE_COLUMN);
        else
            ok = taken[source] = gr_sheet_is_unique(self, source);
    }
    gr_free(taken);
    return ok;
}

// ---- By order

enum { ROWS_TRIED = 200, WORST_FIT = 25, CLEARLY_BETTER = 8 };

// One way in which the schema's columns could stand in the file.
typedef struct layout {
    bool has_label, has_left_out;
    bool counts_empty; // a column with nothing in it is one of them, all gaps
    int64_t extra;     // a column that is none of them, or −1
} layout;

// Fills `sources`. False if the file has another number of columns.
static bool lay_out(gr_sheet *self, layout way) {
    const gr_csv *csv = &self->csv;
    int64_t next = 0, source = 0;
    for (int64_t i = 0; i < self->schema->count; i++) {
        self->sources[i] = -1;
        if (i == self->schema->label ? !way.has_label
                                     : !way.has_left_out && !gr_is_feature(self->schema, i))
            continue;
        next += next == way.extra;
        while (source < csv->width && (way.counts_empty ? csv->places[source] : source) < next)
            source++;
        if (source < csv->width && (!way.counts_empty || csv->places[source] == next))
            self->sources[i] = source;
        next++;
    }
    return next + (next == way.extra) == (way.counts_empty ? csv->span : csv->width);
}

// How unlike the column's cells in training this one is: for a number, the square of its distance
// from their mean, in standard deviations.
static double misfit_of(const gr_schema *schema, int64_t column, const char *cell) {
    const gr_column *c = &schema->columns[column];
    bool is_label = column == schema->label;
    gr_number number;
    gr_date date;
    bool is_number = gr_parse_number(cell, &number);
    if (c->kind == GR_COLUMN_CATEGORY || c->kind == GR_COLUMN_BOOLEAN)
        if (gr_place_of(c, cell) >= 0)
            return 0;
    if (gr_is_gap_among_numbers(cell) || (is_label && !is_number))
        return is_label ? 0 : 2;
    double value = NAN;
    if (c->kind == GR_COLUMN_NUMBER)
        value = isnan(number.with_point) ? number.with_comma : number.with_point;
    else if (c->kind == GR_COLUMN_DATE && gr_parse_date(cell, &date))
        value = fmin(date.day_first, date.month_first);
    if (isnan(value) || !schema->means)
        return isnan(value) ? WORST_FIT : 0;
    double distance = is_label ? (value - schema->target_mean) / schema->target_deviation
                               : (value - schema->means[c->input]) / schema->deviations[c->input];
    return fmin(distance * distance, WORST_FIT);
}

// Of a row, on average. `*print` tells apart the layouts that would give other answers.
static double misfit_of_sources(const gr_sheet *self, uint64_t *print) {
    int64_t rows = self->csv.count < ROWS_TRIED ? self->csv.count : ROWS_TRIED;
    double sum = 0;
    *print = 0;
    for (int64_t i = 0; i < self->schema->count; i++) {
        int64_t source = self->sources[i];
        bool is_feature = gr_is_feature(self->schema, i);
        *print += is_feature ? (uint64_t)(source + 1) : 0;
        for (int64_t row = 0; (is_feature || i == self->schema->label) && row < rows; row++)
            sum += misfit_of(self->schema, i, source < 0 ? "" : self->csv.rows[row].cells[source]);
    }
    return sum / (double)rows;
}

static bool refuse_width(const gr_sheet *self, bool with_label) {
    const gr_schema *schema = self->schema;
    return gr_fail(
        self->error, GR_FORMAT, "it has %" PRId64 " columns, and the model takes %" PRId64 "%s%s",
        self->csv.width, schema->count - 1,
        with_label          ? " and the label"
        : schema->has_table ? ", with or without the label"
                            : "",
        schema->columns[schema->label == 0].name ? "; with a header, they would be found by name"
                                                 : "");
}

// The number of columns may fit several layouts, or fit by chance: an id and four features are as
// many as four features and a label. So the cells must bear a layout out.
static bool match_order(gr_sheet *self, bool with_label) {
    layout best = {0};
    double least = INFINITY;
    uint64_t print, best_print = 0;
    for (int bits = 0; bits < 8; bits++) {
        layout way = {bits & 1, !(bits & 2), bits & 4, -1};
        if ((way.has_label ? !self->schema->has_table : with_label) || !lay_out(self, way))
            continue;
        double misfit = misfit_of_sources(self, &print);
        if (misfit < least - 1)
            best = way, least = misfit, best_print = print;
    }
    if (isinf(least))
        return refuse_width(self, with_label);
    for (int bits = 0; bits < 4; bits++) {
        layout way = {with_label, bits & 1, false, bits & 2 ? self->csv.width - 1 : 0};
        if (lay_out(self, way) && misfit_of_sources(self, &print) < least - CLEARLY_BETTER &&
            print != best_print)
            return gr_fail(
                self->error, GR_FORMAT,
                "its %s column seems to be none of the model's, and the label to be "
                "missing; remove that column%s",
                way.extra ? "last" : "first",
                self->schema->columns[self->schema->label == 0].name ? ", or add a header" : "");
    }
    return lay_out(self, best);
}

static bool match_all_but(gr_sheet *self, int64_t label) {
    const gr_schema *schema = self->schema;
    if (self->csv.width != schema->count)
        return refuse_width(self, true);
    for (int64_t i = 0; i < schema->count; i++) {
        int64_t feature = i - (i > schema->label);
        self->sources[i] = i == schema->label ? label : feature + (feature >= label);
    }
    return true;
}

bool gr_sheet_match(gr_sheet *self, bool with_label) {
    const gr_schema *schema = self->schema;
    const char *label_name = schema->columns[schema->label].name;
    bool by_name = self->csv.header && schema->columns[schema->label == 0].name;
    if (!with_label || (!by_name && !self->label && schema->has_table && !self->is_literal))
        return by_name ? match_names(self, -1) : match_order(self, with_label);
    bool is_known = by_name && label_name && !self->label;
    int64_t label = is_known ? gr_csv_find(&self->csv, label_name) : gr_sheet_find_label(self);
    if (label < 0)
        return is_known && gr_fail(self->error, GR_FORMAT,
                                   "it has no column \"%.60s\", which is the label", label_name);
    return by_name ? match_names(self, label) : match_all_but(self, label);
}
