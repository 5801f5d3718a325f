// The graph as Graphviz DOT.
#include "fixture.h"

#include <stdio.h>
#include <string.h>

static const char *draw(gr_value root, const gr_value_name *names, size_t count) {
    static char text[4096];
    assert_int_equal(gr_value_write_dot(root, names, count, "test.dot"), GR_OK);
    FILE *file = fopen("test.dot", "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    remove("test.dot");
    return text;
}

WITH_TAPE(draws_what_the_root_uses) {
    gr_value x = gr_value_new(*state, 1.5), w = gr_value_new(*state, -4);
    gr_value_tanh(x);
    gr_value y = gr_value_mul(x, w);
    gr_value_backward(y);
    const char *text = draw(y, (gr_value_name[]){{x, "x"}, {y, "y"}}, 2);
    assert_contains(text, "n0 [label=\"x\\ndata 1.5\\ngrad -4\"");
    assert_contains(text, "n1 [label=\"leaf\\ndata -4\\ngrad 1.5\"");
    assert_contains(text, "n3 [label=\"y = mul\\ndata -6\\ngrad 1\"");
    assert_contains(text, "n0 -> n3 [label=\"-4\"]");
    assert_contains(text, "n1 -> n3 [label=\"1.5\"]");
    assert_null(strstr(text, "tanh"));
}

WITH_TAPE(names_are_escaped) {
    gr_value x = gr_value_new(*state, 1);
    const char *text = draw(x, &(gr_value_name){x, "\"é\"\n&lt;\xFF\\"}, 1);
    assert_contains(text, "label=\"\\\"é\\\"\\n&amp;lt;\xEF\xBF\xBD\\\\\\ndata 1");
}

WITH_TAPE(failures_stick_to_the_tape) {
    gr_value x = gr_value_new(*state, 1);
    assert_int_equal(gr_value_write_dot(x, NULL, 0, "missing/test.dot"), GR_IO);
    assert_failed(*state, GR_IO, "'missing/test.dot': No such file");
    assert_int_equal(gr_value_write_dot(x, &(gr_value_name){{0}, "y"}, 1, "test.dot"), GR_INVALID);
    assert_failed(*state, GR_INVALID, "write_dot: a value was never made");
}
