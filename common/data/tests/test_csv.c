// CSV files as people save them, and those that must be refused.
#include "base/testing.h"
#include "data/csv.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static gr_csv table;
static gr_error error;
static double values[16];

// All columns but the last are read as numbers, one after another.
static bool read_bytes(const char *bytes, size_t count, gr_csv_hints hints) {
    char path[32];
    snprintf(path, sizeof path, "table-%d.csv", (int)getpid());
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fwrite(bytes, 1, count, file);
    fclose(file);
    gr_csv_free(&table);
    error = (gr_error){0};
    char mark = hints.has_decimal_comma == GR_CSV_YES ? ',' : '.';
    bool done = gr_csv_read(&table, path, &hints, &error) &&
                (hints.has_decimal_comma || gr_csv_decimal_mark(&table, (int64_t[]){0, 1, 2, 3},
                                                                table.width - 1, &mark, &error));
    for (int64_t i = 0; done && i < table.width - 1; i++)
        done = gr_csv_numbers(&table, i, mark, (char[GR_UNIT_SIZE]){""}, values + i * table.count,
                              &error);
    unlink(path);
    return done;
}

static bool read_text(const char *text) {
    return read_bytes(text, strlen(text), (gr_csv_hints){0});
}

static void assert_table(bool done, const char *text) {
    if (!done)
        fail_msg("%s\n%s", error.message, text);
    assert_int_equal(table.count, 2);
    assert_int_equal(table.width, 3);
    assert_memory_equal(values, ((double[]){1.5, 0.25, -2, 1200}), sizeof(double[4]));
    assert_string_equal(table.rows[0].cells[2], "a b");
    assert_string_equal(table.rows[1].cells[2], "é");
    assert_true(!table.header || gr_csv_find(&table, "Y") == 1);
    assert_true(!table.header == !strchr(text, 'y'));
}

TEST(every_spelling_gives_the_same_table) {
    static const char *const texts[] = {
        "x,y,kind\n1.5,-2,a b\n0.25,1200,é\n",
        "1.5,-2,a b\n.25,1.2e3,é",
        "\xEF\xBB\xBFx,y,kind\r\n1.5,-2,a b\r\n0.25,+1200,é\r\n",
        "x,y,kind\r1.5,-2,a b\r0.25,1200,é\r",
        "x;y;kind\n1,5;-2;a b\n0,25;1.200;é\n",
        "1,5;\u22122;a b\n0,25;1 200,0;é\n",
        "x\ty\tkind\n1,5\t-2\ta b\n0,25\t1200\té\n",
        "\"x, \"\"cm\"\"\",\"y\",\"a\nb\"\n\"1,5\",\"-2\",\"a b\"\n\"0,25\",\"1200\",\"é\"\n",
        "x, y, kind \n 1.5 , -2, \"a b\" \n0.25\xC2\xA0,\"1,200\",é\n",
        "\n\nx,y,kind\n\n1.5,-2,a b\n,,\n0.25,1200,é\n  \n,,\n",
        "Measured in May\n\nx,y,kind\n1.5,-2,a b\n0.25,1200,é\n",
        "Measured; in 2024;;\n;;\nx;y;kind\n1,5;-2;a b\n0,25;1200;é\n",
        "Site,north\nx,y,kind\n1.5,-2,a b\n0.25,1200,é\n",
        "Measured\n1.5,-2,a b\n0.25,1200,é\n",
        "sep=|\nx|y|kind\n1.5|-2|a b\n0.25|1200|é\n",
        ",x,y,kind\n0,1.5,-2,a b\n1,0.25,1200,é\n",
        "x,y,kind,,\n1.5,-2,a b,,\n0.25,1200,é,,\n",
        "x|y|kind\n1,5|-2|a b\n0,25|1200|é\n",
        "x,y,kind\t\n1.5,-2,a b\t\n0.25,1200,é\t\n",
        "x,y,kind\n$1.50,(2),a b\n$0.25,1200,é\n",
        "2024,,\nx,y,kind\ncm,(m/s2),\n1.5,-2,a b\n0.25,1200,é\n",
        "x,y,kind\n1.5,-2,a b\nx,y,kind\n0.25,1200,é\n",
        "x,y,kind\n1.5,-2,a b\n0.25,1200,é\n\nTotal,1198,\n",
        "x,y,kind\n1.5,-2,a b\n0.25,1200,é\nSource: the pier,,\n",
    };
    for (size_t i = 0; i < GR_COUNT(texts); i++)
        assert_table(read_text(texts[i]), texts[i]);

    const char latin[] = "x,y,k\r\n1.5,-2,a b\r\n0.25,1200,\xE9\r\n";
    for (int big = 0; big < 2; big++) {
        char wide[2 * sizeof latin] = {big ? '\xFE' : '\xFF', big ? '\xFF' : '\xFE'};
        for (size_t i = 0; latin[i]; i++)
            wide[2 + 2 * i + (size_t)big] = latin[i];
        assert_table(read_bytes(wide, sizeof wide, (gr_csv_hints){0}), latin);
    }
}

TEST(a_fault_is_named_by_its_place) {
    static const char *const cases[][2] = {
        {"", "it is empty"},
        {"x,y,k\n", "no rows of data"},
        {"x,y,k\n1,2,a\n\nNaN,0x10,b\n", "row 4, column 2 (y): \"0x10\" is not a number"},
        {"x,y,k\n1,$2,a\n3,€4,b\n", "row 3, column 2 (y): €4 is not in $"},
        {"x,y,k\n1,20%,a\n3,0.4,b\n", "0.4 could be a percentage or a fraction"},
        {"x,y,k\n1,2,\"a\n3,4,\"b\"\n", "row 2, column 3: its quote is never closed"},
        {"x,y,k\n1,1e99,a\n", "1e99 is too large"},
        {"x,y,k\n1,2,a\n3,b\n4,5,c\n", "row 3 has 2 columns, where others have 3"},
        {"x,y,k\n1,2,a\n3,5,4,b\n", "row 3 has 4 columns"},
        {"x,y,k\n1,\"2,a\n3,4,b\n", "row 2, column 2: its quote is never closed"},
        {"x;y;k\n1,234;2;a\n3;4;b\n",
         "row 2, column 1 (x): 1,234 could be a fraction or thousands"},
        {"x;y;k\n1.234;2;a\n3;4;b\n", "--decimal"},
        {"x;y;k\n1.5;2;a\n3;4,5;b\n",
         "row 3, column 2 (y): 4,5 has a decimal comma, but 1.5 in row 2"},
        {"1,2o,a\n3,4,b\n5,6,a\n", "row 1, column 2: with \"2o\" there, the row could be a header"},
        {"0,1,kind\n3,4,b\n5,6,a\n", "--header"},
        {"x,y,k\n1,2,\xE9\n", "line 2 is not UTF-8"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        assert_false(read_text(cases[i][0]));
        assert_contains(error.message, cases[i][1]);
    }
}

TEST(a_hint_settles_what_is_ambiguous) {
    const char text[] = "0;1;kind\n1,234;2;a\n";
    gr_csv_hints hints = {.has_header = GR_CSV_YES, .has_decimal_comma = GR_CSV_YES};
    assert_true(read_bytes(text, strlen(text), hints) && table.count == 1 && values[0] == 1.234);
    hints.has_decimal_comma = GR_CSV_NO;
    assert_true(read_bytes(text, strlen(text), hints) && table.count == 1 && values[0] == 1234);
    hints.has_header = GR_CSV_NO;
    assert_true(read_bytes(text, strlen(text), hints) && table.count == 2 && values[2] == 1);
    assert_true(read_text("x,k\n1.234,a\n") && values[0] == 1.234);
}

TEST(data_is_not_taken_for_its_margins) {
    assert_true(read_text("1,NA,a;b\n3,4,c\n5,6,a;b\n") && !table.header && isnan(values[3]));
    assert_true(read_text("x,y,k\n1,2,a\n2,3,b\n4,5,a\n7,10,Yhteensä\n") && table.count == 3);
    assert_true(read_text("x,y,k\n1,2,a\n2,3,b\n4,5,a\n7,11,b\n") && table.count == 4);
    assert_true(read_text("x,k\n1,a\n,\n\n,\n2,b\n") && table.rows[1].empty_before == 2);
    assert_true(read_text("x,k\n1,a;b\n2,c;d\n3,a;b\n") && table.separator == ',');
    assert_true(read_text("x,k\n\"$1,200\",a\n") && values[0] == 1200);
}

int main(void) {
    int failed = RUN_TESTS();
    gr_csv_free(&table);
    return failed;
}
