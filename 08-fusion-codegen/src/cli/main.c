// `gradus`: finds the command, opens its device, and reports how it went.
#include "cli/session.h"
#include "tensor/provider.h"

#include <errno.h>
#include <string.h>

#define DOWNLOAD                                                                                 \
    "curl -fL --create-dirs -o 'gpt2/#1' 'https://huggingface.co/openai-community/gpt2/resolve/" \
    "main/{config.json,tokenizer.json,model.safetensors}'\n  "

// clang-format off
static const command commands[] = {
    {"devices", NULL, "Lists the devices that can be opened", "", "", false,
     "gradus devices", list_devices},
    {"train", NULL, "Trains a classifier on a CSV file or a folder of IDX files",
     "data ", "label header decimal hidden epochs steps batch lr no-shuffle init out resume ", true,
     "gradus train --data iris.csv --label species --out iris.safetensors", train},
    {"predict", NULL, "Prints a classifier's class for each row, or each test image",
     "model data ", "header decimal ", true,
     "gradus predict --model iris.safetensors --data new.csv", predict},
    {"export", NULL, "Turns a classifier into a C program or an ONNX model",
     "model format out ", "", true,
     "gradus export --model iris.safetensors --format c --out iris.c", export_model},
    {"generate", NULL, "Continues a text with GPT-2, from a Hugging Face folder or a GGUF file",
     "model ", "adapter prompt tokens temperature top-k ", true,
     DOWNLOAD "gradus generate --model gpt2 --prompt 'The lighthouse keeper'", generate},
    {"score", NULL, "Prints GPT-2's perplexity on a text",
     "model text ", "adapter ", true,
     "gradus score --model gpt2 --text story.txt", score},
    {"finetune", NULL, "Trains GPT-2, or a LoRA adapter for it, on a text",
     "model text ", "lora-rank batch context steps lr out merge resume ", true,
     "gradus finetune --model gpt2 --text story.txt --steps 100 --out adapter", finetune},
    {"inspect", "FILE", "Lists the tensors in a safetensors, .npy or GGUF file",
     "", "values ", false,
     "gradus inspect iris.safetensors", inspect},
    {"emit", "EXPR", "Prints the fused kernel of an expression",
     "", "shape target grad ", true,
     "gradus emit 'gelu(x*a + b)' --target cuda --grad", emit},
};
// clang-format on
enum { COMMANDS = sizeof commands / sizeof *commands };

static void print_help(FILE *stream) {
    fputs("Usage: gradus COMMAND [OPTION]...\n\n", stream);
    for (const command *c = commands; c < commands + COMMANDS; c++) {
        const char *last_line = strstr(c->example, "gradus ");
        fprintf(stream, "  %-9s %s\n  %-9s   %s\n", c->name, c->summary, "", last_line);
    }
    fputs("\n`gradus COMMAND --help` lists its options, and `gradus --version` the version.\n"
          "Exit status: 0 for success, 1 for a failure, 2 for wrong usage.\n",
          stream);
}

// `emit` only records, and `export` only reads, so neither has any use for a GPU.
static gr_context *open_device(const command *c, const options *chosen) {
    if (!c->computes || c->run == emit || c->run == export_model)
        return gr_open(c->run == emit ? "fused:cpu" : "cpu");
    const char *device = chosen->device ? chosen->device : "auto";
    char name[80];
    bool fuses = !chosen->no_fuse && strcmp(device, "ref") != 0;
    snprintf(name, sizeof name, "%s%s", fuses ? "fused:" : "", device);
    gr_context *context = gr_open(name);
    if (gr_ok(context) && strcmp(device, "auto") == 0)
        fprintf(stderr, "using %s (%s)\n", context->backend->name, context->backend->description);

    gr_precision precision = (gr_precision)given_or(chosen->precision, GR_PRECISION_F32);
    if (gr_set_precision(context, precision) == GR_OK && precision != GR_PRECISION_F32 &&
        !gr_matrix_units(context))
        fprintf(stderr,
                "%s has no matrix units for %s: its ordinary path multiplies the rounded inputs\n",
                context->backend->name, gr_precision_name(precision));
    gr_seed(context, (uint64_t)chosen->seed);
    return context;
}

// The library signs a failure with the function that was called, which means nothing to our user.
static void complain(const char *message) {
    const char *after = message + strspn(message, "abcdefghijklmnopqrstuvwxyz_");
    const char *cause = strstr(after, ": ");
    bool is_signed = strncmp(message, "gr_", 3) == 0 && cause && (cause == after || *after == '(');
    fflush(stdout);
    fprintf(stderr, "gradus: %s\n", is_signed ? cause + 2 : message);
}

static int run(const command *c, char **words) {
    session s = {0};
    gr_error wrong = {0};
    if (!parse_options(c, words, &s.chosen, &wrong)) {
        fprintf(stderr, "gradus %s: %s\nTry `gradus %s --help`.\n", c->name, wrong.message,
                c->name);
        return 2;
    }
    if (s.chosen.help) {
        print_command_help(c, stdout);
        return 0;
    }
    s.context = open_device(c, &s.chosen);
    if (gr_ok(s.context)) {
        s.error = &s.context->error;
        c->run(&s);
    }
    int status = gr_ok(s.context) ? 0 : s.misused ? 2 : 1;
    if (status != 0)
        complain(gr_error_message(s.context));
    gr_close(s.context);
    return status;
}

static int dispatch(char **words) {
    for (const command *c = commands; *words && c < commands + COMMANDS; c++)
        if (strcmp(*words, c->name) == 0)
            return run(c, words + 1);
    if (*words && strcmp(*words, "--version") == 0) {
        puts("gradus " GR_VERSION);
        return 0;
    }
    bool asked = *words && (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0 ||
                            strcmp(*words, "help") == 0);
    if (*words && !asked)
        fprintf(stderr, "gradus: there is no command '%s'\n", *words);
    print_help(asked ? stdout : stderr);
    return asked ? 0 : 2;
}

int main(int argc, char **argv) {
    int status = dispatch(argv + (argc > 0));
    if (status != 0 || (fflush(stdout) == 0 && !ferror(stdout)))
        return status;
    fprintf(stderr, "gradus: cannot write the result: %s\n", strerror(errno));
    return 1;
}
