// Which device `auto` opens, among drivers that are made up here.
#include "backend/backend.h"
#include "base/testing.h"

#include <stdio.h>
#include <string.h>

// A letter for each device: Working CUDA, Discrete, Integrated or Software. In lower case it fails
// to open. E passes for a CUDA device until it is open, and is then seen to be emulated.
static const char *cuda_devices, *vulkan_devices;
static char events[256];
static gr_backend opened;
static int turn;

static void note(const char *event) {
    size_t used = strlen(events);
    snprintf(events + used, sizeof events - used, "%s%s", used ? " " : "", event);
}

static void close_device(gr_backend *self) {
    (void)self;
    note("close");
}

static gr_backend *open_device(const char *family, int number, char kind, gr_error *error) {
    static const gr_backend_ops ops = {.close = close_device};
    opened = (gr_backend){.ops = &ops, .emulated = kind == 'E' || kind == 'S'};
    snprintf(opened.name, sizeof opened.name, "%s:%d", family, number);
    note(opened.name);
    if (kind < 'a')
        return &opened;
    gr_fail(error, GR_DEVICE, "broken");
    return NULL;
}

static void survey(const char *devices, gr_preference *preferences) {
    for (int i = 0; devices[i]; i++)
        preferences[i] = strchr("WwE", devices[i])  ? GR_PREFER_CUDA
                         : strchr("Dd", devices[i]) ? GR_PREFER_DISCRETE_GPU
                         : strchr("Ii", devices[i]) ? GR_PREFER_INTEGRATED_GPU
                                                    : GR_PREFER_NEVER;
}

static gr_backend *open_cuda(int number, gr_error *error) {
    return open_device("cuda", number, cuda_devices[number], error);
}

static gr_backend *open_vulkan(int number, gr_error *error) {
    return open_device("vulkan", number, vulkan_devices[number], error);
}

static gr_backend *open_cpu(int number, gr_error *error) {
    return open_device("cpu", number, 'W', error);
}

static void survey_cuda(gr_preference preferences[GR_MOST_DEVICES]) {
    note("cuda?");
    survey(cuda_devices, preferences);
}

static void survey_vulkan(gr_preference preferences[GR_MOST_DEVICES]) {
    note("vulkan?");
    survey(vulkan_devices, preferences);
}

static const gr_driver cpu = {.name = "cpu", .preference = GR_PREFER_CPU, .open = open_cpu};
static const gr_driver cuda = {.name = "cuda",
                               .preference = GR_PREFER_CUDA,
                               .numbered = true,
                               .open = open_cuda,
                               .survey = survey_cuda};
static const gr_driver vulkan = {.name = "vulkan",
                                 .preference = GR_PREFER_DISCRETE_GPU,
                                 .numbered = true,
                                 .open = open_vulkan,
                                 .survey = survey_vulkan};

// The last event is the opening of the device that is chosen.
static void check(const char *cudas, const char *vulkans, const char *expected) {
    cuda_devices = cudas;
    vulkan_devices = vulkans;
    events[0] = '\0';
    gr_error error = {0};
    assert_non_null(gr_open_best((const gr_driver *[]){&cpu, &vulkan, &cuda, NULL}, turn, &error));
    assert_string_equal(events, expected);
    assert_int_equal(error.status, GR_OK);
}

TEST(the_order_is_cuda_discrete_integrated_cpu) {
    check("WW", "DI", "cuda? cuda:0");
    check("", "ISD", "cuda? vulkan? vulkan:2");
    check("", "SI", "cuda? vulkan? vulkan:1");
    check("", "", "cuda? vulkan? cpu:0");
}

TEST(a_device_that_fails_to_open_is_passed_over) {
    check("wW", "D", "cuda? cuda:0 cuda:1");
    check("w", "IdD", "cuda? cuda:0 vulkan? vulkan:1 vulkan:2");
    check("", "Id", "cuda? vulkan? vulkan:1 vulkan:0");
    check("w", "id", "cuda? cuda:0 vulkan? vulkan:1 vulkan:0 cpu:0");
}

TEST(an_emulated_device_is_never_chosen) {
    check("", "SS", "cuda? vulkan? cpu:0");
    check("E", "S", "cuda? cuda:0 close vulkan? cpu:0");
}

TEST(processes_take_turns_among_the_best) {
    turn = 1;
    check("WWW", "D", "cuda? cuda:1");
    check("", "DID", "cuda? vulkan? vulkan:2");
    check("Ww", "", "cuda? cuda:1 cuda:0");
    check("", "", "cuda? vulkan? cpu:0");
    turn = 0;
}

TEST(no_device_at_all_is_an_error) {
    vulkan_devices = "dS";
    gr_error error = {0};
    assert_null(gr_open_best((const gr_driver *[]){&vulkan, NULL}, 0, &error));
    assert_contains(error.message, "no device could be opened");
}
