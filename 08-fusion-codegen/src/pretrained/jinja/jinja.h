// An interpreter for the part of Jinja that chat templates use. It renders as transformers'
// sandboxed environment does, and refuses by name whatever it does not implement.
//
// In reading order: budget.h and value.h; the phases lex.c, parse_*.c, scopes.c, execute.c and
// evaluate.c; and then what a template can call, which builtins.h lists.
#pragma once

#include "base/error.h"
#include "base/string_buffer.h"

#include <jansson.h>

// A template comes with a model, from a stranger, so all that it can spend is bounded.
enum {
    GR_JINJA_MOST_SOURCE = 1 << 20,   // bytes of the template
    GR_JINJA_MOST_DEPTH = 400,        // levels of statements, expressions, calls and data
    GR_JINJA_MOST_STEPS = 50000000,   // nodes evaluated, and items and 16 bytes gone through
    GR_JINJA_MOST_MEMORY = 256 << 20, // bytes of all the values that one rendering makes
    GR_JINJA_MOST_OUTPUT = 16 << 20,  // bytes of the result, and of any other string
};

// Appends the rendering to `out`, whose text is then never NULL. `variables` is a JSON object (or
// NULL): messages, tools, add_generation_prompt, bos_token... Its strings are data, and are never
// evaluated. On failure `out` keeps what it held, and the message begins with "line N: " if a line
// is to blame. A template's own raise_exception("why") gives "line N: the template says: why".
bool gr_jinja_render(const char *source, const json_t *variables, gr_string_buffer *out,
                     gr_error *error);

// The same, with another limit in place of GR_JINJA_MOST_STEPS.
bool gr_jinja_render_within(size_t steps, const char *source, const json_t *variables,
                            gr_string_buffer *out, gr_error *error);
