// SVG plots. With the argument `comma`, the same tests under a locale with a decimal comma.
#include "base/svg.h"
#include "base/testing.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *path = "plot.svg";

static const char *take_file(void) {
    static char text[1 << 16];
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    remove(path);
    assert_contains(text, "</svg>");
    assert_null(strstr(text, "nan"));
    assert_null(strstr(text, "inf"));
    assert_null(strchr(text, ','));
    return text;
}

static const char *chart(const char *title, gr_svg_series series) {
    gr_error error = {0};
    assert_true(gr_svg_line_chart(path, (gr_svg_labels){.title = title}, &series, 1, &error));
    return take_file();
}

TEST(a_line_spans_its_axes) {
    const char *text =
        chart(NULL, (gr_svg_series){"loss", (double[]){0, 5, 10}, (double[]){1, 0.5, 0}, 3});
    assert_contains(text, "d='M96.73 54h0L344 194L591.3 334'");
    assert_contains(text, "y='278' dy='4' text-anchor='end'>0.2<");
    assert_contains(text, ">loss<");
}

TEST(values_that_are_not_finite_leave_gaps) {
    const char *text = chart(NULL, (gr_svg_series){.y = (double[]){1, NAN, 0.5, INFINITY, 0}, 5});
    assert_contains(text, "d='M96.73 54h0M344 194h0M591.3 334h0'");
}

TEST(any_range_has_an_axis) {
    assert_contains(chart(NULL, (gr_svg_series){0}), "d=''");
    const double levels[] = {0, 3, -1e300, 5e-324};
    for (size_t i = 0; i < GR_COUNT(levels); i++)
        assert_contains(chart(NULL, (gr_svg_series){.y = &levels[i], 1}), "d='M344 194h0'");
    assert_contains(chart(NULL, (gr_svg_series){.y = (double[]){-1e307, 1e307}, 2}), "L591.3 54'");
}

TEST(text_is_escaped) {
    assert_contains(chart("<é> & €🙂", (gr_svg_series){0}), ">&#60;é&#62; &#38; €🙂<");
    assert_contains(chart("caf\xE9 \x01", (gr_svg_series){0}), ">caf� �<"); // Latin-1, a control
    assert_contains(chart("\xED\xA0\x80 \xE2\x82", (gr_svg_series){0}),
                    ">��� ��<"); // a surrogate, cut
}

static int in_top_right(void *context, double x, double y) {
    (void)context;
    return x > 0.5 && y > 0.5;
}

TEST(a_map_colours_each_place_by_its_class) {
    gr_error error = {0};
    gr_svg_point points[] = {{0, 0, 0}, {1, 1, 1}, {NAN, 0, -1}};
    assert_true(gr_svg_class_map(path, (gr_svg_labels){0}, points, 3, in_top_right, NULL, &error));
    const char *text = take_file();
    assert_contains(text, "M72 40H344v4H72' fill='#0072b2'");
    assert_contains(text, "M344 40H616v4H344' fill='#d55e00'");
    assert_contains(text, "M72 344H616v4H72' fill='#0072b2'");
    assert_contains(text, "cx='591.3' cy='54' r='4' fill='#d55e00'");
}

TEST(a_bad_path_is_named) {
    gr_error error = {0};
    assert_false(gr_svg_line_chart("missing/plot.svg", (gr_svg_labels){0}, NULL, 0, &error));
    assert_contains(error.message, "'missing/plot.svg': No such file");
}

int main(int argc, char **argv) {
    if (argc > 1) {
        path = "plot-comma.svg";
        if (!setlocale(LC_NUMERIC, argv[1]) || localeconv()->decimal_point[0] != ',') {
            puts("skipped: localedef could not make a locale with a decimal comma");
            return GR_TEST_SKIPPED;
        }
    }
    return RUN_TESTS();
}
