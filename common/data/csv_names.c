// Finds columns by name. The names are sorted, since a table may have a hundred thousand.
#include "data/csv.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct gr_csv_name {
    const char *text;
    int64_t column;
} gr_csv_name;

// Names that differ only in case stand together, and equal ones in the order of their columns.
static int compare(const void *first, const void *second) {
    const gr_csv_name *a = first, *b = second;
    int order = strcasecmp(a->text, b->text);
    order = order ? order : strcmp(a->text, b->text);
    return order ? order : (a->column > b->column) - (a->column < b->column);
}

bool gr_csv_sort_names(gr_csv *table, gr_error *error) {
    if (!table->header)
        return true;
    table->names = gr_alloc((size_t)table->width, sizeof *table->names);
    if (!table->names)
        return gr_no_memory(error);
    for (int64_t i = 0; i < table->width; i++)
        table->names[i] = (gr_csv_name){table->header->cells[i], i};
    qsort(table->names, (size_t)table->width, sizeof *table->names, compare);
    return true;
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
    int64_t at = place_of(table, (gr_csv_name){name, 0}), first = -1;
    if (at < table->width && strcmp(names[at].text, name) == 0)
        return names[at].column;
    while (at > 0 && strcasecmp(names[at - 1].text, name) == 0)
        at--;
    for (; at < table->width && strcasecmp(names[at].text, name) == 0; at++)
        first = first < 0 || names[at].column < first ? names[at].column : first;
    return first;
}

int64_t gr_csv_namesake(const gr_csv *table, int64_t column) {
    const char *name = table->header->cells[column];
    int64_t at = place_of(table, (gr_csv_name){name, 0});
    at += table->names[at].column == column;
    return at < table->width && strcmp(table->names[at].text, name) == 0 ? table->names[at].column
                                                                         : -1;
}
