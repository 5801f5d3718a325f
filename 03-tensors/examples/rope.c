// With RoPE, a score depends only on how far apart its query and its key are.
#include <gradus/ops.h>

#include <math.h>
#include <stdbool.h>

enum { POSITIONS = 5 };

// The same pair at each position, turned by 30° a position: [POSITIONS, 2].
static gr_tensor *turned(gr_context *context, float first, float second) {
    gr_tensor *frequency = gr_full(context, GR_F32, GR_SHAPE(1), M_PI / 6);
    gr_tensor *rotations = gr_rope_rotations(gr_arange(context, GR_I32, POSITIONS), frequency);
    gr_tensor *pair = gr_from(context, GR_F32, GR_SHAPE(2, 1), (float[]){first, second});
    gr_tensor *pairs = gr_broadcast(pair, GR_SHAPE(POSITIONS, 2, 1));
    return gr_reshape(gr_rope(pairs, rotations), GR_SHAPE(POSITIONS, 2));
}

int main(void) {
    gr_context *context = gr_open("ref");
    gr_tensor *queries = turned(context, 2, 0), *keys = turned(context, 1, 1);
    float scores[POSITIONS][POSITIONS];
    bool worked = gr_read(gr_affine(queries, keys, NULL), scores, sizeof scores) == GR_OK;
    for (int query = 0; worked && query < POSITIONS; query++) {
        printf("query at %d:", query);
        for (int key = 0; key <= query; key++)
            printf(" %6.3f", scores[query][key]);
        putchar('\n');
    }
    gr_close(context);
    return worked ? 0 : 1;
}
