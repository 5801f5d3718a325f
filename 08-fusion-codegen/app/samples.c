// From a CSV table or a folder of IDX files to a model's inputs and labels.
#include "app/classifier.h"

#include "app/table/sheet.h"
#include "base/alloc.h"
#include "pretrained/folder/files.h"

#include <inttypes.h>
#include <math.h>

enum { PIXEL_RANGE = 255 };

static bool check_width(session *s, const classifier *c, int64_t inputs) {
    return c->layer_count == 0 || c->widths[0] == inputs ||
           gr_fail(s->error, GR_FORMAT, "it has %" PRId64 " features, and the model takes %" PRId64,
                   inputs, c->widths[0]);
}

// ---- IDX. The reader has divided the pixels already, which is all that most models want.

static bool read_idx(session *s, const classifier *c, gr_dataset *data) {
    const options *chosen = &s->chosen;
    const gr_schema *schema = &c->schema;
    if (chosen->label || chosen->ignore || chosen->validation || chosen->task + 1 == GR_REGRESS)
        return misuse(s, "--label, --ignore, --validation and --task regress are for CSV files, "
                         "and --data is a folder");
    if (!gr_dataset_read_idx(data, chosen->data, s->error))
        return false;
    if (!check_width(s, c, data->features))
        return gr_error_prefix(s->error, "%s", chosen->data);
    for (int part = 0; schema->means && part < 2; part++) {
        gr_samples *samples = part ? &data->test : &data->train;
        for (int64_t i = 0; i < samples->count * data->features; i++) {
            int64_t input = i % data->features;
            samples->inputs[i] =
                (float)((rintf(samples->inputs[i] * PIXEL_RANGE) - schema->means[input]) /
                        schema->deviations[input]);
        }
    }
    return true;
}

static bool train_on_idx(session *s, classifier *c, gr_dataset *data) {
    gr_schema *schema = &c->schema;
    if (!read_idx(s, c, data) ||
        (!schema->columns && !gr_schema_plain(schema, data->features, data->classes, s->error)))
        return false;
    c->widths[0] = data->features;
    if (!schema->means && gr_schema_make_scaling(schema, s->error))
        for (int64_t i = 0; i < data->features; i++)
            schema->deviations[i] = PIXEL_RANGE;
    size_t classes = json_array_size(gr_classes_of(schema));
    if ((int64_t)classes < data->classes)
        gr_fail(s->error, GR_FORMAT, "%s has %" PRId64 " classes, and the model %zu",
                s->chosen.data, data->classes, classes);
    return gr_ok(s->context);
}

// ---- CSV

// The words of each choice are in the order of its enumeration, which starts with "unknown".
static gr_sheet sheet_for(session *s, classifier *c, const char *path) {
    const options *chosen = &s->chosen;
    return (gr_sheet){.path = path,
                      .schema = &c->schema,
                      .hints = {.encoding = chosen->encoding,
                                .has_header = (gr_csv_answer)(chosen->header + 1),
                                .has_decimal_comma = (gr_csv_answer)(chosen->decimal + 1),
                                .has_day_first = (gr_csv_answer)(chosen->dates + 1)},
                      .task = (gr_task)(chosen->task + 1),
                      .seed = (uint64_t)chosen->seed,
                      .notes = s->leads ? stderr : NULL,
                      .error = s->error};
}

// A model from elsewhere has only numbers for its classes. They take the data's names if those are
// as many.
static bool learn_for_layers(session *s, classifier *c, gr_sheet *sheet) {
    gr_schema *schema = &c->schema;
    size_t outputs = (size_t)c->widths[c->layer_count];
    json_t *numbers = json_incref(gr_classes_of(schema));
    gr_schema_free(schema);
    if (!sheet->task)
        sheet->task = outputs == 1 ? GR_REGRESS : GR_CLASSIFY;
    bool ok = gr_sheet_learn(sheet) && check_width(s, c, schema->inputs);
    if (ok && sheet->task == GR_REGRESS && outputs != 1)
        ok = gr_fail(s->error, GR_FORMAT, "a regression has one output, and --init has %zu",
                     outputs);
    if (ok && sheet->task == GR_CLASSIFY && json_array_size(gr_classes_of(schema)) != outputs) {
        gr_column *label = &schema->columns[schema->label];
        ok = gr_set_categories(label, json_incref(numbers), s->error) &&
             gr_sheet_read_column(sheet, schema->label, label);
    }
    json_decref(numbers);
    return ok;
}

static bool describe(session *s, classifier *c, gr_sheet *sheet) {
    if (!c->schema.columns)
        return gr_sheet_learn(sheet);
    if (!c->schema.means)
        return learn_for_layers(s, c, sheet);
    return gr_sheet_follow(sheet, true) && gr_sheet_split(sheet);
}

static bool read_validation(session *s, classifier *c, examples *data) {
    gr_sheet sheet = sheet_for(s, c, s->chosen.validation);
    bool ok = gr_sheet_open(&sheet) &&
              ((gr_sheet_follow(&sheet, true) && gr_sheet_split(&sheet) &&
                gr_sheet_take(&sheet, 0, sheet.trained, &data->sets.test, &data->test_targets)) ||
               gr_error_prefix(s->error, "%s", sheet.path));
    gr_sheet_close(&sheet);
    return ok;
}

static bool take_both_parts(gr_sheet *sheet, examples *data) {
    gr_sheet_report(sheet);
    return gr_sheet_take(sheet, 0, sheet->trained, &data->sets.train, &data->train_targets) &&
           (!sheet->holds_out || gr_sheet_take(sheet, sheet->trained, sheet->tested,
                                               &data->sets.test, &data->test_targets));
}

bool read_for_training(session *s, classifier *c, bool literally, examples *data) {
    if (gr_is_folder(s->chosen.data))
        return train_on_idx(s, c, &data->sets);
    gr_sheet sheet = sheet_for(s, c, s->chosen.data);
    if (c->schema.means &&
        (s->chosen.ignore || sheet.task == (gr_classes_of(&c->schema) ? GR_REGRESS : GR_CLASSIFY)))
        return misuse(s, "--init settles the columns and the task; leave out --ignore and --task");
    if (literally && sheet.task == GR_REGRESS)
        return misuse(s, "the checkpoint is a classifier's; leave out --task or --resume");
    sheet.label = s->chosen.label;
    sheet.ignored = s->chosen.ignore;
    sheet.is_literal = literally;
    sheet.holds_out = !s->chosen.validation;
    bool ok = gr_sheet_open(&sheet) && ((describe(s, c, &sheet) && take_both_parts(&sheet, data)) ||
                                        gr_error_prefix(s->error, "%s", sheet.path));
    gr_sheet_close(&sheet);
    c->widths[0] = c->schema.inputs;
    return ok && (!s->chosen.validation || read_validation(s, c, data));
}

static bool place_rows(session *s, gr_sheet *sheet, examples *data) {
    int64_t count = sheet->csv.count, empty = 0;
    if (!(data->lines = take_memory(s, 2 * count, sizeof(int64_t))))
        return false;
    data->empty_before = data->lines + count;
    for (int64_t row = 0; row < count; row++) {
        data->lines[row] = sheet->csv.rows[row].line;
        empty += data->empty_before[row] = sheet->csv.rows[row].empty_before;
    }
    if (empty)
        gr_sheet_note(sheet, "rows with no data get an empty answer: %" PRId64, empty);
    return true;
}

bool read_for_prediction(session *s, classifier *c, examples *data) {
    if (gr_is_folder(s->chosen.data))
        return read_idx(s, c, &data->sets);
    gr_sheet sheet = sheet_for(s, c, s->chosen.data);
    bool ok = gr_sheet_open(&sheet) &&
              ((gr_sheet_follow(&sheet, false) && place_rows(s, &sheet, data) &&
                gr_sheet_take(&sheet, 0, sheet.csv.count, &data->sets.test, NULL)) ||
               gr_error_prefix(s->error, "%s", sheet.path));
    gr_sheet_close(&sheet);
    return ok;
}

void free_examples(examples *data) {
    gr_dataset_free(&data->sets);
    gr_free(data->train_targets);
    gr_free(data->test_targets);
    gr_free(data->lines);
}
