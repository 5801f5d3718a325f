// What a quantized Llama's decoding asks of a GPU, seen at the device's table of calls. The
// argument names the device, and the same model on `ref` is the oracle.
#include "fused/fused.h"
#include "gpu/gpu_backend.h"
#include "probe.h"
#include "weights.h"

#include <gradus/generate.h>

#include <string.h>

// ---- A device that counts its calls

static const gr_gpu_calls *real_calls;

static struct counts {
    int64_t dispatches, recorded, recordings, replays;
    double largest_bytes; // that any one kernel moves, other than attention's
} seen;

static bool dispatch(gr_gpu_device *device, const gr_gpu_work *work, gr_error *error) {
    seen.dispatches++;
    if (!strstr(work->kernel->name, "attention") && work->effort.bytes > seen.largest_bytes)
        seen.largest_bytes = work->effort.bytes;
    return real_calls->dispatch(device, work, error);
}

static void *record(gr_gpu_device *device, int64_t count, gr_gpu_task *task, void *user,
                    gr_error *error) {
    int64_t before = seen.dispatches;
    void *commands = real_calls->record(device, count, task, user, error);
    seen.recordings++;
    seen.recorded += seen.dispatches - before;
    return commands;
}

static bool replay(gr_gpu_device *device, void *commands, gr_error *error) {
    seen.replays++;
    return real_calls->replay(device, commands, error);
}

static const char *device_name;
static gr_context *on_ref;

static int open_both(void **state) {
    (void)state;
    static gr_gpu_calls counting;
    context = gr_open(device_name);
    on_ref = gr_open("ref");
    if (!gr_ok(context) || !gr_ok(on_ref))
        return 1;
    gr_gpu_device *device = gr_gpu_device_of(context->backend->inner);
    counting = *(real_calls = device->calls);
    counting.dispatch = dispatch, counting.record = record, counting.replay = replay;
    device->calls = &counting;
    seen = (struct counts){0};
    return 0;
}

static int close_both(void **state) {
    (void)state;
    gr_close(context);
    gr_close(on_ref);
    return 0;
}

// ---- A Llama of random blocks

enum { VOCABULARY = 40, WIDTH = 64, HEAD_SIZE = 16, KEY_HEADS = 2, CAPACITY = 512, PROMPT = 10 };

typedef struct decoder {
    gr_context *owner;
    uint64_t seed;
    gr_gpt *gpt;
    gr_cache *cache;
    gr_tensor *token;
} decoder;

static gr_tensor *draw_weight(void *user, const char *name, gr_shape shape) {
    decoder *d = user;
    if (shape.rank == 1)
        return gr_full(d->owner, GR_F32, shape, 0.2);
    gr_weight_format format = strstr(name, "embed") ? GR_WEIGHTS_Q8_0 : GR_WEIGHTS_Q4_0;
    return random_weights(d->owner, format, shape, ++d->seed);
}

static decoder make_decoder(gr_context *owner, int layers, bool interleaved) {
    gr_gpt_config config = {GR_FAMILY_LLAMA,
                            VOCABULARY,
                            CAPACITY,
                            WIDTH,
                            .heads = WIDTH / HEAD_SIZE,
                            .layers = layers,
                            .hidden = 96,
                            .key_heads = KEY_HEADS,
                            .rope.interleaved = interleaved};
    decoder d = {.owner = owner};
    d.gpt = gr_gpt_from_weights(gr_module_create(owner, GR_F32), &config, draw_weight, &d);
    d.cache = gr_gpt_cache(d.gpt, 1, CAPACITY);
    d.token = gr_zeros(owner, GR_I32, GR_SHAPE(1, 1));
    gr_synchronize(owner);
    assert_ok(owner);
    return d;
}

static gr_tensor *read_prompt(const decoder *d) {
    gr_tensor *tokens = gr_reshape(gr_arange(d->owner, GR_I32, PROMPT), GR_SHAPE(1, PROMPT));
    return gr_gpt_next(d->gpt, tokens, d->cache);
}

static gr_tensor *step(const decoder *d) {
    return gr_gpt_next(d->gpt, d->token, d->cache);
}

static void assert_logits(gr_tensor *got, gr_tensor *expected) {
    float ours[VOCABULARY], theirs[VOCABULARY];
    assert_int_equal(gr_read(got, ours, sizeof ours), GR_OK);
    assert_int_equal(gr_read(expected, theirs, sizeof theirs), GR_OK);
    for (int i = 0; i < VOCABULARY; i++)
        assert_close(ours[i], theirs[i], 2e-3); // keys and queries are rounded to f16
}

// Returns the launches in the step's one graph.
static int64_t decode(int layers, bool interleaved) {
    decoder ours = make_decoder(context, layers, interleaved),
            theirs = make_decoder(on_ref, layers, interleaved);
    seen = (struct counts){0};
    assert_logits(read_prompt(&ours), read_prompt(&theirs));
    // So no kernel casts or copies a layer's keys.
    assert_in_range(seen.largest_bytes, 1, sizeof(uint16_t[KEY_HEADS][CAPACITY][HEAD_SIZE]) - 1);

    seen = (struct counts){0};
    gr_capture_begin(context);
    gr_tensor *logits = step(&ours);
    gr_replay *captured = gr_capture_end(context);
    assert_logits(logits, step(&theirs));
    struct counts first = seen;
    assert_int_equal(first.recordings, 1);
    // Nor does any write out even the smallest matrix of weights in f32.
    assert_in_range(first.largest_bytes, 1, sizeof(float[KEY_HEADS * HEAD_SIZE][WIDTH]) - 1);

    int64_t plans = recorder()->plans;
    for (int32_t token = 1; token <= 3; token++) {
        gr_write(ours.token, &token, sizeof token);
        gr_write(theirs.token, &token, sizeof token);
        gr_replay_run(captured);
        assert_logits(logits, step(&theirs));
        assert_int_equal(seen.replays, token);
    }
    assert_int_equal(seen.dispatches, first.dispatches);
    assert_int_equal(recorder()->plans, plans);
    return first.recorded;
}

// A layer has 7 products, which take the residuals and the gate as epilogues; 2 norms; RoPE; the
// write to the cache; attention's parts, their merge, and the cast of its result.
TEST_WITH(a_step_is_one_graph_of_few_launches, open_both, close_both) {
    enum { AROUND_THE_LAYERS = 8, IN_A_LAYER = 14 };
    int64_t one = decode(1, false), two = decode(2, false);
    assert_in_range(two - one, 7, IN_A_LAYER);
    assert_in_range(one, 7, AROUND_THE_LAYERS + IN_A_LAYER);
    assert_in_range(decode(1, true), 7, one); // RoPE on neighbouring pairs needs no copy
}

// ---- A GGUF file, through gr_generate

enum { NEW_TOKENS = 40 };

static const gr_completion *generate(gr_context *owner) {
    static const char *const prompts[] = {"The sea", "A lighthouse stands on the"};
    gr_language_model *model = gr_language_model_open(
        owner, gr_source_path(GR_SOURCE_DIR "/tests/samples/tiny-llama.gguf"));
    gr_generation_config config = gr_generation_config_of(model);
    config.do_sample = false;
    config.min_new_tokens = config.max_new_tokens = NEW_TOKENS;
    const gr_completion *completions = gr_generate_batch(model, prompts, 2, &config);
    assert_ok(owner);
    return completions;
}

TEST_WITH(generation_records_one_step_and_replays_the_rest, open_both, close_both) {
    const gr_completion *ours = generate(context), *theirs = generate(on_ref);
    for (int row = 0; row < 2; row++) {
        assert_int_equal(ours[row].count, NEW_TOKENS);
        assert_memory_equal(ours[row].ids, theirs[row].ids, sizeof(int32_t[NEW_TOKENS]));
    }
    assert_int_equal(seen.recordings, 1);
    assert_int_equal(seen.replays, NEW_TOKENS - 2); // the prompts give one, and the capture one
}

int main(int argc, char **argv) {
    device_name = argc > 1 ? argv[1] : "fused:gpusim:0";
    probe found = probe_device(device_name);
    return found.exit_status != 0 ? found.exit_status : RUN_TESTS();
}
