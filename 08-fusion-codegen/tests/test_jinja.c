// The interpreter for chat templates: what it renders, what it refuses, and its limits.
#include "base/testing.h"
#include "faults/ledger.h"
#include "pretrained/jinja/jinja.h"

#include <string.h>
#include <time.h>

// What transformers made of each template. common/peers/make_template_cases.py wrote them.
static json_t *load_cases(void) {
    const char *path = gr_source_path(GR_SOURCE_DIR "/tests/samples/template_cases.json");
    json_t *file = json_load_file(path, 0, NULL);
    assert_true(json_array_size(json_object_get(file, "cases")) > 100);
    return file;
}

static const char *field(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void assert_renders(const char *source, const json_t *variables, const char *expected) {
    gr_string_buffer out = {0};
    gr_error error = {0};
    if (!gr_jinja_render(source, variables, &out, &error))
        fail_msg("%s\n%s", source, error.message);
    if (strcmp(out.text, expected) != 0)
        fail_msg("%s\ngives %s\nand not %s", source, out.text, expected);
    gr_string_free(&out);
}

static void assert_fails(const char *source, const json_t *variables, gr_status status,
                         const char *message) {
    gr_string_buffer out = {0};
    gr_error error = {0};
    gr_string_append(&out, "kept", 4);
    if (gr_jinja_render(source, variables, &out, &error))
        fail_msg("%s\ngives %s", source, out.text);
    assert_contains(error.message, message);
    assert_int_equal(error.status, status);
    assert_string_equal(out.text, "kept");
    gr_string_free(&out);
}

TEST(renders_and_fails_where_transformers_does) {
    json_t *file = load_cases(), *variables = json_object_get(file, "variables"), *one;
    size_t i;
    json_array_foreach (json_object_get(file, "cases"), i, one) {
        if (field(one, "text"))
            assert_renders(field(one, "template"), variables, field(one, "text"));
        else
            assert_fails(field(one, "template"), variables, GR_FORMAT, "line ");
    }
    json_decref(file);
}

TEST(a_message_stays_text) {
    const char *text = "{{ 7 * 7 }} {% if %} {# #} %s {0} \\n {{ raise_exception('x') }}";
    json_t *variables = json_pack("{ss}", "m", text);
    assert_renders("{{ m }}", variables, text);
    assert_renders("{% set a %}{{ m }}{% endset %}{{ '{}'.format('%s' % a) }}", variables, text);
    json_decref(variables);
}

TEST(an_error_gives_its_line_and_cause) {
    static const char *const cases[][2] = {
        {"a\r\n{# b\n #}{{ 1 +\n\n }}", "line 5: expected an expression, but found `}}`"},
        {"\n{% if x %}\n", "line 2: expected `endif`, but the template ends"},
        {"{% for x in y %}\n{% endif %}", "line 2: expected `endfor`, but found `endif`"},
        {"\n\n{% endfor %}", "line 3: unexpected `endfor`"},
        {"\n{{ (1 }}\n\n", "line 2: `}}` is missing"},
        {"\n{{ 'a }}\n", "line 2: a string is never closed"},
        {"\n\xff", "line 2: the template is not UTF-8"},
        {"{{ 1 }}\n{{ user.name }}", "line 2: `user` is undefined"},
        {"{{ 'a'\n+ 1\n~ 2 + none }}", "line 3: cannot apply `+` to a string and none"},
        {"{% macro f() %}\n{{ 1 // 0 }}{% endmacro %}\n{{ f() }}", "line 2: division by zero"},
        {"{{ [].append(1) }}", "line 1: cannot change a list with `append`"},
        {"\n{{ raise_exception('roles\x1b alternate') }}", "line 2: the template says: roles? alt"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++)
        assert_fails(cases[i][0], NULL, GR_FORMAT, cases[i][1]);
}

TEST(what_is_not_implemented_is_refused_by_name) {
    static const char *const cases[][2] = {
        {"{% include 'a' %}", "line 1: the tag `include` is not supported"},
        {"{% call f() %}{% endcall %}", "the tag `call`"},
        {"{% for x in [] recursive %}{% endfor %}", "`recursive`"},
        {"{% macro f() %}{{ varargs }}{% endmacro %}", "`varargs`"},
        {"{{ 'a' | wordwrap }}", "the filter `wordwrap`"},
        {"{{ [1] | map('round') | list }}", "the filter `round`"},
        {"{{ 'a' is lower }}", "the test `lower`"},
        {"{{ 'a'.zfill(3) }}", "the method `zfill`"},
        {"{{ 'ab'.find('a', 1) }}", "calling `find` with other arguments"},
        {"{{ (1).real }}", "the attribute `real`"},
        {"{{ joiner() }}", "the function `joiner`"},
        {"{{ range(*[1]) }}", "`*`"},
        {"{{ '%5d' % 1 }}", "`%5d`"},
        {"{{ '{:>3}'.format(1) }}", "`{:>3}`"},
        {"{{ strftime_now('%f') }}", "`%f`"},
        {"{{ {}.items }}", "printing the function `items`"},
        {"{{ 2 ** 64 }}", "more than 64 bits"},
        {"{% set g = [1] | select %}{{ g | list }}{{ g | list }}", "a generator twice"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++)
        assert_fails(cases[i][0], NULL, GR_UNSUPPORTED, cases[i][1]);
}

TEST(strftime_now_gives_the_local_time) {
    gr_string_buffer out = {0};
    gr_error error = {0};
    time_t times[2] = {time(NULL)};
    assert_true(gr_jinja_render("{{ strftime_now('%d %b %Y, %H%%') }}", NULL, &out, &error));
    times[1] = time(NULL);
    char texts[2][64];
    for (int i = 0; i < 2; i++)
        strftime(texts[i], sizeof texts[i], "%d %b %Y, %H%%", localtime(&times[i]));
    assert_true(strcmp(out.text, texts[0]) == 0 || strcmp(out.text, texts[1]) == 0);
    gr_string_free(&out);
}

static void assert_too_much(const char *start, const char *part, int times, const char *end,
                            const char *message) {
    gr_string_buffer source = {0};
    gr_string_printf(&source, "%s", start);
    for (int i = 0; i < times; i++)
        gr_string_append(&source, part, strlen(part));
    gr_string_printf(&source, "%s", end);
    assert_fails(source.text, NULL, GR_FORMAT, message);
    gr_string_free(&source);
}

TEST(size_and_nesting_are_limited) {
    const char *deep = "nested more than 400 deep";
    assert_too_much("", "a", GR_JINJA_MOST_SOURCE, "b", "longer than 1 MiB");
    assert_too_much("", "{% if 1 %}", 5000, "", deep);
    assert_too_much("{{ ", "not ", 5000, "1 }}", deep);
    assert_too_much("{{ ", "-", 5000, "1 }}", deep);
    assert_too_much("{{ ", "1 + ", 5000, "1 }}", deep);
    assert_too_much("{{ a", "|trim", 5000, " }}", deep);
    assert_fails("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", NULL, GR_FORMAT, deep);
    static const char *const uses[] = {"{{ n.a }}", "{{ n.a | tojson }}", "{{ n.a == n.a }}"};
    for (size_t i = 0; i < GR_COUNT(uses); i++)
        assert_too_much("{% set n = namespace(a=1) %}{% for i in range(5000) %}",
                        "{% set n.a = [n.a] %}{% endfor %}", 1, uses[i], deep);

    json_t *variables = json_object();
    for (int i = 0; i < GR_JINJA_MOST_DEPTH; i++)
        variables = json_pack("{so}", "a", variables);
    assert_fails("", variables, GR_FORMAT, deep);
    json_decref(variables);
}

TEST(steps_memory_and_output_are_limited) {
    assert_fails(
        "{% set s = 'a' * 1000 * 8000 %}{% for i in range(999) %}{{ 'b' in s }}{% endfor %}", NULL,
        GR_FORMAT, "more than 50000000 steps");
    assert_fails("{{ 'a' * 1024 * 16385 }}", NULL, GR_FORMAT, "more than 16 MiB of text");
    assert_fails("{% for i in range(17) %}{{ 'a' * 1024 * 1024 }}{% endfor %}", NULL, GR_FORMAT,
                 "more than 16 MiB of text");
    assert_fails("{{ [0] * 1000 * 100000 }}", NULL, GR_FORMAT, "more than 256 MiB of memory");

    gr_string_buffer out = {0};
    gr_error error = {0};
    const char *idle =
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    assert_false(gr_jinja_render_within(10000, idle, NULL, &out, &error));
    assert_string_equal(error.message, "line 1: the template takes more than 10000 steps");
}

// Copying at each turn would take 5 GB.
TEST(a_string_or_a_list_that_grows_in_a_loop_stays_within_the_limits) {
    assert_renders("{% set n = namespace(s='', l=[]) %}{% for i in range(10000) %}"
                   "{% set n.s = n.s + 'a' * 64 + '.' %}{% set n.l = n.l + [i] %}{% endfor %}"
                   "{{ n.s | length }} {{ n.l | sum }}",
                   NULL, "650000 49995000");
}

TEST(variables_are_checked) {
    json_t *list = json_array(), *bytes = json_pack("{so}", "a", json_string_nocheck("\xE2\x82"));
    assert_fails("", list, GR_FORMAT, "not a JSON object");
    assert_fails("{{ a[0] }}", bytes, GR_FORMAT, "not UTF-8");
    json_decref(list);
    json_decref(bytes);
}

TEST(survives_every_failed_allocation) {
    json_t *file = load_cases(), *variables = json_object_get(file, "variables");
    const json_t *chat = json_array_get(json_object_get(file, "cases"), 0);
    int64_t held = ledger.blocks, request = 0;
    for (bool rendered = false; !rendered; request++) {
        gr_string_buffer out = {0};
        gr_error error = {0};
        ledger_refuse(request, false);
        rendered = gr_jinja_render(field(chat, "template"), variables, &out, &error);
        ledger_relent();
        assert_int_equal(error.status, ledger.refusals ? GR_NO_MEMORY : GR_OK);
        if (rendered)
            assert_string_equal(out.text, field(chat, "text"));
        gr_string_free(&out);
        assert_int_equal(ledger.blocks, held);
    }
    assert_true(request > 300);
    json_decref(file);
}
