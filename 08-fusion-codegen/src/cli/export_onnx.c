// Writes a classifier as ONNX: "features" [N, F] go in, and "logits" and "classes" come out.
//
// The file is a Protocol Buffers message. A field is its number and its kind, and then a whole
// number, or a length and that many bytes, which may be a message again. The numbers are those of
// onnx.proto.
#include "cli/classifier.h"

#include "compiler/page.h"

#include <stdlib.h>
#include <string.h>

enum {
    MODEL_IR_VERSION = 1,
    MODEL_PRODUCER = 2,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_METADATA = 14
};
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OP = 4, NODE_ATTRIBUTE = 5 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_INTEGER = 3, ATTRIBUTE_TYPE = 20, IS_INTEGER = 2 };
enum { TENSOR_SIZES = 1, TENSOR_TYPE = 2, TENSOR_NAME = 8, TENSOR_BYTES = 9, FLOAT = 1, INT64 = 7 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2, TYPE_TENSOR = 1, TYPE_ELEMENT = 1, TYPE_SHAPE = 2 };
enum {
    SHAPE_AXIS = 1,
    AXIS_SIZE = 1,
    AXIS_NAME = 2,
    OPSET_VERSION = 2,
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2
};

static void put_varint(gr_page *to, uint64_t value) {
    for (; value >= 128; value >>= 7)
        gr_put_bytes(to, &(uint8_t){(uint8_t)(value | 128)}, 1);
    gr_put_bytes(to, &(uint8_t){(uint8_t)value}, 1);
}

static void put_integer(gr_page *to, unsigned field, int64_t value) {
    put_varint(to, field << 3);
    put_varint(to, (uint64_t)value);
}

static void put_field(gr_page *to, unsigned field, const void *bytes, size_t count) {
    put_varint(to, field << 3 | 2);
    put_varint(to, count);
    gr_put_bytes(to, bytes, count);
}

static void put_text(gr_page *to, unsigned field, const char *text) {
    put_field(to, field, text, strlen(text));
}

// Leaves `message` empty, for the next.
static void put_message(gr_page *to, unsigned field, gr_page *message) {
    put_field(to, field, message->text, message->size);
    to->failed |= message->failed;
    gr_page_free(message);
}

// With no rows it is a vector.
static void put_constant(gr_page *graph, const char *name, int64_t rows, int64_t columns,
                         const float *values) {
    gr_page tensor = {0};
    if (rows)
        put_integer(&tensor, TENSOR_SIZES, rows);
    put_integer(&tensor, TENSOR_SIZES, columns);
    put_integer(&tensor, TENSOR_TYPE, FLOAT);
    put_text(&tensor, TENSOR_NAME, name);
    put_field(&tensor, TENSOR_BYTES, values,
              (size_t)((rows ? rows : 1) * columns) * sizeof *values);
    put_message(graph, GRAPH_INITIALIZER, &tensor);
}

static void put_scaling(gr_page *graph, const char *name, const double *values, int64_t count) {
    gr_page floats = {0};
    for (int64_t i = 0; i < count; i++)
        gr_put_bytes(&floats, &(float){(float)values[i]}, sizeof(float));
    if (!floats.failed)
        put_constant(graph, name, 0, count, (const float *)(const void *)floats.text);
    graph->failed |= floats.failed;
    gr_page_free(&floats);
}

typedef struct node {
    const char *op, *output, *inputs[3];
    struct {
        const char *name;
        int64_t value;
    } attributes[2];
} node;

static void put_node(gr_page *graph, node n) {
    gr_page message = {0}, attribute = {0};
    for (int i = 0; i < 3 && n.inputs[i]; i++)
        put_text(&message, NODE_INPUT, n.inputs[i]);
    put_text(&message, NODE_OUTPUT, n.output);
    put_text(&message, NODE_OP, n.op);
    for (int i = 0; i < 2 && n.attributes[i].name; i++) {
        put_text(&attribute, ATTRIBUTE_NAME, n.attributes[i].name);
        put_integer(&attribute, ATTRIBUTE_INTEGER, n.attributes[i].value);
        put_integer(&attribute, ATTRIBUTE_TYPE, IS_INTEGER);
        put_message(&message, NODE_ATTRIBUTE, &attribute);
    }
    put_message(graph, GRAPH_NODE, &message);
}

// Declares [N, columns], or with no columns [N].
static void put_port(gr_page *graph, unsigned field, const char *name, int element,
                     int64_t columns) {
    gr_page axis = {0}, shape = {0}, tensor = {0}, type = {0}, value = {0};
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
    put_message(graph, field, &value);
}

static void put_layer(gr_page *graph, const classifier *c, int layer, float *const *parameters) {
    char input[24], sums[24], output[24];
    snprintf(input, sizeof input, "input_%d", layer);
    snprintf(sums, sizeof sums, "sums_%d", layer);
    snprintf(output, sizeof output, "input_%d", layer + 1);
    const char *weight = gr_module_name(c->module, 2 * layer),
               *bias = gr_module_name(c->module, 2 * layer + 1);
    bool last = layer == c->layer_count - 1;
    put_constant(graph, weight, c->widths[layer + 1], c->widths[layer], parameters[0]);
    put_constant(graph, bias, 0, c->widths[layer + 1], parameters[1]);
    put_node(graph, (node){"Gemm", last ? "logits" : sums, {input, weight, bias}, {{"transB", 1}}});
    if (!last)
        put_node(graph, (node){"Relu", output, .inputs = {sums}});
}

static void put_names(gr_page *model, const char *key, const json_t *names) {
    gr_page entry = {0};
    char *text = json_dumps(names, 0);
    model->failed |= !text;
    put_text(&entry, ENTRY_KEY, key);
    put_text(&entry, ENTRY_VALUE, text ? text : "");
    put_message(model, MODEL_METADATA, &entry);
    free(text);
}

bool write_onnx(FILE *out, const classifier *c, float *const *parameters) {
    gr_page graph = {0}, model = {0}, opset = {0};
    put_text(&graph, GRAPH_NAME, "classifier");
    put_scaling(&graph, "means", c->means, c->widths[0]);
    put_scaling(&graph, "spreads", c->spreads, c->widths[0]);
    put_node(&graph, (node){"Sub", "centered", .inputs = {"features", "means"}});
    put_node(&graph, (node){"Div", "input_0", .inputs = {"centered", "spreads"}});
    for (int layer = 0; layer < c->layer_count; layer++)
        put_layer(&graph, c, layer, parameters + 2 * (ptrdiff_t)layer);
    put_node(&graph, (node){"ArgMax", "classes", {"logits"}, {{"axis", 1}, {"keepdims", 0}}});
    put_port(&graph, GRAPH_INPUT, "features", FLOAT, c->widths[0]);
    put_port(&graph, GRAPH_OUTPUT, "logits", FLOAT, c->widths[c->layer_count]);
    put_port(&graph, GRAPH_OUTPUT, "classes", INT64, 0);

    put_integer(&model, MODEL_IR_VERSION, 7);
    put_text(&model, MODEL_PRODUCER, "gradus");
    put_message(&model, MODEL_GRAPH, &graph);
    put_integer(&opset, OPSET_VERSION, 13);
    put_message(&model, MODEL_OPSET, &opset);
    put_names(&model, "classes", c->classes);
    if (c->columns)
        put_names(&model, "columns", c->columns);
    bool whole = !model.failed;
    if (whole)
        fwrite(model.text, 1, model.size, out);
    gr_page_free(&model);
    return whole;
}
