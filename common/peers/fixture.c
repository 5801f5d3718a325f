// Reads the text fixtures that PyTorch made.
#include "peers/fixture.h"

#include "base/alloc.h"
#include "base/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool parse_array(char *line, gr_fixture_array *array) {
    *array = (gr_fixture_array){.count = 1};
    size_t length = strcspn(line, " ");
    snprintf(array->name, sizeof array->name, "%.*s", (int)length, line);

    char *next = line + length;
    while (strncmp(next, " :", 2) != 0) {
        int64_t size = strtol(next, &next, 10);
        if (array->rank == GR_FIXTURE_RANK || size < 1 || size > GR_FIXTURE_VALUES / array->count)
            return false;
        array->sizes[array->rank++] = size;
        array->count *= size;
    }
    next += 2;
    for (int64_t i = 0; i < array->count; i++) {
        const char *start = next;
        array->values[i] = strtod(start, &next);
        if (next == start)
            return false;
    }
    return next[strspn(next, "\r\n")] == '\0';
}

gr_fixture gr_fixture_open(const char *path) {
    gr_fixture fixture = {0};
    FILE *file = fopen(gr_source_path(path), "r");
    if (!file) {
        fail_msg("cannot open %s", path);
        return fixture;
    }
    char line[32 * GR_FIXTURE_VALUES];
    for (int number = 1; fgets(line, sizeof line, file); number++) {
        if (strchr("#\r\n", line[0]))
            continue;
        fixture.arrays =
            gr_grow(fixture.arrays, &fixture.capacity, fixture.count + 1, sizeof *fixture.arrays);
        if (!fixture.arrays || !parse_array(line, &fixture.arrays[fixture.count++]))
            fail_msg("cannot read line %d of %s", number, path);
    }
    fclose(file);
    return fixture;
}

void gr_fixture_close(gr_fixture *fixture) {
    for (size_t i = 0; i < fixture->count; i++)
        if (!fixture->arrays[i].used)
            fail_msg("the test never used %s", fixture->arrays[i].name);
    gr_free(fixture->arrays);
}

static gr_fixture_array *find(const gr_fixture *fixture, const char *name, const char *part) {
    char whole[sizeof fixture->arrays->name];
    snprintf(whole, sizeof whole, "%s.%s", name, part);
    for (size_t i = 0; i < fixture->count; i++)
        if (strcmp(fixture->arrays[i].name, whole) == 0)
            return &fixture->arrays[i];
    return NULL;
}

bool gr_fixture_has(const gr_fixture *fixture, const char *name, const char *part) {
    return find(fixture, name, part) != NULL;
}

const gr_fixture_array *gr_fixture_get(gr_fixture *fixture, const char *name, const char *part) {
    gr_fixture_array *array = find(fixture, name, part);
    if (array)
        array->used = true;
    else
        fail_msg("the fixture has no %s.%s", name, part);
    return array;
}

void gr_fixture_expect(const gr_fixture_array *expected, const double *values, int64_t count,
                       double tolerance) {
    assert_int_equal(count, expected->count);
    for (int64_t i = 0; i < count; i++) {
        char what[96];
        snprintf(what, sizeof what, "%s[%d]", expected->name, (int)i);
        gr_assert_close(values[i], expected->values[i], tolerance, what, __FILE__, __LINE__);
    }
}
