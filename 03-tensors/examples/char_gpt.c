// A small GPT learns to predict the next character of a text file, and then writes in its manner.
#include "base/options.h"
#include "base/progress.h"
#include "base/random.h"
#include "corpus.h"

#include <gradus/autograd.h>
#include <gradus/gpt.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { HEADS = 4, LAYERS = 2, BATCH = 8, REPORTS = 5 };
enum { LARGEST_WIDTH = 4096, LARGEST_CONTEXT = 1024 };
static const double PEAK_RATE = 0.005, TEMPERATURE = 0.5;

typedef struct options {
    const char *path, *encoding, *device;
    int64_t steps, width, context, write;
    bool help;
} options;

// Cuts BATCH pieces from the text at random. Each position's target is the character after it, so
// a piece of `time` + 1 characters holds `time` questions.
static gr_tensor *batch_loss(gr_context *context, const gr_gpt *gpt, const corpus *text,
                             int64_t time, gr_random *random) {
    gr_tensor *pieces[BATCH];
    for (int i = 0; i < BATCH; i++) {
        uint64_t start = gr_random_below(random, (uint64_t)(text->length - time));
        pieces[i] = gr_from(context, GR_I32, GR_SHAPE(1, time + 1), text->tokens + start);
    }
    gr_tensor *batch = gr_concat(pieces, BATCH, 0);
    gr_tensor *logits = gr_gpt_forward(gpt, gr_slice(batch, 1, 0, time, 1));
    return gr_cross_entropy(logits, gr_slice(batch, 1, 1, time + 1, 1));
}

// Returns the mean loss of the last fifth of the steps.
static double train(gr_context *context, gr_module *model, const gr_gpt *gpt, const corpus *text,
                    const options *chosen) {
    gr_optimizer *optimizer = gr_adamw(model, PEAK_RATE);
    gr_optimizer_set(optimizer, GR_CLIP_NORM, 1); // one odd batch cannot throw the weights far
    gr_random random = {1};
    gr_progress progress = gr_progress_start(stderr, "training", chosen->steps, "steps");
    double mean = NAN, sum = 0;
    for (int64_t step = 1, reported = 0; step <= chosen->steps; step++) {
        // Steps start short, while AdamW's averages are rough, and end short, to settle.
        double rate = gr_warmup_cosine(step - 1, chosen->steps / 10, chosen->steps, PEAK_RATE,
                                       PEAK_RATE / 10);
        gr_optimizer_set(optimizer, GR_LEARNING_RATE, rate);
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *loss = batch_loss(context, gpt, text, chosen->context, &random);
        gr_module_zero_grad(model);
        gr_backward(loss);
        gr_optimizer_step(optimizer);
        sum += gr_item(loss);
        gr_scope_end(scope);
        if (gr_synchronize(context) != GR_OK)
            break;

        gr_progress_update(&progress, step);
        if (step * REPORTS / chosen->steps > reported * REPORTS / chosen->steps) {
            mean = sum / (double)(step - reported);
            gr_progress_finish(&progress);
            printf("step %4" PRId64 "  loss %.3f\n", step, mean);
            sum = 0;
            reported = step;
        }
    }
    gr_progress_finish(&progress);
    return mean;
}

// Draws a token with the probabilities softmax(logits / TEMPERATURE). Adding the noise −log(−log u)
// to each logit and taking the largest does just that, with no need to read them all back.
static int32_t sample(gr_context *context, gr_tensor *logits) {
    gr_tensor *u = gr_uniform(context, GR_F32, gr_shape_of(logits), 0, 1);
    gr_tensor *noisy = gr_sub(gr_scale(logits, 1 / TEMPERATURE), gr_log(gr_negate(gr_log(u))));
    double token = gr_item(gr_argmax(noisy, -1));
    return isnan(token) ? 0 : (int32_t)token;
}

// The cache keeps the keys and values of what has been written, so a new character costs the work
// of one position and not of all before it.
static void write_text(gr_context *context, const gr_gpt *gpt, const corpus *text,
                       const options *chosen) {
    gr_cache *cache = gr_gpt_cache(gpt, 1, chosen->context);
    int32_t window[LARGEST_CONTEXT + 1] = {text->tokens[0]};
    int64_t length = 1;
    for (int64_t i = 0; i < chosen->write && gr_synchronize(context) == GR_OK; i++) {
        fputs(text->alphabet[window[length - 1]].utf8, stdout);
        // The model has learned no position past its context, so start again from the later half.
        if (length > chosen->context) {
            int64_t kept = length / 2;
            memmove(window, window + length - kept, (size_t)kept * sizeof *window);
            length = kept;
            gr_cache_reset(cache);
        }
        int64_t cached = gr_cache_length(cache);
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *fresh = gr_from(context, GR_I32, GR_SHAPE(1, length - cached), window + cached);
        window[length++] = sample(context, gr_gpt_next(gpt, fresh, cache));
        gr_scope_end(scope);
    }
    putchar('\n');
}

// The best loss that can be had without looking at the characters before.
static double frequency_loss(const corpus *text) {
    double loss = 0;
    for (int32_t i = 0; i < text->alphabet_size; i++) {
        double share = (double)text->alphabet[i].uses / (double)text->length;
        loss -= share * log(share);
    }
    return loss;
}

static bool learn_and_write(const corpus *text, const options *chosen, gr_error *error) {
    if (text->length <= chosen->context)
        return gr_fail(error, GR_INVALID,
                       "'%s' is too short: it has %" PRId64 " characters, and --context %" PRId64
                       " needs %" PRId64,
                       chosen->path, text->length, chosen->context, chosen->context + 1);
    gr_context *context = gr_open(chosen->device);
    gr_module *model = gr_module_create(context, GR_F32);
    gr_gpt *gpt =
        gr_gpt_create(model, text->alphabet_size, chosen->context, chosen->width, HEADS, LAYERS);
    double loss = NAN, baseline = frequency_loss(text);
    if (gpt) {
        printf("%" PRId64 " characters, %d different; %" PRId64 " weights on %s\n", text->length,
               text->alphabet_size, gr_module_weights(model), gr_device_name(context));
        printf("their frequencies alone give a loss of %.3f\n", baseline);
        loss = train(context, model, gpt, text, chosen);
        putchar('\n');
        write_text(context, gpt, text, chosen);
    }
    gr_status status = gr_synchronize(context);
    if (status != GR_OK)
        gr_fail(error, status, "%s", gr_error_message(context));
    gr_close(context);
    return (status == GR_OK && loss < 0.9 * baseline) ||
           gr_fail(error, GR_INVALID,
                   "it has not beaten the frequencies by a tenth; try more --steps");
}

#define AS(kind, field) GR_OPTION_##kind, offsetof(options, field)

static const gr_option table[] = {
    {"encoding", "NAME", AS(TEXT, encoding), "of the file, unless that is UTF-8 or marked UTF-16"},
    {"device", "D", AS(TEXT, device), "where it runs (auto)"},
    {"steps", "N", AS(FROM_1, steps), "of training (1000)"},
    {"width", "N", AS(FROM_1, width), "of the model, a multiple of 4 (64)"},
    {"context", "N", AS(FROM_1, context), "how many characters it sees at once, up to 1024 (32)"},
    {"write", "N", AS(FROM_1, write), "how many characters it writes (300)"},
    {"help", "", AS(FLAG, help), "print this"},
    {0},
};

static bool parse_options(char **words, options *chosen, gr_error *error) {
    if (!gr_parse_options(table, words, chosen, &chosen->path, error))
        return false;
    if (chosen->width % HEADS != 0 || chosen->width > LARGEST_WIDTH)
        return gr_fail(error, GR_INVALID, "--width takes a multiple of %d up to %d", HEADS,
                       LARGEST_WIDTH);
    if (chosen->context > LARGEST_CONTEXT)
        return gr_fail(error, GR_INVALID, "--context takes up to %d", LARGEST_CONTEXT);
    return chosen->help || (chosen->path && *chosen->path != '-') ||
           gr_fail(error, GR_INVALID, "name a text file");
}

int main(int argc, char **argv) {
    options chosen = {.device = "auto", .steps = 1000, .width = 64, .context = 32, .write = 300};
    gr_error error = {0};
    bool understood = parse_options(argv + (argc > 0), &chosen, &error);
    if (!understood || chosen.help) {
        FILE *stream = understood ? stdout : stderr;
        fprintf(stream,
                "%s%sUsage: %s FILE [OPTION]...\n"
                "Trains a GPT on the text in FILE, and then lets it write.\n",
                error.message, understood ? "" : "\n", argv[0]);
        gr_print_options(table, 19, stream);
        return understood ? 0 : 2;
    }

    corpus text;
    bool ok = corpus_read(&text, chosen.path, chosen.encoding, &error) &&
              learn_and_write(&text, &chosen, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    corpus_free(&text);
    return ok ? 0 : 1;
}
