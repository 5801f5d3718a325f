// The options of `gradus`, and which of them each command takes.
#include "app/options.h"

#include "cost/gpt_step.h"

#include <stddef.h>
#include <string.h>

#define AS(kind, field) GR_OPTION_##kind, offsetof(options, field)

// clang-format off
static const gr_option table[] = {
    {"data", "PATH", AS(TEXT, data), "a CSV file, or a folder of IDX files"},
    {"validation", "FILE", AS(TEXT, validation), "a table to test on (a fifth of --data)"},
    {"label", "COLUMN", AS(TEXT, label), "what to learn, by name or from 1 (`label`, or the last)"},
    {"task", "classify|regress", AS(CHOICE, task), "classes or a number (as the label looks)"},
    {"ignore", "COLUMN[,COLUMN]", AS(TEXT, ignore), "columns to leave out"},
    {"header", "yes|no", AS(CHOICE, header), "whether the CSV has a header, if that is unclear"},
    {"decimal", "comma|point", AS(CHOICE, decimal), "the CSV's decimal mark, if that is unclear"},
    {"dates", "day-first|month-first", AS(CHOICE, dates), "the CSV's order, if that is unclear"},
    {"model", "PATH", AS(TEXT, model), "the model to use"},
    {"adapter", "DIR", AS(TEXT, adapter), "a LoRA adapter for it, in PEFT's layout"},
    {"prompt", "TEXT", AS(ANY_TEXT, prompt), "the text to continue, or a chat's first message"},
    {"chat", "", AS(FLAG, chat), "reply to the prompt, through the model's chat template"},
    {"system", "TEXT", AS(ANY_TEXT, system), "the system's message, which opens a chat"},
    {"text", "FILE", AS(TEXT, text), "a text file"},
    {"encoding", "NAME", AS(TEXT, encoding), "of the text, unless UTF-8 or marked UTF-16"},
    {"hidden", "N[,N]", AS(SIZES, hidden), "the widths of the hidden layers (256)"},
    {"lora-rank", "N", AS(FROM_0, lora_rank), "0 trains every weight (8)"},
    {"epochs", "N", AS(FROM_1, epochs), "passes over the data (5, or enough for 500 steps)"},
    {"steps", "N", AS(FROM_0, steps), "steps in all, those before --resume included"},
    {"batch", "N", AS(FROM_1, batch), "samples in a step (128; for finetune 4, for cost 8)"},
    {"context", "N", AS(FROM_1, context), "tokens in a sample (64; for score up to 4096, for cost 1024)"},
    {"lr", "X", AS(REAL, learning_rate), "the learning rate (0.001; for a whole model 0.00005)"},
    {"no-shuffle", "", AS(FLAG, no_shuffle), "take the samples in their order"},
    {"init", "FILE", AS(TEXT, init), "start from this model's weights"},
    {"format", "c|onnx", AS(CHOICE, format), "what to write"},
    {"type", "f16|q8_0|q4_0", AS(CHOICE, type), "how to store the matrices"},
    {"out", "PATH", AS(TEXT, out), "where to write the result"},
    {"merge", "", AS(FLAG, merge), "write a whole model, with the adapter folded in"},
    {"resume", "", AS(FLAG, resume), "go on from the checkpoint that belongs to --out"},
    {"overwrite", "", AS(FLAG, overwrite), "replace an --out that exists"},
    {"tokens", "N", AS(FROM_0, tokens), "how many to add at most (the model's, or 50; a reply 2048)"},
    {"temperature", "X", AS(REAL, temperature), "0 always takes the likeliest token (the model's, or 0.8)"},
    {"top-k", "N", AS(FROM_0, top_k), "draw among this many; 0 is all (the model's, or 40)"},
    {"top-p", "X", AS(REAL, top_p), "then among the fewest that add up to X (the model's, or 1)"},
    {"min-p", "X", AS(REAL, min_p), "and have X times the best one's odds (the model's, or 0)"},
    {"repetition-penalty", "X", AS(POSITIVE, repetition_penalty), "above 1 it weakens repeats (the model's, or 1)"},
    {"stop", "TEXT", AS(TEXTS, stops), "end before this text; up to 8 may be given"},
    {"values", "", AS(FLAG, values), "print the elements too"},
    {"probabilities", "", AS(FLAG, probabilities), "print that of each class too"},
    {"shape", "N[,N]", AS(SIZES, shape), "of every variable (2,3)"},
    {"target", "c|cuda|glsl", AS(CHOICE, target), "the language (c)"},
    {"grad", "", AS(FLAG, grad), "also compute the gradient of the result's sum"},
    {"preset", GR_GPT2_PRESETS, AS(CHOICE, preset), "the model's sizes (gpt2)"},
    {"card", "NAME", AS(TEXT, card), "h100, a100, rtx4060 or t4 (h100)"},
    {"device", "D[,D]", AS(TEXT, device), "from `gradus devices`; training takes several (auto)"},
    {"precision", "f32|tf32|bf16|f16", AS(CHOICE, precision), "of products and activations (f32)"},
    {"no-fuse", "", AS(FLAG, no_fuse), "run each op by itself"},
    {"seed", "N", AS(SEED, seed), "of all random choices (0)"},
    {"json", "", AS(FLAG, json), "print the result as one JSON object"},
    {"help", "", AS(FLAG, help), "print this"},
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

static bool takes(const command *c, const gr_option *o) {
    return lists(c->required, o->name) || lists(c->optional, o->name) ||
           lists("json help ", o->name) ||
           (strcmp(o->name, "overwrite") == 0 &&
            (lists(c->required, "out") || lists(c->optional, "out"))) ||
           (c->devices > COUNTS && lists("device precision no-fuse seed ", o->name));
}

static void select_options(const command *c, gr_option taken[OPTIONS + 1]) {
    for (const gr_option *o = table; o < table + OPTIONS; o++)
        if (takes(c, o))
            *taken++ = *o;
    *taken = (gr_option){0};
}

static void clear(options *chosen) {
    *chosen = (options){0};
    for (const gr_option *o = table; o < table + OPTIONS; o++)
        if (o->kind == GR_OPTION_FROM_0 || o->kind == GR_OPTION_FROM_1 ||
            o->kind == GR_OPTION_CHOICE)
            memcpy((char *)chosen + o->offset, &(int64_t){NOT_GIVEN}, sizeof(int64_t));
        else if (o->kind == GR_OPTION_REAL || o->kind == GR_OPTION_POSITIVE)
            memcpy((char *)chosen + o->offset, &(double){NOT_GIVEN}, sizeof(double));
}

// Only texts and choices are ever required.
static bool is_missing(const gr_option *o, const options *chosen) {
    const void *field = (const char *)chosen + o->offset;
    return o->kind == GR_OPTION_CHOICE ? *(const int64_t *)field == NOT_GIVEN
                                       : !*(const char *const *)field;
}

bool parse_options(const command *c, char **words, options *chosen, gr_error *error) {
    gr_option taken[OPTIONS + 1];
    select_options(c, taken);
    clear(chosen);
    if (!gr_parse_options(taken, words, chosen, c->operand ? &chosen->operand : NULL, error))
        return false;
    for (const gr_option *o = taken; o->name && !chosen->help; o++)
        if (lists(c->required, o->name) && is_missing(o, chosen))
            return gr_fail(error, GR_INVALID, "--%s %s is missing", o->name, o->value);
    if (chosen->device && strchr(chosen->device, ',') && c->devices != MANY_DEVICES)
        return gr_fail(error, GR_INVALID, "only train and finetune take several devices");
    return chosen->help || !c->operand || chosen->operand ||
           gr_fail(error, GR_INVALID, "its %s is missing", c->operand);
}

void print_command_help(const command *c, FILE *stream) {
    gr_option taken[OPTIONS + 1];
    select_options(c, taken);
    fprintf(stream, "Usage: gradus %s%s%s", c->name, c->operand ? " " : "",
            c->operand ? c->operand : "");
    for (const gr_option *o = taken; o->name; o++)
        if (lists(c->required, o->name))
            fprintf(stream, " --%s %s", o->name, o->value);
    fprintf(stream, " [OPTION]...\n\n%s.\n\n", c->summary);
    gr_print_options(taken, 33, stream);
    fprintf(stream, "\nExample:\n  %s\n", c->example);
}
