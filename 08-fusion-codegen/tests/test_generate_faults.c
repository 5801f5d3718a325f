// Refuses each request for memory in turn, while a model generates, chats and scores. The call must
// report it or do without, leak nothing, and give the usual tokens when it is made again.
#include "base/testing.h"
#include "faults/ledger.h"
#include "tensor/core.h"

#include <gradus/generate.h>

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

enum { TOKENS = 17 }; // enough for a replay

typedef struct trial {
    void (*attempt)(struct trial *self);
    int64_t refused;
    gr_language_model *model;
    gr_generation_config config;
    gr_chat *chat;
    gr_error first, second;
    int32_t ids[TOKENS];
    float logprobs[3];
} trial;

static void keep(trial *self, const gr_completion *completion) {
    if (completion)
        memcpy(self->ids, completion->ids, completion->count * sizeof *self->ids);
}

static void batch(trial *self) {
    self->config.max_new_tokens = 2;
    keep(self, gr_generate_batch(self->model, (const char *[]){"The sea", "A"}, 2, &self->config));
}

static void reply(trial *self) {
    if (!self->chat)
        self->chat = gr_chat_create(self->model, &self->config);
    keep(self, gr_chat_reply(self->chat, "<|im_end|>"));
}

static void score(trial *self) {
    gr_score(self->model, (const int32_t[]){1, 2, 3, 4}, 4, 0, self->logprobs, NULL, NULL);
}

// On a thread of its own, so that the thread's scratch memory is asked for and freed each time.
static void *run_trial(void *argument) {
    trial *self = argument;
    gr_context *context = gr_open("fused:cpu");
    self->model =
        gr_language_model_open(context, gr_source_path(GR_SOURCE_DIR "/tests/samples/tiny-qwen2"));
    self->config = gr_generation_config_of(self->model);
    self->config.max_new_tokens = TOKENS;
    self->config.eos_count = 0;
    gr_synchronize(context);
    ledger_refuse(self->refused, false);
    self->attempt(self);
    ledger_relent();
    gr_synchronize(context);
    self->first = context->error;
    gr_clear_error(context);
    if (self->first.status != GR_OK)
        self->attempt(self);
    gr_synchronize(context);
    self->second = context->error;
    gr_close(context);
    return NULL;
}

static trial try(void (*attempt)(trial *self), int64_t refused) {
    trial self = {.attempt = attempt, .refused = refused};
    int64_t blocks = ledger.blocks;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_trial, &self), 0);
    pthread_join(thread, NULL);
    if (ledger.blocks != blocks || self.second.status != GR_OK ||
        (self.first.status != GR_OK && self.first.status != GR_NO_MEMORY))
        fail_msg("request %" PRId64 ": '%s', then '%s', and %" PRId64 " blocks leaked", refused,
                 self.first.message, self.second.message, ledger.blocks - blocks);
    return self;
}

static void refuse_each_request(void (*attempt)(trial *self)) {
    trial clean = try(attempt, INT64_MAX);
    int64_t n = 0, failures = 0;
    do {
        trial faulty = try(attempt, n++);
        assert_memory_equal(faulty.ids, clean.ids, sizeof clean.ids);
        assert_memory_equal(faulty.logprobs, clean.logprobs, sizeof clean.logprobs);
        failures += faulty.first.status != GR_OK;
    } while (ledger.refusals > 0);
    print_message("%" PRId64 " requests, %" PRId64 " failures\n", n - 1, failures);
    assert_true(failures > 10);
}

TEST(a_batch_survives_a_lack_of_memory) {
    refuse_each_request(batch);
}

TEST(a_chat_survives_a_lack_of_memory) {
    refuse_each_request(reply);
}

TEST(scoring_survives_a_lack_of_memory) {
    refuse_each_request(score);
}
