// A small GPT learns to predict the next character of a text file, and then writes in its manner.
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
#include <stdlib.h>
#include <string.h>

enum { HEADS = 4, LAYERS = 2, BATCH = 8, REPORTS = 5, LARGEST_CONTEXT = 1024 };
static const double PEAK_RATE = 0.005, TEMPERATURE = 0.5;

static const char USAGE[] =
    "Usage: %s FILE [--device D] [--steps N] [--width N] [--context N] [--write N]\n"
    "Trains a GPT on the text in FILE, and then lets it write.\n"
    "  --device D   where it runs (auto)\n"
    "  --steps N    of training (1000)\n"
    "  --width N    of the model, a multiple of 4 (64)\n"
    "  --context N  how many characters it sees at once, up to 1024 (32)\n"
    "  --write N    how many characters it writes (300)\n";

typedef struct options {
    const char *path, *device;
    int64_t steps, width, context, write;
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

static bool set_option(options *chosen, const char *name, const char *value, gr_error *error) {
    const struct {
        const char *name;
        int64_t *number, multiple, largest;
    } numbers[] = {{"--steps", &chosen->steps, 1, INT32_MAX},
                   {"--width", &chosen->width, HEADS, 4096},
                   {"--context", &chosen->context, 1, LARGEST_CONTEXT},
                   {"--write", &chosen->write, 1, INT32_MAX}};
    if (value && strcmp(name, "--device") == 0) {
        chosen->device = value;
        return true;
    }
    for (size_t i = 0; value && i < sizeof numbers / sizeof numbers[0]; i++) {
        if (strcmp(name, numbers[i].name) != 0)
            continue;
        char *end = NULL;
        int64_t number = *numbers[i].number = strtoll(value, &end, 10);
        bool fits = number > 0 && number <= numbers[i].largest && number % numbers[i].multiple == 0;
        return (fits && !*end) || gr_fail(error, GR_INVALID, "%s cannot be '%s'", name, value);
    }
    return gr_fail(error, GR_INVALID, "unknown or incomplete option '%s'", name);
}

int main(int argc, char **argv) {
    options chosen = {.device = "auto", .steps = 1000, .width = 64, .context = 32, .write = 300};
    gr_error error = {0};
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0) {
            printf(USAGE, argv[0]);
            return 0;
        }
        if (argv[i][0] != '-' && !chosen.path)
            chosen.path = argv[i];
        else if (set_option(&chosen, argv[i], argv[i + 1], &error))
            i++;
    }
    if (!chosen.path)
        gr_fail(&error, GR_INVALID, "name a text file");
    if (error.status != GR_OK) {
        fprintf(stderr, "%s\n", error.message);
        fprintf(stderr, USAGE, argv[0]);
        return 2;
    }

    corpus text;
    bool ok = corpus_read(&text, chosen.path, &error) && learn_and_write(&text, &chosen, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    corpus_free(&text);
    return ok ? 0 : 1;
}
