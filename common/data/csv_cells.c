// Finds a CSV file's separator, and cuts its text into cells, in place.
#include "data/csv.h"

#include "base/alloc.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char separators[] = ";\t,|";
enum { SEMICOLON, TAB, COMMA, BAR, SEPARATORS, ROWS_SAMPLED = 500 };

// Counts each separator in one row, outside quotes. A plain comma is one that is not between
// digits. Returns where the next row starts.
static const char *count_in_row(const char *text, int64_t counts[SEPARATORS], bool *filled,
                                bool *has_plain_comma) {
    bool at_start = true;
    for (; *text && *text != '\n' && *text != '\r'; text++) {
        const char *separator = isalnum((unsigned char)*text) ? NULL : strchr(separators, *text);
        bool is_padding = *text == '\t' && !counts[TAB] && strchr("\r\n", text[1]);
        if (separator && !is_padding)
            counts[separator - separators]++;
        *has_plain_comma |= *text == ',' && !(*filled && isdigit((unsigned char)text[-1]) &&
                                              isdigit((unsigned char)text[1]));
        *filled |= !separator && *text != ' ';
        const char *closing = *text == '"' && at_start ? strchr(text + 1, '"') : NULL;
        at_start = separator || closing || (at_start && *text == ' ');
        text = closing ? closing : text;
    }
    return text + (*text != '\0');
}

// Each of them also stands in numbers, titles or notes, but only the separator stands equally often
// in most rows.
static char find_separator(const char *text) {
    int64_t counts[ROWS_SAMPLED][SEPARATORS] = {0}, rows = 0, plain_commas = 0;
    while (*text && rows < ROWS_SAMPLED) {
        bool filled = false, has_plain_comma = false;
        memset(counts[rows], 0, sizeof *counts);
        text = count_in_row(text, counts[rows], &filled, &has_plain_comma);
        plain_commas += filled && has_plain_comma;
        rows += filled;
    }
    int64_t agreeing[SEPARATORS] = {0}, usual[SEPARATORS] = {0};
    int best = SEMICOLON;
    for (int kind = 0; kind < SEPARATORS; kind++) {
        for (int64_t i = 0; i < rows; i++) {
            int64_t same = 0;
            for (int64_t j = i; counts[i][kind] && j < rows; j++)
                same += counts[j][kind] == counts[i][kind];
            if (same > agreeing[kind])
                agreeing[kind] = same, usual[kind] = counts[i][kind];
        }
        if (2 * agreeing[kind] < rows && kind != COMMA)
            agreeing[kind] = 0;
        // Decimal commas are regular too, and may stand in a title, but are hardly more than cells.
        bool may_be_decimal =
            kind == COMMA && agreeing[best] && usual[kind] <= usual[best] && plain_commas < rows;
        if (agreeing[kind] > agreeing[best] && !may_be_decimal)
            best = kind;
    }
    return agreeing[best] ? separators[best] : ',';
}

typedef struct cutter {
    char *at;
    char separator;
    int64_t line;
} cutter;

// A space, a no-break space, or a tab that does not part cells.
static size_t space_at(const cutter *c, const char *text) {
    if (strncmp(text, "\xC2\xA0", 2) == 0)
        return 2;
    return *text == ' ' || (*text == '\t' && c->separator != '\t');
}

static char *trim(const cutter *c, char *start, char *end) {
    while (end > start && space_at(c, end - 1) == 1)
        end--;
    while (end - start >= 2 && space_at(c, end - 2) == 2)
        end -= 2;
    *end = '\0';
    while (space_at(c, start))
        start += space_at(c, start);
    return start;
}

// Returns the next cell, and in `*ending` what came after it. NULL if a quote is left open.
static char *cut_cell(cutter *c, char *ending) {
    while (space_at(c, c->at))
        c->at += space_at(c, c->at);
    char *start = c->at, *end = start;
    int64_t line = c->line;
    if (*c->at == '"') {
        for (c->at++; *c->at != '"' || *++c->at == '"'; *end++ = *c->at++) {
            if (*c->at == '\0')
                return NULL;
            c->line += *c->at == '\n';
        }
    }
    // A quote that was left open has taken the rows up to the next, which opens another cell.
    if (c->line != line && *c->at != c->separator && !strchr("\r\n ", *c->at))
        return NULL;
    while (*c->at && *c->at != c->separator && *c->at != '\n' && *c->at != '\r')
        *end++ = *c->at++;
    *ending = *c->at;
    c->at += *ending != '\0';
    return trim(c, start, end);
}

static bool make_room(gr_csv *table, gr_error *error) {
    size_t lines = 1, cells = 1;
    for (const char *at = table->text; *at; at++) {
        lines += *at == '\n' || *at == '\r';
        cells += *at == table->separator;
    }
    table->rows = table->all_rows = gr_alloc(lines, sizeof *table->rows);
    table->cells = (char **)gr_alloc(lines + cells, sizeof(char *));
    return (table->rows && table->cells) || gr_fail(error, GR_NO_MEMORY, "out of memory");
}

bool gr_csv_split(gr_csv *table, gr_error *error) {
    cutter c = {table->text, find_separator(table->text), 1};
    if (strncmp(c.at, "sep=", 4) == 0 && c.at[4] && c.at[5] == '\n') // Excel's own line
        c = (cutter){c.at + 6, c.at[4], 2};
    table->separator = c.separator;
    if (!make_room(table, error))
        return false;

    int64_t empty_rows = 0;
    for (char **next = table->cells; *c.at; c.line++) {
        gr_csv_row row = {next, 0, c.line, empty_rows};
        bool blank = true, quoted = *c.at == '"';
        for (char ending = c.separator; ending == c.separator; row.count++) {
            char *cell = row.cells[row.count] = cut_cell(&c, &ending);
            if (!cell)
                return gr_fail(error, GR_FORMAT,
                               "row %" PRId64 ", column %" PRId64 ": its quote is never closed",
                               row.line, row.count + 1);
            blank &= *cell == '\0';
        }
        empty_rows = blank ? empty_rows + (row.count > 1 || quoted) : 0;
        if (!blank) {
            table->rows[table->count++] = row;
            next += row.count;
        }
    }
    return table->count > 0 || gr_fail(error, GR_FORMAT, "it is empty");
}
