// `gradus generate` and `gradus chat`, as a user runs them.
#include "generation.h"

#include "base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MODEL "--model samples/tiny-qwen2 "

static const char *text_of(const char *key) {
    return json_string_value(json_object_get(last.json, key));
}

TEST(options_override_the_file) {
    json_t *greedy = compute("ids", "generate " MODEL "--prompt a --tokens 9 --temperature 0");
    copy_model("tiny-qwen2", "generation_config.json",
               "{\"do_sample\": false, \"max_new_tokens\": 9, \"temperature\": 5}");
    const char *words = "generate --model changed --prompt a";
    assert_true(json_equal(compute("ids", "%s", words), greedy));
    assert_string_equal(text_of("finish_reason"), "length");
    const char *const rates[] = {"tokens", "prompt_tokens", "decode_tokens"};
    for (size_t i = 0; i < GR_COUNT(rates); i++) {
        char key[64];
        snprintf(key, sizeof key, "%s_per_second", rates[i]);
        assert_true(json_number_value(json_object_get(last.json, key)) > 0);
    }
    assert_int_equal(json_array_size(compute("ids", "%s --tokens 2", words)), 2);
    assert_false(json_equal(compute("ids", "%s --top-p 0.9", words), greedy));
    assert_true(json_equal(compute("ids", "%s --top-p 0.001", words), greedy));
    assert_true(json_equal(compute("ids", "%s --min-p 1", words), greedy));
    assert_false(json_equal(compute("ids", "%s --repetition-penalty 0.01", words), greedy));
}

TEST(stop_may_be_repeated) {
    const char *words = "generate --model samples/tiny-gpt2 --prompt a --tokens 99 --temperature 2";
    const char *whole = json_string_value(compute("text", "%s", words));
    compute("text", "%s --stop never~this --stop e --stop nor~this", words);
    assert_string_equal(text_of("finish_reason"), "stop");
    assert_int_equal(strlen(text_of("text")), strcspn(whole, "e"));
}

TEST(mistakes_name_what_to_change) {
    assert_fails(2, "add --chat", "generate " MODEL "--system a");
    assert_fails(2, "needs a --prompt", "generate " MODEL "--chat");
    assert_fails(2, "--top-p", "generate " MODEL "--top-p 1.5");
    assert_fails(2, "--stop is not UTF-8", "generate " MODEL "--stop \xFF");
    assert_fails(1, "no chat template", "generate --model samples/tiny-gpt2 --chat --prompt a");
    copy_model("tiny-qwen2", "generation_config.json", "{\"num_beams\": 4}");
    assert_fails(1, "generation_config.json: num_beams is 4", "generate --model changed");
    copy_model("tiny-qwen2", "chat_template.jinja", "{{ raise_exception('no system') }}");
    assert_fails(1, "no system", "generate --model changed --chat --system a --prompt b");
}

// Runs a chat in a shell, between two texts. Returns the ids of its second and last reply.
static json_t *second_reply(const char *before, const char *after) {
    char command[PATH_MAX + 512];
    snprintf(command, sizeof command,
             "%s $GRADUS_TEST_EMULATOR '%s' chat " MODEL "--device cpu --tokens 6 --json %s >lines "
             "&& test $(wc -l <lines) = 2 && tail -1 lines >line",
             before, program, after);
    assert_int_equal(shell(command), 0);
    json_t *reply = json_load_file("line", JSON_ALLOW_NUL, NULL);
    assert_true(json_integer_value(json_object_get(reply, "cached_tokens")) > 10);
    json_t *ids =
        json_pack("[OO]", json_object_get(reply, "prompt_ids"), json_object_get(reply, "ids"));
    json_decref(reply);
    return ids;
}

TEST(chat_reads_lines_however_they_come) {
    write_file("clean", "The café\nWhy?\n");
    write_file("untidy", "\xEF\xBB\xBFThe café\r\n\r\nWhy?");
    assert_int_equal(shell("iconv -f UTF-8 -t UTF-16 clean >wide"), 0);
    json_t *expected = second_reply("cat clean |", "");
    const char *const ways[][2] = {{"cat untidy |", ""},
                                   {"", "<wide"},
                                   {"iconv -f UTF-8 -t latin1 clean |", "--encoding latin1"},
                                   {"echo 'Why?' |", "--prompt 'The café'"}};
    for (size_t i = 0; i < GR_COUNT(ways); i++) {
        json_t *got = second_reply(ways[i][0], ways[i][1]);
        assert_true(json_equal(got, expected));
        json_decref(got);
    }
    json_decref(expected);
}

// ---- On a terminal

typedef struct terminal {
    int keyboard; // and screen
    pid_t process;
    char screen[1 << 16];
    size_t size, seen;
} terminal;

static void open_terminal(terminal *t, const char *words) {
    char command[PATH_MAX + 256];
    snprintf(command, sizeof command, "exec $GRADUS_TEST_EMULATOR '%s' %s --device cpu", program,
             words);
    *t = (terminal){.keyboard = posix_openpt(O_RDWR | O_NOCTTY)};
    assert_true(t->keyboard >= 0 && grantpt(t->keyboard) == 0 && unlockpt(t->keyboard) == 0);
    if ((t->process = fork()) != 0)
        return;
    setsid();
    int line = open(ptsname(t->keyboard), O_RDWR);
    if (dup2(line, 0) == 0 && dup2(line, 1) == 1 && dup2(line, 2) == 2 && close(t->keyboard) == 0)
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(127);
}

static bool watch(terminal *t) {
    ssize_t got = read(t->keyboard, t->screen + t->size, sizeof t->screen - 1 - t->size);
    t->size += got > 0 ? (size_t)got : 0;
    return got > 0;
}

static void wait_for(terminal *t, const char *text) {
    while (!strstr(t->screen + t->seen, text))
        if (!watch(t))
            fail_msg("the terminal never showed '%s':\n%s", text, t->screen);
    t->seen = (size_t)(strstr(t->screen + t->seen, text) - t->screen) + strlen(text);
}

static void type(const terminal *t, const char *keys) {
    assert_int_equal(write(t->keyboard, keys, strlen(keys)), strlen(keys));
}

static void close_terminal(terminal *t) {
    while (watch(t)) {
    }
    int status = -1;
    waitpid(t->process, &status, 0);
    close(t->keyboard);
    assert_int_equal(status, 0);
}

static bool has_command(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (text[i] == '\033' || (text[i] == '\xC2' && (unsigned char)text[i + 1] < 0xA0))
            return true;
    return false;
}

TEST(a_terminal_gets_no_escapes) {
    static terminal t;
    const char *words =
        "generate --model changed --prompt \xC2\x9B --temperature 99 --top-k 0 --tokens 900";
    copy_model("tiny-qwen2", "generation_config.json", "{\"eos_token_id\": []}");
    json_t *text = compute("text", "%s", words);
    assert_non_null(memchr(json_string_value(text), '\033', json_string_length(text)));
    open_terminal(&t, words);
    close_terminal(&t);
    assert_true(t.size > 900);
    assert_false(has_command(t.screen, t.size));
}

// With no end token and this context, the first reply would go on for hours.
TEST(ctrl_c_ends_a_reply_and_the_chat_goes_on) {
    static terminal t;
    copy_model("tiny-qwen2", "generation_config.json", "{\"eos_token_id\": []}");
    assert_int_equal(shell("sed -i 's/: 256,/: 1000000,/' changed/config.json"), 0);
    open_terminal(&t, "chat --model changed --tokens 900000 --temperature 99 --top-k 0");
    for (int turn = 0; turn < 2; turn++) {
        wait_for(&t, "\n> ");
        type(&t, "\xFF\n");
        wait_for(&t, "is not UTF-8 text\r\n> ");
        type(&t, "The sea\n");
        wait_for(&t, GR_REPLACEMENT_CHARACTER);
        type(&t, "\003");
    }
    wait_for(&t, "\n> ");
    type(&t, "\004");
    close_terminal(&t);
}
