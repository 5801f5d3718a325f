// Gathers the entries of each name into one record.
#include "harness/report/results.h"

#include "base/alloc.h"
#include "base/text_file.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_at(const json_t *object, const char *key) {
    double number = json_number_value(json_object_get(object, key));
    return number > 0 ? number : 0;
}

const char *gr_about(const gr_results *results, const char *key) {
    return text_at(results->about, key);
}

const char *gr_about_device(const gr_results *results, const char *device) {
    char key[48];
    snprintf(key, sizeof key, "device %s", device);
    return gr_about(results, key);
}

const gr_record *gr_find_record(const gr_results *results, const char *name) {
    for (size_t i = 0; i < results->count; i++)
        if (strcmp(results->records[i].name, name) == 0)
            return &results->records[i];
    return NULL;
}

bool gr_is_on_gpu(const gr_record *record) {
    return strchr(record->device, ':') != NULL;
}

// ---- Records

// Google Benchmark ends a name with how it was timed.
static void take_name(gr_record *record, const char *full) {
    static const char *const endings[] = {"/min_time:", "/iterations:", "/repeats:", "/real_time",
                                          "/manual_time"};
    size_t length = strlen(full);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        const char *ending = strstr(full, endings[i]);
        if (ending && (size_t)(ending - full) < length)
            length = (size_t)(ending - full);
    }
    snprintf(record->whole_name, sizeof record->whole_name, "%s", full);
    snprintf(record->name, sizeof record->name, "%.*s", (int)length, full);
    sscanf(record->name, "%31[^/]/%31[^/]/%31[^/]/%95[^\n]", record->workload, record->chapter,
           record->device, record->rest);
    size_t slash = strcspn(record->rest, "/");
    char *end;
    record->size = record->rest[slash] ? strtoll(record->rest + slash + 1, &end, 10) : 0;
    if (record->size > 0 && record->size < INT64_C(1) << 40 && !*end)
        memcpy(record->rung, record->rest, slash);
    else
        record->size = 0;
}

static gr_record *record_for(gr_results *results, const json_t *entry) {
    gr_record fresh = {.emulated = strcmp(text_at(entry, "label"), "emulated") == 0,
                       .is_baseline = strcmp(text_at(entry, "label"), "yardstick") == 0};
    take_name(&fresh, text_at(entry, "name"));
    const gr_record *known = gr_find_record(results, fresh.name);
    if (known)
        return &results->records[known - results->records];
    for (int i = 0; i < GR_COUNTERS; i++) {
        fresh.counted |= (unsigned)json_is_number(json_object_get(entry, gr_counter_names[i])) << i;
        fresh.counters[i] = number_at(entry, gr_counter_names[i]);
    }
    gr_record *records =
        gr_grow(results->records, &results->capacity, results->count + 1, sizeof *records);
    if (!records)
        return NULL;
    results->records = records;
    records[results->count] = fresh;
    return &records[results->count++];
}

static double seconds_of(const json_t *entry) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    static const double per_second[] = {1, 1e3, 1e6, 1e9};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strcmp(text_at(entry, "time_unit"), units[i]) == 0)
            return number_at(entry, "real_time") / per_second[i];
    return 0;
}

static bool add_entry(gr_results *results, const json_t *entry, gr_error *error) {
    if (strcmp(text_at(entry, "run_type"), "aggregate") == 0 ||
        json_is_true(json_object_get(entry, "error_occurred")))
        return true;
    gr_sample sample = {seconds_of(entry), number_at(entry, "reference_seconds"),
                        number_at(entry, "sharing_seconds")};
    if (!*text_at(entry, "name") || sample.seconds == 0)
        return gr_fail(error, GR_FORMAT, "the benchmark '%.160s' lacks a name, a time or its unit",
                       text_at(entry, "name"));
    gr_record *record = record_for(results, entry);
    gr_sample *samples =
        record ? gr_grow(record->samples, &record->capacity, record->count + 1, sizeof sample)
               : NULL;
    if (!samples)
        return gr_no_memory(error);
    record->samples = samples;
    samples[record->count++] = sample;
    record->share = number_at(entry, "share"); // the last has seen every round
    if (record->count > 1 && sample.seconds >= record->seconds)
        return true;
    record->seconds = sample.seconds;
    record->flops = number_at(entry, "FLOP/s");
    record->bytes = number_at(entry, "bytes/s");
    record->max_error = number_at(entry, "max_error");
    record->upload = number_at(entry, "upload_seconds");
    record->download = number_at(entry, "download_seconds");
    return true;
}

// ---- Files

// Google Benchmark writes NaN and Infinity as bare words, which are no JSON. Each becomes a 0.
static void blank_non_finite(char *json) {
    for (bool quoted = false; *json; json++) {
        size_t length = strncmp(json, "NaN", 3) == 0        ? 3
                        : strncmp(json, "Infinity", 8) == 0 ? 8
                                                            : 0;
        if (quoted && *json == '\\' && json[1]) {
            json++;
        } else if (*json == '"') {
            quoted = !quoted;
        } else if (!quoted && length > 0) {
            memset(json, ' ', length);
            *json = '0';
        }
    }
}

// A gpu-check file holds the benchmarks in one of its steps.
static const json_t *unwrap(const json_t *root) {
    const json_t *steps = json_object_get(root, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *results = json_object_get(json_array_get(steps, i), "results");
        if (!json_object_get(results, "benchmarks"))
            continue;
        json_object_set(json_object_get(results, "context"), "commit",
                        json_object_get(root, "commit"));
        return results;
    }
    return root;
}

static bool take_results(gr_results *results, const json_t *root, gr_error *error) {
    const json_t *entries = json_object_get(root, "benchmarks");
    results->about = json_incref(json_object_get(root, "context"));
    const char *version = gr_about(results, "gradus_results");
    if (!json_is_array(entries) || !*version)
        return gr_fail(error, GR_FORMAT,
                       "it holds no benchmarks from `course bench --save` or gpu-check");
    if (strcmp(version, GR_RESULTS_VERSION) != 0)
        return gr_fail(error, GR_UNSUPPORTED,
                       "it has format version %.16s, and this Gradus reads " GR_RESULTS_VERSION,
                       version);
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!add_entry(results, json_array_get(entries, i), error))
            return false;
    return true;
}

bool gr_parse_results(gr_results *results, char *json, gr_error *error) {
    blank_non_finite(json);
    json_error_t fault;
    json_t *root = json_loads(json, JSON_DECODE_INT_AS_REAL, &fault);
    bool ok = root ? take_results(results, unwrap(root), error)
                   : gr_fail(error, GR_FORMAT, "line %d: %s", fault.line, fault.text);
    json_decref(root);
    return ok;
}

bool gr_read_results(gr_results *results, const char *path, gr_error *error) {
    size_t length;
    char *json = gr_read_json_text(results->path = path, &length, error);
    bool ok =
        json && (gr_parse_results(results, json, error) || gr_error_prefix(error, "%s", path));
    gr_free(json);
    return ok;
}

void gr_free_results(gr_results *results) {
    for (size_t i = 0; i < results->count; i++)
        gr_free(results->records[i].samples);
    gr_free(results->records);
    json_decref(results->about);
}
