// A generation_config.json. Whatever settings it gets accepted with must lead to a token.
#include "fuzz/fuzz.h"
#include "pretrained/generation/config.h"
#include "pretrained/generation/sampling.h"
#include "pretrained/generation/stops.h"

bool gr_fuzz_one(const char *input, size_t size) {
    json_t *settings = json_loadb(input, size, 0, NULL);
    gr_generation_config config = gr_usual_generation_config();
    gr_error error = {0};
    bool accepted =
        json_is_object(settings) &&
        (gr_read_generation_config(settings, &config, &error) || gr_fuzz_refused(&error, ""));
    if (accepted) {
        enum { COUNT = GR_MOST_EOS_TOKENS + 8 }; // more than can be banned
        float logits[COUNT] = {1, -2, 3};
        gr_candidate room[COUNT];
        gr_penalize(logits, COUNT, &config, (const int32_t[]){0, 1, 0}, 3, 1, room);
        int32_t id = gr_sample(logits, COUNT, &config, 0.5, room);
        GR_HOLDS(id >= 0 && id < COUNT && logits[id] > -1e30F);
        GR_HOLDS(gr_search_stops(&config, "the end", 0, 7).settled <= 7);
    }
    json_decref(settings);
    return accepted;
}
