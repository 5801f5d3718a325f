// Times a language model as llama-bench does: a prompt of 512 random tokens, and then 128 tokens
// decoded from an empty cache. Each runs once to warm up, and the best of RUNS more counts.
#include "base/random.h"

#include <gradus/generate.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PROMPT = 512, DECODED = 128 };

// The prompt's pass gives the first new token, and each step of decoding one more.
static double best_rate(gr_language_model *model, const int32_t *ids, bool decoding, int runs) {
    gr_generation_config config = gr_generation_config_of(model);
    config.eos_count = config.stop_count = 0;
    config.max_new_tokens = decoding ? DECODED + 1 : 1;
    size_t length = decoding ? 1 : PROMPT;
    double best = 0;
    for (int run = 0; run <= runs; run++) {
        const gr_completion *done = gr_generate_from_ids(model, &ids, &length, 1, &config);
        if (done && run > 0)
            best = fmax(best, decoding ? (double)(done->count - 1) / done->decode_seconds
                                       : (double)done->prompt_count / done->prompt_seconds);
    }
    return best;
}

int main(int argc, char **argv) {
    int runs = argc == 4 ? (int)strtol(argv[3], NULL, 10) : 0;
    if (runs < 1) {
        fprintf(stderr, "usage: %s MODEL DEVICE RUNS\n", argv[0]);
        return 2;
    }
    gr_context *context = gr_open(argv[2]);
    gr_language_model *model = gr_language_model_open(context, argv[1]);
    double prompt = 0, decoding = 0;
    if (model) {
        double vocabulary = (double)gr_language_model_config(model)->vocabulary;
        gr_random random = {0};
        int32_t ids[PROMPT];
        for (int i = 0; i < PROMPT; i++)
            ids[i] = (int32_t)gr_random_uniform(&random, 0, vocabulary);
        prompt = best_rate(model, ids, false, runs);
        decoding = best_rate(model, ids, true, runs);
    }
    bool failed = gr_synchronize(context) != GR_OK;
    if (failed)
        fprintf(stderr, "%s\n", gr_error_message(context));
    else
        printf("{\"prompt\": %.1f, \"decoding\": %.1f}\n", prompt, decoding);
    gr_close(context);
    return failed;
}
