// What one cell of a table says. These files are C99 and need no library but libc, because
// `gradus export` copies them into its program, which must read a cell as `predict` does.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#ifndef GR_CELL_API
#define GR_CELL_API
#endif

enum { GR_LONGEST_VALUE = 127, GR_UNIT_SIZE = 16, GR_KEY_SIZE = 256 }; // in bytes

// ---- cell_numbers.c. One cell cannot always show its decimal mark, so it has two readings.

typedef struct gr_number {
    double with_point, with_comma; // NaN if it is no number with that mark
    char unit[GR_UNIT_SIZE];       // "%", "$", "kg" or ""; 45% has the value 45
    bool unit_is_word;             // so the cell may be a code, such as 2nd or 4B
} gr_number;

// False if it is no number either way.
GR_CELL_API bool gr_parse_number(const char *cell, gr_number *number);

// ---- cell_dates.c. Likewise 01/02/2024.

typedef struct gr_date {
    double day_first, month_first; // days since 1970 began in UTC, or NaN
} gr_date;

// A time with no date is one of the first day.
GR_CELL_API bool gr_parse_date(const char *cell, gr_date *date);

// ---- cell_words.c. The case of letters beyond ASCII needs a UTF-8 locale for LC_CTYPE.

typedef struct gr_key {
    char text[GR_KEY_SIZE];
} gr_key;

// Equal for values that differ only in case, spacing, a last full stop, or the spelling of a
// number.
GR_CELL_API gr_key gr_key_of(const char *cell);

// Equal for "Body Mass", "body_mass" and "BodyMass".
GR_CELL_API gr_key gr_key_of_name(const char *name);

// Whether the cell is one of `words`, in any case. They are in lower case, each before a bar.
GR_CELL_API bool gr_is_one_of(const char *cell, const char *words);

// "NA" is a gap anywhere. "none" and "-" are gaps among numbers, but may be categories.
GR_CELL_API bool gr_is_gap(const char *cell);
GR_CELL_API bool gr_is_gap_among_numbers(const char *cell);

// 1 or 0 for words such as yes and FALSE, and otherwise -1.
GR_CELL_API int gr_truth_of(const char *cell);

// As a CSV cell of one line, in which neither a terminal nor a spreadsheet finds a command.
GR_CELL_API void gr_write_cell(FILE *out, const char *text);
