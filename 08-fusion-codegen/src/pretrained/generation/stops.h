// Stop texts in a text that grows.
#pragma once

#include <gradus/generate.h>

typedef struct gr_stop_search {
    size_t settled; // so many bytes stay in the text, whatever follows
    bool is_found;  // and a stop text starts there
} gr_stop_search;

// Looks for the stop text that is completed first. None ended within the first `searched` bytes.
gr_stop_search gr_search_stops(const gr_generation_config *config, const char *text,
                               size_t searched, size_t length);
