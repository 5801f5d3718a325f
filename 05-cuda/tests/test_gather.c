// An embedding's rows move 16 bytes at a time where their places allow it, on gpusim.
#include "base/testing.h"

#include <gradus/ops.h>

enum { ROWS = 5, PICKS = 3, MOST_COLUMNS = 16 };

// Picks rows of `width` elements, from column `first` on, of a table whose elements count upwards.
static gr_status pick(int pitch, int first, int width, const int32_t rows[PICKS]) {
    gr_context *context = gr_open("gpusim:0");
    gr_tensor *all =
        gr_reshape(gr_arange(context, GR_F32, (int64_t)ROWS * pitch), GR_SHAPE(ROWS, pitch));
    gr_tensor *picked = gr_gather_rows(gr_slice(all, 1, first, first + width, 1),
                                       gr_from(context, GR_I32, GR_SHAPE(PICKS), rows));
    float got[PICKS * MOST_COLUMNS];
    gr_status status = gr_read(picked, got, (size_t)width * PICKS * sizeof *got);
    assert_true(status == GR_OK || status == GR_INVALID);
    for (int i = 0; i < PICKS * width; i++) {
        int row = rows[i / width];
        assert_int_equal((int)got[i], row < ROWS ? row * pitch + first + i % width : 0);
    }
    gr_close(context);
    return status;
}

TEST(rows_come_whole_at_any_alignment) {
    for (int pitch = 14; pitch <= MOST_COLUMNS; pitch++)
        for (int first = 0; first <= 4; first++)
            for (int width = 4; width <= 9; width++)
                assert_int_equal(pick(pitch, first, width, (int32_t[]){4, 0, 3}), GR_OK);
}

TEST(a_bad_index_gathers_vectors_of_zeros) {
    assert_int_equal(pick(16, 4, 8, (int32_t[]){4, ROWS, 3}), GR_INVALID);
}
