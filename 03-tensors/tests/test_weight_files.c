// Weights in their stored formats: decoded, encoded, mapped and written.
// common/peers/make_weight_samples.py says what the samples hold.
#include "file_support.h"
#include "weights.h"

#include "base/alloc.h"
#include "base/mapping.h"
#include "io/gguf_writer.h"
#include "tensor/compute.h"

#include <gradus/exchange.h>

#include "exchange/dlpack.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct name {
    char text[32];
} name;

static name name_of(const char *before, gr_weight_format format, const char *after) {
    name result;
    snprintf(result.text, sizeof result.text, "%s%s%s", before, gr_layout_of_weights(format).name,
             after);
    describe_case("%s", result.text);
    return result;
}

static void assert_same_bits(gr_tensor *got, gr_tensor *expected) {
    double *first = values_of(got), *second = values_of(expected);
    assert_shape(got, gr_shape_of(expected));
    assert_array(got, second, gr_count(expected), 0);
    assert_memory_equal(first, second, (size_t)gr_count(got) * sizeof *first);
    gr_free(first);
    gr_free(second);
}

static const void *memory_of(const gr_tensor *tensor) {
    return context->backend->ops->address(context->backend, tensor->storage->buffer);
}

static gr_file *open_sample(void) {
    return gr_file_open(context, SAMPLE("weights.gguf"));
}

// ---- Decoding and encoding

TEST_WITH_FILE(every_format_decodes_to_the_bits_of_gguf) {
    gr_file *file = open_sample(),
            *turned = gr_file_open(context, SAMPLE("weights-big-endian.gguf"));
    assert_int_equal(gr_file_count(turned), 6);
    EACH_FORMAT (format) {
        gr_tensor *expected = gr_file_load(file, name_of("", format, " values").text);
        name stored = name_of("", format, "");
        gr_tensor *mapped = gr_file_map(file, stored.text);
        assert_string_equal(gr_weight_format_of(mapped), stored.text);
        assert_same_bits(mapped, expected);
        assert_same_bits(gr_file_load(file, stored.text), expected);
        if (gr_file_find(turned, stored.text) >= 0) {
            assert_same_bits(gr_file_map(turned, stored.text), expected);
            assert_same_bits(gr_file_load(turned, stored.text), expected);
        }
    }
}

TEST_WITH_FILE(encoders_give_the_bytes_of_gguf) {
    gr_file *file = open_sample();
    for (gr_weight_format format = GR_WEIGHTS_F16; format <= GR_WEIGHTS_Q5_1; format++) {
        gr_tensor *ours = gr_quantize(gr_file_map(file, "input"), name_of("", format, "").text);
        gr_tensor *theirs = gr_file_map(file, name_of("input as ", format, "").text);
        assert_ok(context);
        assert_memory_equal(memory_of(ours), memory_of(theirs), theirs->storage->bytes);
    }
}

static gr_tensor *block_with(double value) {
    return gr_concat((gr_tensor *[]){gr_arange(context, GR_F32, 31), VECTOR(value)}, 2, 0);
}

TEST_WITH_FILE(what_cannot_be_quantized_is_refused) {
    assert_refused(gr_quantize(block_with(1), "q4_k"), "or q5_1, not \"q4_k\"");
    assert_refused(gr_quantize(block_with(1), "f32"), "not \"f32\"");
    assert_refused(gr_quantize(block_with(1), NULL), "not \"\"");
    assert_refused(gr_quantize(VECTOR(1, 2), "q8_0"), "a row of 2 does not fill blocks of 32");
    assert_refused(gr_quantize(gr_arange(context, GR_I32, 32), "q8_0"), "needs real numbers");
    assert_refused(gr_quantize(block_with(NAN), "q4_0"), "a value that q4_0 cannot hold");
    assert_refused(gr_quantize(block_with(-INFINITY), "q5_0"), "a value that q5_0 cannot hold");
    assert_refused(gr_quantize(block_with(NAN), "q4_1"), "a value that q4_1 cannot hold");
    assert_refused(gr_quantize(block_with(-INFINITY), "q4_1"), "a value that q4_1 cannot hold");
    assert_refused(gr_quantize(block_with(-7e4), "q5_1"), "a value that q5_1 cannot hold");
    assert_refused(gr_quantize(block_with(1e7), "q8_0"), "a value that q8_0 cannot hold");
    assert_refused(gr_quantize(block_with(7e4), "f16"), "a value that f16 cannot hold");

    assert_values(gr_quantize(VECTOR(-INFINITY), "f16"), 0, -INFINITY);
    assert_values(gr_quantize(F32(GR_SCALAR, 3), "bf16"), 0, 3);
    gr_tensor *tiny = gr_quantize(gr_scale(block_with(0), 1e-42), "q4_0");
    assert_values(gr_sum(gr_mul(tiny, tiny), GR_ALL_AXES), 0, 0);
    assert_shape(gr_copy(gr_quantize(gr_zeros(context, GR_F32, GR_SHAPE(0, 32)), "q8_0")),
                 GR_SHAPE(0, 32));
}

// More than one band of the weight, as a token table has in a backward pass.
TEST_WITH_FILE(a_large_weight_is_decoded_in_bands) {
    enum { ROWS = 4100, WIDTH = 1024 };
    gr_tensor *weights = random_weights(context, GR_WEIGHTS_Q4_0, GR_SHAPE(ROWS, WIDTH), 1);
    double *choice = must_allocate(ROWS, sizeof *choice);
    choice[0] = choice[4095] = choice[4096] = choice[ROWS - 1] = 1;
    gr_tensor *sum = gr_matmul(tensor_of(context, GR_F32, GR_SHAPE(ROWS), choice), weights);
    gr_tensor *rows = tensor_of(context, GR_I32, GR_SHAPE(4), DOUBLES(0, 4095, 4096, ROWS - 1));
    double *expected = values_of(gr_sum(gr_gather_rows(weights, rows), 0));
    assert_array(sum, expected, WIDTH, 1e-6);
    gr_free(expected);
    gr_free(choice);
}

// ---- Mapping

TEST_WITH_FILE(mapped_tensors_lie_in_one_mapping_that_outlives_the_file) {
    gr_save_npy(F32(GR_SHAPE(2, 3), SAMPLE_MATRIX), scratch);
    gr_file *file = gr_file_open(context, scratch);
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *first = gr_file_map(file, NULL), *second = gr_file_map(file, NULL);
    assert_ptr_equal(memory_of(first), memory_of(second));
    gr_file_close(file);
    gr_save_npy(VECTOR(0), scratch);
    assert_values(second, 0, SAMPLE_MATRIX);
    assert_null(gr_weight_format_of(first));
    assert_refused(gr_assign(first, VECTOR(1)), "read-only");

    struct DLManagedTensorVersioned *exported = gr_to_dlpack(first);
    gr_scope_end(scope);
    gr_tensor *imported = gr_from_dlpack(context, exported);
    assert_values(imported, 0, SAMPLE_MATRIX);
    assert_refused(gr_assign(imported, VECTOR(1)), "read-only");
}

TEST_WITH_FILE(what_cannot_lie_in_the_file_is_copied) {
    const char *samples[] = {SAMPLE("version2.npy"), SAMPLE("version3.npy")}; // Fortran; f64
    for (size_t i = 0; i < GR_COUNT(samples); i++) {
        gr_tensor *matrix = gr_file_map(gr_file_open(context, samples[i]), NULL);
        assert_int_equal(gr_dtype_of(matrix), GR_F32);
        assert_values(matrix, 0, SAMPLE_MATRIX);
        assert_refused(gr_assign(matrix, VECTOR(1)), "read-only");
    }

    draft odd =
        safetensors_draft("{\"a\":{\"dtype\":\"F16\",\"shape\":[1],\"data_offsets\":[0,2]}} ");
    assert_int_equal(odd.size % 2, 1);
    put_integer(&odd, gr_f32_to_f16(1.5F), 2);
    gr_tensor *copied = gr_file_map(open_draft(&odd, 0), "a");
    assert_int_equal((uintptr_t)memory_of(copied) % 2, 0);
    assert_string_equal(gr_weight_format_of(copied), "f16");
    assert_values(copied, 0, 1.5);

    gr_file *file = gr_file_open(context, SAMPLE("sample.safetensors"));
    assert_shape(gr_file_map(file, "empty"), GR_SHAPE(0, 3));
    assert_refused(gr_file_map(file, "scalar"), "'scalar': its type is i64, but weights are real");
    assert_refused(gr_file_map(file, "none"), "it has no tensor 'none'");
}

// As on a GPU. The tensor takes two pieces.
TEST_WITH_FILE(a_device_that_cannot_map_gets_the_same_bytes) {
    gr_gguf_writer writer = {.context = context};
    gr_tensor *weights = random_weights(context, GR_WEIGHTS_Q6_K, GR_SHAPE(1300, 1024), 1);
    gr_gguf_add_tensor(&writer, "a", weights, "q6_k");
    assert_true(gr_gguf_save(&writer, scratch));
    ((gr_backend_ops *)context->backend->ops)->wrap_constant = NULL;
    gr_tensor *copied = gr_file_map(gr_file_open(context, scratch), "a");
    assert_null(copied->storage->constant_memory);
    assert_memory_equal(memory_of(copied), memory_of(weights), weights->storage->bytes);
}

TEST_WITH_FILE(a_file_that_is_cut_after_opening_is_not_mapped) {
    gr_save_npy(gr_zeros(context, GR_F32, GR_SHAPE(4096)), scratch);
    gr_file *file = gr_file_open(context, scratch);
    assert_int_equal(truncate(scratch, 200), 0);
    assert_refused(gr_file_map(file, NULL), "cut short since it was opened");
}

// ---- Writing

static gr_mapping *contents_of(const char *path) {
    FILE *stream = fopen(path, "rb");
    gr_mapping *mapping = NULL;
    if (stream && fseek(stream, 0, SEEK_END) == 0)
        mapping = gr_map_file(stream, (uint64_t)ftell(stream), &context->error);
    assert_true(stream && fclose(stream) == 0 && mapping);
    return mapping;
}

TEST_WITH_FILE(the_writer_gives_the_file_that_gguf_wrote) {
    gr_gguf_writer writer = {.context = context};
    gr_gguf_add_string(&writer, "general.architecture", "sample");
    gr_gguf_add_strings(&writer, "tokens", (const char *[]){"a", "", "Ġthe"}, NULL, 3);
    gr_gguf_add_numbers(&writer, "types", "i32", (int32_t[]){1, -2, 3}, 3);
    gr_gguf_add_u32(&writer, "u32", 4000000000);
    gr_gguf_add_f32(&writer, "f32", 0.1);
    gr_gguf_add_bool(&writer, "bool", true);
    gr_gguf_add_number(&writer, "i16", "i16", &(int16_t){-300});
    gr_file *file = open_sample();
    gr_scope scope = gr_scope_begin(context);
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        const char *stored = gr_file_name(file, i);
        gr_tensor *source = gr_file_map(file, strstr(stored, "input") ? "input" : stored);
        gr_gguf_add_tensor(&writer, stored, source, gr_file_stored_type(file, i));
    }
    gr_scope_end(scope);
    gr_file_close(file);
    assert_true(gr_gguf_save(&writer, scratch));

    gr_mapping *ours = contents_of(scratch), *theirs = contents_of(SAMPLE("weights.gguf"));
    assert_int_equal(ours->size, theirs->size);
    assert_memory_equal(ours->bytes, theirs->bytes, theirs->size);
    gr_unmap_file(ours);
    gr_unmap_file(theirs);
}

TEST_WITH_FILE(the_writer_copies_metadata_and_takes_any_view) {
    gr_gguf_writer writer = {.context = context};
    gr_file *source = gr_file_open(context, SAMPLE("big-endian.gguf"));
    for (int64_t i = 0; i < gr_file_key_count(source); i++)
        gr_gguf_add_value(&writer, gr_file_key(source, i),
                          gr_file_metadata(source, gr_file_key(source, i)));
    gr_tensor *weights = random_weights(context, GR_WEIGHTS_Q4_K, GR_SHAPE(2, 3, 256), 1);
    gr_tensor *reordered = gr_transpose(weights, 0, 1), *turned = gr_transpose(weights, 1, 2);
    gr_gguf_add_tensor(&writer, "reordered", reordered, "q4_k");
    gr_gguf_add_tensor(&writer, "turned", turned, "f32");
    assert_true(gr_gguf_save(&writer, scratch));

    gr_file *file = gr_file_open(context, scratch);
    assert_same_bits(gr_file_map(file, "reordered"), reordered);
    assert_same_bits(gr_file_map(file, "turned"), turned);
    assert_int_equal(gr_file_key_count(file), gr_file_key_count(source));
    int64_t integer;
    const gr_metadata *inner = gr_metadata_array(gr_file_metadata(file, "nested"), 1);
    assert_true(gr_metadata_integer(inner, 0, &integer) && integer == 3);
    assert_memory_equal(gr_metadata_string(gr_file_metadata(file, "tokens"), 3, NULL), "x\0y", 4);
}

static void check_not_saved(gr_gguf_writer *writer, const char *cause) {
    assert_false(gr_gguf_save(writer, scratch));
    assert_refused(NULL, cause);
    assert_values(gr_file_load(gr_file_open(context, scratch), NULL), 0, 7);
}

TEST_WITH_FILE(a_writer_that_fails_leaves_the_old_file) {
    gr_save_npy(VECTOR(7), scratch);
    gr_gguf_writer writer = {.context = context};
    gr_gguf_add_bool(&writer, "a", true);
    gr_gguf_add_string(&writer, "a", "");
    check_not_saved(&writer, "key 'a' appears twice");
    gr_gguf_add_u32(&writer, "a", -1);
    check_not_saved(&writer, "key 'a': its value does not fit in u32");
    gr_gguf_add_u32(&writer, "general.alignment", 64);
    check_not_saved(&writer, "the writer chooses the alignment");
    gr_gguf_add_number(&writer, "a", "f16", &(uint16_t){0});
    check_not_saved(&writer, "no such type");

    char long_name[65] = "";
    gr_gguf_add_tensor(&writer, memset(long_name, 'a', 64), block_with(1), "f32");
    check_not_saved(&writer, "longer than 63 bytes");
    gr_gguf_add_tensor(&writer, "a", F32(GR_SCALAR, 1), "f32");
    check_not_saved(&writer, "tensor 'a': it must have 1 to 4 axes");
    gr_gguf_add_tensor(&writer, "a", VECTOR(1), "q8_0");
    check_not_saved(&writer, "tensor 'a': a row of 1 does not fill blocks");
    gr_gguf_add_tensor(&writer, "a", gr_zeros(context, GR_F32, GR_SHAPE(256)), "q4_k");
    check_not_saved(&writer, "it cannot be written as q4_k");
    gr_gguf_add_tensor(&writer, "a", block_with(1), "q9");
    check_not_saved(&writer, "it cannot be written as q9");
    gr_gguf_add_tensor(&writer, "a", block_with(1), "q8_0");
    gr_gguf_add_tensor(&writer, "b", block_with(NAN), "q8_0");
    check_not_saved(&writer, "tensor 'b': it has a value that q8_0 cannot hold");
}
