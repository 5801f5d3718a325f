// From stored tensors to the decoder's parameters. The decoder asks for each by name, twice: first
// in a rehearsal that only looks at the files' directories, and then for its weights.
#include "pretrained/weights.h"

#include "base/alloc.h"
#include "io/directory.h"
#include "pretrained/history.h"

#include <gradus/quantize.h>

#include <math.h>
#include <string.h>

gr_file *gr_add_shard(gr_shards *shards, const char *path) {
    gr_context *context = shards->model->context;
    if (shards->count == GR_MOST_SHARDS)
        gr_fail(&context->error, GR_UNSUPPORTED, "%s: it has more parts than the limit of %d",
                shards->model->path, GR_MOST_SHARDS);
    gr_file *file = gr_file_open(context, path);
    if (!file)
        return NULL;
    shards->files[shards->count] = file;
    shards->used[shards->count] = gr_alloc((size_t)gr_file_count(file), sizeof(bool));
    return shards->used[shards->count++] ? file : gr_out_of_memory(context);
}

void gr_close_shards(gr_shards *shards) {
    for (int i = 0; i < shards->count; i++) {
        gr_file_close(shards->files[i]);
        gr_free(shards->used[i]);
    }
}

gr_file *gr_take_tensor(gr_shards *shards, const char *name) {
    for (int i = 0; i < shards->count; i++) {
        int64_t index = gr_file_find(shards->files[i], name);
        if (index >= 0) {
            shards->used[i][index] = true;
            return shards->files[i];
        }
    }
    return NULL;
}

// ---- Finding a parameter

typedef struct place {
    gr_file *file; // NULL if there is no such tensor
    const gr_entry *entry;
} place;

static gr_name stored_name(const gr_language_model *model, const char *name) {
    return model->is_gguf ? gr_gguf_name(name) : gr_transformers_name(model->family, name);
}

static bool is_transposed(const gr_language_model *model, const char *name) {
    return !model->is_gguf && gr_is_stored_transposed(name);
}

// A model that was saved without its head lacks the first part of each name.
static place find(gr_shards *shards, const char *parameter) {
    gr_name whole = stored_name(shards->model, parameter);
    const char *name = whole.text;
    gr_file *file = gr_take_tensor(shards, name);
    if (!file && !shards->model->is_gguf) {
        name = strchr(name, '.') + 1;
        file = gr_take_tensor(shards, name);
    }
    return (place){file, file ? &file->entries[gr_file_find(file, name)] : NULL};
}

typedef struct source {
    gr_shards *shards;
    const gr_gpt_config *config;
} source;

// Of two tied tensors, safetensors keeps either.
static place find_parameter(const source *from, const char *name) {
    place found = find(from->shards, name);
    bool is_tied =
        !from->config->separate_head && strcmp(name, from->shards->model->family->token_table) == 0;
    return !found.file && is_tied ? find(from->shards, GR_HEAD) : found;
}

// ---- The head

static bool is_real(place stored) {
    const gr_encoding *encoding = stored.entry->encoding;
    return encoding && encoding->loadable && gr_is_real(encoding->dtype);
}

static bool read_at(place stored, uint64_t offset, void *bytes, size_t count) {
    return gr_file_seek(stored.file, stored.file->data_start + stored.entry->offset + offset) &&
           gr_file_read(stored.file, bytes, count);
}

static bool have_same_bytes(place a, place b) {
    enum { PIECE = 1 << 18 };
    char *pieces = gr_alloc(2, PIECE);
    bool same = pieces || gr_no_memory(a.file->error);
    for (uint64_t done = 0; same && done < a.entry->bytes; done += PIECE) {
        size_t count = a.entry->bytes - done < PIECE ? (size_t)(a.entry->bytes - done) : PIECE;
        same = read_at(a, done, pieces, count) && read_at(b, done, pieces + PIECE, count) &&
               memcmp(pieces, pieces + PIECE, count) == 0;
    }
    gr_free(pieces);
    return same;
}

// A stored head is used, whatever the settings say, unless it is the table over again. llama.cpp
// gives that copy a finer type of its own, and for training the two are one matrix all the same.
static bool is_table_again(const gr_language_model *model, place table, place head) {
    if (!gr_same_shape(&table.entry->shape, &head.entry->shape) || table.entry->shape.rank != 2 ||
        !is_real(table) || !is_real(head))
        return false;
    if (table.entry->encoding == head.entry->encoding)
        return have_same_bytes(table, head);
    if (!model->is_trainable || !model->is_gguf)
        return false;
    gr_scope scope = gr_scope_begin(model->context);
    bool agree = gr_agree_to_rounding(
        gr_file_load(table.file, table.entry->name), gr_file_load(head.file, head.entry->name),
        gr_rounding_of(table.entry->type) + gr_rounding_of(head.entry->type));
    gr_scope_end(scope);
    return agree;
}

// ---- The rehearsal

// Gives a tensor that has a shape and no memory.
static gr_tensor *rehearse(void *user, const char *name, gr_shape shape) {
    const source *from = user;
    gr_language_model *model = from->shards->model;
    gr_error *error = &model->context->error;
    place stored = find_parameter(from, name);
    if (!stored.file) {
        gr_fail(error, GR_FORMAT, "its weights lack %s%s", stored_name(model, name).text,
                strcmp(name, GR_HEAD) == 0 ? ", and tie_word_embeddings is not true" : "");
        return NULL;
    }
    gr_shape needed = is_transposed(model, name) ? GR_SHAPE(shape.sizes[1], shape.sizes[0]) : shape;
    if (!gr_same_shape(&stored.entry->shape, &needed))
        gr_fail(error, GR_FORMAT, "its weights do not fit its settings: %s is %s, and not %s",
                stored.entry->name, gr_describe_shape(stored.entry->shape).text,
                gr_describe_shape(needed).text);
    if (!is_real(stored))
        gr_fail(error, GR_UNSUPPORTED,
                "%s has the type %s; give a model in f32, f16, bf16, q8_0, q4_0, q5_0, q4_1, q5_1, "
                "q4_k, q5_k or q6_k",
                stored.entry->name, gr_printable_name(stored.entry->type).text);
    model->rounding = fmax(model->rounding, gr_rounding_of(stored.entry->type));
    if (!gr_ok(model->context))
        return NULL;
    gr_view view = gr_dense_view(GR_F32, shape);
    gr_tensor *blank = gr_unbacked(model->context, &view);
    if (blank) // a module copies a tensor that is not the whole of its storage
        blank->storage->bytes = (size_t)gr_count(blank) * sizeof(float);
    return blank;
}

// Older versions of transformers saved the causal mask and RoPE's frequencies with the weights.
static bool is_buffer(const char *name) {
    return gr_name_ends_in(name, "attn.bias") || gr_name_ends_in(name, "attn.masked_bias") ||
           gr_name_ends_in(name, "rotary_emb.inv_freq");
}

// Passing over a tensor could run the first layers of a deeper model, or leave out a bias.
static void check_all_used(const gr_shards *shards) {
    for (int i = 0; i < shards->count; i++)
        for (int64_t index = 0; index < gr_file_count(shards->files[i]); index++) {
            const char *name = gr_file_name(shards->files[i], index);
            if (!shards->used[i][index] && !is_buffer(name)) {
                gr_fail(&shards->model->context->error, GR_FORMAT,
                        "its weights have %s, which a %s model with its settings would not use",
                        gr_printable_name(name).text, shards->model->family->name);
                return;
            }
        }
}

bool gr_check_shards(gr_shards *shards, gr_gpt_config *config) {
    gr_language_model *model = shards->model;
    place table = find(shards, model->family->token_table), head = find(shards, GR_HEAD);
    if (!config->separate_head && table.file && head.file)
        config->separate_head = !is_table_again(model, table, head);

    gr_module *stage = gr_module_create(model->context, GR_F32);
    if (gr_gpt_from_weights(stage, config, rehearse, &(source){shards, config}))
        check_all_used(shards);
    gr_module_destroy(stage);
    return gr_ok(model->context) || gr_error_prefix(&model->context->error, "%s", model->path);
}

// ---- Loading

static gr_tensor *load(void *user, const char *name, gr_shape shape) {
    const source *from = user;
    gr_language_model *model = from->shards->model;
    place stored = find_parameter(from, name);
    if (!stored.file) // the rehearsal has found it
        return NULL;
    const char *type = stored.entry->type;
    gr_note_history(model, name, from->shards->files[0], type);
    // Vectors and the table of positions are small, and no product reads them.
    bool keeps_type = !model->is_trainable && shape.rank == 2 && strcmp(name, "wpe.weight") != 0 &&
                      strcmp(type, "f32") != 0 && strcmp(type, "f64") != 0;
    if (keeps_type && !is_transposed(model, name))
        return gr_file_map(stored.file, stored.entry->name);

    gr_tensor *weight = gr_empty(model->context, GR_F32, shape);
    gr_file_load_into(stored.file, stored.entry->name,
                      is_transposed(model, name) ? gr_view_transpose(weight) : weight);
    if (model->is_gguf && model->family == &gr_llama_family && !from->config->rope.interleaved &&
        gr_is_turned(name))
        return gr_reorder_rows(weight, from->config->head_size, false);
    return keeps_type ? gr_quantize(weight, type) : weight; // which rounds nothing
}

bool gr_load_shards(gr_shards *shards, const gr_gpt_config *config) {
    gr_language_model *model = shards->model;
    model->module = gr_module_create(model->context, GR_F32);
    model->gpt = gr_gpt_from_weights(model->module, config, load, &(source){shards, config});
    model->config = gr_gpt_config_of(model->gpt);
    return gr_ok(model->context);
}
