// Draws progress.
#include "base/progress.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { WIDEST_BAR = 30, NARROWEST_BAR = 5, LINE = 256 };

static double interval(const gr_progress *progress) {
    return progress->terminal ? 0.1 : 5;
}

gr_progress gr_progress_start(FILE *out, const char *label, int64_t total, const char *unit) {
    const char *kind = getenv("TERM");
    gr_progress progress = {.out = out, .label = label, .unit = unit, .total = total};
    progress.terminal = isatty(fileno(out)) && !(kind && strcmp(kind, "dumb") == 0);
    progress.started = gr_seconds();
    progress.due = progress.started + interval(&progress);
    return progress;
}

static int terminal_columns(FILE *out) {
    struct winsize size = {0};
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static void draw_bar(gr_progress *progress, double fraction, const char *figures) {
    // A line that wraps cannot be redrawn in place, so the bar gives way, and then the text.
    int columns = terminal_columns(progress->out) - 1;
    int width = columns - (int)(strlen(progress->label) + strlen(" [] ") + strlen(figures));
    if (width > WIDEST_BAR)
        width = WIDEST_BAR;
    char line[LINE];
    if (width < NARROWEST_BAR) {
        snprintf(line, sizeof line, "%s %s", progress->label, figures);
    } else {
        char bar[WIDEST_BAR + 1] = {0};
        memset(bar, '.', (size_t)width);
        memset(bar, '#', (size_t)(fraction * width));
        snprintf(line, sizeof line, "%s [%s] %s", progress->label, bar, figures);
    }
    fprintf(progress->out, "\r%.*s\033[K", columns, line);
    progress->drawn = true;
}

void gr_progress_update(gr_progress *progress, int64_t done) {
    double now = gr_seconds();
    if (now < progress->due || done <= 0)
        return;
    progress->due = now + interval(progress);

    double elapsed = now - progress->started;
    double fraction = done < progress->total ? (double)done / (double)progress->total : 1;
    double rate = (double)done / elapsed;
    long left = lround(elapsed / fraction - elapsed);
    char figures[LINE / 2];
    snprintf(figures, sizeof figures, "%3d%%  %.*f %s/s  %ld:%02ld left", (int)(100 * fraction),
             rate < 10 ? 2 : 0, rate, progress->unit, left / 60, left % 60);
    if (progress->terminal)
        draw_bar(progress, fraction, figures);
    else
        fprintf(progress->out, "%s %s\n", progress->label, figures);
    fflush(progress->out);
}

void gr_progress_finish(gr_progress *progress) {
    if (progress->drawn) {
        fputs("\r\033[K", progress->out);
        fflush(progress->out);
    }
    progress->drawn = false;
}
