// Finds a CSV file's separator, and cuts its text into cells, in place.
#include "data/csv.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <string.h>

// Commas also stand in numbers and in titles, so a tab or a semicolon in most lines comes first.
static char find_separator(const char *text) {
    int64_t lines = 0, with_tab = 0, with_semicolon = 0;
    while (*text) {
        bool quoted = false, filled = false, tab = false, semicolon = false;
        for (; *text && *text != '\n' && *text != '\r'; text++) {
            quoted ^= *text == '"';
            filled |= !strchr(" \t;,", *text);
            tab |= *text == '\t' && !quoted && filled && text[1] != '\n';
            semicolon |= *text == ';' && !quoted;
        }
        text += *text != '\0';
        lines += filled, with_tab += tab, with_semicolon += filled && semicolon;
    }
    if (with_semicolon && 2 * with_semicolon >= lines && with_semicolon >= with_tab)
        return ';';
    return with_tab && 2 * with_tab >= lines ? '\t' : ',';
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
    if (*c->at == '"') {
        for (c->at++; *c->at != '"' || *++c->at == '"'; *end++ = *c->at++) {
            if (*c->at == '\0')
                return NULL;
            c->line += *c->at == '\n';
        }
    }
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

    for (char **next = table->cells; *c.at; c.line++) {
        gr_csv_row row = {next, 0, c.line};
        bool blank = true;
        for (char ending = c.separator; ending == c.separator; row.count++) {
            char *cell = row.cells[row.count] = cut_cell(&c, &ending);
            if (!cell)
                return gr_fail(error, GR_FORMAT,
                               "row %" PRId64 ", column %" PRId64 ": its quote is never closed",
                               row.line, row.count + 1);
            blank &= *cell == '\0';
        }
        if (!blank) {
            table->rows[table->count++] = row;
            next += row.count;
        }
    }
    return table->count > 0 || gr_fail(error, GR_FORMAT, "it is empty");
}
