// Hands a set of devices to the tests in parallel/.
#include "parallel/devices.h"

#include "base/alloc.h"
#include "probe.h"

#include <stdlib.h>
#include <string.h>

gr_context *devices[GR_MOST_RANKS];
int device_count;
static gr_scope scopes[GR_MOST_RANKS];

void run_group(gr_member_work *work, void *data) {
    gr_group_run(devices, device_count, work, data);
    assert_ok(context);
}

int begin_scopes(void **state) {
    (void)state;
    for (int i = 0; i < device_count; i++)
        scopes[i] = gr_scope_begin(devices[i]);
    return 0;
}

int end_scopes(void **state) {
    (void)state;
    int failures = 0;
    for (int i = 0; i < device_count; i++) {
        gr_scope_end(scopes[i]);
        failures += gr_synchronize(devices[i]) != GR_OK;
        gr_clear_error(devices[i]);
    }
    return failures;
}

double pattern_at(int64_t index, int seed) {
    return (double)((3 * index + seed) % 17) - 8;
}

gr_tensor *pattern(gr_context *owner, gr_dtype dtype, gr_shape shape, int seed) {
    int64_t count = gr_shape_count(&shape);
    float *values = gr_alloc((size_t)count, sizeof *values);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = (float)pattern_at(i, seed);
    gr_tensor *tensor = gr_from(owner, GR_F32, shape, values);
    gr_free(values);
    return dtype == GR_F32 ? tensor : gr_cast(tensor, dtype);
}

void assert_equal_tensors(gr_tensor *got, gr_tensor *expected) {
    assert_shape(got, gr_shape_of(expected));
    assert_int_equal(gr_dtype_of(got), gr_dtype_of(expected));
    double *values = values_of(expected);
    assert_array(got, values, gr_count(expected), 0);
    gr_free(values);
}

// "fused:cuda:0" stands for fused:cuda:1 and so on too.
static void open_every(const char *first) {
    const char *colon = strrchr(first, ':');
    int length = (int)(colon && colon[1] == '0' ? (size_t)(colon - first) : strlen(first));
    for (; device_count < GR_MOST_DEVICES; device_count++) {
        char name[64];
        snprintf(name, sizeof name, "%.*s:%d", length, first, device_count);
        devices[device_count] = gr_open(name);
        if (!gr_ok(devices[device_count])) {
            gr_close(devices[device_count]);
            return;
        }
    }
}

static void name_collective(gr_group *group, void *data) {
    (void)data;
    const gr_collective *way = group->team->collective;
    if (gr_group_rank(group) == 0)
        printf("%d devices, with %s\n", gr_group_size(group), way ? way->name : "no collective");
}

static int check_devices(void) {
    context = devices[0];
    gr_status status = gr_group_run(devices, device_count, name_collective, NULL);
    if (status == GR_OK)
        return gr_run_tests("tests/parallel/") != 0;
    printf("%s%s\n", status == GR_UNSUPPORTED ? "skipped: " : "", gr_error_message(context));
    return status == GR_UNSUPPORTED ? GR_TEST_SKIPPED : 1;
}

int main(int argc, char **argv) {
    bool every = argc == 3 && strcmp(argv[1], "--every") == 0;
    if (argc < 2 || argc > GR_MOST_RANKS) {
        fprintf(stderr, "usage: %s DEVICE... | --every DEVICE\n", argv[0]);
        return 2;
    }
    for (int i = 1 + every; i < argc; i++) {
        probe found = probe_device(argv[i]);
        if (found.exit_status != 0)
            return found.exit_status;
    }
    if (every)
        open_every(argv[2]);
    for (; !every && device_count < argc - 1; device_count++)
        devices[device_count] = gr_open(argv[1 + device_count]);
    int status = check_devices();
    for (int i = 0; i < device_count; i++)
        gr_close(devices[i]);
    return status;
}
