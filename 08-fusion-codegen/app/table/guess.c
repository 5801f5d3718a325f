// Tells a column's kind from its cells and its name.
#include "app/table/sheet.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { FEW = 20, FEWEST_TO_COUNT = 10, SLIPS = 3 };

const char gr_counts_rows[] = "it numbers the rows";

typedef struct profile {
    int64_t filled, numbers, dates, truths; // cells. Numbers with a word for a unit count apart:
    int64_t worded, in_unit;                // all those, and those with the first one's
    char unit[GR_UNIT_SIZE];
    int64_t bits, wholes, trues, steps_of_one;
    bool has_t_or_f, has_y_or_n;
    double least, most;
} profile;

static void add_number(profile *p, const gr_number *number, double *previous) {
    if (number->unit_is_word) {
        if (p->worded++ == 0)
            memcpy(p->unit, number->unit, sizeof p->unit);
        p->in_unit += strcasecmp(p->unit, number->unit) == 0;
        return;
    }
    double value = isnan(number->with_point) ? number->with_comma : number->with_point;
    p->numbers++;
    p->wholes += value == floor(value) && !*number->unit;
    p->bits += (value == 0 || value == 1) && !*number->unit;
    p->steps_of_one += fabs(value - *previous) == 1;
    p->least = fmin(p->least, value);
    p->most = fmax(p->most, value);
    *previous = value;
}

static profile profile_of(const gr_csv *csv, int64_t source) {
    profile p = {.least = INFINITY, .most = -INFINITY};
    double previous = NAN;
    for (int64_t row = 0; row < csv->count; row++) {
        const char *cell = csv->rows[row].cells[source];
        gr_number number;
        if (gr_is_gap_among_numbers(cell))
            continue;
        p.filled++;
        if (gr_parse_number(cell, &number)) {
            add_number(&p, &number, &previous);
        } else if (gr_truth_of(cell) >= 0) {
            p.truths++;
            p.trues += gr_truth_of(cell);
            p.has_t_or_f |= gr_is_one_of(cell, "t|f|");
            p.has_y_or_n |= gr_is_one_of(cell, "y|n|");
        } else {
            p.dates += gr_parse_date(cell, &(gr_date){0});
        }
    }
    // Among bare numbers, 1.5k is no 1.5. But the name may say what they are in.
    if (p.in_unit == p.worded && (!p.numbers || gr_csv_name_has(csv, source, p.unit)))
        p.numbers += p.worded, p.worded = p.in_unit = 0;
    return p;
}

static bool is_boolean(const profile *p) {
    return p->truths > 0 && p->truths + p->bits == p->filled && !(p->has_t_or_f && p->has_y_or_n);
}

// ---- Names

static const char *name_of(const gr_csv *csv, int64_t source) {
    return csv->header ? csv->header->cells[source] : "";
}

// Of "customer_id" and of "PassengerId", it is the last two letters.
static gr_key last_word_of(const char *name) {
    const unsigned char *start = (const unsigned char *)name, *end = start + strlen(name);
    while (end > start && (end[-1] == '.' || end[-1] == ')'))
        end--;
    const unsigned char *at = end;
    while (at > start && (isalpha(at[-1]) || at[-1] > 127) &&
           !(at < end && isupper(*at) && islower(at[-1])))
        at--;
    gr_key word = {""};
    memcpy(word.text, at, end - at < GR_KEY_SIZE ? (size_t)(end - at) : 0);
    return word;
}

static bool is_named_id(const char *name) {
    return gr_is_one_of(last_word_of(name).text, "id|uuid|guid|rowid|userid|rownames|") ||
           strncasecmp(name, "id_", 3) == 0 || strncasecmp(name, "id ", 3) == 0 ||
           gr_is_one_of(name, "#|unnamed: 0|");
}

// These also name measurements, as in "price index".
static bool may_be_named_id(const char *name) {
    return gr_is_one_of(last_word_of(name).text, "no|nr|num|number|index|idx|key|code|row|");
}

// ---- Features

// Whole numbers that are all different, and lie close together or are named so.
static bool counts_rows(const gr_sheet *self, int64_t source, const profile *p, bool *counts) {
    const gr_csv *csv = &self->csv;
    const char *name = name_of(csv, source);
    if (p->wholes < csv->count || csv->count < FEWEST_TO_COUNT)
        return true;
    double range = p->most - p->least + 1;
    bool is_time = (p->least >= 1800 && p->most <= 2100) ||
                   gr_is_one_of(last_word_of(name).text, "year|month|week|day|hour|time|t|age|");
    bool is_close = source == 0 ? range <= 2 * (double)csv->count && csv->count >= FEW
                                : range == (double)csv->count && csv->count >= FEW;
    bool is_named = may_be_named_id(name) && (source == 0 || !strpbrk(name, " _"));
    if (is_time || !(is_close || is_named || p->steps_of_one == csv->count - 1))
        return true;
    gr_tally tally;
    bool ok = gr_tally_words(&tally, self, source, NULL, csv->count, GR_SAME_KEY);
    *counts = tally.count == csv->count;
    gr_tally_free(&tally);
    return ok;
}

static bool leave_out(gr_column *column, gr_column_kind kind, const char *reason) {
    column->kind = kind;
    column->reason = reason;
    return true;
}

static bool are_few(const gr_tally *tally) {
    return tally->count <= FEW && 2 * tally->count <= tally->filled;
}

static bool fits(const char *cell, const profile *p, bool as_date) {
    gr_number number;
    if (gr_is_gap_among_numbers(cell))
        return true;
    if (as_date)
        return gr_parse_date(cell, &(gr_date){0});
    return gr_parse_number(cell, &number) &&
           (p->in_unit > p->numbers ? strcasecmp(number.unit, p->unit) == 0
                                    : !number.unit_is_word || !p->worded);
}

// A few words among many numbers or dates are slips, or mean something that only the user knows.
// Taken for categories or for text, the column would be lost.
static bool check_for_slips(const gr_sheet *self, int64_t source, const profile *p,
                            const gr_tally *tally) {
    int64_t numbers = p->in_unit > p->numbers ? p->in_unit : p->numbers, kinds = 0, row = -1;
    bool as_date = p->dates > numbers;
    int64_t odd = p->filled - (as_date ? p->dates : numbers);
    if (2 * odd > p->filled || (are_few(tally) && odd >= SLIPS))
        return true;
    for (const gr_word *word = tally->words; word < tally->words + tally->count; word++) {
        if (!fits(word->text, p, as_date)) {
            kinds++;
            row = row < 0 || word->row < row ? word->row : row;
        }
    }
    if (row < 0 || (kinds > SLIPS && 10 * odd > p->filled && p->numbers + p->worded < p->filled))
        return true;
    return gr_csv_blame(&self->csv, row, source, self->error,
                        "\"%.40s\" is not a %s like the column's others; mend it, leave it empty, "
                        "or --ignore the column",
                        self->csv.rows[row].cells[source], as_date ? "date" : "number");
}

static bool guess_from_tally(const gr_sheet *self, int64_t source, const profile *p,
                             const gr_tally *tally) {
    gr_column *column = &self->schema->columns[source];
    const char *name = name_of(&self->csv, source);
    bool is_numeric = p->numbers == p->filled, all_differ = tally->count == tally->filled;
    if (is_named_id(name) && (is_numeric ? !are_few(tally) : 2 * tally->count > tally->filled))
        return leave_out(column, is_numeric ? GR_COLUMN_IDLE : GR_COLUMN_LEFT_OUT,
                         "it is an identifier");
    if (is_numeric)
        return true;
    if (!is_named_id(name) && !may_be_named_id(name) && !check_for_slips(self, source, p, tally))
        return false;
    if ((all_differ && tally->count > SLIPS) ||
        (tally->count > FEW && 2 * tally->count > tally->filled))
        return leave_out(column, GR_COLUMN_LEFT_OUT,
                         2 * (p->numbers + p->worded) > p->filled
                             ? "it mixes numbers with text, and most of it differs"
                             : "it is free text or an identifier");
    column->kind = GR_COLUMN_CATEGORY;
    return true;
}

bool gr_guess_feature(const gr_sheet *self, int64_t column) {
    const gr_csv *csv = &self->csv;
    gr_column *c = &self->schema->columns[column];
    profile p = profile_of(csv, column);
    if (p.filled == 0)
        return leave_out(c, GR_COLUMN_LEFT_OUT, "it is empty");
    if (p.dates == p.filled || is_boolean(&p)) {
        bool is_tick = p.truths == p.filled && p.trues % p.filled == 0; // one word, or nothing
        c->kind = p.dates ? GR_COLUMN_DATE : is_tick ? GR_COLUMN_CATEGORY : GR_COLUMN_BOOLEAN;
        return true;
    }
    if (p.numbers == p.filled && !(p.wholes == p.filled && is_named_id(name_of(csv, column)))) {
        bool counts = false;
        return counts_rows(self, column, &p, &counts) &&
               (!counts || leave_out(c, GR_COLUMN_IDLE, gr_counts_rows));
    }
    gr_tally tally;
    bool ok = gr_tally_words(&tally, self, column, NULL, csv->count, GR_SAME_KEY) &&
              guess_from_tally(self, column, &p, &tally);
    gr_tally_free(&tally);
    return ok;
}

// ---- The label

// Beyond a few, whole numbers are classes if they run from 0 or 1 with none left out, and are named
// so or are about equally common.
static bool are_codes(const gr_sheet *self, const profile *p, const gr_tally *tally) {
    int64_t rarest = tally->filled, commonest = 0;
    for (int64_t i = 0; i < tally->count; i++) {
        rarest = tally->words[i].count < rarest ? tally->words[i].count : rarest;
        commonest = tally->words[i].count > commonest ? tally->words[i].count : commonest;
    }
    gr_key name = last_word_of(name_of(&self->csv, self->schema->label));
    return (p->least == 0 || p->least == 1) && p->most - p->least + 1 == (double)tally->count &&
           2 * tally->count <= tally->filled &&
           (gr_is_one_of(name.text, "label|class|category|id|") ||
            (rarest >= 5 && commonest <= 2 * rarest));
}

bool gr_guess_label(const gr_sheet *self, bool *has_truths) {
    int64_t label = self->schema->label;
    profile p = profile_of(&self->csv, label);
    bool regress = self->task == GR_REGRESS, ok = true;
    *has_truths = is_boolean(&p);
    if (!self->task && 2 * (p.numbers + p.worded) > p.filled) {
        gr_tally tally;
        ok = gr_tally_words(&tally, self, label, NULL, self->csv.count, GR_SAME_KEY);
        if (p.numbers == p.filled && p.wholes == p.filled)
            regress = tally.count > 2 && !are_few(&tally) && !are_codes(self, &p, &tally);
        else if (p.numbers == p.filled)
            regress = tally.count > 2 && !(*p.unit && are_few(&tally)); // 3G, 4G and 5G
        else if (ok && tally.count > FEW)
            ok = check_for_slips(self, label, &p, &tally);
        gr_tally_free(&tally);
    }
    self->schema->columns[label].kind = regress ? GR_COLUMN_NUMBER : GR_COLUMN_CATEGORY;
    return ok;
}
