// The preludes and the GEMM kernels are carried in the library as text. Generated source takes what
// it needs of them into itself, so that it compiles anywhere and is its own key in the cache.
#include "codegen/dialect.h"
#include "codegen/embedded.h"

#include <string.h>

enum { MOST_FILES = 64 };

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static int find_file(const char *line) {
    if (!starts_with(line, "#include "))
        return GR_NONE;
    const char *name = line + strlen("#include \"");
    size_t length = strcspn(name, "\">\n");
    for (int i = 0; i < MOST_FILES && gr_embedded_files[i].name; i++)
        if (strlen(gr_embedded_files[i].name) == length &&
            starts_with(name, gr_embedded_files[i].name))
            return i;
    return GR_NONE;
}

static void flatten(gr_string_buffer *out, const char *text, uint64_t *included, bool nested) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        length += text[length] == '\n';
        int file = find_file(text);
        if (file != GR_NONE && !(*included >> file & 1)) {
            *included |= UINT64_C(1) << file;
            flatten(out, (const char *)gr_embedded_files[file].text, included, true);
        } else if (file == GR_NONE && !starts_with(text, "#pragma once") &&
                   !(nested && starts_with(text, "#version"))) {
            gr_string_append(out, text, length);
        }
        text += length;
    }
}

void gr_flatten(gr_string_buffer *out, const char *text) {
    uint64_t included = 0;
    flatten(out, text, &included, false);
}

bool gr_has_dialect(const gr_dialect *dialect) {
    for (int i = 0; dialect->borrowed && gr_embedded_files[i].name; i++)
        if (strcmp(gr_embedded_files[i].name, dialect->borrowed) == 0)
            return true;
    return !dialect->borrowed;
}
