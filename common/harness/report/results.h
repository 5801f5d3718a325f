// The results of one run, read from Google Benchmark's JSON or from a gpu-check file.
#pragma once

#include "harness/stage.h"

#define GR_RESULTS_VERSION "1"

typedef struct gr_sample {
    double seconds;            // of one run
    double reference, sharing; // what the reference workloads took beside it, or 0
} gr_sample;

// One benchmark. A figure that it lacks is 0.
typedef struct gr_record {
    char name[160];       // workload/chapter/device/rest
    char whole_name[200]; // with how it was timed
    char workload[32], chapter[32], device[32];
    char rest[96], rung[96]; // a ladder's `rest` is rung/size
    int64_t size;
    bool emulated, is_baseline;
    gr_sample *samples;
    size_t count, capacity;
    double seconds, flops, bytes; // of the fastest sample; the last two are rates
    double share, max_error, upload, download;
    unsigned counted; // a bit for each of the counters that it has
    double counters[GR_COUNTERS];
} gr_record;

// Starts zeroed. Free it even if reading fails.
typedef struct gr_results {
    const char *path; // NULL for those just measured
    struct json_t *about;
    gr_record *records;
    size_t count, capacity;
} gr_results;

bool gr_read_results(gr_results *results, const char *path, gr_error *error);
bool gr_parse_results(gr_results *results, char *json, gr_error *error);
void gr_free_results(gr_results *results);

// A line of the context, such as "commit" or "cpu", or "".
const char *gr_about(const gr_results *results, const char *key);
// The model and driver of a GPU, or "".
const char *gr_about_device(const gr_results *results, const char *device);

const gr_record *gr_find_record(const gr_results *results, const char *name);

// Real or emulated. Only such devices are numbered.
bool gr_is_on_gpu(const gr_record *record);
