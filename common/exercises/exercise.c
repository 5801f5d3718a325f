// Runs one exercise's check or measurement, and prints the lines that `course check` reads.
#include "exercises/exercise.h"

#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void gr_given(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("input: ", stdout);
    vprintf(format, values);
    putchar('\n');
    va_end(values);
}

// Not exit(): other threads, or a driver, may be in the middle of something.
static _Noreturn void end(int status) {
    fflush(stdout);
    _exit(status);
}

void gr_reject(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vprintf(format, values);
    putchar('\n');
    va_end(values);
    end(1);
}

static bool is_close(double got, double expected, double tolerance) {
    return got == expected || fabs(got - expected) <= tolerance * fmax(1, fabs(expected));
}

void gr_expect(double got, double expected, double tolerance, const char *format, ...) {
    if (is_close(got, expected, tolerance))
        return;
    va_list values;
    va_start(values, format);
    vprintf(format, values);
    va_end(values);
    gr_reject(": expected %.9g, got %.9g", expected, got);
}

void gr_expect_floats(const char *name, const float *got, const double *expected, size_t count,
                      double tolerance) {
    for (size_t i = 0; i < count; i++)
        gr_expect(got[i], expected[i], tolerance, "element %zu of %s", i, name);
}

static void report_target(const char *what, double value, double goal, bool met, bool timed) {
    printf("target\t%s\t%.10g\t%.10g\t%s\t%s\n", what, value, goal, met ? "true" : "false",
           timed ? "true" : "false");
}

void gr_count_at_most(const char *what, double count, double goal) {
    report_target(what, count, goal, count <= goal, false);
}

void gr_timed_at_least(const char *what, double share, double goal) {
    report_target(what, round(share), goal, round(share) >= goal, true);
}

// It aborts, so that a sanitizer shows where the program was.
static void give_up(int signal_number) {
    static const char message[] = "it ran out of time: is there a loop that never ends?\n";
    if (write(STDOUT_FILENO, message, sizeof message - 1) < 0)
        _exit(signal_number);
    abort();
}

int main(int argc, char **argv) {
    const gr_exercise *exercise = gr_exercises;
    while (argc == 4 && exercise->name && strcmp(exercise->name, argv[2]) != 0)
        exercise++;
    if (argc != 4 || !exercise->name) {
        fprintf(stderr, "Usage: %s check|measure EXERCISE SECONDS\n", argv[0]);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGALRM, give_up);
    alarm((unsigned)strtoul(argv[3], NULL, 10));
    void (*run)(void) = strcmp(argv[1], "measure") == 0 ? exercise->measure : exercise->check;
    if (run)
        run();
    puts("\nfinished"); // an exit(0) in the learner's code is no pass
    end(0);
}
