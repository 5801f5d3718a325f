// Tells the rows of data from those around them: titles, the header, units, totals and notes.
#include "data/csv.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LONGEST_FOOTER = 20 };

static const char *cell_at(const gr_csv_row *row, int64_t column) {
    return column < row->count ? row->cells[column] : "";
}

static bool is_plain_number(const char *cell) {
    gr_number number;
    return gr_parse_number(cell, &number) && !*number.unit;
}

static bool is_value(const char *cell) {
    return gr_parse_number(cell, &(gr_number){0}) || gr_parse_date(cell, &(gr_date){0});
}

static int64_t count_numbers(const gr_csv_row *row) {
    int64_t count = 0;
    for (int64_t i = 0; i < row->count; i++)
        count += is_plain_number(row->cells[i]);
    return count;
}

int64_t gr_csv_filled(const gr_csv_row *row) {
    int64_t count = 0;
    for (int64_t i = 0; i < row->count; i++)
        count += *row->cells[i] != '\0';
    return count;
}

static int64_t first_filled(const gr_csv_row *row) {
    int64_t column = 0;
    while (!*row->cells[column])
        column++;
    return column;
}

// Whether another row has the same in that column.
static bool recurs(const gr_csv *table, const gr_csv_row *row, int64_t column) {
    for (const gr_csv_row *other = table->rows; other < table->rows + table->count; other++)
        if (other != row && strcmp(cell_at(other, column), row->cells[column]) == 0)
            return true;
    return false;
}

static gr_csv_answer is_name(const gr_csv_hints *hints, const char *cell) {
    return hints->is_name && *cell && !is_plain_number(cell)
               ? hints->is_name(hints->knowledge, cell)
               : GR_CSV_UNKNOWN;
}

// ---- Above the data

// A title starts with a word, and is far shorter than the table's rows. One of several cells might
// be a broken row of data, unless a header follows.
void gr_csv_skip_titles(gr_csv *table, const gr_csv_row *typical, const gr_csv_hints *hints) {
    int64_t width = gr_csv_filled(typical), above = 0, plain = 0;
    for (const gr_csv_row *row = table->rows; row < typical; row++) {
        const char *first = row->cells[first_filled(row)];
        int64_t filled = gr_csv_filled(row);
        bool is_comment = *first == '#' && filled != width, is_number = is_plain_number(first);
        if (!is_comment &&
            (filled >= width || (is_number && filled > 1) || is_name(hints, first) == GR_CSV_NO ||
             (row->count == typical->count && 2 * filled > width)))
            break;
        bool is_alone =
            filled == 1 && (width > 2 || row->count == 1) && !is_number && !is_name(hints, first);
        plain += plain == above++ && (is_comment || is_alone);
    }
    int64_t skipped = count_numbers(&table->rows[above]) == 0 ? above : plain;
    if (skipped > 0) {
        table->title_line = table->rows->line;
        table->rows += skipped;
        table->count -= skipped;
        table->rows->empty_before = 0;
    }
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
        bool is_number = is_plain_number(cell);
        if (is_number ? strcmp(cell, expected) != 0 : *cell && recurs(table, first, i))
            return false;
        next += is_number;
        words += *cell && !is_number;
    }
    return table->count > 1 && next >= (words ? 2 : 4);
}

// Among nothing but categories, a row of data is known by its words coming again.
static bool mostly_recurs(const gr_csv *table) {
    int64_t again = 0;
    for (int64_t i = 0; i < table->rows->count; i++)
        again += *table->rows->cells[i] && recurs(table, table->rows, i);
    return 2 * again > gr_csv_filled(table->rows);
}

static bool is_same_row(const gr_csv_row *a, const gr_csv_row *b) {
    for (int64_t i = 0; i < a->count || i < b->count; i++)
        if (strcmp(cell_at(a, i), cell_at(b, i)) != 0)
            return false;
    return true;
}

// Files that were joined end to end have a header each.
static void drop_repeated_headers(gr_csv *table) {
    int64_t kept = 0, dropped = 0;
    for (int64_t i = 0; i < table->count; i++) {
        if (is_same_row(&table->rows[i], table->header)) {
            dropped += 1 + table->rows[i].empty_before;
            continue;
        }
        table->rows[kept] = table->rows[i];
        table->rows[kept++].empty_before += dropped;
        dropped = 0;
    }
    table->count = kept;
}

// A header has words wherever the data has numbers or dates.
bool gr_csv_find_header(gr_csv *table, const gr_csv_row *typical, const gr_csv_hints *hints,
                        gr_error *error) {
    const gr_csv_row *first = table->rows;
    int64_t values = 0, word = -1, answers[3] = {0};
    for (int64_t i = 0; i < first->count; i++) {
        const char *cell = first->cells[i], *below = cell_at(typical, i);
        if (is_plain_number(cell) || (!is_plain_number(below) && is_value(below) && is_value(cell)))
            values++;
        else if (word < 0 && !gr_is_gap_among_numbers(cell) && is_value(below))
            word = i;
        answers[is_name(hints, cell)]++;
    }
    bool has_header = hints->has_header == GR_CSV_YES;
    if (!hints->has_header)
        has_header = answers[GR_CSV_YES] > answers[GR_CSV_NO] ||
                     (values == 0 && (word >= 0 || !(answers[GR_CSV_NO] || mostly_recurs(table))));
    if (!hints->has_header && !has_header && (word >= 0 || counts_columns(table)))
        return gr_fail(error, GR_FORMAT,
                       "row %" PRId64 ", column %" PRId64 ": with \"%.40s\" there, the row could "
                       "be a header or data; give --header yes or --header no",
                       first->line, word < 0 ? 1 : word + 1, first->cells[word < 0 ? 0 : word]);
    if (has_header) {
        table->header = table->rows++;
        table->count--;
        if (values == 0)
            drop_repeated_headers(table);
    }
    return table->count > 0 || gr_fail(error, GR_FORMAT, "it has a header, but no rows of data%s",
                                       first->count > 1 ? "" : GR_CSV_ONE_COLUMN);
}

// A row of units has a word over some number, and nothing over the words of the data.
void gr_csv_skip_units(gr_csv *table, const gr_csv_row *typical) {
    const gr_csv_row *row = table->rows;
    bool has_unit = false;
    for (int64_t i = 0; table->header && table->count > 1 && i < row->count; i++) {
        const char *cell = row->cells[i];
        if (gr_is_gap_among_numbers(cell))
            continue;
        size_t digit = strcspn(cell, "0123456789"); // as in m2 and (m/s2)
        if (!is_value(cell_at(typical, i)) || is_value(cell) ||
            (cell[digit] && (digit == 0 || cell[digit - 1] == ' ')))
            return;
        has_unit = true;
    }
    if (has_unit) {
        table->units_line = table->rows++->line;
        table->rows->empty_before = 0;
        table->count--;
    }
}

// ---- Below the data

static bool starts_with_one_of(const char *cell, const char *words) {
    char word[16] = "";
    size_t length = strcspn(cell, " :");
    memcpy(word, cell, length < sizeof word ? length : 0);
    return gr_is_one_of(word, words);
}

static bool is_named_total(const gr_csv_row *row) {
    int64_t first = first_filled(row);
    for (int64_t i = first + 1; i < row->count; i++)
        if (!gr_is_gap_among_numbers(row->cells[i]) && !is_value(row->cells[i]))
            return false;
    return starts_with_one_of(row->cells[first], "total|totals|grand|subtotal|sum|mean|average|"
                                                 "median|count|summe|gesamt|totaal|totale|");
}

static bool is_note(const gr_csv_row *row, int64_t width) {
    const char *first = row->cells[first_filled(row)];
    int64_t filled = gr_csv_filled(row);
    if (width == 1 || is_value(first))
        return false;
    if (row->count != width)
        return *first == '#' || (count_numbers(row) < 2 && 2 * filled <= width + 1);
    return filled == 1 && strpbrk(first, width > 2 ? " :#" : ":#");
}

// With whichever decimal mark it can have, or 0.
static double amount_in(const char *cell, bool comma) {
    gr_number number;
    if (!gr_parse_number(cell, &number))
        return 0;
    return isnan(number.with_point) || (comma && !isnan(number.with_comma)) ? number.with_comma
                                                                            : number.with_point;
}

// In any language: each number of the last row is the sum of three or more that are not zero.
static bool adds_up(const gr_csv *table) {
    const gr_csv_row *last = &table->rows[table->count - 1];
    int64_t sums = 0;
    for (int64_t i = 0; i < last->count; i++) {
        double claimed = amount_in(last->cells[i], table->separator == ';'), sum = 0;
        int64_t terms = 0;
        for (const gr_csv_row *row = table->rows; claimed != 0 && row < last; row++) {
            double term = amount_in(cell_at(row, i), table->separator == ';');
            sum += term;
            terms += term != 0;
        }
        if (fabs(sum - claimed) > 1e-6 * fabs(claimed))
            return false;
        sums += terms >= 3;
    }
    return sums > (gr_csv_filled(last) == last->count);
}

void gr_csv_skip_footer(gr_csv *table, const gr_csv_hints *hints) {
    int64_t width = (table->header ? table->header : table->rows)->count;
    for (int i = 0; i < LONGEST_FOOTER && table->count > 1 && !hints->has_no_footer; i++) {
        const gr_csv_row *last = &table->rows[table->count - 1];
        int64_t first = first_filled(last);
        bool is_remark = (is_named_total(last) || is_note(last, width)) &&
                         is_name(hints, last->cells[first]) != GR_CSV_NO &&
                         !recurs(table, last, first);
        if (!is_remark && !adds_up(table))
            return;
        table->footer_line = last->line;
        table->count--;
    }
}
