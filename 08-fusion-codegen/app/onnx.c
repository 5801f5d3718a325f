// An ONNX file is a Protocol Buffers message. A field is its number and its kind, and then a whole
// number, or a length and that many bytes, which may be a message again. The numbers are those of
// onnx.proto.
#include "app/onnx.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const char learning_domain[] = "ai.onnx.ml";

enum {
    MODEL_IR_VERSION = 1,
    MODEL_PRODUCER = 2,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_METADATA = 14
};
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OP = 4, NODE_ATTRIBUTE = 5, NODE_DOMAIN = 7 };
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_INTEGER = 3,
    ATTRIBUTE_STRINGS = 9,
    ATTRIBUTE_INTEGERS = 8,
    ATTRIBUTE_TYPE = 20
};
enum { IS_INTEGER = 2, IS_INTEGERS = 7, IS_STRINGS = 8 };
enum { TENSOR_SIZES = 1, TENSOR_TYPE = 2, TENSOR_NAME = 8, TENSOR_BYTES = 9 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2, TYPE_TENSOR = 1, TYPE_ELEMENT = 1, TYPE_SHAPE = 2 };
enum {
    SHAPE_AXIS = 1,
    AXIS_SIZE = 1,
    AXIS_NAME = 2,
    OPSET_DOMAIN = 1,
    OPSET_VERSION = 2,
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2
};

static void put_varint(gr_string_buffer *to, uint64_t value) {
    for (; value >= 128; value >>= 7)
        gr_string_append(to, &(uint8_t){(uint8_t)(value | 128)}, 1);
    gr_string_append(to, &(uint8_t){(uint8_t)value}, 1);
}

static void put_integer(gr_string_buffer *to, unsigned field, int64_t value) {
    put_varint(to, field << 3);
    put_varint(to, (uint64_t)value);
}

static void put_field(gr_string_buffer *to, unsigned field, const void *bytes, size_t count) {
    put_varint(to, field << 3 | 2);
    put_varint(to, count);
    gr_string_append(to, bytes, count);
}

static void put_text(gr_string_buffer *to, unsigned field, const char *text) {
    put_field(to, field, text, strlen(text));
}

// Leaves `message` empty, for the next.
static void put_message(gr_string_buffer *to, unsigned field, gr_string_buffer *message) {
    put_field(to, field, message->text, message->size);
    to->failed |= message->failed;
    gr_string_free(message);
}

void onnx_constant(gr_string_buffer *graph, const char *name, onnx_type element, int64_t rows,
                   int64_t columns, const void *values) {
    gr_string_buffer tensor = {0};
    size_t size = element == ONNX_BOOL ? 1 : element == ONNX_FLOAT ? 4 : 8;
    if (rows)
        put_integer(&tensor, TENSOR_SIZES, rows);
    put_integer(&tensor, TENSOR_SIZES, columns);
    put_integer(&tensor, TENSOR_TYPE, element);
    put_text(&tensor, TENSOR_NAME, name);
    put_field(&tensor, TENSOR_BYTES, values, (size_t)((rows ? rows : 1) * columns) * size);
    put_message(graph, GRAPH_INITIALIZER, &tensor);
}

// `values` holds the attribute's values already.
static void put_attribute(gr_string_buffer *node, const char *name, int type,
                          gr_string_buffer *values) {
    put_text(values, ATTRIBUTE_NAME, name);
    put_integer(values, ATTRIBUTE_TYPE, type);
    put_message(node, NODE_ATTRIBUTE, values);
}

static gr_string_buffer message_of(onnx_node node) {
    gr_string_buffer message = {0}, value = {0};
    for (int i = 0; i < 3 && node.inputs[i]; i++)
        put_text(&message, NODE_INPUT, node.inputs[i]);
    put_text(&message, NODE_OUTPUT, node.output);
    put_text(&message, NODE_OP, node.op);
    for (int i = 0; i < 2 && node.attributes[i].name; i++) {
        put_integer(&value, ATTRIBUTE_INTEGER, node.attributes[i].value);
        put_attribute(&message, node.attributes[i].name, IS_INTEGER, &value);
    }
    return message;
}

void onnx_put(gr_string_buffer *graph, onnx_node node) {
    gr_string_buffer message = message_of(node);
    put_message(graph, GRAPH_NODE, &message);
}

void onnx_look_up(gr_string_buffer *graph, const char *output, const char *input, json_t *places) {
    gr_string_buffer message =
        message_of((onnx_node){"LabelEncoder", output, {input}, {{"default_int64", -1}}});
    gr_string_buffer keys = {0}, values = {0};
    const char *key;
    json_t *place;
    json_object_foreach (places, key, place) {
        put_text(&keys, ATTRIBUTE_STRINGS, key);
        put_integer(&values, ATTRIBUTE_INTEGERS, json_integer_value(place));
    }
    put_attribute(&message, "keys_strings", IS_STRINGS, &keys);
    put_attribute(&message, "values_int64s", IS_INTEGERS, &values);
    put_text(&message, NODE_DOMAIN, learning_domain);
    put_message(graph, GRAPH_NODE, &message);
}

void onnx_port(gr_string_buffer *graph, bool is_input, const char *name, onnx_type element,
               int64_t columns) {
    gr_string_buffer axis = {0}, shape = {0}, tensor = {0}, type = {0}, value = {0};
    put_text(&axis, AXIS_NAME, "N");
    put_message(&shape, SHAPE_AXIS, &axis);
    if (columns) {
        put_integer(&axis, AXIS_SIZE, columns);
        put_message(&shape, SHAPE_AXIS, &axis);
    }
    put_integer(&tensor, TYPE_ELEMENT, element);
    put_message(&tensor, TYPE_SHAPE, &shape);
    put_message(&type, TYPE_TENSOR, &tensor);
    put_text(&value, VALUE_NAME, name);
    put_message(&value, VALUE_TYPE, &type);
    put_message(graph, is_input ? GRAPH_INPUT : GRAPH_OUTPUT, &value);
}

static void put_metadata(gr_string_buffer *model, const char *key, const json_t *value) {
    gr_string_buffer entry = {0};
    char *text = json_dumps(value, 0);
    model->failed |= !text;
    put_text(&entry, ENTRY_KEY, key);
    put_text(&entry, ENTRY_VALUE, text ? text : "");
    put_message(model, MODEL_METADATA, &entry);
    free(text);
}

bool onnx_write(FILE *out, gr_string_buffer *graph, bool looks_up, json_t *metadata) {
    gr_string_buffer model = {0}, opset = {0};
    put_text(graph, GRAPH_NAME, "classifier");
    put_integer(&model, MODEL_IR_VERSION, 7);
    put_text(&model, MODEL_PRODUCER, "gradus");
    put_message(&model, MODEL_GRAPH, graph);
    put_integer(&opset, OPSET_VERSION, 13);
    put_message(&model, MODEL_OPSET, &opset);
    if (looks_up) {
        put_text(&opset, OPSET_DOMAIN, learning_domain);
        put_integer(&opset, OPSET_VERSION, 2);
        put_message(&model, MODEL_OPSET, &opset);
    }
    const char *key;
    json_t *value;
    json_object_foreach (metadata, key, value)
        put_metadata(&model, key, value);
    bool whole = !model.failed;
    if (whole)
        fwrite(model.text, 1, model.size, out);
    gr_string_free(&model);
    return whole;
}
