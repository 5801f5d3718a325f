// Holds results to a baseline.
#pragma once

#include "harness/report/results.h"

#include <stdio.h>

// What was asked for, and so must not be missing. NULL asks for all.
typedef struct gr_selection {
    const char *devices, *filter;
    bool (*has_chapter)(const char *chapter);
} gr_selection;

typedef enum gr_verdict { GR_SAME, GR_BETTER, GR_WORSE, GR_MISSING, GR_NOT_COMPARED } gr_verdict;

typedef struct gr_finding {
    const gr_record *before;
    gr_verdict verdict;
    bool suspect;        // its time should be measured again
    const char *subject; // "time", a counter's name, or why it was not compared
    double change;       // 0.2 is a fifth more
} gr_finding;

// Starts zeroed. It points into both results.
typedef struct gr_gate {
    const gr_results *baseline, *results;
    double time_threshold, count_threshold;
    gr_finding *findings; // for each saved benchmark that was asked for, but no ladder's baseline
    size_t count;
} gr_gate;

// A `threshold` of 0 takes the usual ones.
bool gr_judge(gr_gate *gate, const gr_results *baseline, const gr_results *results,
              gr_selection selection, double threshold, gr_error *error);

// A suspect stays one only while each new measurement finds it slower.
bool gr_is_suspect(const gr_gate *gate, const char *name);
void gr_judge_again(gr_gate *gate, const gr_results *again);

// Calls `say` with each way in which the baseline's machine or tools differ from these.
void gr_name_differences(const gr_gate *gate, void (*say)(FILE *out, const char *line), FILE *out);

// "REGRESSION", "better" and so on; and "+21.3% time", or why there is no figure.
const char *gr_verdict_name(gr_verdict verdict);
void gr_describe_finding(const gr_finding *finding, char *text, size_t size);

void gr_print_findings(FILE *out, const gr_gate *gate);
bool gr_gate_passes(const gr_gate *gate, gr_error *error);
void gr_free_gate(gr_gate *gate);
