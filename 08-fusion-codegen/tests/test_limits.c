// Input past a limit is refused by that limit, under a cap on memory, and odd names stay text.
// The argument is `gradus`.
#include "program/program.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

// A sanitizer reserves terabytes of addresses, so no cap can be set on it.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CAPPED ""
#else
#define CAPPED "prlimit --data=536870912"
#endif

#define BYTES(text) text, sizeof(text) - 1

// The head, and then the filler so many times, and then zeros up to `size`, which take no room.
static void write_large(const char *path, const char *head, size_t head_size, const char *filler,
                        int times, off_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fwrite(head, 1, head_size, file);
    while (times-- > 0)
        fputs(filler, file);
    fclose(file);
    assert_true(size == 0 || truncate(path, size) == 0);
}

static void assert_too_large(const char *part, const char *words) {
    launcher = CAPPED;
    finish(start(words));
    launcher = "";
    assert_contains(last.errors, part);
    assert_in_range(last.status, 1, 2);
}

TEST(tensor_files_past_a_limit_are_refused) {
    const off_t huge = (off_t)1 << 33;
    write_large("big", BYTES("\0\0\0\0\1\0\0\0{"), "", 0, huge);
    assert_too_large("longer than the limit of 100 MB", "inspect big");
    write_large("big", BYTES("\0\0\0\1\0\0\0\0{\"a\":["), "{},", 1100000, huge);
    assert_too_large("more values than the limit of 2000000", "inspect big");
    write_large("big", BYTES("\x93NUMPY\2\0\0\0\1\0"), "", 0, huge);
    assert_too_large("longer than the limit of 65535 bytes", "inspect big");
    write_large("big", BYTES("GGUF\3\0\0\0\x91\xD0\3\0\0\0\0\0"), "", 0, huge);
    assert_too_large("more tensors than the limit of 250000", "inspect big");
    write_large("big", BYTES("GGUF\3\0\0\0\0\0\0\0\0\0\0\0\x91\xD0\3"), "", 0, huge);
    assert_too_large("more keys than the limit of 250000", "inspect big");
    // 12 million empty strings fit in the header, and the keys after them do not.
    write_large("big",
                BYTES("GGUF\3\0\0\0\0\0\0\0\0\0\0\0\x90\xD0\3\0\0\0\0\0\1\0\0\0\0\0\0\0a"
                      "\x09\0\0\0\x08\0\0\0\0\0\xBD"),
                "", 0, huge);
    assert_too_large("longer than the limit of 100 MB", "inspect big");
}

TEST(data_past_a_limit_is_refused) {
    write_large("big", BYTES("a,b\n"), "", 0, 4000000001);
    assert_too_large("big: it is longer than the limit of 4000 MB",
                     "train --data big --device ref");
    assert_too_large("a line longer than the limit of 100 MB",
                     "train --data /dev/zero --device ref");

    // A gigabyte, gzipped, after a header that promises four bytes, and after one that promises 4
    // GB.
    assert_int_equal(shell("mkdir bomb && cd bomb && touch train-labels test-images test-labels && "
                           "head -c 1000000 /dev/zero | gzip > zeros"),
                     0);
    const char *const cases[][2] = {{"\\0\\0\\0\\4", "goes on past the 4 values"},
                                    {"\\377\\0\\0\\0", "more than the limit of 2147483647 values"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        char command[256];
        snprintf(
            command, sizeof command,
            "cd bomb && (printf '\\0\\0\\10\\1%s' | gzip; yes zeros | head -n 1000 | xargs cat) "
            "> train-images",
            cases[i][0]);
        assert_int_equal(shell(command), 0);
        assert_too_large(cases[i][1], "train --data bomb --device ref");
    }
}

TEST(models_past_a_limit_are_refused) {
    const char *generate = "generate --model odd --device ref";
    assert_int_equal(shell("cp -r samples/tiny-gpt2/. odd"), 0);
    write_large("odd/tokenizer.json", BYTES("{"), "", 0, 100000001);
    assert_too_large("tokenizer.json: it is longer than the limit of 100 MB", generate);
    write_large("odd/tokenizer.json", BYTES("["), "{},", 1100000, 0);
    assert_too_large("tokenizer.json: it has more values than the limit", generate);
    write_file("odd/config.json", "{\"n_layer\": 1001, \"n_embd\": 1, \"n_head\": 1, "
                                  "\"vocab_size\": 1, \"n_positions\": 1}");
    assert_too_large("n_layer is 1001, and the limit is 1000", generate);

    // A matrix with no elements claims a billion classes.
    write_large("hollow",
                BYTES("\x48\0\0\0\0\0\0\0{\"0.weight\":{\"dtype\":\"F32\",\"shape\":[1000000000,0],"
                      "\"data_offsets\":[0,0]}}"),
                "", 0, 0);
    assert_too_large("0.weight is empty", "predict --model hollow --data none --device ref");
}

TEST(an_expression_past_a_limit_is_refused) {
    char words[1024] = "emit ";
    for (int i = 0; i < 2 * 200; i++)
        words[5 + i] = i % 2 ? '+' : 'x';
    words[5 + 2 * 200] = 'x';
    assert_too_large("column 401: it is too long; the limit is 200", words);
    words[5 + 2 * 200 - 1] = '\0';
    finish(start(words));
    assert_int_equal(last.status, 0);
}

#define ODD "*/ \\\\ ?\?/ %n </svg> \xE2\x80\xAE é \033[2J"

TEST(odd_names_stay_text) {
    const char *name = "\"); " ODD "\n#error \\";
    write_file("odd.csv", "\"x\"\"" ODD "\",kind\n"
                          "1,\"\"\"); " ODD "\n#error \\\"\n9,plain\n9,plain\n"
                          "1,\"\"\"); " ODD "\n#error \\\"\n9,plain\n");
    compute("losses", "train --data odd.csv --hidden 8 --steps 60 --lr 0.05 --out odd.model");
    json_t *labels = compute("labels", "predict --model odd.model --data odd.csv");
    assert_string_equal(json_string_value(json_array_get(labels, 0)), name);

    compute("out", "export --model odd.model --format c --out odd.c");
    assert_int_equal(
        shell("cc -std=c99 -Wall -Werror odd.c -o odd.run -lm && echo 1 | ./odd.run > said"), 0);
    assert_string_equal(read_file("said", NULL),
                        "\"\"\"); */ \\\\ ?\?/ %n </svg> \xE2\x80\xAE é \\x1b[2J\\n#error \\\"\n");

    assert_fails(1, "é ?[2J", "train --data odd.csv --label none --device ref");
    write_large("odd.gguf",
                BYTES("GGUF\3\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0\"}\\\n\033"),
                "", 0, 68);
    finish(start("inspect odd.gguf --json"));
    json_t *tensor = json_array_get(json_object_get(last.json, "tensors"), 0);
    assert_string_equal(json_string_value(json_object_get(tensor, "name")), "\"}\\\n\033");
}

int main(int argc, char **argv) {
    device = "cpu";
    return argc == 2 ? test_in_scratch_folder(argv[1], __FILE__, "*") : 2;
}
