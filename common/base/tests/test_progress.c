// Progress on a terminal and in a log. The tests move the start back instead of waiting.
#include "base/testing.h"

#include "base/progress.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

// A quarter of the work has taken 1000 seconds. Each second call comes too soon to be shown.
static void show_a_quarter(FILE *out) {
    gr_progress progress = gr_progress_start(out, "epoch", 200000, "samples");
    progress.started -= 1000;
    progress.due -= 1000;
    gr_progress_update(&progress, 50000);
    progress.due += 1000;
    gr_progress_update(&progress, 50001);
    gr_progress_finish(&progress);
}

TEST(a_log_gets_plain_lines) {
    char text[256] = {0};
    FILE *out = fmemopen(text, sizeof text, "w");
    show_a_quarter(out);
    fclose(out);
    assert_contains(text, "epoch  25%  50 samples/s  50:0");
    assert_string_equal(strstr(text, " left"), " left\n");
}

static void show_on_terminal(unsigned short columns, char *text, size_t size) {
    int screen = posix_openpt(O_RDWR | O_NOCTTY);
    if (screen < 0)
        skip();
    assert_int_equal(grantpt(screen) || unlockpt(screen), 0);
    assert_int_equal(ioctl(screen, TIOCSWINSZ, &(struct winsize){.ws_col = columns}), 0);
    FILE *out = fdopen(open(ptsname(screen), O_WRONLY | O_NOCTTY), "w");
    assert_non_null(out);
    setenv("TERM", "xterm", 1);
    show_a_quarter(out);
    fputc('$', out);
    fflush(out);
    for (size_t used = 0; !strchr(text, '$');) {
        ssize_t got = read(screen, text + used, size - 1 - used);
        assert_true(got > 0);
        used += (size_t)got;
    }
    fclose(out);
    close(screen);
}

TEST(a_terminal_gets_a_bar_that_is_wiped) {
    char text[256] = {0};
    show_on_terminal(100, text, sizeof text);
    assert_contains(text, "\repoch [#######.......................]  25%  50 samples/s  50:0");
    assert_string_equal(strstr(text, " left"), " left\033[K\r\033[K$");
}

TEST(a_narrow_terminal_never_wraps) {
    char text[256] = {0};
    show_on_terminal(11, text, sizeof text);
    assert_string_equal(text, "\repoch  25%\033[K\r\033[K$");
}
