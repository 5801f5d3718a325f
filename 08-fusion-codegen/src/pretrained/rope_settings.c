// RoPE's settings. transformers 5 keeps them in rope_parameters, and older files in rope_theta and
// rope_scaling. A GGUF file has Llama 3's scaling only as a list of divisors.
#include "pretrained/config.h"

#include "base/text.h"
#include "models/decoder.h"

#include <math.h>
#include <string.h>

static const double TURN = 6.283185307179586;

// ---- Reading

static double read_needed(const json_t *rope, const char *key, gr_error *error) {
    if (!gr_setting_of(rope, key))
        gr_fail(error, GR_FORMAT, "%s is missing", key);
    return gr_setting_positive(rope, key, 1, error);
}

static void read_llama3(const json_t *rope, gr_gpt_config *config, gr_error *error) {
    gr_rope_config *own = &config->rope;
    own->low_frequency_factor = read_needed(rope, "low_freq_factor", error);
    own->high_frequency_factor = read_needed(rope, "high_freq_factor", error);
    if (own->high_frequency_factor <= own->low_frequency_factor)
        gr_fail(error, GR_FORMAT, "high_freq_factor must be above low_freq_factor");
    if (own->original_context == 0)
        own->original_context =
            gr_setting_size(rope, "original_max_position_embeddings", config->context, error);
}

// `config` holds what the file says outside the object `rope`.
static void read_parameters(const json_t *rope, gr_gpt_config *config, gr_error *error) {
    if (!json_is_object(rope))
        gr_fail(error, GR_FORMAT, "it must be an object");
    config->rope.theta = gr_setting_positive(rope, "rope_theta", config->rope.theta, error);
    gr_check_choice(rope, "partial_rotary_factor", "|1.0|1|", error);

    const char *key = gr_setting_of(rope, "rope_type") ? "rope_type" : "type";
    const json_t *given = gr_setting_of(rope, key);
    const char *type = json_is_string(given) ? json_string_value(given) : given ? "?" : "default";
    if (gr_is_listed(type, " linear llama3"))
        config->rope.factor = read_needed(rope, "factor", error);
    else if (strcmp(type, "default") != 0)
        gr_check_choice(rope, key, "|default, linear and llama3|", error);
    if (strcmp(type, "llama3") == 0)
        read_llama3(rope, config, error);
    else
        config->rope.original_context = 0;
    gr_check_others_off(rope,
                        " rope_type type rope_theta partial_rotary_factor factor low_freq_factor"
                        " high_freq_factor original_max_position_embeddings",
                        error);
}

void gr_read_rope(const json_t *settings, gr_gpt_config *config, gr_error *error) {
    config->rope.theta = gr_setting_positive(settings, "rope_theta", 10000, error);
    gr_check_choice(settings, "partial_rotary_factor", "|1.0|1|", error);
    // If a file has both, the older one counts.
    const char *key =
        gr_check_off(settings, "rope_scaling", &(gr_error){0}) ? "rope_parameters" : "rope_scaling";
    if (!gr_setting_of(settings, key) || error->status != GR_OK)
        return;
    config->rope.original_context =
        gr_setting_size(settings, "original_max_position_embeddings", 0, error);
    read_parameters(gr_setting_of(settings, key), config, error);
    if (error->status != GR_OK)
        gr_error_prefix(error, "%s", key);
}

// ---- Llama 3's scaling as divisors

// How much of a turn the pair makes from one position to the next.
static double turns_of(const gr_gpt_config *config, int64_t pair) {
    return pow(config->rope.theta, -2 * (double)pair / (double)config->head_size) / TURN;
}

double gr_llama3_divisor(const gr_gpt_config *config, int64_t pair) {
    double kept = gr_unscaled_share(&config->rope, turns_of(config, pair) * TURN);
    return 1 / (kept + (1 - kept) / config->rope.factor);
}

static double six_digits(double number) {
    gr_parse_decimal(gr_decimal_of(number, 6).text, &number);
    return number;
}

// The reverse. `kept` is a straight line in a pair's turns, cut off at 0 and 1. So the steepest
// chord between neighbouring pairs lies on a line that gives every pair its value.
static void fit_scaling(gr_gpt_config *config) {
    gr_rope_config *rope = &config->rope;
    int64_t pairs = config->head_size / 2;
    double factor = rope->divisors[pairs - 1], slope = 0, start = 1;
    for (int64_t i = 1; i < pairs && factor != 1; i++) {
        double before = (factor / rope->divisors[i - 1] - 1) / (factor - 1);
        double kept = (factor / rope->divisors[i] - 1) / (factor - 1);
        double chord = (before - kept) / (turns_of(config, i - 1) - turns_of(config, i));
        if (chord > slope) {
            slope = chord;
            start = turns_of(config, i) - kept / slope;
        }
    }
    // Only the products with the context matter, and Llama 3 has a low factor of 1.
    double context = fmin(fmax(round(1 / start), 1), INT32_MAX);
    rope->factor = factor;
    rope->original_context = (int64_t)context;
    rope->low_frequency_factor = six_digits(context * start);
    rope->high_frequency_factor = six_digits(context * (start + (slope > 0 ? 1 / slope : 1)));
}

json_t *gr_scaling_of_divisors(const gr_gpt_config *config, gr_error *error) {
    gr_gpt_config fitted = *config;
    fit_scaling(&fitted);
    const gr_rope_config *rope = &fitted.rope;
    bool fits = config->rope.factor == 1 && rope->low_frequency_factor > 0;
    for (int64_t i = 0; i < config->head_size / 2; i++)
        fits &= fabs(gr_llama3_divisor(&fitted, i) / rope->divisors[i] - 1) < 1e-4;
    if (!fits) {
        gr_fail(error, GR_UNSUPPORTED,
                "its rope_freqs.weight is not Llama 3's scaling, so no config.json can state it");
        return NULL;
    }
    return json_pack("{ss sf sf sf sI}", "rope_type", "llama3", "factor", rope->factor,
                     "low_freq_factor", rope->low_frequency_factor, "high_freq_factor",
                     rope->high_frequency_factor, "original_max_position_embeddings",
                     (json_int_t)rope->original_context);
}
