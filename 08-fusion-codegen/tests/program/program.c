// Starts `gradus`, and keeps what it printed.
#include "program.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

outcome last;
const char *device, *launcher = "";

char program[PATH_MAX];
static json_t *kept;

static json_t *keep(json_t *value) {
    json_array_append_new(kept, value);
    return value;
}

char *read_file(const char *path, size_t *size) {
    static char bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file)
        fail_msg("there is no %s", path);
    size_t count = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    assert_true(count < sizeof bytes);
    if (size)
        *size = count;
    return (char *)json_string_value(keep(json_stringn_nocheck(bytes, count)));
}

void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

bool same_bytes(const char *path, const char *other) {
    size_t size, other_size;
    const char *bytes = read_file(path, &size), *other_bytes = read_file(other, &other_size);
    return size == other_size && memcmp(bytes, other_bytes, size) == 0;
}

int shell(const char *command) {
    return system(command); // NOLINT(cert-env33-c): the commands are the tests' own
}

// Returns where the list now ends.
static char **split(char *text, char **list) {
    char *rest = NULL;
    for (; (*list = strtok_r(text, " ", &rest)); list++, text = NULL)
        for (char *space = *list; (space = strchr(space, '~'));)
            *space = ' ';
    return list;
}

pid_t start(const char *words) {
    char before[1024], after[1024], *arguments[96];
    const char *emulator = getenv("GRADUS_TEST_EMULATOR");
    snprintf(before, sizeof before, "%s %s", launcher, emulator ? emulator : "");
    snprintf(after, sizeof after, "%s", words);
    char **place = split(before, arguments);
    *place = program;
    split(after, place + 1);
    int out = open("out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    int errors = open("errors", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t process = fork();
    if (process == 0)
        _exit(dup2(out, 1) < 0 || dup2(errors, 2) < 0 || execvp(*arguments, arguments) ? 127 : 0);
    close(out);
    close(errors);
    return process;
}

void finish(pid_t process) {
    int status = -1;
    waitpid(process, &status, 0);
    last = (outcome){WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file("out", NULL),
                     read_file("errors", NULL), NULL};
    last.json = keep(json_loads(last.out, JSON_ALLOW_NUL, NULL));
    assert_null(strstr(last.errors, "without fusion"));
}

json_t *compute(const char *key, const char *format, ...) {
    char words[1024];
    va_list values;
    va_start(values, format);
    size_t length = (size_t)vsnprintf(words, sizeof words, format, values);
    va_end(values);
    snprintf(words + length, sizeof words - length, " --json --device %s", device);
    finish(start(words));
    if (last.status != 0 || !json_object_get(last.json, key))
        fail_msg("gradus %s gave %d:\n%s", words, last.status, last.errors);
    return json_object_get(last.json, key);
}

void check_failure(int status, const char *part, const char *words, const char *file, int line) {
    finish(start(words));
    gr_assert_contains(last.errors, part, file, line);
    assert_int_equal(last.status, status);
    assert_string_equal(last.out, "");
}

void assert_numbers(const json_t *got, const json_t *expected, size_t skipped, double tolerance) {
    assert_true(json_array_size(got) > 0);
    assert_int_equal(json_array_size(got) + skipped, json_array_size(expected));
    for (size_t i = 0; i < json_array_size(got); i++)
        assert_close(json_number_value(json_array_get(got, i)),
                     json_number_value(json_array_get(expected, skipped + i)), tolerance);
}

int test_in_scratch_folder(const char *gradus, const char *files, const char *patterns) {
    if (!realpath(gradus, program)) {
        perror(gradus);
        return 2;
    }
    char folder[] = "/tmp/gradus-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0 ||
        symlink(gr_source_path(GR_SOURCE_DIR "/tests/samples"), "samples") != 0)
        return 1;
    kept = json_array();
    int failed = 0;
    char text[256], *rest = NULL;
    snprintf(text, sizeof text, "%s", patterns);
    for (char *word = strtok_r(text, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
        cmocka_set_test_filter(word);
        failed += gr_run_tests(files);
    }
    json_decref(kept);
    gr_remove_folder(folder);
    return failed != 0;
}
