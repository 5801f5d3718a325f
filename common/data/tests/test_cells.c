// Single cells: numbers, dates and words as people spell them.
#include "base/testing.h"
#include "data/cells.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void assert_reading(const char *cell, double got, double expected) {
    if (isnan(expected) ? !isnan(got) : !(fabs(got - expected) <= 1e-15 * fabs(expected)))
        fail_msg("\"%s\" gave %.17g, not %.17g", cell, got, expected);
}

TEST(a_number_has_a_reading_for_each_mark) {
    static const struct {
        const char *cell;
        double point, comma;
        const char *unit;
    } cases[] = {
        {"12", 12, 12, ""},
        {"+.5", 0.5, NAN, ""},
        {"\u22121,5", NAN, -1.5, ""},
        {"1,234", 1234, 1.234, ""},
        {"0,123", NAN, 0.123, ""},
        {"1.234.567,5", NAN, 1234567.5, ""},
        {"1\u00A0234,5", NAN, 1234.5, ""},
        {"1'234.5", 1234.5, NAN, ""},
        {"1,23,456", 123456, NAN, ""},
        {"1.5E-3", 0.0015, NAN, ""},
        {"45%", 45, 45, "%"},
        {"4,5 %", NAN, 4.5, "%"},
        {"-$1,200.50", -1200.5, NAN, "$"},
        {"$ (3.50)", -3.5, NAN, "$"},
        {"3,50 €", NAN, 3.5, "€"},
        {"12.5-", -12.5, NAN, ""},
        {"21 °C", 21, 21, "°C"},
        {"", NAN, NAN, ""},
        {"$", NAN, NAN, ""},
        {"inf", NAN, NAN, ""},
        {"0x10", NAN, NAN, ""},
        {"1-2", NAN, NAN, ""},
        {"(3", NAN, NAN, ""},
        {"12 34", NAN, NAN, ""},
        {"1,2,3", NAN, NAN, ""},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_number number;
        bool is_number = gr_parse_number(cases[i].cell, &number);
        assert_reading(cases[i].cell, number.with_point, cases[i].point);
        assert_reading(cases[i].cell, number.with_comma, cases[i].comma);
        assert_string_equal(number.unit, cases[i].unit);
        assert_int_equal(is_number, !isnan(cases[i].point) || !isnan(cases[i].comma));
    }
}

TEST(a_date_has_a_reading_for_each_order) {
    enum { JANUARY_31 = 19753 }; // of 2024
    static const struct {
        const char *cell;
        double day_first, month_first;
    } cases[] = {
        {"1970-01-01", 0, 0},
        {"1900-03-01", -25508, -25508},
        {"2024/1/31", JANUARY_31, JANUARY_31},
        {"20240131", JANUARY_31, JANUARY_31},
        {"31/01/2024", JANUARY_31, NAN},
        {"1/31/24", NAN, JANUARY_31},
        {"01/02/2024", JANUARY_31 + 1, JANUARY_31 - 29},
        {"01.02.2024", JANUARY_31 + 1, JANUARY_31 + 1},
        {"31-JAN-24", JANUARY_31, JANUARY_31},
        {"January 31st, 2024", JANUARY_31, JANUARY_31},
        {"2024-02", JANUARY_31 + 1, JANUARY_31 + 1},
        {"Feb 2024", JANUARY_31 + 1, JANUARY_31 + 1},
        {"2024-02-29", JANUARY_31 + 29, JANUARY_31 + 29},
        {"2024-01-31T18:00:00.000Z", JANUARY_31 + 0.75, JANUARY_31 + 0.75},
        {"2024-01-31 23:30+05:30", JANUARY_31 + 0.75, JANUARY_31 + 0.75},
        {"Wed, 31 Jan 2024 13:00:00 -0500", JANUARY_31 + 0.75, JANUARY_31 + 0.75},
        {"1/31/2024 6:00 PM", NAN, JANUARY_31 + 0.75},
        {"12:00 am", 0, 0},
        {"2023-02-29", NAN, NAN},
        {"13/13/2024", NAN, NAN},
        {"24-01-31", NAN, NAN},
        {"1.2.10", NAN, NAN},
        {"2024", NAN, NAN},
        {"May", NAN, NAN},
        {"2024-01-31 25:00", NAN, NAN},
        {"2024-01-31 or so", NAN, NAN},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_date date;
        gr_parse_date(cases[i].cell, &date);
        assert_reading(cases[i].cell, date.day_first, cases[i].day_first);
        assert_reading(cases[i].cell, date.month_first, cases[i].month_first);
    }
}

TEST(spellings_share_a_key) {
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    static const char *const same[][2] = {{"Setosa", "SETOSA"}, {"ÉTÉ", "été."},   {"1", "1.0"},
                                          {"a\u00A0 b", "A B"}, {"ｔｕｇ", "tug"}, {"0,50", ".5"}};
    static const char *const different[][2] = {
        {"A+", "A-"}, {"1-", "-1"}, {"5%", "5"}, {"12345678901234567", "12345678901234568"}};
    for (size_t i = 0; i < GR_COUNT(same); i++)
        assert_string_equal(gr_key_of(same[i][0]).text, gr_key_of(same[i][1]).text);
    for (size_t i = 0; i < GR_COUNT(different); i++)
        assert_string_not_equal(gr_key_of(different[i][0]).text, gr_key_of(different[i][1]).text);
    assert_string_equal(gr_key_of_name("Body Mass").text, gr_key_of_name("body_mass").text);

    char text[2 * GR_KEY_SIZE] = "";
    memset(text, 'a', sizeof text - 1);
    gr_key first = gr_key_of(text);
    text[sizeof text - 2] = 'b';
    assert_string_not_equal(first.text, gr_key_of(text).text);

    assert_true(gr_is_gap("N/A") && gr_is_gap("#DIV/0!") && !gr_is_gap("none") && !gr_is_gap("n"));
    assert_true(gr_is_gap_among_numbers("-") && !gr_is_gap("na|n/a"));
    assert_true(gr_truth_of("Yes") == 1 && gr_truth_of("FALSE") == 0 && gr_truth_of("yet") == -1);
}

TEST(a_written_cell_stays_text) {
    static const char *const cases[][2] = {
        {"tug", "tug"},    {"-1.5", "-1.5"},        {"+", "+"},
        {"=1+1", "'=1+1"}, {"@a,b", "\"'@a,b\""},   {"a \"b\"", "\"a \"\"b\"\"\""},
        {"a\nb", "a\\nb"}, {"\033[2J", "\\x1b[2J"}, {"\xC2\x9B", "\\x9b"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        char written[32] = "";
        FILE *out = fmemopen(written, sizeof written, "w");
        assert_non_null(out);
        gr_write_cell(out, cases[i][0]);
        fclose(out);
        assert_string_equal(written, cases[i][1]);
    }
}
