// A CSV file on its way into a model. common/docs/tables.md has the rules.
//
//   to learn a schema:  gr_sheet_open, gr_sheet_learn,                   gr_sheet_take
//   to follow one:      gr_sheet_open, gr_sheet_follow, gr_sheet_split,  gr_sheet_take
#pragma once

#include "app/table/schema.h"
#include "data/dataset.h"

typedef enum gr_task { GR_TASK_UNKNOWN, GR_CLASSIFY, GR_REGRESS } gr_task;

// The caller fills in the first part, and zeroes the rest.
typedef struct gr_sheet {
    const char *path;
    gr_schema *schema; // with no columns if it is to be learnt
    gr_csv_hints hints;
    const char *label, *ignored; // as --label and --ignore give them, or NULL
    gr_task task;
    bool is_literal; // the rules of format version 1: numbers, and a class for each spelling
    bool holds_out;  // a fifth of the rows, chosen by the seed
    uint64_t seed;
    FILE *notes; // or NULL
    gr_error *error;

    gr_csv csv;
    json_t *words; // true for the key of each of the schema's names, and false for its categories
    char mark;
    int note_count;

    // For each of the schema's columns
    int64_t *sources; // the column of `csv`, or −1
    double *values;   // a value for each row: a number, or a category's place, or NaN for a gap

    int64_t *rows, trained, tested; // first those to train on
} gr_sheet;

// ---- sheet.c. Close it even if this fails, which alone names the path in its errors.
bool gr_sheet_open(gr_sheet *self);
void gr_sheet_close(gr_sheet *self);

// Finds and reads the columns of a schema that exists. Without the label, `rows` are all of them.
bool gr_sheet_follow(gr_sheet *self, bool with_label);

// Sets `rows` to those that have a label.
bool gr_sheet_split(gr_sheet *self);

// The network's inputs for `count` of `rows`, and with `targets` their labels. A regression's go
// there as they stand in the file, to be given to gr_free. Nothing else can be done afterwards
// but to take more.
bool gr_sheet_take(gr_sheet *self, int64_t first, int64_t count, gr_samples *samples,
                   double **targets);

// ---- learn.c. Makes the schema, reads the columns, and splits the rows.
bool gr_sheet_learn(gr_sheet *self);

// ---- report.c

// What was made of each column.
void gr_sheet_report(const gr_sheet *self);

// Prints a remark about the file, unless there have been many.
void gr_sheet_note(gr_sheet *self, const char *format, ...) GR_PRINTF(2, 3);

// The column's name, or "column 3".
gr_key gr_sheet_name(const gr_sheet *self, int64_t column);

// ---- Between these files

// sheet.c
bool gr_sheet_make_room(gr_sheet *self);
bool gr_sheet_find_mark(gr_sheet *self, bool with_label);

// Fills the column's values. `found` starts as the schema's, and gets the unit and order of dates.
bool gr_sheet_read_column(gr_sheet *self, int64_t column, gr_column *found);

static inline double *gr_sheet_values(const gr_sheet *self, int64_t column) {
    return self->values + column * self->csv.count;
}

// match.c. Both return a column of `csv`, or −1 and an error.
int64_t gr_sheet_find(const gr_sheet *self, const char *name_or_number, const char *option);
int64_t gr_sheet_find_label(const gr_sheet *self);
bool gr_sheet_is_unique(const gr_sheet *self, int64_t source);
bool gr_sheet_match(gr_sheet *self, bool with_label); // fills `sources`

// guess.c. Both set the column's kind.
bool gr_guess_feature(const gr_sheet *self, int64_t column);
bool gr_guess_label(const gr_sheet *self, bool *has_truths);
extern const char gr_counts_rows[]; // a reason to leave a column out

// tally.c
typedef enum gr_sameness { GR_SAME_SPELLING, GR_SAME_KEY, GR_SAME_TRUTH } gr_sameness;

typedef struct gr_word {
    const char *text, *other; // its commonest spelling, and another or NULL
    char *key;
    int64_t count, row; // how often it stands, and one place
} gr_word;

typedef struct gr_tally {
    gr_word *words; // sorted by key
    int64_t count, filled;
} gr_tally;

// The different values among those rows of a column of `csv`, or among all if `rows` is NULL.
bool gr_tally_words(gr_tally *tally, const gr_sheet *self, int64_t source, const int64_t *rows,
                    int64_t count, gr_sameness sameness);
void gr_tally_free(gr_tally *tally);
