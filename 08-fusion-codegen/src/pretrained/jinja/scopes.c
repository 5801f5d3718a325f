// Finds the variables that start undefined, as Jinja's compiler does.
//
// A name is looked up from the innermost scope outward, and last among the caller's variables.
// There is one exception. If the first thing that a scope does with a name is to set it, outside
// any `if`, and no scope around it mentions the name, then the caller's variable is hidden from the
// very start. So this prints nothing, whatever `tools` the caller gave:
//
//     {% for m in messages %}{{ tools }}{% endfor %}{% set tools = [] %}
#include "builtins.h"

typedef struct survey {
    interpreter *j;
    const struct survey *outer;
    value mentioned, hidden; // lists of names
    bool in_macro;
} survey;

static bool is_mentioned(const survey *s, value name) {
    for (const survey *in = s; in; in = in->outer)
        if (gr_jinja_relate(s->j, IN, name, in->mentioned))
            return true;
    return false;
}

static void mention(survey *s, value name, bool hides) {
    if (is_mentioned(s, name))
        return;
    gr_jinja_push(s->j, &s->mentioned, name);
    if (hides)
        gr_jinja_push(s->j, &s->hidden, name);
}

static void note_target(survey *s, const node *target, bool hides) {
    if (target->kind == NODE_NAME)
        mention(s, target->value, hides);
    else if (target->kind == NODE_ATTRIBUTE)
        mention(s, target->subject->value, false);
    for (const node *item = target->items; item; item = item->next)
        note_target(s, item, hides);
}

static void note_name(survey *s, value name) {
    bool special = spells(name, "varargs") || spells(name, "kwargs") || spells(name, "caller");
    if (((special && s->in_macro) || spells(name, "self")) && !is_mentioned(s, name))
        gr_jinja_refuse(s->j, "the special variable `%.*s`", QUOTED(name));
    mention(s, name, false);
}

// Notes the names in a list of nodes, in the order of evaluation, but not those of inner scopes.
// Outside any `if`, a filter or a test must exist even if it is never reached.
static void note_names(survey *s, const node *n, bool in_if) {
    gr_jinja_descend(s->j);
    for (; n && n->kind != NODE_SCOPE; n = n->next) {
        bool guarded = in_if || n->kind == NODE_IF || n->kind == NODE_CHOICE;
        s->j->line = n->line;
        if (n->kind == NODE_NAME)
            note_name(s, n->value);
        else if (n->kind == NODE_FILTER && !guarded)
            gr_jinja_filter_named(s->j, n->name);
        else if (n->kind == NODE_TEST && !guarded)
            gr_jinja_test_named(s->j, n->name);

        if (n->kind == NODE_MACRO) {
            mention(s, n->name, !guarded);
        } else if (n->kind == NODE_FOR) {
            note_names(s, n->subject, guarded);
        } else if (n->kind == NODE_IF) {
            const node *branch = n;
            for (; branch == n || is_elif(branch); branch = branch->otherwise) {
                note_names(s, branch->condition, true);
                note_names(s, branch->body, true);
            }
            note_names(s, branch, true);
        } else {
            note_names(s, n->condition, guarded);
            note_names(s, n->subject, guarded);
            note_names(s, n->operand, guarded);
            note_names(s, n->items, guarded);
            if (n->kind == NODE_SET)
                note_target(s, n->target, !guarded);
        }
    }
    ascend(s->j);
}

static void survey_inner_scopes(const survey *s, node *n);

// `owner` is the loop or the macro whose body this is, if any.
static void survey_scope(const survey *outer, node *scope_node, const node *owner) {
    survey s = {outer->j, outer, empty(LIST), empty(LIST), outer->in_macro};
    if (owner && owner->kind == NODE_FOR)
        note_target(&s, owner->target, false);
    if (owner && owner->kind == NODE_MACRO) {
        s.in_macro = true;
        for (const node *parameter = owner->items; parameter; parameter = parameter->next) {
            note_target(&s, parameter, false);
            note_names(&s, parameter->operand, false);
        }
    }
    note_names(&s, scope_node->body, false);
    scope_node->value = s.hidden;
    survey_inner_scopes(&s, scope_node->body);
}

static void survey_inner_scopes(const survey *s, node *n) {
    gr_jinja_descend(s->j);
    for (; n; n = n->next) {
        node *branch = n;
        for (; branch->kind == NODE_IF && is_elif(branch->otherwise); branch = branch->otherwise)
            survey_inner_scopes(s, branch->body);
        if (branch->kind == NODE_IF) {
            survey_inner_scopes(s, branch->body);
            survey_inner_scopes(s, branch->otherwise);
        } else if (n->body) {
            survey_scope(s, n->body, n);
            if (n->otherwise)
                survey_scope(s, n->otherwise, NULL);
        } else {
            survey_inner_scopes(s, n->subject); // which may end in a captured block
        }
    }
    ascend(s->j);
}

void gr_jinja_analyze_scopes(interpreter *j, node *root) {
    survey none = {j, NULL, empty(LIST), empty(LIST), false};
    survey_scope(&none, root, NULL);
}
