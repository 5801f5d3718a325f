// Finds the table among a file's rows: below any title, and with or without a header.
#include "data/csv.h"

#include "base/alloc.h"
#include "data/text_file.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *cell_at(const gr_csv_row *row, int64_t column) {
    return column < row->count ? row->cells[column] : "";
}

static int64_t count_cells(const gr_csv_row *row, bool numbers) {
    int64_t count = 0;
    for (int64_t i = 0; i < row->count; i++)
        count += numbers ? gr_csv_is_number(row->cells[i]) : *row->cells[i] != '\0';
    return count;
}

// A row from the middle of the data: of three, the one with the most cells filled.
static const gr_csv_row *typical_row(const gr_csv *table) {
    const gr_csv_row *best = &table->rows[table->count - 1];
    for (int64_t quarter = 3; quarter >= 2; quarter--) {
        const gr_csv_row *row = &table->rows[table->count * quarter / 4];
        best = count_cells(row, false) > count_cells(best, false) ? row : best;
    }
    return best;
}

// A title starts with a word, and is far shorter than the table's rows. One of several cells might
// be a broken row of data, unless a header follows.
static void skip_titles(gr_csv *table, const gr_csv_row *typical) {
    int64_t width = count_cells(typical, false), above = 0, plain = 0;
    for (const gr_csv_row *row = table->rows; row < typical; row++) {
        int64_t first = 0, filled = count_cells(row, false);
        while (!*row->cells[first])
            first++;
        bool is_comment = *row->cells[first] == '#' && filled != width;
        if (!is_comment && (filled >= width || gr_csv_is_number(row->cells[first]) ||
                            (row->count == typical->count && 2 * filled > width)))
            break;
        plain +=
            plain == above++ && (is_comment || (filled == 1 && (width > 2 || row->count == 1)));
    }
    int64_t skipped = count_cells(&table->rows[above], true) == 0 ? above : plain;
    table->rows += skipped;
    table->count -= skipped;
}

// The first row may be pandas' names for columns that have none: 0, 1, 2 and perhaps a word that
// stands nowhere else.
static bool counts_columns(const gr_csv *table) {
    const gr_csv_row *first = table->rows;
    int64_t next = 0, words = 0;
    for (int64_t i = 0; i < first->count; i++) {
        char expected[24];
        snprintf(expected, sizeof expected, "%" PRId64, next);
        const char *cell = first->cells[i];
        if (gr_csv_is_number(cell) && strcmp(cell, expected) != 0)
            return false;
        next += gr_csv_is_number(cell);
        words += *cell && !gr_csv_is_number(cell);
    }
    for (const gr_csv_row *row = first + 1; words && row < first + table->count; row++)
        for (int64_t i = 0; i < row->count && i < first->count; i++)
            if (*row->cells[i] && strcmp(row->cells[i], first->cells[i]) == 0 &&
                !gr_csv_is_number(row->cells[i]))
                return false;
    return table->count > 1 && next >= (words ? 2 : 4);
}

// A header has words wherever the data has numbers.
static bool find_header(gr_csv *table, const gr_csv_row *typical, gr_csv_hints hints,
                        gr_error *error) {
    const gr_csv_row *first = table->rows;
    int64_t numbers = 0, word = -1;
    bool named = false;
    for (int64_t i = 0; i < first->count; i++) {
        const char *cell = first->cells[i];
        bool is_number = gr_csv_is_number(cell);
        numbers += is_number;
        if (*cell && !is_number && gr_csv_is_number(cell_at(typical, i)) && word < 0)
            word = i;
        named |= hints.column && !is_number && strcasecmp(cell, hints.column) == 0;
    }
    bool has_header = hints.has_header ? hints.has_header == GR_CSV_YES : named || numbers == 0;
    if (!hints.has_header && !has_header && (word >= 0 || counts_columns(table)))
        return gr_fail(error, GR_FORMAT,
                       "row %" PRId64 ", column %" PRId64 ": with \"%.40s\" there, the row could "
                       "be a header or data; give --header yes or --header no",
                       first->line, word < 0 ? 1 : word + 1, first->cells[word < 0 ? 0 : word]);
    table->header = has_header ? table->rows++ : NULL;
    table->count -= has_header;
    return table->count > 0 || gr_fail(error, GR_FORMAT, "it has a header, but no rows of data");
}

// Those with anything in them. But pandas and R write the rows' own numbers in a first column with
// no name.
static void list_columns(gr_csv *table, int64_t most) {
    int64_t *filled = table->places;
    for (gr_csv_row *row = table->rows - !!table->header; row < table->rows + table->count; row++)
        for (int64_t column = 0; column < row->count && column < most; column++)
            filled[column] |= *row->cells[column] != '\0';
    for (int64_t column = table->header && !*table->header->cells[0]; column < most; column++)
        if (filled[column])
            table->places[table->width++] = column;
}

static bool choose_columns(gr_csv *table, int64_t most, gr_error *error) {
    table->places = gr_alloc((size_t)most, sizeof *table->places);
    if (!table->places)
        return gr_no_memory(error);
    list_columns(table, most);
    if (table->width == 0)
        return gr_fail(error, GR_FORMAT, "it has no columns of data");

    int64_t needed = table->places[table->width - 1] + 1;
    for (gr_csv_row *row = table->rows - !!table->header; row < table->rows + table->count; row++) {
        int64_t count = row->count;
        while (count > needed && !*row->cells[count - 1])
            count--;
        if (count != needed)
            return gr_fail(error, GR_FORMAT,
                           "row %" PRId64 " has %" PRId64 " columns, where others have %" PRId64,
                           row->line, count, needed);
        for (int64_t i = 0; i < table->width; i++)
            row->cells[i] = row->cells[table->places[i]];
        row->count = table->width;
    }
    return true;
}

bool gr_csv_read(gr_csv *table, const char *path, gr_csv_hints hints, gr_error *error) {
    size_t length;
    *table = (gr_csv){.text = gr_read_text(path, &length, error)};
    if (!table->text)
        return false;
    if (gr_csv_split(table, error)) {
        const gr_csv_row *typical = typical_row(table);
        skip_titles(table, typical);
        if (find_header(table, typical, hints, error) &&
            choose_columns(table, table->header ? table->header->count : typical->count, error) &&
            gr_csv_sort_names(table, error))
            return true;
    }
    return gr_error_prefix(error, "%s", path);
}

void gr_csv_free(gr_csv *table) {
    gr_free(table->text);
    gr_free((void *)table->cells);
    gr_free(table->all_rows);
    gr_free(table->places);
    gr_free(table->names);
    *table = (gr_csv){0};
}

bool gr_csv_blame(const gr_csv *table, int64_t row, int64_t column, gr_error *error,
                  const char *format, ...) {
    char complaint[sizeof error->message];
    va_list values;
    va_start(values, format);
    vsnprintf(complaint, sizeof complaint, format, values);
    va_end(values);
    const char *name = table->header ? table->header->cells[column] : "";
    return gr_fail(error, GR_FORMAT, "row %" PRId64 ", column %" PRId64 "%s%.40s%s: %s",
                   table->rows[row].line, table->places[column] + 1, *name ? " (" : "", name,
                   *name ? ")" : "", complaint);
}
