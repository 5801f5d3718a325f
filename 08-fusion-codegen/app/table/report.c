// Tells the user what was made of a table.
#include "app/table/sheet.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MOST_NOTES = 30, NAMES_SHOWN = 6, WIDEST_NAME = 32, MOST_LINES = 60 };

typedef struct line {
    char text[512];
} line;

static void add(line *to, const char *format, ...) GR_PRINTF(2, 3);

static void add(line *to, const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t length = strlen(to->text);
    vsnprintf(to->text + length, sizeof to->text - length, format, values);
    va_end(values);
}

static void print(const gr_sheet *self, line *text) {
    for (char *end = text->text; (end = strchr(end, '\n'));)
        *end = ' ';
    if (self->notes)
        fprintf(self->notes, "%s\n", gr_make_printable(text->text));
}

void gr_sheet_note(gr_sheet *self, const char *format, ...) {
    line remark, whole = {""};
    va_list values;
    va_start(values, format);
    vsnprintf(remark.text, sizeof remark.text, format, values);
    va_end(values);
    add(&whole, "note: %.160s: %s", self->path,
        ++self->note_count > MOST_NOTES ? "further notes are not shown" : remark.text);
    if (self->note_count <= MOST_NOTES + 1)
        print(self, &whole);
}

gr_key gr_sheet_name(const gr_sheet *self, int64_t column) {
    const char *name = self->schema->columns[column].name;
    int64_t source = self->sources[column];
    if (!name && source >= 0 && self->csv.header)
        name = self->csv.header->cells[source];
    gr_key key = {""};
    if (name && *name)
        snprintf(key.text, sizeof key.text, "%s", name);
    else
        snprintf(key.text, sizeof key.text, "column %" PRId64,
                 (source < 0 ? column : self->csv.places[source]) + 1);
    return key;
}

static void add_names(line *to, const json_t *names, const char *what) {
    size_t count = json_array_size(names);
    add(to, "%zu %s (", count, what);
    for (size_t i = 0; i < count && i < NAMES_SHOWN; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        add(to, "%s%.40s", i ? ", " : "", *name ? name : "empty");
    }
    add(to, "%s)", count > NAMES_SHOWN ? ", ..." : "");
}

static void add_gaps(line *to, const gr_sheet *self, int64_t column) {
    const gr_column *c = &self->schema->columns[column];
    int64_t gaps = 0, rare = 0, source = self->sources[column];
    for (int64_t row = 0; row < self->csv.count; row++) {
        if (!isnan(gr_sheet_values(self, column)[row]))
            continue;
        bool is_rare =
            c->categories && source >= 0 && !gr_is_gap(self->csv.rows[row].cells[source]);
        rare += is_rare;
        gaps += !is_rare;
    }
    if (gaps)
        add(to, "; %" PRId64 " gap%s filled", gaps, gaps > 1 ? "s" : "");
    if (gaps && c->kind == GR_COLUMN_NUMBER)
        add(to, " with %.4g", self->schema->means[c->input]);
    if (rare)
        add(to, "; %" PRId64 " of rarer ones taken as gaps", rare);
}

static line describe(const gr_sheet *self, int64_t column) {
    const gr_column *c = &self->schema->columns[column];
    bool is_label = column == self->schema->label;
    line text = {""};
    if (is_label)
        add(&text, "the label: ");
    if (c->kind == GR_COLUMN_NUMBER)
        add(&text, "numbers%s%s%s", *c->unit ? " in " : "", c->unit,
            is_label ? ", so this is a regression" : "");
    else if (c->kind == GR_COLUMN_BOOLEAN)
        add(&text, "true or false");
    else if (c->kind == GR_COLUMN_DATE)
        add(&text, "dates%s, as a number of days",
            !c->day_first                ? ""
            : c->day_first == GR_CSV_YES ? " with the day first"
                                         : " with the month first");
    else if (c->kind == GR_COLUMN_CATEGORY)
        add_names(&text, c->categories, is_label ? "classes" : "categories");
    else
        add(&text, "left out%s%s", c->reason ? ": " : "", c->reason ? c->reason : "");
    if (gr_is_feature(self->schema, column) && self->schema->means)
        add_gaps(&text, self, column);
    return text;
}

void gr_sheet_report(const gr_sheet *self) {
    int64_t count = self->schema->count;
    line head = {""};
    add(&head, "%.300s: %" PRId64 " rows to train on", self->path, self->trained);
    if (self->tested)
        add(&head, ", and %" PRId64 " to test on", self->tested);
    print(self, &head);

    size_t width = 0;
    for (int64_t i = 0; i < count; i++) {
        size_t length = strlen(gr_sheet_name(self, i).text);
        width = length > width && length <= WIDEST_NAME ? length : width;
    }
    // In a wide table, neighbours that are alike share a line.
    for (int64_t first = 0, last = 0; first < count; first = ++last) {
        line what = describe(self, first), names = {""}, whole = {""};
        while (count > MOST_LINES && last + 1 < count &&
               strcmp(describe(self, last + 1).text, what.text) == 0)
            last++;
        add(&names, "%.60s", gr_sheet_name(self, first).text);
        if (last > first)
            add(&names, " to %.60s", gr_sheet_name(self, last).text);
        add(&whole, "  %-*s  %s", (int)width, names.text, what.text);
        print(self, &whole);
    }
}
