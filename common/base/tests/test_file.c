// Safe file writes. Each test works in a folder of its own.
#include "base/file.h"
#include "base/testing.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[32];

static int enter_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "file-test-XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

// Fails if a temporary file, whose name starts with a dot, was left behind.
static int leave_folder(void **state) {
    (void)state;
    glob_t found = {0};
    glob("*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    return chdir("..") == 0 ? rmdir(folder) : -1;
}

static bool save(const char *path, const char *text, gr_error *error) {
    gr_output out;
    if (!gr_output_open(&out, path, error))
        return false;
    fputs(text, out.stream);
    return gr_output_commit(&out, error);
}

static void assert_holds(const char *path, const char *expected) {
    char text[64] = "";
    int file = open(path, O_RDONLY);
    assert_true(file >= 0 && read(file, text, sizeof text - 1) >= 0);
    close(file);
    assert_string_equal(text, expected);
}

#define IN_FOLDER(test) TEST_WITH(test, enter_folder, leave_folder)

IN_FOLDER(replaces_only_on_commit) {
    gr_error error = {0};
    assert_true(save("a", "old", &error));
    assert_int_equal(chmod("a", 0600), 0);

    gr_output out;
    assert_true(gr_output_open(&out, "a", &error));
    fputs("abandoned", out.stream);
    fflush(out.stream);
    assert_holds("a", "old");
    assert_true(save("b", "meanwhile", &error));
    gr_output_abandon(&out);
    gr_output_abandon(&out);
    assert_holds("a", "old");

    struct stat file;
    assert_true(save("a", "new", &error));
    assert_holds("a", "new");
    assert_int_equal(stat("a", &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
}

IN_FOLDER(failed_write_keeps_the_old_file) {
    gr_error error = {0};
    assert_true(save("a", "old", &error));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    bool saved = save("a", "more than four bytes", &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(saved);
    assert_string_equal(error.message, "cannot write 'a': File too large");
    assert_holds("a", "old");
}

IN_FOLDER(follows_links) {
    gr_error error = {0};
    assert_int_equal(symlink("real", "link"), 0);
    assert_true(save("./link", "made", &error));
    assert_holds("real", "made");
    assert_true(save("link", "replaced", &error));
    assert_holds("real", "replaced");
}

IN_FOLDER(writes_a_pipe_directly) {
    gr_error error = {0};
    char text[8] = "";
    assert_int_equal(mkfifo("pipe", 0600), 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    assert_true(save("pipe", "through", &error));
    assert_int_equal(read(reader, text, 7), 7);
    assert_string_equal(text, "through");
    close(reader);
}

IN_FOLDER(appends_to_redirected_standard_output) {
    gr_error error = {0};
    fflush(stdout);
    int usual = dup(STDOUT_FILENO);
    int log = open("log", O_WRONLY | O_CREAT, 0600);
    dup2(log, STDOUT_FILENO);
    fputs("table ", stdout);
    bool saved = save("/dev/stdout", "json", &error);
    dup2(usual, STDOUT_FILENO);
    close(usual);
    close(log);
    assert_true(saved);
    assert_holds("log", "table json");
}

IN_FOLDER(errors_name_the_path_and_the_cause) {
    assert_int_equal(symlink("loop", "loop"), 0);
    const char *cases[][2] = {{"missing/a", "'missing/a': No such file"},
                              {"", "'': No such file"},
                              {".", "'.': Is a directory"},
                              {"loop", "'loop': Too many levels"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_error error = {0};
        assert_false(save(cases[i][0], "text", &error));
        assert_int_equal(error.status, GR_IO);
        assert_contains(error.message, cases[i][1]);
    }
}
