// `gradus predict`
#include "base/alloc.h"
#include "cli/classifier.h"

#include <stdlib.h>
#include <string.h>

// In JSON the classes are numbers if all their names are.
static bool names_are_integers(const classifier *c) {
    for (size_t i = 0; i < json_array_size(c->classes); i++) {
        const char *name = name_of_class(c, (int64_t)i);
        char again[24];
        snprintf(again, sizeof again, "%lld", strtoll(name, NULL, 10));
        if (strcmp(name, again) != 0)
            return false;
    }
    return true;
}

static json_t *list_labels(const classifier *c, const int32_t *classes, int64_t count) {
    json_t *labels = json_array();
    bool integers = names_are_integers(c);
    for (int64_t i = 0; i < count; i++) {
        const char *name = name_of_class(c, classes[i]);
        if (json_array_append_new(labels, integers ? json_integer(strtoll(name, NULL, 10))
                                                   : json_string(name)) != 0) {
            json_decref(labels);
            return NULL;
        }
    }
    return labels;
}

void predict(session *s) {
    classifier model = {0};
    gr_dataset data = {0};
    bool ready =
        load_classifier(s, &model, s->chosen.model) && read_for_prediction(s, &model, &data);
    int32_t *classes = ready ? classify(s, &model, &data.test) : NULL;
    if (classes && s->chosen.json)
        print_json(s, json_pack("{so}", "labels", list_labels(&model, classes, data.test.count)));
    for (int64_t i = 0; classes && !s->chosen.json && i < data.test.count; i++)
        puts(name_of_class(&model, classes[i]));
    gr_free(classes);
    gr_dataset_free(&data);
    free_classifier(&model);
}
