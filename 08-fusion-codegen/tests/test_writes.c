// Makes each kind of file fail to be written: at every one of its bytes, and in each call to the
// system. The error must name the file and the cause, and the old file must be all that is left.
#include "base/svg.h"
#include "base/testing.h"
#include "faults/pupil.h"
#include "support.h"
#include "tensor/core.h"

#include <gradus/checkpoint.h>
#include <gradus/file.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// ---- The linker's --wrap sends Gradus's calls here

static int calls_left = -1;
static bool has_nameless_files;

static bool fails(void) {
    bool failing = calls_left >= 0 && calls_left-- == 0;
    errno = failing ? ENOSPC : errno;
    return failing;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it takes a list of parameters
#define WRAP(type, name, parameters, result) \
    type __real_##name parameters;           \
    type __wrap_##name parameters;           \
    type __wrap_##name parameters {          \
        return result;                       \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP(int, open, (const char *path, int flags, mode_t mode),
     ((flags & O_TMPFILE) == O_TMPFILE && !has_nameless_files) || fails() ? -1 : __real_open(path, flags, mode))
WRAP(FILE *, fdopen, (int file, const char *mode), fails() ? NULL : __real_fdopen(file, mode))
WRAP(int, fsync, (int file), fails() || file < 0 ? -1 : 0)
WRAP(int, fclose, (FILE *stream), __real_fclose(stream) || fails() ? EOF : 0)
WRAP(int, rename, (const char *from, const char *to), fails() ? -1 : __real_rename(from, to))
WRAP(int, linkat, (int a, const char *from, int b, const char *to, int flags),
     fails() ? -1 : __real_linkat(a, from, b, to, flags))
// clang-format on

// ---- The tests

static pupil trained;

static void write_checkpoint(const char *path) {
    gr_checkpoint_save(trained.optimizer, path, 1);
}

// Longer than the stream's buffer, so that a write fails before the end.
static void write_array(const char *path) {
    gr_scope scope = gr_scope_begin(context);
    gr_save_npy(gr_arange(context, GR_F32, 2200), path);
    gr_scope_end(scope);
}

static void write_chart(const char *path) {
    gr_svg_line_chart(path, (gr_svg_labels){0}, &(gr_svg_series){.y = DOUBLES(2, 1), .count = 2}, 1,
                      &context->error);
}

static void (*const writers[])(const char *) = {write_checkpoint, write_array, write_chart};

static int count_entries(const char *folder) {
    DIR *entries = opendir(folder);
    int count = -2;
    while (entries && readdir(entries))
        count++;
    if (entries)
        closedir(entries);
    return count;
}

static void put_old_file(void) {
    unlink("file");
    int file = creat("file", 0600);
    assert_int_equal(write(file, "old", 3), 3);
    close(file);
}

static void assert_nothing_lost(const char *message, int descriptors) {
    char text[8] = "";
    assert_int_equal(context->error.status, GR_IO);
    assert_refused(0, message);
    int file = openat(AT_FDCWD, "file", O_RDONLY);
    assert_int_equal(read(file, text, sizeof text), 3);
    close(file);
    assert_string_equal(text, "old");
    assert_int_equal(count_entries("."), 1);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

TEST(the_room_ends_at_each_byte) {
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    int descriptors = count_entries("/proc/self/fd");
    for (size_t i = 0; i < GR_COUNT(writers); i++) {
        put_old_file();
        rlim_t room = 0;
        for (;; room++) {
            has_nameless_files = room % 2;
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
            writers[i]("file");
            setrlimit(RLIMIT_FSIZE, &usual);
            if (gr_ok(context))
                break;
            assert_nothing_lost("cannot write 'file': File too large", descriptors);
        }
        struct stat written;
        assert_true(stat("file", &written) == 0 && room > 500);
        assert_int_equal(written.st_size, room);
    }
}

TEST(each_call_fails) {
    int descriptors = count_entries("/proc/self/fd");
    for (size_t i = 0; i < 2 * GR_COUNT(writers); i++) {
        has_nameless_files = i % 2;
        int failures = 0;
        for (int call = 0; calls_left < 0; call++) {
            put_old_file();
            calls_left = call;
            writers[i / 2]("file");
            failures += !gr_ok(context);
            if (!gr_ok(context))
                assert_nothing_lost("cannot write 'file': No space left on device", descriptors);
        }
        calls_left = -1;
        assert_true(failures >= 5);
    }
}

TEST(a_full_device_is_named) {
    for (size_t i = 0; i < GR_COUNT(writers); i++)
        assert_refused(writers[i]("/dev/full"), "'/dev/full': No space left on device");
}

int main(void) {
    char folder[] = "/tmp/gradus-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    context = trained.context = gr_open("cpu");
    build_pupil(&trained);
    train_pupil(&trained, 2, 3);
    int failed = RUN_TESTS();
    gr_close(context);
    gr_remove_folder(folder);
    return failed != 0;
}
