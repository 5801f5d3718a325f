// Tables in CSV files. common/docs/gradus.md says what is recognized, and what counts as ambiguous.
// Rows in messages are the file's lines, and columns count from 1.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct gr_csv_row {
    char **cells; // without quotes, or spaces around them
    int64_t count, line;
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
    struct gr_csv_name *names; // the header's, sorted
} gr_csv;

typedef enum gr_csv_answer { GR_CSV_UNKNOWN, GR_CSV_YES, GR_CSV_NO } gr_csv_answer;

// What the caller knows.
typedef struct gr_csv_hints {
    gr_csv_answer has_header, has_decimal_comma;
    const char *column; // a name that the header would hold, or NULL
} gr_csv_hints;

// Free the table even if this fails. It has at least one row.
bool gr_csv_read(gr_csv *table, const char *path, gr_csv_hints hints, gr_error *error);
void gr_csv_free(gr_csv *table);

// The column with that name, or −1. Case matters only if it has to.
int64_t gr_csv_find(const gr_csv *table, const char *name);

// In a table with a header: another column with exactly this one's name, or −1.
int64_t gr_csv_namesake(const gr_csv *table, int64_t column);

// Fills `values`, which is rows × `count`, from those columns.
bool gr_csv_numbers(const gr_csv *table, const int64_t *columns, int64_t count, gr_csv_hints hints,
                    double *values, gr_error *error);

// Records "row 7, column 2 (width): <complaint>". Returns false.
bool gr_csv_blame(const gr_csv *table, int64_t row, int64_t column, gr_error *error,
                  const char *format, ...) GR_PRINTF(5, 6);

// ---- Between the files of the reader

// csv_cells.c. Cuts `text` into `all_rows`, and sets `rows` and `count` to all of them.
bool gr_csv_split(gr_csv *table, gr_error *error);

// csv_names.c
bool gr_csv_sort_names(gr_csv *table, gr_error *error);

// csv_numbers.c. With either decimal mark.
bool gr_csv_is_number(const char *cell);
