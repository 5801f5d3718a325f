// `gradus`: finds the command, opens its device, and reports how it went.
#include "app/session.h"
#include "app/signals.h"
#include "base/text.h"
#include "distributed/world.h"
#include "tensor/call.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#define DOWNLOAD                                                                             \
    "curl -fL --create-dirs -o 'smollm2/#1' 'https://huggingface.co/HuggingFaceTB/"          \
    "SmolLM2-135M-Instruct/resolve/main/{config.json,generation_config.json,tokenizer.json," \
    "tokenizer_config.json,model.safetensors}'\n  "

#define GENERATION \
    "adapter prompt chat system tokens temperature top-k top-p min-p repetition-penalty stop "

// clang-format off
static const command commands[] = {
    {"devices", NULL, "Lists the devices that can be opened", "", "", NO_DEVICE,
     "gradus devices", list_devices},
    {"train", NULL, "Trains a classifier or a regression on a CSV file or a folder of IDX files",
     "data ", "validation label task ignore header decimal dates encoding "
     "hidden epochs steps batch lr no-shuffle init out resume ",
     MANY_DEVICES,
     "gradus train --data iris.csv --label species --out iris.safetensors", train},
    {"predict", NULL, "Prints a model's class or value for each row, or each test image",
     "model data ", "header decimal dates encoding probabilities ", ONE_DEVICE,
     "gradus predict --model iris.safetensors --data new.csv", predict},
    {"export", NULL, "Turns a model from `train` into a C program or an ONNX model",
     "model format out ", "", ONLY_CPU,
     "gradus export --model iris.safetensors --format c --out iris.c", export_model},
    {"generate", NULL, "Continues a text with a model from a Hugging Face folder or a GGUF file",
     "model ", GENERATION, ONE_DEVICE,
     DOWNLOAD "gradus generate --model smollm2 --prompt 'The lighthouse keeper'", generate},
    {"chat", NULL, "Replies to each line of standard input, as one conversation",
     "model ", GENERATION "encoding ", ONE_DEVICE,
     DOWNLOAD "gradus chat --model smollm2 --system 'You keep a lighthouse.'", chat},
    {"score", NULL, "Prints a language model's perplexity on a text",
     "model text ", "encoding adapter context ", ONE_DEVICE,
     "gradus score --model smollm2 --text story.txt", score},
    {"finetune", NULL, "Trains a language model, or a LoRA adapter for it, on a text",
     "model text ", "encoding lora-rank batch context steps lr out merge resume ", MANY_DEVICES,
     "gradus finetune --model smollm2 --text story.txt --steps 100 --out adapter", finetune},
    {"quantize", NULL, "Writes a language model as a GGUF file, with smaller weights",
     "model type out ", "adapter ", ONLY_CPU,
     "gradus quantize --model smollm2 --type q8_0 --out smollm2.gguf", quantize},
    {"inspect", "FILE", "Lists the tensors in a safetensors, .npy or GGUF file",
     "", "values ", NO_DEVICE,
     "gradus inspect iris.safetensors", inspect},
    {"emit", "EXPR", "Prints the fused kernel of an expression",
     "", "shape target grad ", RECORDS,
     "gradus emit 'gelu(x*a + b)' --target cuda --grad", emit},
    {"cost", NULL, "Counts what a training step of GPT-2 asks of a GPU, without one",
     "", "preset batch context card precision no-fuse ", COUNTS,
     "gradus cost --batch 8 --context 1024 --precision bf16", report_cost},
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

// The library signs a failure with the function that was called, which means nothing to our user.
static void complain(const gr_error *error) {
    fflush(stdout);
    if (error->status == GR_OK)
        return;
    char line[sizeof error->message + 16];
    snprintf(line, sizeof line, "gradus: %s", gr_cause_in(error->message));
    fprintf(stderr, "%s\n", gr_make_printable(line));
}

static int compute(const command *c, const options *chosen, gr_world *world) {
    gr_error error = {0};
    session sessions[GR_MOST_RANKS] = {
        {.chosen = *chosen, .world = world, .leads = world->rank == 0}};
    if ((c->devices != MANY_DEVICES || gr_check_launch(world, &error)) &&
        gr_join_world(world, &error)) {
        if (open_devices(sessions, c))
            c->run(sessions);
        const gr_context *context = sessions->context;
        if (!gr_ok(context))
            gr_fail(&error, gr_status_of(context), "%s", gr_error_message(context));
    }
    gr_leave_world(world, &error, complain);
    close_devices(sessions);
    return error.status == GR_OK ? 0 : sessions->misused ? 2 : 1;
}

// A training's product is its files, so it goes on when nobody reads its output any more, as after
// `| head`. Any other command is ended by SIGPIPE then.
static int compute_unread(const command *c, const options *chosen, gr_world *world) {
    signal(SIGPIPE, SIG_IGN);
    int status = compute(c, chosen, world);
    if (reader_has_left())
        clearerr(stdout);
    return status;
}

// Under mpirun, only training is shared out. All else is left to rank 0, even a complaint about the
// usage: if another rank failed first, mpirun would end rank 0 before it had spoken.
static int run(const command *c, char **words, gr_world *world) {
    options chosen;
    gr_error wrong = {0};
    bool understood = parse_options(c, words, &chosen, &wrong);
    if (understood && !chosen.help && c->devices == MANY_DEVICES)
        return compute_unread(c, &chosen, world);
    if (world->rank > 0)
        return 0;
    if (!understood) {
        fprintf(stderr, "gradus %s: %s\nTry `gradus %s --help`.\n", c->name, wrong.message,
                c->name);
        return 2;
    }
    if (chosen.help) {
        print_command_help(c, stdout);
        return 0;
    }
    return compute(c, &chosen, &(gr_world){.size = 1, .local_size = 1});
}

static int dispatch(char **words) {
    gr_undo_default_binding();
    gr_world world = gr_launched_world();
    for (const command *c = commands; *words && c < commands + COMMANDS; c++)
        if (strcmp(*words, c->name) == 0)
            return run(c, words + 1, &world);
    if (world.rank > 0)
        return 0;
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
    signal(SIGXFSZ, SIG_IGN); // so that a limit on a file's size is an error with a message
    int status = dispatch(argv + (argc > 0));
    if (status != 0 || (fflush(stdout) == 0 && !ferror(stdout)))
        return status;
    fprintf(stderr, "gradus: cannot write the result: %s\n", strerror(errno));
    return 1;
}
