// One table of options, for parsing and for the help.
#include "cli/options.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef enum kind { FLAG, TEXT, FROM_0, FROM_1, SEED, REAL, CHOICE, LIST } kind;

typedef struct option {
    const char *name, *value; // for a choice, its words between bars
    kind kind;
    size_t place;
    const char *help;
} option;

#define AT(field) offsetof(options, field)

// clang-format off
static const option table[] = {
    {"data", "PATH", TEXT, AT(data), "a CSV file, or a folder of IDX files"},
    {"label", "COLUMN", TEXT, AT(label), "the classes' column, by name or from 1 (the last)"},
    {"header", "yes|no", CHOICE, AT(header), "whether the CSV has a header, if that is unclear"},
    {"decimal", "comma|point", CHOICE, AT(decimal), "the CSV's decimal mark, if that is unclear"},
    {"model", "PATH", TEXT, AT(model), "the model to use"},
    {"adapter", "DIR", TEXT, AT(adapter), "a LoRA adapter for it, in PEFT's layout"},
    {"prompt", "TEXT", TEXT, AT(prompt), "the text to continue"},
    {"text", "FILE", TEXT, AT(text), "a text file"},
    {"hidden", "N[,N]", LIST, AT(hidden), "the widths of the hidden layers (256)"},
    {"lora-rank", "N", FROM_0, AT(lora_rank), "0 trains every weight (8)"},
    {"epochs", "N", FROM_1, AT(epochs), "passes over the data (5, or enough for 500 steps)"},
    {"steps", "N", FROM_0, AT(steps), "steps in all, those before --resume included"},
    {"batch", "N", FROM_1, AT(batch), "samples in a step (128; for finetune 4)"},
    {"context", "N", FROM_1, AT(context), "tokens in a sample (64)"},
    {"lr", "X", REAL, AT(learning_rate), "the learning rate (0.001; for all of GPT-2 0.00005)"},
    {"no-shuffle", "", FLAG, AT(no_shuffle), "take the samples in their order"},
    {"init", "FILE", TEXT, AT(init), "start from this model's weights"},
    {"format", "c|onnx", CHOICE, AT(format), "what to write"},
    {"out", "PATH", TEXT, AT(out), "where to write the result"},
    {"merge", "", FLAG, AT(merge), "write a whole model, with the adapter folded in"},
    {"resume", "", FLAG, AT(resume), "go on from the checkpoint that belongs to --out"},
    {"tokens", "N", FROM_0, AT(tokens), "how many to add at most (50)"},
    {"temperature", "X", REAL, AT(temperature), "0 always takes the likeliest token (0.8)"},
    {"top-k", "N", FROM_0, AT(top_k), "draw among this many; 0 is all (40)"},
    {"values", "", FLAG, AT(values), "print the elements too"},
    {"shape", "N[,N]", LIST, AT(shape), "of every variable (2,3)"},
    {"target", "c|cuda|glsl", CHOICE, AT(target), "the language (c)"},
    {"grad", "", FLAG, AT(grad), "also compute the gradient of the result's sum"},
    {"device", "D[,D]", TEXT, AT(device), "from `gradus devices`; training takes several (auto)"},
    {"precision", "f32|tf32|bf16|f16", CHOICE, AT(precision), "of the products' inputs (f32)"},
    {"no-fuse", "", FLAG, AT(no_fuse), "run each op by itself"},
    {"seed", "N", SEED, AT(seed), "of all random choices (0)"},
    {"json", "", FLAG, AT(json), "print the result as one JSON object"},
    {"help", "", FLAG, AT(help), "print this"},
};
// clang-format on
enum { OPTIONS = sizeof table / sizeof *table };

static bool lists(const char *names, const char *name) {
    size_t length = strlen(name);
    for (; *names; names += strcspn(names, " ") + 1)
        if (strncmp(names, name, length) == 0 && names[length] == ' ')
            return true;
    return false;
}

static bool takes(const command *c, const option *o) {
    return lists(c->required, o->name) || lists(c->optional, o->name) ||
           lists("json help ", o->name) ||
           (c->devices != NO_DEVICE && lists("device precision no-fuse seed ", o->name));
}

// Returns what follows the number, or NULL.
static const char *read_integer(const char *text, int64_t least, int64_t most, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end == text || errno || *value < least || *value > most ? NULL : end;
}

static bool read_list(const char *text, size_list *list) {
    for (list->count = 0; list->count < MOST_SIZES; text++) {
        text = read_integer(text, 1, INT32_MAX, &list->items[list->count++]);
        if (!text || *text != ',')
            return text && !*text;
    }
    return false;
}

static bool read_choice(const char *text, const char *words, int64_t *place) {
    for (*place = 0; *words; ++*place) {
        size_t length = strcspn(words, "|");
        if (strlen(text) == length && strncmp(text, words, length) == 0)
            return true;
        words += length + (words[length] == '|');
    }
    return false;
}

static bool read_value(const option *o, const char *text, void *field, gr_error *error) {
    if (o->kind == TEXT) {
        *(const char **)field = text;
        return *text || o->place == AT(prompt) ||
               gr_fail(error, GR_INVALID, "--%s is empty", o->name);
    }
    if (o->kind == REAL)
        return (gr_parse_decimal(text, field) && *(double *)field >= 0 &&
                isfinite(*(double *)field)) ||
               gr_fail(error, GR_INVALID, "--%s takes a number from 0 up, such as 0.5, not '%s'",
                       o->name, text);
    if (o->kind == CHOICE)
        return read_choice(text, o->value, field) ||
               gr_fail(error, GR_INVALID, "--%s takes %s, not '%s'", o->name, o->value, text);
    if (o->kind == LIST)
        return read_list(text, field) ||
               gr_fail(error, GR_INVALID, "--%s takes up to %d sizes, such as 64,32, not '%s'",
                       o->name, MOST_SIZES, text);
    int64_t least = o->kind == FROM_1, most = o->kind == SEED ? INT64_MAX : INT32_MAX;
    const char *rest = read_integer(text, least, most, field);
    return (rest && !*rest) ||
           gr_fail(error, GR_INVALID,
                   "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", o->name,
                   least, most, text);
}

static const option *find(const command *c, const char *word) {
    size_t length = strcspn(word, "=");
    for (const option *o = table; o < table + OPTIONS; o++)
        if (strlen(o->name) == length && strncmp(word, o->name, length) == 0 && takes(c, o))
            return o;
    return NULL;
}

static void clear(options *chosen) {
    *chosen = (options){.learning_rate = NOT_GIVEN, .temperature = NOT_GIVEN};
    for (const option *o = table; o < table + OPTIONS; o++)
        if (o->kind == FROM_0 || o->kind == FROM_1 || o->kind == CHOICE)
            memcpy((char *)chosen + o->place, &(int64_t){NOT_GIVEN}, sizeof(int64_t));
}

bool parse_options(const command *c, char **words, options *chosen, gr_error *error) {
    bool seen[OPTIONS] = {0};
    clear(chosen);
    for (; *words; words++) {
        const char *word = strcmp(*words, "-h") == 0 ? "--help" : *words,
                   *value = strchr(word, '=');
        if (strncmp(word, "--", 2) != 0) {
            if (!c->operand || chosen->operand)
                return gr_fail(error, GR_INVALID, "'%s' belongs to no option", word);
            chosen->operand = word;
            continue;
        }
        const option *o = find(c, word + 2);
        if (!o || (o->kind == FLAG && value))
            return gr_fail(error, GR_INVALID, "there is no option %s", word);
        seen[o - table] = true;
        void *field = (char *)chosen + o->place;
        if (o->kind == FLAG)
            *(bool *)field = true;
        else if (!(value = value ? value + 1 : *++words))
            return gr_fail(error, GR_INVALID, "%s needs its %s", word, o->value);
        else if (!read_value(o, value, field, error))
            return false;
    }
    for (int i = 0; i < OPTIONS && !chosen->help; i++)
        if (!seen[i] && lists(c->required, table[i].name))
            return gr_fail(error, GR_INVALID, "--%s %s is missing", table[i].name, table[i].value);
    if (chosen->device && strchr(chosen->device, ',') && c->devices != MANY_DEVICES)
        return gr_fail(error, GR_INVALID, "only train and finetune take several devices");
    return chosen->help || !c->operand || chosen->operand ||
           gr_fail(error, GR_INVALID, "its %s is missing", c->operand);
}

void print_command_help(const command *c, FILE *stream) {
    fprintf(stream, "Usage: gradus %s%s%s", c->name, c->operand ? " " : "",
            c->operand ? c->operand : "");
    for (const option *o = table; o < table + OPTIONS; o++)
        if (lists(c->required, o->name))
            fprintf(stream, " --%s %s", o->name, o->value);
    fprintf(stream, " [OPTION]...\n\n%s.\n\n", c->summary);
    for (const option *o = table; o < table + OPTIONS; o++)
        if (takes(c, o))
            fprintf(stream, "  --%s %-*s %s\n", o->name, 27 - (int)strlen(o->name), o->value,
                    o->help);
    fprintf(stream, "\nExample:\n  %s\n", c->example);
}
