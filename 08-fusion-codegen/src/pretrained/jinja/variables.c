// Keeps variables in scopes and namespaces.
#include "runtime.h"

struct binding {
    value name, value;
    struct binding *next;
};

scope *gr_jinja_new_scope(interpreter *j, scope *outer) {
    scope *s = gr_jinja_allocate(j, 1, sizeof *s);
    s->outer = outer;
    return s;
}

static struct binding *find(interpreter *j, const scope *s, value name) {
    struct binding *b = s->bindings;
    size_t passed = 0;
    for (; b && !gr_jinja_same_text(j, b->name, name); b = b->next)
        passed++;
    gr_jinja_spend(j, 1 + passed / 8);
    return b;
}

void gr_jinja_bind(interpreter *j, scope *s, value name, value v) {
    struct binding *b = find(j, s, name);
    if (!b) {
        b = gr_jinja_allocate(j, 1, sizeof *b);
        *b = (struct binding){.name = name, .next = s->bindings};
        s->bindings = b;
    }
    b->value = v;
}

value gr_jinja_look_up(interpreter *j, const scope *s, value name) {
    for (; s; s = s->outer) {
        const struct binding *b = find(j, s, name);
        if (b && b->value.kind != ABSENT)
            return b->value;
    }
    return undefined(name);
}

// The bindings stay, so that the next turn of a loop needs no memory for them.
void gr_jinja_start_scope(interpreter *j, scope *s, const node *body) {
    for (struct binding *b = s->bindings; b; b = b->next) {
        gr_jinja_spend(j, 1);
        b->value.kind = ABSENT;
    }
    for (size_t i = 0; i < body->value.size; i++)
        gr_jinja_bind(j, s, body->value.items[i], undefined(body->value.items[i]));
}

void gr_jinja_set_attribute(interpreter *j, value namespace, value name, value v) {
    if (namespace.kind != NAMESPACE)
        gr_jinja_cannot(j, "set an attribute of", namespace);
    if (name.size > 0 && name.text[0] == '_')
        gr_jinja_fail(j, "a namespace cannot hold `%.*s`, which starts with an underscore",
                      QUOTED(name));
    gr_jinja_bind(j, namespace.scope, name, v);
}

static void unpack(interpreter *j, scope *s, const node *targets, value items) {
    size_t count = 0;
    for (const node *target = targets; target; target = target->next)
        count++;
    if (count != items.size)
        gr_jinja_fail(j, "cannot unpack %zu values into %zu", items.size, count);
    for (size_t i = 0; targets; targets = targets->next)
        gr_jinja_assign(j, s, targets, items.items[i++]);
}

void gr_jinja_assign(interpreter *j, scope *s, const node *target, value v) {
    if (target->kind == NODE_NAME)
        gr_jinja_bind(j, s, target->value, v);
    else if (target->kind == NODE_ATTRIBUTE)
        gr_jinja_set_attribute(j, gr_jinja_look_up(j, s, target->subject->value), target->value, v);
    else
        unpack(j, s, target->items, gr_jinja_items_of(j, v));
}
