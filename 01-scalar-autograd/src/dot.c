// Draws the graph behind a value, in Graphviz's DOT language.
#include "scalar_tape.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

typedef struct drawn_node {
    bool used;        // the root was computed from it
    const char *name; // or NULL
} drawn_node;

// Inside a quoted label, Graphviz gives a meaning to ", \ and HTML's entities.
static void write_escaped(FILE *stream, const char *text) {
    while (*text) {
        size_t length = gr_printable_length(text);
        if (*text == '"' || *text == '\\')
            fprintf(stream, "\\%c", *text);
        else if (*text == '\n')
            fputs("\\n", stream);
        else if (*text == '&')
            fputs("&amp;", stream);
        else if (length)
            fwrite(text, 1, length, stream);
        else
            fputs(GR_REPLACEMENT_CHARACTER, stream);
        text += length ? length : 1;
    }
}

static void write_node(FILE *stream, size_t index, const gr_tape_node *node, const char *name) {
    bool leaf = gr_tape_node_is_leaf(node);
    fprintf(stream, "  n%zu [label=\"", index);
    if (name) {
        write_escaped(stream, name);
        fputs(leaf ? "" : " = ", stream);
    }
    fprintf(stream, "%s\\ndata %s\\ngrad %s\"%s];\n", name && leaf ? "" : node->op,
            gr_decimal_of(node->data, 6).text, gr_decimal_of(node->grad, 6).text,
            leaf ? ", fillcolor=\"#d6e9f5\"" : "");
}

// The same walk as backward's: from the root to the start of the tape, with no recursion.
static void write_graph(FILE *stream, gr_value root, drawn_node *drawn) {
    fputs("digraph values {\n"
          "  rankdir=LR;\n"
          "  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica];\n"
          "  edge [fontname=Helvetica, fontcolor=\"#d55e00\"];\n",
          stream);
    drawn[gr_tape_index(root)].used = true;
    for (size_t i = gr_tape_index(root) + 1; i-- > 0;) {
        if (!drawn[i].used)
            continue;
        const gr_tape_node *node = &root.tape->nodes[i];
        write_node(stream, i, node, drawn[i].name);
        for (int side = 0; side < 2 && node->input[side] != GR_NO_NODE; side++) {
            size_t input = node->input[side];
            drawn[input].used = true;
            fprintf(stream, "  n%zu -> n%zu [label=\"%s\"];\n", input, i,
                    gr_decimal_of(node->slope[side], 6).text);
        }
    }
    fputs("}\n", stream);
}

gr_status gr_value_write_dot(gr_value root, const gr_value_name *names, size_t name_count,
                             const char *path) {
    gr_tape *tape = root.tape;
    if (!gr_tape_node_of("write_dot", root))
        return gr_tape_status(tape);
    drawn_node *drawn = gr_alloc(tape->count, sizeof *drawn);
    if (!drawn) {
        gr_tape_fail(tape, GR_NO_MEMORY, "write_dot", "out of memory");
        return gr_tape_status(tape);
    }
    for (size_t i = 0; i < name_count; i++) {
        if (gr_tape_holds(tape, names[i].value))
            drawn[gr_tape_index(names[i].value)].name = names[i].name;
        else
            gr_tape_reject(tape, "write_dot", names[i].value);
    }

    gr_output out;
    if (tape->error.status == GR_OK && gr_output_open(&out, path, &tape->error)) {
        write_graph(out.stream, root, drawn);
        gr_output_commit(&out, &tape->error);
    }
    gr_free(drawn);
    return tape->error.status;
}
