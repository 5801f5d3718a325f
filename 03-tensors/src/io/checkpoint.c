// Checkpoints: the weights, and beside them everything else that the next step depends on.
// common/docs/formats.md describes the file.
#include "io/checkpoint.h"

#include "base/alloc.h"
#include "base/text.h"
#include "io/weights.h"
#include "optim/optimizer.h"
#include "tensor/compute.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 1 };

static const char version_key[] = "gradus.checkpoint", optimizer_key[] = "gradus.optimizer",
                  place_key[] = "gradus.place";
static const char *const setting_keys[GR_SETTING_COUNT] = {
    [GR_LEARNING_RATE] = "gradus.learning_rate",
    [GR_WEIGHT_DECAY] = "gradus.weight_decay",
    [GR_MOMENTUM] = "gradus.momentum",
    [GR_CLIP_NORM] = "gradus.clip_norm",
    [GR_BETA2] = "gradus.beta2",
    [GR_EPSILON] = "gradus.epsilon",
};

// ---- The state's tensors, listed once for saving, checking and loading

typedef struct state_entry {
    char *name;
    gr_dtype dtype;
    gr_shape shape;
    gr_tensor **optional; // where the optimizer keeps a tensor that it may not have yet, or else
    gr_tensor *required;  // the tensor itself
} state_entry;

typedef struct state_list {
    gr_context *context;
    state_entry *entries;
    size_t count, capacity;
} state_list;

static void list_entry(state_list *list, const char *kind, const char *parameter,
                       const gr_tensor *like, gr_tensor **optional, gr_tensor *required) {
    state_entry *entries =
        gr_grow(list->entries, &list->capacity, list->count + 1, sizeof *entries);
    list->entries = entries ? entries : list->entries;
    size_t size = sizeof GR_STATE_PREFIX + strlen(kind) + strlen(parameter);
    char *name = entries ? gr_alloc(size, 1) : NULL;
    if (!name) {
        gr_out_of_memory(list->context);
        return;
    }
    snprintf(name, size, GR_STATE_PREFIX "%s%s", kind, parameter);
    entries[list->count++] =
        (state_entry){name, gr_dtype_of(like), gr_shape_of(like), optional, required};
}

static state_list list_state(gr_optimizer *optimizer) {
    const gr_module *module = optimizer->module;
    state_list list = {.context = module->context};
    if (!gr_extend_state(optimizer))
        return list;
    gr_tensor *key = module->context->random_key, *scalar = optimizer->skipped_steps;
    list_entry(&list, "random_key", "", key, NULL, key);
    list_entry(&list, "loss_scale", "", scalar, &optimizer->loss_scale, NULL);
    list_entry(&list, "good_steps", "", scalar, &optimizer->good_steps, NULL);
    for (size_t i = 0; i < module->count; i++) {
        const gr_parameter *parameter = &module->parameters[i];
        gr_moments *moments = &optimizer->moments[i];
        gr_tensor *corrections = gr_corrections_of(optimizer, moments);
        list_entry(&list, "moment1.", parameter->name, parameter->tensor, &moments->of[0], NULL);
        list_entry(&list, "moment2.", parameter->name, parameter->tensor, &moments->of[1], NULL);
        list_entry(&list, "corrections.", parameter->name, corrections, NULL, corrections);
    }
    return list;
}

static void free_list(state_list *list) {
    for (size_t i = 0; i < list->count; i++)
        gr_free(list->entries[i].name);
    gr_free(list->entries);
}

// ---- Saving

static void save(const gr_optimizer *optimizer, const char *path, int64_t place,
                 const gr_named_tensor *state, size_t state_count, const gr_named_text *notes) {
    char place_text[24];
    snprintf(place_text, sizeof place_text, "%" PRId64, place);
    gr_decimal version = gr_decimal_of(VERSION, 17), settings[GR_SETTING_COUNT];
    gr_named_text metadata[3 + GR_SETTING_COUNT + GR_MOST_NOTES] = {
        {version_key, version.text},
        {optimizer_key, optimizer->rule->name},
        {place_key, place_text}};
    size_t count = 3;
    for (int i = 0; i < optimizer->rule->settings; i++) {
        settings[i] = gr_decimal_of(optimizer->settings[i], 17);
        metadata[count++] = (gr_named_text){setting_keys[i], settings[i].text};
    }
    for (int i = 0; i < GR_MOST_NOTES; i++)
        if (notes[i].text)
            metadata[count++] = notes[i];
    gr_save_weights(optimizer->module, path, state, state_count, metadata, count);
}

gr_status gr_checkpoint_save_with(gr_optimizer *optimizer, const char *path, int64_t place,
                                  gr_named_tensor more, const gr_named_text notes[GR_MOST_NOTES]) {
    if (!optimizer)
        return GR_INVALID;
    // Steps held back by a bad index would count in `place`, so that failure must come out first.
    gr_synchronize(optimizer->module->context);
    gr_call call = GR_CALL_ON(optimizer->module->context);
    call.name = "gr_checkpoint_save";
    if (!gr_enter(&call))
        return gr_call_status(&call);

    state_list list = list_state(optimizer);
    gr_named_tensor *state = gr_alloc(list.count + 1, sizeof *state);
    size_t count = 0;
    for (size_t i = 0; state && i < list.count; i++) {
        const state_entry *entry = &list.entries[i];
        gr_tensor *tensor = entry->optional ? *entry->optional : entry->required;
        if (tensor)
            state[count++] = (gr_named_tensor){entry->name, tensor};
    }
    if (state && more.tensor)
        state[count++] = more;
    if (state)
        save(optimizer, path, place, state, count, notes);
    else
        gr_out_of_memory(call.context);
    gr_free(state);
    free_list(&list);
    return gr_leave_status(&call);
}

gr_status gr_checkpoint_save(gr_optimizer *optimizer, const char *path, int64_t place) {
    return gr_checkpoint_save_with(optimizer, path, place, (gr_named_tensor){0},
                                   (gr_named_text[GR_MOST_NOTES]){0});
}

// ---- Loading

typedef struct header {
    int64_t place;
    double settings[GR_SETTING_COUNT];
} header;

static const char *text_of(const gr_file *file, const char *key) {
    const char *text = gr_metadata_string(gr_file_metadata(file, key), 0, NULL);
    return text ? text : "";
}

static bool parse_integer(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && *end == '\0' && errno == 0;
}

static bool read_header(const gr_optimizer *optimizer, const gr_file *file, header *out) {
    gr_error *error = &optimizer->module->context->error;
    int64_t version;
    if (!parse_integer(text_of(file, version_key), &version) || version < 1)
        return gr_fail(error, GR_FORMAT, "it is no checkpoint; gr_module_load reads plain weights");
    if (version > VERSION)
        return gr_fail(error, GR_UNSUPPORTED,
                       "it has format version %" PRId64 ", and this Gradus reads up to %d", version,
                       VERSION);
    if (strcmp(text_of(file, optimizer_key), optimizer->rule->name) != 0)
        return gr_fail(error, GR_FORMAT, "it was saved from \"%.32s\", and this optimizer is %s",
                       text_of(file, optimizer_key), optimizer->rule->name);
    if (!parse_integer(text_of(file, place_key), &out->place))
        return gr_fail(error, GR_FORMAT, "%s is not a whole number", place_key);
    for (int i = 0; i < optimizer->rule->settings; i++) {
        if (!gr_parse_decimal(text_of(file, setting_keys[i]), &out->settings[i]))
            return gr_fail(error, GR_FORMAT, "%s is not a number", setting_keys[i]);
        if (!gr_check_setting(optimizer, (gr_setting)i, out->settings[i]))
            return false;
    }
    return true;
}

static bool is_stored(const gr_file *file, const state_entry *entry) {
    return !entry->optional || gr_file_find(file, entry->name) >= 0;
}

static bool check_state(const state_list *list, const gr_file *file, const char *path) {
    for (size_t i = 0; i < list->count && gr_ok(list->context); i++) {
        const state_entry *entry = &list->entries[i];
        if (is_stored(file, entry))
            gr_check_stored(list->context, file, path, entry->name, entry->dtype, entry->shape);
    }
    return gr_ok(list->context);
}

static void load_state(gr_optimizer *optimizer, const state_list *list, gr_file *file) {
    for (size_t i = 0; i < list->count && gr_ok(list->context); i++) {
        const state_entry *entry = &list->entries[i];
        if (!is_stored(file, entry)) {
            if (entry->optional == &optimizer->loss_scale) {
                gr_release(optimizer->loss_scale);
                optimizer->loss_scale = NULL;
            } else {
                gr_fill(*entry->optional, 0); // in place, since a replay may be using it
            }
            continue;
        }
        if (entry->optional && !*entry->optional)
            *entry->optional = gr_keep(gr_empty(list->context, entry->dtype, entry->shape));
        gr_file_load_into(file, entry->name, entry->optional ? *entry->optional : entry->required);
    }
}

static void load(gr_optimizer *optimizer, gr_file *file, const char *path, int64_t *place) {
    gr_module *module = optimizer->module;
    header stored = {0};
    if (!read_header(optimizer, file, &stored)) {
        gr_error_prefix(&module->context->error, "%s", path);
        return;
    }
    state_list list = list_state(optimizer);
    if (gr_check_weights(module, file, path) && check_state(&list, file, path)) {
        gr_load_weights(module, file);
        load_state(optimizer, &list, file);
        gr_flush(module->context);
        gr_module_zero_grad(module); // those belong to the run that is being left
        optimizer->scale_was_used = false;
        for (int i = 0; i < optimizer->rule->settings; i++)
            gr_optimizer_set(optimizer, (gr_setting)i, stored.settings[i]);
        if (place && gr_ok(module->context))
            *place = stored.place;
    }
    free_list(&list);
}

gr_status gr_checkpoint_load(gr_optimizer *optimizer, const char *path, int64_t *place) {
    if (!optimizer)
        return GR_INVALID;
    gr_call call = GR_CALL_ON(optimizer->module->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    gr_file *file = gr_file_open(call.context, path);
    if (file)
        load(optimizer, file, path, place);
    gr_file_close(file);
    return gr_leave_status(&call);
}
