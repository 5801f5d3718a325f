// Columns of numbers and of dates. 1,234 and 01/02/2024 are each either of two, so other cells must
// settle which.
#include "data/csv.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct sighting {
    int64_t row, column;
    const char *cell; // NULL if there has been none
} sighting;

enum { POINT, COMMA, EITHER };

bool gr_csv_decimal_mark(const gr_csv *table, const int64_t *columns, int64_t count, char *mark,
                         gr_error *error) {
    sighting first[3] = {0};
    for (int64_t row = 0; row < table->count; row++) {
        for (int64_t i = 0; i < count; i++) {
            const char *cell = table->rows[row].cells[columns[i]];
            gr_number number;
            if (!strpbrk(cell, first[POINT].cell ? "," : ".,") || !gr_parse_number(cell, &number))
                continue;
            bool point = !isnan(number.with_point), comma = !isnan(number.with_comma);
            // Where commas are not for decimals, the cells are parted by them or by tabs, and the
            // money is in dollars or pounds.
            if (point && comma && table->separator != ';' &&
                (!strchr(cell, ',') || gr_is_one_of(number.unit, "$|£|")))
                continue;
            sighting *seen = &first[point && comma ? EITHER : comma ? COMMA : POINT];
            if (!seen->cell)
                *seen = (sighting){row, columns[i], cell};
        }
    }
    *mark = first[COMMA].cell ? ',' : '.';
    if (first[POINT].cell && first[COMMA].cell)
        return gr_csv_blame(table, first[COMMA].row, first[COMMA].column, error,
                            "%.40s has a decimal comma, but %.40s in row %" PRId64 " has a point",
                            first[COMMA].cell, first[POINT].cell,
                            table->rows[first[POINT].row].line);
    if (first[EITHER].cell && !first[POINT].cell && !first[COMMA].cell)
        return gr_csv_blame(table, first[EITHER].row, first[EITHER].column, error,
                            "%.40s could be a fraction or thousands; give --decimal point or "
                            "--decimal comma",
                            first[EITHER].cell);
    return true;
}

bool gr_csv_numbers(const gr_csv *table, int64_t column, char mark, char unit[GR_UNIT_SIZE],
                    double *values, gr_error *error) {
    int64_t largest_bare = -1; // of the numbers with no unit
    for (int64_t row = 0; row < table->count; row++) {
        const char *cell = table->rows[row].cells[column];
        gr_number number;
        gr_parse_number(cell, &number);
        double value = values[row] = mark == ',' ? number.with_comma : number.with_point;
        if (isnan(value) && gr_is_gap_among_numbers(cell))
            continue;
        if (isnan(value))
            return gr_csv_blame(table, row, column, error,
                                "\"%.40s\" is not a number; mend it, or leave it empty", cell);
        if (fabs(value) > FLT_MAX)
            return gr_csv_blame(table, row, column, error, "%.40s is too large", cell);
        if (!*number.unit && (largest_bare < 0 || fabs(value) > fabs(values[largest_bare])))
            largest_bare = row;
        if (*number.unit && !*unit)
            memcpy(unit, number.unit, GR_UNIT_SIZE);
        if (*number.unit && strcasecmp(number.unit, unit) != 0)
            return gr_csv_blame(table, row, column, error, "%.40s is not in %s, as the column is",
                                cell, unit);
    }
    if (*unit == '%' && largest_bare >= 0 && values[largest_bare] != 0 &&
        fabs(values[largest_bare]) <= 1)
        return gr_csv_blame(table, largest_bare, column, error,
                            "%.40s could be a percentage or a fraction; write it with a %%",
                            table->rows[largest_bare].cells[column]);
    return true;
}

gr_csv_answer gr_csv_has_day_first(const gr_csv *table, int64_t column) {
    for (int64_t row = 0; row < table->count; row++) {
        gr_date date;
        if (gr_parse_date(table->rows[row].cells[column], &date) &&
            (isnan(date.day_first) || isnan(date.month_first)))
            return isnan(date.month_first) ? GR_CSV_YES : GR_CSV_NO;
    }
    return GR_CSV_UNKNOWN;
}

bool gr_csv_dates(const gr_csv *table, int64_t column, gr_csv_answer day_first, bool *relied,
                  double *values, gr_error *error) {
    for (int64_t row = 0; row < table->count; row++) {
        const char *cell = table->rows[row].cells[column];
        gr_date date;
        bool is_date = gr_parse_date(cell, &date);
        values[row] = day_first == GR_CSV_YES ? date.day_first : date.month_first;
        if (!is_date && !gr_is_gap_among_numbers(cell))
            return gr_csv_blame(
                table, row, column, error,
                "\"%.40s\" is not a date; write it as 2024-01-31, or leave it empty", cell);
        if (!is_date || date.day_first == date.month_first)
            continue;
        *relied = true;
        if (!day_first)
            return gr_csv_blame(table, row, column, error,
                                "%.40s could start with the day or the month; give --dates "
                                "day-first or --dates month-first",
                                cell);
        if (isnan(values[row]))
            return gr_csv_blame(table, row, column, error,
                                "%.40s cannot have the %s first, as the column has", cell,
                                day_first == GR_CSV_YES ? "day" : "month");
    }
    return true;
}
