// How to use this file
//
// Build it with `cc -O2 FILE -o model`. It reads a sample from each line of its input, and
// prints each one's class or value. The cells stand between commas, semicolons, tabs, bars or
// spaces. If the first line is a header, the columns are found by name. Otherwise they are those of
// model_columns, or all those of the table but its label, in their order.
//
// With -DMODEL_NO_MAIN, call these two from your own program instead.
#include <locale.h>

#ifdef TARGET_MEAN
typedef double model_answer; // the value
#else
typedef int model_answer; // a place in model_classes
#endif

// Takes the features in the order of model_columns: numbers in the data's own units, NAN for a gap,
// and for any other cell what model_read makes of it.
model_answer model_predict(const double *features);

// Sets `*value` from a cell of that feature. Returns NULL, or what is wrong with the cell.
const char *model_read(long feature, const char *cell, double *value);

static void scale_features(const double *features, float *inputs) {
    long input = 0;
    for (long i = 0; i < FEATURES; i++) {
        const struct feature *about = &all_features[i];
        for (long j = 0; j < about->inputs; j++, input++) {
            double x = about->kind == CATEGORY ? features[i] == (double)j : features[i];
            inputs[input] = about->kind == IDLE || isnan(features[i])
                                ? 0
                                : (float)((x - means[input]) / spreads[input]);
        }
    }
}

model_answer model_predict(const double *features) {
    float first[WIDEST], second[WIDEST], *in = first, *out = second;
    const float *weights = parameters;
    scale_features(features, in);

    for (int layer = 0; layer < LAYERS; layer++) {
        long inputs = widths[layer], outputs = widths[layer + 1];
        const float *biases = weights + outputs * inputs;
        for (long j = 0; j < outputs; j++, weights += inputs) {
            double sum = biases[j];
            for (long i = 0; i < inputs; i++)
                sum += (double)weights[i] * in[i];
            out[j] = sum > 0 || layer == LAYERS - 1 ? (float)sum : 0;
        }
        weights += outputs;
        float *written = out;
        out = in;
        in = written;
    }

#ifdef TARGET_MEAN
    return in[0] * TARGET_SPREAD + TARGET_MEAN;
#else
    int best = 0;
    for (int j = 1; j < widths[LAYERS]; j++)
        best = in[j] > in[best] ? j : best;
    return best;
#endif
}

static double read_category(const struct feature *about, const char *cell) {
    const char *const *names = categories + about->first_category;
    for (long j = 0; j < about->inputs; j++)
        if (strcmp(names[j], cell) == 0)
            return (double)j;
    gr_key key = gr_key_of(gr_is_gap(cell) ? "" : cell);
    for (long j = 0; j < about->inputs; j++)
        if (strcmp(gr_key_of(names[j]).text, key.text) == 0)
            return (double)j;
    return NAN;
}

static const char *read_date(const struct feature *about, const char *cell, double *value) {
    gr_date date;
    if (!gr_parse_date(cell, &date))
        return "is not a date";
    bool day_first = about->day_first < 0 ? isnan(date.month_first) : about->day_first;
    double other = day_first ? date.month_first : date.day_first;
    *value = day_first ? date.day_first : date.month_first;
    if (isnan(*value) || (about->day_first < 0 && !isnan(other) && other != *value))
        return "leaves the order of day and month in doubt; write it as 2024-01-31";
    return NULL;
}

static const char *read_number(const struct feature *about, const char *cell, double *value) {
    gr_number number;
    if (!gr_parse_number(cell, &number))
        return "is not a number";
    *value = isnan(number.with_point) ? number.with_comma : number.with_point;
    if (strchr(cell, ',') && !isnan(number.with_comma) && number.with_comma != *value)
        return "could be a fraction or thousands; write it with no comma";
    if (*number.unit && strcmp(gr_key_of(number.unit).text, gr_key_of(about->unit).text) != 0)
        return "has another unit than in training";
    return fabs(*value) < 3.4e38 ? NULL : "is too large";
}

const char *model_read(long feature, const char *cell, double *value) {
    const struct feature *about = &all_features[feature];
    *value = about->kind == CATEGORY ? read_category(about, cell) : NAN;
    if (about->kind == CATEGORY || about->kind == IDLE || gr_is_gap_among_numbers(cell))
        return NULL;
    if (about->kind != BOOLEAN)
        return (about->kind == DATE ? read_date : read_number)(about, cell, value);
    gr_key key = gr_key_of(cell);
    if (gr_truth_of(cell) >= 0 || gr_is_one_of(key.text, "0|1|"))
        *value = gr_truth_of(cell) == 1 || *key.text == '1';
    return NULL;
}

#ifndef MODEL_NO_MAIN
enum { MOST_CELLS = COLUMNS + 1000, LONGEST_ROW = 64 * COLUMNS + (1 << 20) };

static char row_text[LONGEST_ROW + 1], cell_text[LONGEST_ROW + 2], *row_cells[MOST_CELLS];
static long line_number, cell_of[FEATURES];

// A row may go on for several lines, within quotes. Returns false at the end of the input.
static bool read_row(void) {
    long length = 0;
    bool quoted = false;
    int c;
    line_number++;
    while ((c = getchar()) != EOF && (c != '\n' || quoted)) {
        if (length == LONGEST_ROW || c == 0) {
            fprintf(stderr, "line %ld is too long, or is not UTF-8 text\n", line_number);
            exit(1);
        }
        quoted ^= c == '"' && (quoted || length == 0 || strchr(",;\t| \"", row_text[length - 1]));
        line_number += c == '\n';
        if (c != '\r')
            row_text[length++] = (char)c;
    }
    row_text[length] = '\0';
    return c != EOF || length > 0;
}

// Returns the number of cells.
static long split_row(const char *separators) {
    const char *at = row_text + (strncmp(row_text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    const char *blanks = strcmp(separators, "\t") == 0 ? " " : " \t";
    char *to = cell_text;
    for (long count = 0; count < MOST_CELLS;) {
        char *start = row_cells[count++] = to;
        at += strspn(at, blanks);
        if (*at == '"')
            for (at++; *at && (*at != '"' || *++at == '"');)
                *to++ = *at++;
        while (*at && !strchr(separators, *at))
            *to++ = *at++;
        while (to > start && strchr(blanks, to[-1]))
            to--;
        *to++ = '\0';
        at += strspn(at, blanks);
        if (!*at)
            return count;
        at += strchr(separators, *at) != NULL;
    }
    return MOST_CELLS + 1;
}

// A row that has most of the names is a header.
static bool find_names(long count) {
    long found = 0;
    for (long i = 0; i < FEATURES && count <= MOST_CELLS && model_columns[0]; i++) {
        gr_key wanted = gr_key_of_name(model_columns[i]);
        cell_of[i] = -1;
        for (long j = 0; j < count; j++)
            if (strcmp(row_cells[j], model_columns[i]) == 0 ||
                (cell_of[i] < 0 && strcmp(gr_key_of_name(row_cells[j]).text, wanted.text) == 0))
                cell_of[i] = j;
        // Names such as 0, 1 and 2 could be data.
        found += cell_of[i] >= 0 && !gr_parse_number(model_columns[i], &(gr_number){0, 0, "", 0});
    }
    return 2 * found > (count < FEATURES ? count : FEATURES);
}

static bool check_header(void) {
    for (long i = 0; i < FEATURES; i++) {
        if (cell_of[i] < 0 && all_features[i].kind != IDLE) {
            fputs("the header lacks the column ", stderr);
            gr_write_cell(stderr, model_columns[i]);
            fputc('\n', stderr);
            return false;
        }
    }
    return true;
}

static bool find_places(long count) {
    for (long i = 0; i < FEATURES; i++)
        cell_of[i] = count == FEATURES ? i : all_features[i].column;
    return count == FEATURES || count == COLUMNS;
}

// The first that `fit`, or NULL.
static const char *find_separators(bool (*fit)(long count)) {
    static const char *const choices[] = {";", "\t", ",", "|", ",; \t"};
    for (int i = 0; i < 5; i++) {
        long count = split_row(choices[i]);
        if (fit(count) && (count > 1 || FEATURES == 1))
            return choices[i];
    }
    return NULL;
}

static bool answer_row(long *gaps) {
    static double features[FEATURES];
    for (long i = 0; i < FEATURES; i++) {
        const char *wrong =
            model_read(i, cell_of[i] < 0 ? "" : row_cells[cell_of[i]], &features[i]);
        if (wrong) {
            fprintf(stderr, "line %ld, column %ld: it %s\n", line_number, cell_of[i] + 1, wrong);
            return false;
        }
        *gaps += isnan(features[i]) && all_features[i].kind != IDLE;
    }
#ifdef TARGET_MEAN
    printf("%.9g", model_predict(features));
#else
    gr_write_cell(stdout, model_classes[model_predict(features)]);
#endif
    return true;
}

int main(void) {
    const char *named = NULL; // the header's separators
    long width = 0, gaps = 0;
    setlocale(LC_CTYPE, "C.UTF-8");
    for (bool first = true; read_row();) {
        if (!row_text[strspn(row_text, " \t")])
            continue;
        bool is_header = first && (named = find_separators(find_names));
        first = false;
        if (is_header) {
            width = split_row(named);
            if (!check_header())
                return 1;
            continue;
        }
        if (!row_text[strspn(row_text, " \t,;|\"")]) {
            gr_write_cell(stdout, "");
        } else if (named ? split_row(named) != width : !find_separators(find_places)) {
            fprintf(stderr, "line %ld: expected %ld cells and nothing else\n", line_number,
                    named ? width : (long)FEATURES);
            return 1;
        } else if (!answer_row(&gaps)) {
            return 1;
        }
        putchar('\n');
    }
    if (gaps)
        fprintf(stderr, "note: gaps, and categories never seen in training, were filled: %ld\n",
                gaps);
    return 0;
}
#endif
