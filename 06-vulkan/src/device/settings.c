// Reads the GRADUS_VULKAN_ variables. One that is empty counts as not set.
#include "device/settings.h"

#include <stdlib.h>
#include <string.h>

static bool read_either(const char *variable, const char *no, const char *yes, bool *choice,
                        gr_error *error) {
    const char *text = getenv(variable);
    if (!text || !*text)
        return true;
    *choice = strcmp(text, yes) == 0;
    return *choice || strcmp(text, no) == 0 ||
           gr_fail(error, GR_INVALID, "%s must be %s or %s, not '%s'", variable, no, yes, text);
}

static bool lower(const char *variable, uint64_t *limit, gr_error *error) {
    const char *text = getenv(variable);
    if (!text || !*text)
        return true;
    char *end;
    long long value = strtoll(text, &end, 10);
    if (*end || value < 1)
        return gr_fail(error, GR_INVALID, "%s must be a whole number above 0, not '%s'", variable,
                       text);
    if ((uint64_t)value < *limit)
        *limit = (uint64_t)value;
    return true;
}

bool gr_vulkan_read_switch(const char *variable, bool *on, gr_error *error) {
    return read_either(variable, "0", "1", on, error);
}

bool gr_vulkan_override(gr_vulkan_settings *settings, gr_error *error) {
    return read_either("GRADUS_VULKAN_TRANSFERS", "staged", "direct", &settings->direct, error) &&
           gr_vulkan_read_switch("GRADUS_VULKAN_FAR", &settings->always_far, error) &&
           lower("GRADUS_VULKAN_RANGE", &settings->longest_range, error) &&
           lower("GRADUS_VULKAN_GROUPS", &settings->most_groups, error) &&
           lower("GRADUS_VULKAN_BUDGET", &settings->budget, error);
}
