// Tables in CSV files. common/docs/tables.md says what is recognized, and what counts as ambiguous.
// Rows in messages are the file's lines, and columns count from 1.
#pragma once

#include "base/error.h"
#include "data/cells.h"

#include <stddef.h>
#include <stdint.h>

typedef struct gr_csv_row {
    char **cells; // without quotes, or spaces around them
    int64_t count, line;
    int64_t empty_before; // rows just above it that hold no data, such as ",,,"
} gr_csv_row;

typedef struct gr_csv {
    char *text, **cells;
    gr_csv_row *all_rows; // that are not blank
    char separator;

    // The table in them. Each of its rows has `width` cells.
    const gr_csv_row *header; // or NULL
    gr_csv_row *rows;
    int64_t count, width;
    int64_t *places; // the number in the file of each column, since empty ones are left out
    int64_t span;    // of a row in the file, with the empty columns
    struct gr_csv_name *names; // the header's, sorted

    int64_t title_line, units_line, footer_line; // where what was passed over starts, or 0
} gr_csv;

typedef enum gr_csv_answer { GR_CSV_UNKNOWN, GR_CSV_YES, GR_CSV_NO } gr_csv_answer;

// What the caller knows. It may all be zero.
typedef struct gr_csv_hints {
    const char *encoding; // as gr_read_text takes it
    gr_csv_answer has_header, has_decimal_comma, has_day_first;
    bool has_no_footer;

    // Yes for the name of a column, and no for a word that is known from the data.
    gr_csv_answer (*is_name)(const void *knowledge, const char *cell);
    const void *knowledge;
} gr_csv_hints;

// Free the table even if this fails. It has at least one row.
bool gr_csv_read(gr_csv *table, const char *path, const gr_csv_hints *hints, gr_error *error);
void gr_csv_free(gr_csv *table);
void gr_csv_free_cells(gr_csv *table); // the rows keep their count and their lines

// The end of a complaint about a file that has one column.
#define GR_CSV_ONE_COLUMN "; its cells must be parted by commas, semicolons, tabs or bars"

// Records "row 7, column 2 (width): <complaint>". Returns false.
bool gr_csv_blame(const gr_csv *table, int64_t row, int64_t column, gr_error *error,
                  const char *format, ...) GR_PRINTF(5, 6);

// ---- csv_names.c

// The column with that name, or −1. Case and spacing matter only where they tell columns apart.
int64_t gr_csv_find(const gr_csv *table, const char *name);

// In a table with a header: another column with exactly this one's name, or −1.
int64_t gr_csv_namesake(const gr_csv *table, int64_t column);

// Whether the column's name has that word in it, as "mass (kg)" has "kg".
bool gr_csv_name_has(const gr_csv *table, int64_t column, const char *word);

// ---- csv_values.c. `values` gets one for each row, and NaN for a gap.

// The decimal mark that those columns of numbers share.
bool gr_csv_decimal_mark(const gr_csv *table, const int64_t *columns, int64_t count, char *mark,
                         gr_error *error);

// All cells that have a unit must have `unit`, which is set if it starts empty.
bool gr_csv_numbers(const gr_csv *table, int64_t column, char mark, char unit[GR_UNIT_SIZE],
                    double *values, gr_error *error);

// What the column's own dates show, such as 31/01/2024.
gr_csv_answer gr_csv_has_day_first(const gr_csv *table, int64_t column);

// Sets `*relied` if a date would have been another without `day_first`.
bool gr_csv_dates(const gr_csv *table, int64_t column, gr_csv_answer day_first, bool *relied,
                  double *values, gr_error *error);

// ---- Between the files of the reader

// csv_cells.c. Cuts `text` into `all_rows`, and sets `rows` and `count` to all of them.
bool gr_csv_split(gr_csv *table, gr_error *error);

// csv_margins.c. Each narrows `rows`. `typical` is a row of the data.
void gr_csv_skip_titles(gr_csv *table, const gr_csv_row *typical, const gr_csv_hints *hints);
bool gr_csv_find_header(gr_csv *table, const gr_csv_row *typical, const gr_csv_hints *hints,
                        gr_error *error);
void gr_csv_skip_units(gr_csv *table, const gr_csv_row *typical);
void gr_csv_skip_footer(gr_csv *table, const gr_csv_hints *hints);
int64_t gr_csv_filled(const gr_csv_row *row);

// csv_names.c
bool gr_csv_sort_names(gr_csv *table, gr_error *error);
void gr_csv_free_names(gr_csv *table);
