// A stop text may start in one token and end in another, so whatever could begin one must wait.
#include "pretrained/generation/stops.h"

#include <string.h>

// The length of the longest stop text that ends at `end`, or 0.
static size_t whole_stop(const gr_generation_config *config, const char *text, size_t end) {
    size_t longest = 0;
    for (size_t i = 0; i < config->stop_count; i++) {
        size_t size = strlen(config->stop_strings[i]);
        if (size > longest && size <= end &&
            memcmp(text + end - size, config->stop_strings[i], size) == 0)
            longest = size;
    }
    return longest;
}

// The length of the longest beginning of a stop text that ends at `end`, or 0.
static size_t begun_stop(const gr_generation_config *config, const char *text, size_t end) {
    size_t longest = 0;
    for (size_t i = 0; i < config->stop_count; i++)
        for (size_t size = strnlen(config->stop_strings[i], end); size > longest; size--)
            if (memcmp(text + end - size, config->stop_strings[i], size) == 0)
                longest = size;
    return longest;
}

gr_stop_search gr_search_stops(const gr_generation_config *config, const char *text,
                               size_t searched, size_t length) {
    for (size_t end = searched + 1; end <= length; end++) {
        size_t size = whole_stop(config, text, end);
        if (size > 0)
            return (gr_stop_search){end - size, true};
    }
    return (gr_stop_search){length - begun_stop(config, text, length), false};
}
