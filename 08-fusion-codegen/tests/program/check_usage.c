// The command line, and the commands that train nothing.
#include "program.h"

#include <stdio.h>
#include <string.h>

TEST(every_command_has_help_with_an_example) {
    const char *const commands[] = {"devices",  "train",   "predict", "generate", "score",
                                    "finetune", "inspect", "emit",    "export",   "cost"};
    for (size_t i = 0; i < GR_COUNT(commands); i++) {
        char words[64], example[64];
        snprintf(words, sizeof words, "%s --help", commands[i]);
        snprintf(example, sizeof example, "  gradus %s", commands[i]);
        for (int general = 0; general < 2; general++) {
            finish(start(general ? "--help" : words));
            assert_int_equal(last.status, 0);
            assert_contains(last.out, example);
        }
    }
    finish(start("--version"));
    assert_contains(last.out, "gradus 0.");
}

TEST(wrong_usage_is_named) {
    assert_fails(2, "Usage", "");
    assert_fails(2, "no command 'trian'", "trian");
    assert_fails(2, "--data PATH is missing", "train");
    assert_fails(2, "--data needs its PATH", "train --data");
    assert_fails(2, "no option --prompt", "train --data x --prompt y");
    assert_fails(2, "--batch takes a whole number from 1", "train --data x --batch=0");
    assert_fails(2, "--lr takes a number", "train --data x --lr 0,1");
    assert_fails(2, "--hidden takes", "train --data x --hidden 3,");
    assert_fails(2, "f32|tf32|bf16|f16, not 'f8'", "train --data x --precision f8");
    assert_fails(2, "'y' belongs to no option", "inspect x y");
    assert_fails(1, "unknown device \"tpu\"", "train --data x --device tpu");
    assert_fails(1, "gradus: x: cannot open it", "inspect x");
}

TEST(devices_are_listed) {
    finish(start("devices --json"));
    const json_t *second = json_array_get(json_object_get(last.json, "devices"), 1);
    assert_string_equal(json_string_value(json_object_get(second, "name")), "cpu");
    assert_true(json_is_false(json_object_get(second, "emulated")));
}

TEST(inspect_gives_names_shapes_and_values) {
    finish(start("inspect samples/../../../03-tensors/tests/samples/version1.npy --values --json"));
    json_t *expected = json_loads("[{\"name\": \"array\", \"dtype\": \"f32\", \"shape\": [2, 3], "
                                  "\"values\": [1, -2, 3, 0.5, 5, -6]}]",
                                  0, NULL);
    assert_true(json_equal(json_object_get(last.json, "tensors"), expected));
    json_decref(expected);
    finish(start("inspect samples/tiny-gpt2.gguf"));
    assert_contains(last.out, "gpt2.block_count: 2\n");
    assert_contains(last.out, " q8_0  [96, 32]\n");
}

TEST(emit_prints_one_kernel_that_compiles) {
    const char *source = json_string_value(compute("source", "emit log(x) --grad"));
    assert_contains(source, "\n// log, div, copy\nvoid elements_");
    assert_contains(source, "1.0f / x_0");
    source =
        json_string_value(compute("source", "emit gelu(x*a~+~b)/-2e1~-~mean(x) --shape 4,8,16"));
    assert_contains(source, "\n// mul, add, mul, erf, mul_add, mul, ");
    assert_null(strstr(strstr(source, "\nvoid rows_") + 1, "\nvoid "));
    write_file("kernel.c", source);
    assert_int_equal(shell("cc -c -w kernel.c"), 0);
    if (gr_has_chapter("05-cuda"))
        assert_contains(json_string_value(compute("source", "emit x --target cuda")),
                        "// copy\nextern \"C\" __global__");
    else
        assert_fails(1, "a tree that has 05-cuda", "emit x --target cuda");
    if (gr_has_chapter("06-vulkan"))
        assert_contains(json_string_value(compute("source", "emit softmax(x) --target glsl")),
                        "void main() {\n    rows_");
    else
        assert_fails(1, "a tree that has 06-vulkan", "emit x --target glsl");
}

TEST(a_syntax_error_points_at_its_column) {
    assert_fails(2, "column 8: expected a number, a name or (\n    log(x +)\n           ^\n",
                 "emit log(x~+)");
    assert_fails(2, "column 6: expected an operator or )", "emit log(x");
    assert_fails(2, "column 3: there is no such function; there are exp log", "emit 2*sin(x)");
    assert_fails(2, "column 2: expected an operator", "emit x^2");
}
