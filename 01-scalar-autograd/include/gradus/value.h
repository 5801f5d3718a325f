// Scalar autograd: numbers that record on a tape how they were computed.
//
// A misuse never stops the program. The first failure sticks to the tape, a call that is given a
// failed value returns one, and backward refuses to run, so one check after many calls is enough.
// Arithmetic follows IEEE 754: log(-1) is NaN, not a failure. A tape serves one thread at a time.
#pragma once

#include <gradus/api.h>

#include <stddef.h>
#include <stdint.h>

typedef struct gr_tape gr_tape;

// A handle on one number of a tape. Copy it freely; the tape owns the number, and the fields are
// the library's. It lasts until the tape is rewound past it or destroyed.
typedef struct gr_value {
    gr_tape *tape;
    uint64_t id;
} gr_value;

// ---- The tape

// Returns NULL if memory is short, which every call accepts as a tape that has failed.
GR_API gr_tape *gr_tape_create(void);
GR_API void gr_tape_destroy(gr_tape *tape);

// A mark is the number of values on the tape. Rewinding forgets those made since, and keeps their
// memory for the next ones. Older values and their gradients stay.
GR_API size_t gr_tape_mark(const gr_tape *tape);
GR_API void gr_tape_rewind(gr_tape *tape, size_t mark);

GR_API void gr_tape_zero_grads(gr_tape *tape);

GR_API gr_status gr_tape_status(const gr_tape *tape);
GR_API const char *gr_tape_error(const gr_tape *tape); // the op and the cause, or ""
GR_API void gr_tape_clear_error(gr_tape *tape);

// ---- Values

// Makes a leaf: an input, a parameter or a constant.
GR_API gr_value gr_value_new(gr_tape *tape, double data);
// Changes a leaf. What was computed from it keeps the old result and the old derivatives.
GR_API void gr_value_set(gr_value leaf, double data);
// Both are NaN for a failed value.
GR_API double gr_value_data(gr_value a);
GR_API double gr_value_grad(gr_value a);

GR_API gr_value gr_value_add(gr_value a, gr_value b);
GR_API gr_value gr_value_sub(gr_value a, gr_value b);
GR_API gr_value gr_value_mul(gr_value a, gr_value b);
GR_API gr_value gr_value_div(gr_value a, gr_value b);
GR_API gr_value gr_value_neg(gr_value a);
GR_API gr_value gr_value_shift(gr_value a, double offset); // a + offset
GR_API gr_value gr_value_scale(gr_value a, double factor); // a × factor
GR_API gr_value gr_value_pow(gr_value a, double exponent);
GR_API gr_value gr_value_exp(gr_value a);
GR_API gr_value gr_value_log(gr_value a);
GR_API gr_value gr_value_tanh(gr_value a);
GR_API gr_value gr_value_relu(gr_value a);
GR_API gr_value gr_value_sigmoid(gr_value a);

// Adds d(root)/d(leaf) to the gradient of every leaf. Other values get the gradient of this call
// alone. A gradient of exactly zero is not passed on, so it never meets an infinite derivative.
GR_API gr_status gr_value_backward(gr_value root);

// ---- Drawing

typedef struct gr_value_name {
    gr_value value;
    const char *name; // any text
} gr_value_name;

// Writes `root` and all that it was computed from, with data and gradients, in Graphviz's DOT
// language. `names` may be NULL if `name_count` is 0.
GR_API gr_status gr_value_write_dot(gr_value root, const gr_value_name *names, size_t name_count,
                                    const char *path);
