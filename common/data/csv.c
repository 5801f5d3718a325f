// Finds the table in a file: its rows of data, and the columns that hold anything.
#include "data/csv.h"

#include "base/alloc.h"
#include "base/text_file.h"

#include <inttypes.h>
#include <stdarg.h>

// A row from the middle of the data: of three, the one with the most cells filled.
static const gr_csv_row *typical_row(const gr_csv *table) {
    const gr_csv_row *best = &table->rows[table->count - 1];
    for (int64_t quarter = 3; quarter >= 2; quarter--) {
        const gr_csv_row *row = &table->rows[table->count * quarter / 4];
        best = gr_csv_filled(row) > gr_csv_filled(best) ? row : best;
    }
    return best;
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
    list_columns(table, table->span = most);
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

static bool find_table(gr_csv *table, const gr_csv_hints *hints, gr_error *error) {
    if (!gr_csv_split(table, error))
        return false;
    const gr_csv_row *in_place = typical_row(table), typical = *in_place; // rows will move
    gr_csv_skip_titles(table, in_place, hints);
    if (!gr_csv_find_header(table, &typical, hints, error))
        return false;
    gr_csv_skip_units(table, &typical);
    gr_csv_skip_footer(table, hints);
    return choose_columns(table, table->header ? table->header->count : typical.count, error) &&
           gr_csv_sort_names(table, error);
}

bool gr_csv_read(gr_csv *table, const char *path, const gr_csv_hints *hints, gr_error *error) {
    size_t length;
    *table = (gr_csv){.text = gr_read_text(path, hints->encoding, &length, error)};
    return table->text && (find_table(table, hints, error) || gr_error_prefix(error, "%s", path));
}

void gr_csv_free_cells(gr_csv *table) {
    gr_free(table->text);
    gr_free((void *)table->cells);
    table->text = NULL;
    table->cells = NULL;
}

void gr_csv_free(gr_csv *table) {
    gr_csv_free_cells(table);
    gr_free(table->all_rows);
    gr_free(table->places);
    gr_csv_free_names(table);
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
