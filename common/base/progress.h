// Progress of a long job: a bar with rate and time left on a terminal, plain lines elsewhere.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct gr_progress {
    FILE *out;
    const char *label; // "epoch 1/5"
    const char *unit;  // what is counted: "samples"
    int64_t total;
    bool terminal;
    double started; // in gr_seconds
    double due;     // nothing is shown before this, so a quick job stays silent
    bool drawn;     // a bar stands on the terminal's last line
} gr_progress;

// `label` and `unit` must outlive the job.
gr_progress gr_progress_start(FILE *out, const char *label, int64_t total, const char *unit);

// Cheap enough for every step: it writes ten times a second to a terminal, and every five seconds
// to anything else.
void gr_progress_update(gr_progress *progress, int64_t done);

// Wipes the bar, so that the caller's next line takes its place.
void gr_progress_finish(gr_progress *progress);
