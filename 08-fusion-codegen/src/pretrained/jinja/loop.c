// The items of a `for` loop, and its variable `loop`.
#include "runtime.h"

loop *gr_jinja_new_loop(interpreter *j, const node *statement, scope *outer) {
    value source = gr_jinja_evaluate(j, outer, statement->subject);
    if (source.kind != RANGE)
        source = gr_jinja_items_of(j, source);
    loop *l = gr_jinja_allocate(j, 1, sizeof *l);
    *l = (loop){.statement = statement, .source = source, .tried = source.size, .accepted = source};
    if (statement->condition) {
        l->trial = gr_jinja_new_scope(j, outer);
        l->tried = 0;
        l->accepted = empty(LIST);
    }
    return l;
}

// An item is tried only when it is needed, since the body may change what the `if` reads.
bool gr_jinja_loop_reaches(interpreter *j, loop *l, size_t index) {
    while (l->accepted.size <= index && l->tried < l->source.size) {
        value item = item_at(l->source, l->tried++);
        gr_jinja_assign(j, l->trial, l->statement->target, item);
        if (gr_jinja_is_true(gr_jinja_evaluate(j, l->trial, l->statement->condition)))
            gr_jinja_push(j, &l->accepted, item);
    }
    return index < l->accepted.size;
}

static int64_t length_of(interpreter *j, loop *l) {
    gr_jinja_loop_reaches(j, l, SIZE_MAX);
    return (int64_t)l->accepted.size;
}

value gr_jinja_loop_attribute(interpreter *j, loop *l, value name) {
    int64_t index = (int64_t)l->index;
    if (spells(name, "index0") || spells(name, "index"))
        return integer(index + spells(name, "index"));
    if (spells(name, "first"))
        return boolean(index == 0);
    if (spells(name, "last"))
        return boolean(!gr_jinja_loop_reaches(j, l, l->index + 1));
    if (spells(name, "length"))
        return integer(length_of(j, l));
    if (spells(name, "revindex0") || spells(name, "revindex"))
        return integer(length_of(j, l) - index - spells(name, "revindex0"));
    if (spells(name, "depth0") || spells(name, "depth"))
        return integer(spells(name, "depth"));
    if (spells(name, "previtem") && index > 0)
        return item_at(l->accepted, l->index - 1);
    if (spells(name, "nextitem") && gr_jinja_loop_reaches(j, l, l->index + 1))
        return item_at(l->accepted, l->index + 1);
    return empty(ABSENT);
}
