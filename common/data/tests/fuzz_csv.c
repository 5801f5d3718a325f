// A CSV file, under the hints that its length picks.
#include "base/alloc.h"
#include "base/text.h"
#include "data/csv.h"
#include "fuzz/fuzz.h"

#include <math.h>
#include <string.h>

static void check_names(const gr_csv *table) {
    for (int64_t i = 0; table->header && i < table->width; i++) {
        const char *name = table->header->cells[i];
        int64_t found = gr_csv_find(table, name), other = gr_csv_namesake(table, i);
        GR_HOLDS(found >= 0 && found <= i && strcmp(table->header->cells[found], name) == 0);
        GR_HOLDS(other != i && (found == i || other == found));
    }
}

static void check_column(const gr_csv *table, int64_t column) {
    gr_error error = {0};
    double *values = gr_alloc((size_t)table->count, sizeof *values);
    char mark, unit[GR_UNIT_SIZE] = "";
    GR_HOLDS(values);
    if (!gr_csv_dates(table, column, gr_csv_has_day_first(table, column), &(bool){0}, values,
                      &error))
        gr_fuzz_refused(&error, "row ");
    bool read = (gr_csv_decimal_mark(table, &column, 1, &mark, &error) &&
                 gr_csv_numbers(table, column, mark, unit, values, &error)) ||
                gr_fuzz_refused(&error, "row ");
    for (int64_t row = 0; row < table->count; row++) {
        const char *cell = table->rows[row].cells[column];
        GR_HOLDS(table->rows[row].count == table->width && gr_valid_length(cell) == strlen(cell));
        GR_HOLDS(!read || isfinite(values[row]) != gr_is_gap_among_numbers(cell));
    }
    gr_free(values);
}

bool gr_fuzz_one(const char *input, size_t size) {
    gr_fuzz_write("table.csv", input, size);
    gr_csv_hints hints = {.has_header = (gr_csv_answer)(size % 3)};
    gr_csv table;
    gr_error error = {0};
    bool read =
        gr_csv_read(&table, "table.csv", &hints, &error) || gr_fuzz_refused(&error, "table.csv");
    if (read) {
        GR_HOLDS(table.count > 0 && table.width > 0);
        check_names(&table);
        for (int64_t column = 0; column < table.width; column++)
            check_column(&table, column);
    }
    gr_csv_free(&table);
    return read;
}
