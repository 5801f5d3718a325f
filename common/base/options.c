// Reads a command line by a table of options, and prints that table as help.
#include "base/options.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Returns what follows the number, or NULL.
static const char *read_integer(const char *text, int64_t least, int64_t most, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end == text || errno || *value < least || *value > most ? NULL : end;
}

static bool read_sizes(const char *text, gr_size_list *list) {
    for (list->count = 0; list->count < GR_MOST_OPTION_ITEMS; text++) {
        text = read_integer(text, 1, INT32_MAX, &list->items[list->count++]);
        if (!text || *text != ',')
            return text && !*text;
    }
    return false;
}

static bool read_choice(const char *text, const char *words, int64_t *place) {
    for (*place = 0; *words; ++*place) {
        size_t length = strcspn(words, "|");
        if (strlen(text) == length && strncmp(text, words, length) == 0)
            return true;
        words += length + (words[length] == '|');
    }
    return false;
}

static bool read_text(const gr_option *o, const char *text, void *field, gr_error *error) {
    if (!*text && o->kind != GR_OPTION_ANY_TEXT)
        return gr_fail(error, GR_INVALID, "--%s is empty", o->name);
    const char **place = (const char **)field;
    if (o->kind == GR_OPTION_TEXTS) {
        gr_text_list *list = field;
        if (list->count == GR_MOST_OPTION_ITEMS)
            return gr_fail(error, GR_INVALID, "--%s may be given up to %d times", o->name,
                           GR_MOST_OPTION_ITEMS);
        place = &list->items[list->count++];
    }
    *place = text;
    return true;
}

static bool read_value(const gr_option *o, const char *text, void *field, gr_error *error) {
    double *real = field;
    switch (o->kind) {
    case GR_OPTION_TEXT:
    case GR_OPTION_ANY_TEXT:
    case GR_OPTION_TEXTS:
        return read_text(o, text, field, error);
    case GR_OPTION_REAL:
        return (gr_parse_decimal(text, real) && *real >= 0 && isfinite(*real)) ||
               gr_fail(error, GR_INVALID, "--%s takes a number from 0 up, such as 0.5, not '%s'",
                       o->name, text);
    case GR_OPTION_POSITIVE:
        return (gr_parse_decimal(text, real) && *real > 0 && *real < 1e9) ||
               gr_fail(error, GR_INVALID, "--%s takes a number above 0, not '%s'", o->name, text);
    case GR_OPTION_CHOICE:
        return read_choice(text, o->value, field) ||
               gr_fail(error, GR_INVALID, "--%s takes %s, not '%s'", o->name, o->value, text);
    case GR_OPTION_SIZES:
        return read_sizes(text, field) ||
               gr_fail(error, GR_INVALID, "--%s takes up to %d sizes, such as 64,32, not '%s'",
                       o->name, GR_MOST_OPTION_ITEMS, text);
    default:
        break;
    }
    int64_t least = o->kind == GR_OPTION_FROM_1;
    int64_t most = o->kind == GR_OPTION_SEED ? INT64_MAX : INT32_MAX;
    const char *rest = read_integer(text, least, most, field);
    return (rest && !*rest) ||
           gr_fail(error, GR_INVALID,
                   "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", o->name,
                   least, most, text);
}

static const gr_option *find(const gr_option *table, const char *word) {
    size_t length = strcspn(word, "=");
    for (const gr_option *o = table; o->name; o++)
        if (strlen(o->name) == length && strncmp(word, o->name, length) == 0)
            return o;
    return NULL;
}

bool gr_parse_options(const gr_option *table, char *const *words, void *chosen,
                      const char **operand, gr_error *error) {
    for (; *words; words++) {
        const char *word = strcmp(*words, "-h") == 0 ? "--help" : *words;
        if (strncmp(word, "--", 2) != 0) {
            if (!operand || *operand)
                return gr_fail(error, GR_INVALID, "'%s' belongs to no option", word);
            *operand = word;
            continue;
        }
        const gr_option *o = find(table, word + 2);
        const char *value = strchr(word, '=');
        if (!o || (o->kind == GR_OPTION_FLAG && value))
            return gr_fail(error, GR_INVALID, "there is no option %s", *words);
        void *field = (char *)chosen + o->offset;
        if (o->kind == GR_OPTION_FLAG)
            *(bool *)field = true;
        else if (!(value = value ? value + 1 : *++words))
            return gr_fail(error, GR_INVALID, "%s needs its %s", word, o->value);
        else if (!read_value(o, value, field, error))
            return false;
    }
    return true;
}

void gr_print_options(const gr_option *table, int column, FILE *stream) {
    for (const gr_option *o = table; o->name; o++) {
        int room = column - (int)(strlen("  --  ") + strlen(o->name));
        fprintf(stream, "  --%s %-*s %s\n", o->name, room, o->value, o->help);
    }
}
