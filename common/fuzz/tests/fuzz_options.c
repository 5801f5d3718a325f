// A command line, with a word on each line, for a table that has every kind of option.
#include "base/options.h"
#include "fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct options {
    bool flag;
    const char *text, *any;
    gr_text_list texts;
    int64_t from_0, from_1, seed, choice;
    double real, positive;
    gr_size_list sizes;
} options;

#define AS(kind, field) GR_OPTION_##kind, offsetof(options, field)

static const gr_option table[] = {
    {"help", "", AS(FLAG, flag), ""},         {"text", "T", AS(TEXT, text), ""},
    {"any", "T", AS(ANY_TEXT, any), ""},      {"texts", "T", AS(TEXTS, texts), ""},
    {"from-0", "N", AS(FROM_0, from_0), ""},  {"from-1", "N", AS(FROM_1, from_1), ""},
    {"seed", "N", AS(SEED, seed), ""},        {"choice", "a|bc", AS(CHOICE, choice), ""},
    {"real", "X", AS(REAL, real), ""},        {"positive", "X", AS(POSITIVE, positive), ""},
    {"sizes", "N[,N]", AS(SIZES, sizes), ""}, {0},
};

static void check_ranges(const options *o) {
    GR_HOLDS(*o->text && o->seed >= 0 && o->choice >= 0 && o->choice <= 1);
    GR_HOLDS(o->from_0 >= 0 && o->from_0 <= INT32_MAX && o->from_1 >= 1 && o->from_1 <= INT32_MAX);
    GR_HOLDS(o->real >= 0 && isfinite(o->real) && o->positive > 0 && o->positive < 1e9);
    GR_HOLDS(o->texts.count <= GR_MOST_OPTION_ITEMS && o->sizes.count <= GR_MOST_OPTION_ITEMS);
    for (int i = 0; i < o->texts.count; i++)
        GR_HOLDS(*o->texts.items[i]);
    for (int i = 0; i < o->sizes.count; i++)
        GR_HOLDS(o->sizes.items[i] >= 1 && o->sizes.items[i] <= INT32_MAX);
}

bool gr_fuzz_one(const char *input, size_t size) {
    char *copy = strdup(input), *rest = copy, **words = (char **)calloc(size + 1, sizeof *words);
    GR_HOLDS(copy && words);
    for (size_t i = 0; rest && *rest; i++)
        words[i] = strsep(&rest, "\n");

    options chosen = {.text = "usual", .from_1 = 1, .positive = 1};
    const char *operand = NULL;
    gr_error error = {0};
    bool accepted = gr_parse_options(table, words, &chosen, &operand, &error);
    GR_HOLDS(error.status == (accepted ? GR_OK : GR_INVALID));
    GR_HOLDS(!operand || strncmp(operand, "--", 2) != 0);
    if (accepted)
        check_ranges(&chosen);
    free((void *)words);
    free(copy);
    return accepted;
}
