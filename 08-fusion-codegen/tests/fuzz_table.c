// A table is learnt, and then read again by the schema as it was stored. An input that starts with
// a brace is a stored schema instead, for three inputs and one or two outputs.
#include "app/table/sheet.h"
#include "base/alloc.h"
#include "fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static FILE *nowhere(void) {
    static FILE *file;
    return file ? file : (file = fopen("/dev/null", "we"));
}

static bool take_all(gr_sheet *sheet, int64_t count, bool with_label) {
    gr_samples samples = {0};
    double *targets = NULL;
    size_t classes = json_array_size(gr_classes_of(sheet->schema));
    bool taken = gr_sheet_take(sheet, 0, count, &samples, with_label ? &targets : NULL);
    for (int64_t i = 0; taken && i < count * sheet->schema->inputs; i++)
        GR_HOLDS(isfinite(samples.inputs[i]));
    for (int64_t i = 0; taken && with_label && i < count; i++)
        GR_HOLDS(targets ? isfinite(targets[i]) : (size_t)samples.labels[i] < classes);
    gr_samples_free(&samples);
    gr_free(targets);
    return taken;
}

static void follow(gr_schema *schema, bool with_label) {
    gr_error error = {0};
    gr_sheet sheet = {"table.csv", schema, .notes = nowhere(), .error = &error};
    if (!gr_sheet_open(&sheet) || !gr_sheet_follow(&sheet, with_label) ||
        (with_label && !gr_sheet_split(&sheet)) ||
        !take_all(&sheet, with_label ? sheet.trained : sheet.csv.count, with_label))
        GR_HOLDS(error.status == GR_FORMAT || error.status == GR_INVALID);
    gr_sheet_close(&sheet);
}

static void store_and_follow(const gr_schema *schema) {
    json_t *stored = gr_schema_to_json(schema);
    char *text = json_dumps(stored, 0);
    size_t classes = json_array_size(gr_classes_of(schema));
    gr_schema loaded = {0};
    GR_HOLDS(text && gr_schema_from_text(&loaded, text, schema->inputs,
                                         classes ? (int64_t)classes : 1, &(gr_error){0}));
    json_t *again = gr_schema_to_json(&loaded);
    GR_HOLDS(json_equal(stored, again));
    follow(&loaded, false);
    follow(&loaded, true);
    json_decref(again);
    json_decref(stored);
    free(text);
    gr_schema_free(&loaded);
}

static bool learn(gr_schema *schema, gr_error *error) {
    gr_sheet sheet = {"table.csv", schema, .holds_out = true, .notes = nowhere(), .error = error};
    bool learnt = gr_sheet_open(&sheet) && gr_sheet_learn(&sheet);
    if (learnt)
        gr_sheet_report(&sheet);
    learnt = learnt && take_all(&sheet, sheet.trained + sheet.tested, true);
    gr_sheet_close(&sheet);
    return learnt;
}

bool gr_fuzz_one(const char *input, size_t size) {
    static const char table[] = "1,a,2024-01-31\n,b,x\n";
    bool is_schema = *input == '{';
    gr_fuzz_write("table.csv", is_schema ? table : input, is_schema ? strlen(table) : size);
    gr_schema schema = {0};
    gr_error error = {0};
    bool accepted =
        is_schema ? gr_schema_from_text(&schema, input, 3, strstr(input, "target") ? 1 : 2, &error)
                  : learn(&schema, &error);
    if (accepted)
        store_and_follow(&schema);
    else
        GR_HOLDS(error.status != GR_OK && error.status != GR_NO_MEMORY);
    gr_schema_free(&schema);
    return accepted;
}
