// The disk cache, and the compiler's absence. Each test has an empty folder of its own.
#include "fused/fused.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char home[64];

typedef struct path {
    char text[256];
} path;

static path at_home(const char *name) {
    path result;
    snprintf(result.text, sizeof result.text, "%s/%s", home, name);
    return result;
}

static int make_home(void **state) {
    (void)state;
    snprintf(home, sizeof home, "/tmp/gradus cache-XXXXXX");
    unsetenv("GRADUS_CC");
    return !mkdtemp(home) || setenv("XDG_CACHE_HOME", home, 1) || setenv("TMPDIR", home, 1);
}

static int remove_one(const char *name, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(name);
}

static int remove_home(void **state) {
    (void)state;
    return nftw(home, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

enum { EAGER = -1, WRONG = -2 };

// Computes in a new context. Returns how often that ran the compiler.
static int64_t compute(void) {
    context = gr_open("fused:cpu");
    gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(2), (float[]){1, 2});
    bool right = gr_item(gr_sum(gr_mul(x, x), 0)) == 5;
    int64_t builds = !right                        ? WRONG
                     : recorder()->has_no_compiler ? EAGER
                                                   : recorder()->launcher->cache.builds;
    gr_close(context);
    return builds;
}

// How many files match. The first is left in `first`.
static size_t find(const char *pattern, path *first) {
    glob_t found = {0};
    size_t count = glob(at_home(pattern).text, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    snprintf(first->text, sizeof first->text, "%s", count ? found.gl_pathv[0] : "");
    globfree(&found);
    return count;
}

static struct stat status_of(path file) {
    struct stat status = {0};
    assert_int_equal(stat(file.text, &status), 0);
    return status;
}

static path only_file(void) {
    path file;
    assert_int_equal(find("gradus/kernels/*", &file), 1);
    return file;
}

static void write_file(path file, const char *text, mode_t mode) {
    int descriptor = open(file.text, O_WRONLY | O_CREAT, mode);
    assert_int_equal(write(descriptor, text, strlen(text)), strlen(text));
    close(descriptor);
}

#define TEST_IN_NEW_HOME(test) TEST_WITH(test, make_home, remove_home)

TEST_IN_NEW_HOME(a_second_context_finds_the_code) {
    mode_t mask = umask(0);
    assert_int_equal(compute(), 1);
    umask(mask);
    assert_int_equal(compute(), 0);
    assert_int_equal(status_of(only_file()).st_mode & 077, 0);
    assert_int_equal(status_of(at_home("gradus/kernels")).st_mode & 077, 0);
}

// A copy takes the file's place. The loader may still have the original mapped, which a cut would
// pull from under it.
static path only_file_copied(void) {
    path file = only_file();
    gr_string_buffer bytes = {0};
    int descriptor = open(file.text, O_RDONLY);
    assert_true(gr_read_rest(descriptor, &bytes));
    close(descriptor);
    unlink(file.text);
    descriptor = open(file.text, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(descriptor, bytes.text, bytes.size), bytes.size);
    close(descriptor);
    gr_string_free(&bytes);
    return file;
}

TEST_IN_NEW_HOME(a_cut_or_altered_file_is_built_again) {
    compute();
    off_t size = status_of(only_file()).st_size;
    const off_t lengths[] = {0, 5, size / 2, size - 1, size + 1};
    for (size_t i = 0; i < GR_COUNT(lengths); i++) {
        assert_int_equal(truncate(only_file_copied().text, lengths[i]), 0);
        assert_int_equal(compute(), 1);
    }
    write_file(only_file_copied(), "not code", 0);
    assert_int_equal(compute(), 1);
    assert_int_equal(compute(), 0);
}

TEST_IN_NEW_HOME(several_processes_may_build_at_once) {
    enum { PROCESSES = 6 };
    for (int i = 0; i < PROCESSES; i++)
        if (fork() == 0)
            _exit(compute() < 0);
    for (int i = 0, status = -1; i < PROCESSES; i++)
        assert_true(wait(&status) > 0 && status == 0);
    only_file();
    assert_int_equal(compute(), 0);
}

TEST_IN_NEW_HOME(a_folder_that_others_can_write_is_not_used) {
    compute();
    chmod(at_home("gradus/kernels").text, 0777);
    assert_int_equal(compute(), 1);
    assert_int_equal(find("gradus-*", &(path){""}), 0); // its stand-in has gone again
}

TEST_IN_NEW_HOME(files_unused_for_a_month_are_deleted) {
    const struct timespec long_ago[2] = {{1000, 0}, {1000, 0}};
    compute();
    path used = only_file(), unused = at_home("gradus/kernels/unused");
    write_file(unused, "old", 0600);
    utimensat(AT_FDCWD, used.text, long_ago, 0);
    utimensat(AT_FDCWD, unused.text, long_ago, 0);
    assert_int_equal(compute(), 0);

    // Another compiler is another key. No shell could start one of this name.
    path compiler = at_home("a 'b; $(c");
    write_file(compiler, "#!/bin/sh\nexec $(command -v gcc || echo cc) \"$@\"\n", 0700);
    setenv("GRADUS_CC", compiler.text, 1);
    assert_int_equal(compute(), 1);
    assert_int_equal(access(unused.text, F_OK), -1);
    assert_int_equal(access(used.text, F_OK), 0);
}

TEST_IN_NEW_HOME(the_oldest_files_of_a_full_cache_are_deleted) {
    compute();
    unlink(only_file().text);
    const path files[] = {at_home("gradus/kernels/newer"), at_home("gradus/kernels/older")};
    for (int i = 0; i < 2; i++) {
        const struct timespec used = {time(NULL) - (i ? 20000 : 2000), 0};
        write_file(files[i], "", 0600);
        assert_int_equal(truncate(files[i].text, 300 << 20), 0); // a hole, which takes no room
        utimensat(AT_FDCWD, files[i].text, (struct timespec[]){used, used}, 0);
    }
    assert_int_equal(compute(), 1);
    assert_int_equal(access(files[0].text, F_OK), 0);
    assert_int_equal(access(files[1].text, F_OK), -1);
}

// In a process of its own, which has not yet said anything.
static void assert_said_once(const char *cause) {
    path log = at_home("log");
    int status = -1, file = open(log.text, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (fork() == 0)
        _exit(dup2(file, STDERR_FILENO) < 0 || compute() != EAGER || compute() != EAGER);
    assert_true(wait(&status) > 0 && status == 0);
    char said[512] = "";
    ssize_t length = pread(file, said, sizeof said - 1, 0);
    close(file);
    assert_contains(said, "running without fusion");
    assert_contains(said, cause);
    assert_ptr_equal(strchr(said, '\n'), said + length - 1);
}

// The last, since it loses the PATH.
TEST_IN_NEW_HOME(with_no_compiler_it_says_so_once_and_goes_on) {
    path broken = at_home("broken");
    write_file(broken, "#!/bin/sh\necho 'fatal error: no headers' >&2\nexit 1\n", 0700);
    setenv("GRADUS_CC", broken.text, 1);
    assert_said_once("failed: fatal error: no headers");
    setenv("GRADUS_CC", "absent", 1);
    assert_said_once("GRADUS_CC is \"absent\", which is no program");
    unsetenv("GRADUS_CC");
    setenv("PATH", home, 1);
    assert_said_once("there is no cc on the PATH");
}

int main(void) {
    setenv("GRADUS_FUSE", "always", 1);
    return RUN_TESTS();
}
