// `gradus predict`: one record for each row, in their order.
#include "app/classifier.h"
#include "base/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { EMPTY_ROW = -1 };

typedef struct predictor {
    session *session;
    classifier model;
    examples data;
    float *outputs;
    const json_t *classes; // NULL for a regression
    double *probabilities; // of one sample, with --probabilities
    json_t *answer_list, *probability_list;
    bool has_integers, is_whole;
} predictor;

static const char *name_of_class(const predictor *self, int64_t number) {
    return json_string_value(json_array_get(self->classes, (size_t)number));
}

// In JSON the classes are numbers if all their names are.
static bool names_are_integers(const predictor *self) {
    for (size_t i = 0; i < json_array_size(self->classes); i++) {
        const char *name = name_of_class(self, (int64_t)i);
        char again[24];
        snprintf(again, sizeof again, "%lld", strtoll(name, NULL, 10));
        if (strcmp(name, again) != 0)
            return false;
    }
    return true;
}

static json_t *json_of_class(const predictor *self, int64_t number) {
    const char *name = name_of_class(self, number);
    return self->has_integers ? json_integer(strtoll(name, NULL, 10)) : json_string(name);
}

static void find_probabilities(predictor *self, int64_t sample) {
    int64_t count = (int64_t)json_array_size(self->classes);
    const float *logits = self->outputs + sample * count;
    double largest = logits[class_of(&self->model, self->outputs, sample)], sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += self->probabilities[i] = exp(logits[i] - largest);
    for (int64_t i = 0; i < count; i++)
        self->probabilities[i] /= sum;
}

static void print_record(predictor *self, int64_t sample) {
    if (sample == EMPTY_ROW)
        gr_write_cell(stdout, "");
    else if (self->classes)
        gr_write_cell(stdout, name_of_class(self, class_of(&self->model, self->outputs, sample)));
    else
        printf("%.9g", value_of(&self->model, self->outputs, sample));
    for (size_t i = 0; self->probabilities && i < json_array_size(self->classes); i++)
        printf(sample == EMPTY_ROW ? "," : ",%.6g", self->probabilities[i]);
    putchar('\n');
}

static void list_record(predictor *self, int64_t sample) {
    json_t *answer = json_null();
    if (sample != EMPTY_ROW)
        answer = self->classes ? json_of_class(self, class_of(&self->model, self->outputs, sample))
                               : json_real(value_of(&self->model, self->outputs, sample));
    self->is_whole &= json_array_append_new(self->answer_list, answer) == 0;
    if (self->probabilities)
        self->is_whole &=
            json_array_append_new(
                self->probability_list,
                sample == EMPTY_ROW ? json_null()
                                    : json_of_reals(self->probabilities,
                                                    (int64_t)json_array_size(self->classes))) == 0;
}

static void for_each_row(predictor *self, void (*record)(predictor *self, int64_t sample)) {
    for (int64_t sample = 0; sample < self->data.sets.test.count; sample++) {
        for (int64_t i = 0; self->data.empty_before && i < self->data.empty_before[sample]; i++)
            record(self, EMPTY_ROW);
        if (self->probabilities)
            find_probabilities(self, sample);
        record(self, sample);
    }
}

static void print_as_text(predictor *self) {
    for (size_t i = 0; self->probabilities && i < json_array_size(self->classes); i++) {
        fputs(i ? "," : "label,", stdout);
        gr_write_cell(stdout, name_of_class(self, (int64_t)i));
    }
    if (self->probabilities)
        putchar('\n');
    for_each_row(self, print_record);
}

static void print_as_json(predictor *self) {
    json_t *classes = self->probabilities ? json_array() : NULL;
    self->has_integers = names_are_integers(self);
    self->is_whole = true;
    self->answer_list = json_array();
    self->probability_list = self->probabilities ? json_array() : NULL;
    for_each_row(self, list_record);
    for (size_t i = 0; self->probabilities && i < json_array_size(self->classes); i++)
        self->is_whole &= json_array_append_new(classes, json_of_class(self, (int64_t)i)) == 0;
    if (!self->is_whole)
        gr_out_of_memory(self->session->context);
    print_json(self->session,
               json_pack("{so so* so*}", self->classes ? "labels" : "values", self->answer_list,
                         "classes", classes, "probabilities", self->probability_list));
}

static bool check_outputs(const predictor *self) {
    int64_t width = self->model.widths[self->model.layer_count];
    for (int64_t i = 0; i < self->data.sets.test.count * width; i++)
        if (!isfinite(self->outputs[i]))
            return gr_fail(self->session->error, GR_FORMAT,
                           "%s: %s %" PRId64 " has values so large that the model's sums overflow",
                           self->session->chosen.data, self->data.lines ? "row" : "image",
                           self->data.lines ? self->data.lines[i / width] : i / width + 1);
    return true;
}

static bool prepare(predictor *self) {
    session *s = self->session;
    if (!load_classifier(s, &self->model, s->chosen.model))
        return false;
    self->classes = gr_classes_of(&self->model.schema);
    if (s->chosen.probabilities && !self->classes)
        return misuse(s, "--probabilities is for classes, and the model is a regression");
    if (s->chosen.probabilities)
        self->probabilities =
            take_memory(s, (int64_t)json_array_size(self->classes), sizeof(double));
    return gr_ok(s->context) && read_for_prediction(s, &self->model, &self->data) &&
           (self->outputs = outputs_of(s, &self->model, &self->data.sets.test)) &&
           check_outputs(self);
}

void predict(session *s) {
    predictor self = {.session = s};
    if (prepare(&self))
        (s->chosen.json ? print_as_json : print_as_text)(&self);
    gr_free(self.outputs);
    gr_free(self.probabilities);
    free_examples(&self.data);
    gr_schema_free(&self.model.schema);
}
