// Finds columns by name. The names are sorted, since a table may have a hundred thousand.
#include "data/csv.h"

#include "base/alloc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct gr_csv_name {
    const char *text;
    int64_t column;
    char *key;
} gr_csv_name;

// Names with one key stand together, and equal ones in the order of their columns.
static int compare(const void *first, const void *second) {
    const gr_csv_name *a = first, *b = second;
    int order = strcmp(a->key, b->key);
    order = order ? order : strcmp(a->text, b->text);
    return order ? order : (a->column > b->column) - (a->column < b->column);
}

bool gr_csv_sort_names(gr_csv *table, gr_error *error) {
    if (!table->header)
        return true;
    table->names = gr_alloc((size_t)table->width, sizeof *table->names);
    if (!table->names)
        return gr_no_memory(error);
    for (int64_t i = 0; i < table->width; i++) {
        const char *name = table->header->cells[i];
        table->names[i] = (gr_csv_name){name, i, gr_copy_string(gr_key_of_name(name).text)};
        if (!table->names[i].key)
            return gr_no_memory(error);
    }
    qsort(table->names, (size_t)table->width, sizeof *table->names, compare);
    return true;
}

void gr_csv_free_names(gr_csv *table) {
    for (int64_t i = 0; table->names && i < table->width; i++)
        gr_free(table->names[i].key);
    gr_free(table->names);
}

// The place of the first name that does not come before `wanted`.
static int64_t place_of(const gr_csv *table, gr_csv_name wanted) {
    int64_t low = 0, high = table->width;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (compare(&table->names[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t gr_csv_find(const gr_csv *table, const char *name) {
    if (!table->header)
        return -1;
    const gr_csv_name *names = table->names;
    gr_key key = gr_key_of_name(name);
    gr_csv_name wanted = {name, 0, key.text};
    int64_t at = place_of(table, wanted), alike = 0, found = -1;
    if (at < table->width && strcmp(names[at].text, name) == 0)
        return names[at].column;
    for (int64_t i = at < 2 ? 0 : at - 2; i < at + 2 && i < table->width; i++)
        if (strcmp(names[i].key, wanted.key) == 0)
            alike++, found = names[i].column;
    return alike == 1 ? found : -1;
}

int64_t gr_csv_namesake(const gr_csv *table, int64_t column) {
    const char *name = table->header->cells[column];
    gr_key key = gr_key_of_name(name);
    int64_t at = place_of(table, (gr_csv_name){name, 0, key.text});
    at += table->names[at].column == column;
    return at < table->width && strcmp(table->names[at].text, name) == 0 ? table->names[at].column
                                                                         : -1;
}

bool gr_csv_name_has(const gr_csv *table, int64_t column, const char *word) {
    const char *name = table->header ? table->header->cells[column] : "";
    for (const char *at = name; *word && (at = strcasestr(at, word)); at++)
        if ((at == name || !isalpha((unsigned char)at[-1])) &&
            !isalpha((unsigned char)at[strlen(word)]))
            return true;
    return false;
}
