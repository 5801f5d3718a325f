// Each line is one cell, for the readers of numbers, dates and words.
#include "base/alloc.h"
#include "base/text.h"
#include "data/cells.h"
#include "fuzz/fuzz.h"

#include <locale.h>
#include <math.h>
#include <string.h>

static bool check_cell(const char *cell) {
    gr_number number;
    gr_date date;
    bool is_number = gr_parse_number(cell, &number), is_date = gr_parse_date(cell, &date);
    GR_HOLDS(is_number == (!isnan(number.with_point) || !isnan(number.with_comma)));
    GR_HOLDS(strlen(number.unit) < GR_UNIT_SIZE && strstr(cell, number.unit));
    GR_HOLDS(!is_date || fabs(fmin(date.day_first, date.month_first)) < 366.0 * 10000);
    GR_HOLDS(!(is_number || is_date) || (strlen(cell) <= GR_LONGEST_VALUE && !gr_is_gap(cell)));

    // What the C library reads as a decimal number has the same value here.
    double plain;
    if (is_number && !cell[strspn(cell, "0123456789.eE+-")] && gr_parse_decimal(cell, &plain))
        GR_HOLDS(number.with_point == plain);

    gr_key key = gr_key_of(cell);
    GR_HOLDS(strlen(key.text) < GR_KEY_SIZE);
    GR_HOLDS(gr_valid_length(cell) < strlen(cell) || !key.text[gr_valid_length(key.text)]);
    return is_number || is_date;
}

bool gr_fuzz_one(const char *input, size_t size) {
    (void)size;
    setlocale(LC_CTYPE, "C.UTF-8");
    char *text = gr_copy_string(input), *rest = NULL;
    bool accepted = false;
    GR_HOLDS(text);
    for (char *cell = strtok_r(text, "\n", &rest); cell; cell = strtok_r(NULL, "\n", &rest))
        accepted |= check_cell(cell);
    gr_free(text);
    return accepted;
}
