// Checks chapter 08's exercises. The passes are judged by what they decide, and nothing that they
// plan is run, so a fault in one does not fail another's exercise.
#include "exercises/exercise.h"

#include "base/alloc.h"
#include "base/string_buffer.h"
#include "distributed/group.h"
#include "jit/payoff.h"
#include "pretrained/generation/sampling.h"
#include "pretrained/tokenizer/merging.h"

#include <gradus/fusion.h>
#include <gradus/ops.h>

#include <math.h>
#include <string.h>

// ---- GPT-2

static void try_sample(const float *logits, double temperature, double top_p, double min_p,
                       double chance, int token) {
    gr_given("logits = {%g, %g, %g}, temperature = %g, top_p = %g, min_p = %g, chance = %g",
             logits[0], logits[1], logits[2], temperature, top_p, min_p, chance);
    gr_generation_config config = {
        .do_sample = true, .temperature = temperature, .top_p = top_p, .min_p = min_p};
    gr_candidate room[3];
    gr_expect(gr_sample(logits, 3, &config, chance, room), token, 0, "the token");
}

static void check_sample(void) {
    const float eighths[] = {0, logf(4), logf(3)}; // shares of 1/8, 4/8 and 3/8
    try_sample(eighths, 1, 1, 0, 0.12, 0);
    try_sample(eighths, 1, 1, 0, 0.13, 1);
    try_sample(eighths, 1, 1, 0, 0.63, 2);
    try_sample(eighths, 0.5, 1, 0, 0.05, 1);
    try_sample((float[]){1000, 1001, 1000}, 1, 1, 0, 0.1, 0);
    try_sample(eighths, 1, 0.8, 0, 0.01, 1);
    try_sample(eighths, 1, 0.8, 0, 0.58, 2);
    try_sample(eighths, 1, 1, 0.3, 0.01, 1);
    try_sample(eighths, 1, 1, 0.2, 0.01, 0);
}

// The letters, and what these merges make of them.
static gr_vocabulary small_vocabulary(void) {
    static const char *const tokens[] = {"a", "b",  "c",  "d",  "x",   "y",
                                         "z", "bc", "ab", "aa", "abc", "bcd"};
    static const char *const merges[] = {"b c", "a b", "a a", "a bc", "bc d"};
    gr_vocabulary vocabulary = {0};
    gr_error error = {0};
    json_t *ids = json_object();
    for (size_t i = 0; i < GR_LENGTH(tokens); i++)
        json_object_set_new(ids, tokens[i], json_integer((json_int_t)i));
    gr_vocabulary_adopt(&vocabulary, ids, &error);
    for (size_t i = 0; i < GR_LENGTH(merges); i++)
        if (!gr_vocabulary_merge(&vocabulary, merges[i], NULL, &error))
            gr_reject("%s", error.message);
    gr_vocabulary_finish(&vocabulary);
    return vocabulary;
}

static void check_merges(void) {
    static const char *const cases[][2] = {
        {"ab", "[ab]"},     {"xyz", "[x][y][z]"},   {"bcd", "[bcd]"},      {"abc", "[abc]"},
        {"aaa", "[aa][a]"}, {"aabcd", "[aa][bcd]"}, {"ababc", "[ab][abc]"}};
    gr_vocabulary vocabulary = small_vocabulary();
    gr_merger *merger = gr_merger_create(&vocabulary);
    for (size_t i = 0; i < GR_LENGTH(cases); i++) {
        int32_t ids[8];
        size_t count = strlen(cases[i][0]);
        gr_string_buffer got = {0};
        gr_given("the word %s, and the merges b+c, a+b, a+a, a+bc and bc+d, in that order",
                 cases[i][0]);
        for (size_t n = 0; n < count; n++)
            ids[n] = gr_vocabulary_find(&vocabulary, &cases[i][0][n], 1);
        gr_merge_word(merger, ids, &count);
        for (size_t n = 0; n < count; n++)
            gr_string_printf(&got, "[%s]",
                             ids[n] < 0 ? "a piece that is gone"
                                        : vocabulary.tokens[ids[n]].spelling);
        if (!got.text || strcmp(got.text, cases[i][1]) != 0)
            gr_reject("the tokens: expected %s, got %s", cases[i][1], got.text ? got.text : "none");
        gr_string_free(&got);
    }
    gr_merger_destroy(merger);
    gr_vocabulary_free(&vocabulary);
}

// ---- When to compile

// Runs a trace that fusion would make 0.2 s quicker, and offers it kernels of 100 values each.
static void try_payoff(int kernel_count, int runs, double price) {
    gr_kernel_ir ir = {.value_count = 100};
    gr_kernel kernels[] = {{&ir, .next_new = &kernels[1]}, {.ir = &ir}};
    gr_history history = {0};
    for (int run = 1; run <= runs; run++) {
        gr_given("%d new kernels of 100 values, in run %d of a trace that would save 0.2 s a run",
                 kernel_count, run);
        gr_count_run(&history, &(gr_trace){.outline = 1, .maps = 1}, 1, (gr_overheads){0.2e9, 0});
        bool pays =
            gr_pay_for_compiling(&history, kernel_count ? kernels + 2 - kernel_count : NULL);
        gr_expect(pays, run == runs, 0, "the decision");
        gr_expect(history.outlines->saved / 1e9, 0.2 * run - (pays ? price : 0), 1e-6,
                  "the savings that are left");
        gr_expect(history.outlines->price / 1e9, pays ? 0 : price, 1e-6, "the price still to pay");
    }
}

static void check_payoff(void) {
    try_payoff(1, 4, 0.73);
    try_payoff(2, 7, 1.36);
    try_payoff(0, 1, 0);
}

// ---- Dividing by multiplying

// A multiplier that is too small fails at a multiple of the divisor, and one that is too large just
// below the last multiple.
static void check_reciprocal(void) {
    const int64_t divisors[] = {1, 2, 3, 7, 96, 768, 6283, 50257, (1 << 30) + 1, INT32_MAX};
    for (size_t i = 0; i < GR_LENGTH(divisors); i++) {
        int64_t d = divisors[i], last = INT32_MAX / d * d;
        const int64_t dividends[] = {0, d - 1, d, last - 1, last, INT32_MAX};
        for (size_t j = 0; j < GR_LENGTH(dividends); j++) {
            int64_t n = dividends[j], quotient = n / d;
            gr_given("n = %lld and divisor = %lld", (long long)n, (long long)d);
            int64_t word = gr_reciprocal_of(d), shift = word >> 32;
            if (shift < 0 || shift > 31)
                gr_reject("the shift: expected 0 to 31, got %lld", (long long)shift);
            int64_t got = n * (word & UINT32_MAX) >> (31 + shift);
            gr_expect((double)got, (double)quotient, 0, "the quotient");
        }
    }
}

// ---- The passes

static gr_context *context;
static gr_scope scope;

// Starts a trace on a new context, and returns a 4 × 4 tensor that it finds in memory.
static gr_tensor *begin(const char *description) {
    static const float zeros[16];
    gr_given("%s", description);
    context = gr_open("fused:cpu");
    gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(4, 4), zeros);
    scope = gr_scope_begin(context);
    return x;
}

// Releases all but the result, and counts the report's lines. It prints them, in case that is
// wrong.
static int lines_of(gr_report what, gr_tensor *result) {
    gr_scope_return(scope, result);
    const char *text = gr_explain(context, what);
    if (!text)
        gr_reject("%s", gr_error_message(context));
    fputs(text, stdout);
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

static void expect_ops(gr_tensor *result, int count) {
    gr_expect(lines_of(GR_REPORT_GRAPH, result), count, 0, "the number of ops that are left");
}

static void expect_kernels(gr_tensor *result, int count) {
    gr_expect(lines_of(GR_REPORT_LAUNCHES, result), count, 0, "the number of kernels");
}

static void check_dead_code(void) {
    gr_tensor *x = begin("tanh(exp(x)) is released unread, and sqrt(log(x)) is kept");
    gr_tanh(gr_exp(x));
    expect_ops(gr_sqrt(gr_log(x)), 2);

    x = begin("a row of x is read by an op that is released unread, and is then written");
    gr_tensor *row = gr_slice(x, 0, 0, 1, 1), *other = gr_slice(x, 0, 1, 2, 1);
    gr_exp(row);
    gr_add_to(row, other);
    expect_ops(x, 1);

    x = begin("y = exp of a row of x; then y is added to that row, and released");
    row = gr_slice(x, 0, 0, 1, 1);
    gr_add_to(row, gr_exp(row));
    expect_ops(x, 2);
}

enum { CHAIN = 7 };

// Step s reads array s and writes array s + 1, as in a chain of products. Returns the slots' bytes.
static int64_t plan_chain(const int64_t *bytes) {
    gr_array arrays[CHAIN + 1];
    gr_step steps[CHAIN];
    for (int i = 0; i <= CHAIN; i++)
        arrays[i] = (gr_array){.bytes = bytes[i], .slot = GR_NONE};
    for (int s = 0; s < CHAIN; s++) {
        steps[s] = (gr_step){.has_work = true};
        for (int i = 0; i < GR_OPERANDS; i++)
            steps[s].arrays[i] = i == 0 ? s : i == GR_OUT ? s + 1 : GR_NONE;
    }
    gr_program plan = {
        .steps = steps, .step_count = CHAIN, .arrays = arrays, .array_count = CHAIN + 1};
    gr_plan_memory(&plan);
    for (int i = 0; i <= CHAIN; i++) {
        int slot = arrays[i].slot;
        if (slot < 0 || slot >= plan.slot_count || plan.slot_bytes[slot] < bytes[i])
            gr_reject("array %d is in slot %d, which is not there or too small", i, slot);
        if (i > 0 && slot == arrays[i - 1].slot)
            gr_reject("the two arrays of step %d are both in slot %d", i - 1, slot);
    }
    if (plan.slot_count > CHAIN)
        gr_reject("expected some of the %d arrays to share a slot, got %d slots", CHAIN + 1,
                  plan.slot_count);
    int64_t total = 0;
    for (int slot = 0; slot < plan.slot_count; slot++)
        total += plan.slot_bytes[slot];
    return total;
}

static const int64_t even_chain[] = {64, 64, 64, 64, 64, 64, 64, 64};

static void check_memory(void) {
    gr_given("8 arrays of 64 bytes, where step s reads array s and writes array s + 1");
    plan_chain(even_chain);
    gr_given("the same, with arrays of 64, 64, 80, 64, 48, 96, 80 and 96 bytes");
    plan_chain((int64_t[]){64, 64, 80, 64, 48, 96, 80, 96});
}

static void measure_memory(void) {
    gr_count_at_most("bytes for 8 arrays of 64", (double)plan_chain(even_chain), 128);
}

static void check_fusion(void) {
    gr_tensor *x = begin("tanh(exp(x))");
    expect_kernels(gr_tanh(gr_exp(x)), 1);

    gr_tensor *y = gr_exp(begin("y + transpose(y), with y = exp(x)"));
    expect_kernels(gr_add(y, gr_transpose(y, 0, 1)), 2);

    x = begin("relu(matmul(x, x))");
    expect_kernels(gr_relu(gr_matmul(x, x)), 1);

    y = gr_exp(begin("y + the sum of its columns, with y = exp(x)"));
    expect_kernels(gr_add(y, gr_sum(y, 0)), 2);
}

static void measure_fusion(void) {
    gr_tensor *x = begin("a softmax");
    gr_count_at_most("kernels for a softmax", lines_of(GR_REPORT_LAUNCHES, gr_softmax(x, 1)), 1);
}

// ---- The ring

enum { MOST_RANKS = 4, LONGEST = 12 };

typedef struct ring_trial {
    int length;
    float sums[MOST_RANKS][LONGEST];
    int64_t sent[MOST_RANKS];
} ring_trial;

static void join_sum(gr_group *group, void *data) {
    ring_trial *trial = data;
    int rank = gr_group_rank(group);
    gr_tensor *places = gr_arange(gr_group_context(group), GR_F32, trial->length);
    gr_tensor *vector = gr_scale(gr_shift(places, 1), pow(10, rank));
    gr_group_sum(group, vector);
    gr_read(vector, trial->sums[rank], (size_t)trial->length * sizeof(float));
    trial->sent[rank] = group->bytes_sent;
}

// Returns the most that a rank sent, in floats.
static double try_ring(int ranks, int length) {
    gr_context *contexts[MOST_RANKS];
    ring_trial trial = {.length = length};
    for (int i = 0; i < ranks; i++)
        contexts[i] = gr_open("ref");
    gr_given("%d ranks, where rank r holds 10^r × [1, 2, ... %d]", ranks, length);
    if (gr_group_run(contexts, ranks, join_sum, &trial) != GR_OK)
        gr_reject("%s", gr_error_message(contexts[0]));
    double ones = (pow(10, ranks) - 1) / 9, most = 0;
    for (int rank = 0; rank < ranks; rank++) {
        for (int i = 0; i < length; i++)
            gr_expect(trial.sums[rank][i], ones * (i + 1), 0, "element %d of rank %d's sum", i,
                      rank);
        most = fmax(most, (double)trial.sent[rank] / sizeof(float));
    }
    return most;
}

static void check_ring(void) {
    try_ring(2, 4);
    try_ring(3, 7);
    try_ring(4, 2);
}

static void measure_ring(void) {
    gr_count_at_most("floats that each of 4 sends to sum 12", try_ring(4, 12), 18);
}

const gr_exercise gr_exercises[] = {
    {"sample", check_sample, NULL},
    {"dead-code", check_dead_code, NULL},
    {"memory", check_memory, measure_memory},
    {"payoff", check_payoff, NULL},
    {"merges", check_merges, NULL},
    {"ring", check_ring, measure_ring},
    {"fusion", check_fusion, measure_fusion},
    {"reciprocal", check_reciprocal, NULL},
    {NULL, NULL, NULL},
};
