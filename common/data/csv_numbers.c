// Numbers as spreadsheets write them. 1,234 is either of two, so the whole file must settle which.
#include "data/csv.h"

#include "base/text.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

// The length of the mark between thousands that `text` starts with, if three digits follow.
static size_t group_mark(const char *text, char decimal) {
    const char *const marks[] = {decimal == '.' ? "," : ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        size_t length = strlen(marks[i]);
        if (strncmp(text, marks[i], length) == 0 && strspn(text + length, "0123456789") == 3)
            return length;
    }
    return 0;
}

static bool parse(const char *cell, char decimal, double *value) {
    char plain[128], *to = plain;
    if (strlen(cell) >= sizeof plain)
        return false;
    if (strncmp(cell, "\xE2\x88\x92", 3) == 0) // the typesetter's minus
        *to++ = '-', cell += 3;
    else if (*cell == '-' || *cell == '+')
        *to++ = *cell++;
    size_t digits = strspn(cell, "0123456789");
    bool may_group = digits >= 1 && digits <= 3 && *cell != '0';
    while (isdigit((unsigned char)*cell)) {
        *to++ = *cell++;
        cell += may_group ? group_mark(cell, decimal) : 0;
    }
    if (*cell == decimal)
        *to++ = '.', cell++;
    if (cell[strspn(cell, "0123456789eE+-")])
        return false;
    memcpy(to, cell, strlen(cell) + 1);
    return gr_parse_decimal(plain, value);
}

bool gr_csv_is_number(const char *cell) {
    double value;
    return parse(cell, '.', &value) || parse(cell, ',', &value);
}

typedef struct sighting {
    int64_t row, column;
    const char *cell; // NULL if there has been none
} sighting;

enum { POINT, COMMA, EITHER };

static bool find_decimal_mark(const gr_csv *table, const int64_t *columns, int64_t count,
                              char *mark, gr_error *error) {
    sighting first[3] = {0};
    for (int64_t row = 0; row < table->count; row++) {
        for (int64_t i = 0; i < count; i++) {
            const char *cell = table->rows[row].cells[columns[i]];
            double value;
            if (!strpbrk(cell, ".,"))
                continue;
            bool point = parse(cell, '.', &value), comma = parse(cell, ',', &value);
            // Where commas are not for decimals, the cells are parted by them or by tabs.
            if (point && comma && table->separator != ';' && !strchr(cell, ','))
                continue;
            sighting *seen = &first[point && comma ? EITHER : comma ? COMMA : POINT];
            if ((point || comma) && !seen->cell)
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

bool gr_csv_numbers(const gr_csv *table, const int64_t *columns, int64_t count, gr_csv_hints hints,
                    double *values, gr_error *error) {
    char mark = hints.has_decimal_comma == GR_CSV_YES ? ',' : '.';
    if (!hints.has_decimal_comma && !find_decimal_mark(table, columns, count, &mark, error))
        return false;
    for (int64_t row = 0; row < table->count; row++) {
        for (int64_t i = 0; i < count; i++, values++) {
            const char *cell = table->rows[row].cells[columns[i]];
            if (!*cell)
                return gr_csv_blame(table, row, columns[i], error,
                                    "it is empty; fill it in, or delete the row");
            if (!parse(cell, mark, values))
                return gr_csv_blame(table, row, columns[i], error, "\"%.40s\" is not a number",
                                    cell);
            if (!(fabs(*values) <= FLT_MAX))
                return gr_csv_blame(table, row, columns[i], error, "%.40s is too large", cell);
        }
    }
    return true;
}
