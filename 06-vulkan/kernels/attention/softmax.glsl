// The online softmax of a workgroup's rows, for the two shaders that go forward.
#define OWN_TILES 1
#define RESULTS 1
#include "attention/tiles.glsl"

float largest[thread_rows], totals[thread_rows]; // a total is only this thread's share

// Turns the scores in `products` into weights, and adds the step's values to the sums.
void advance() {
    EACH(i, thread_rows) {
        float mine = largest[i];
        EACH(j, thread_columns) mine = max(mine, products[0][i][j]);
        shares[row_at(i)][column_at(0)] = mine;
    }
    barrier();

    EACH(i, thread_rows) {
        float next = largest[i];
        EACH(x, across) next = max(next, shares[row_at(i)][x]);
        float shrink = weight_of(largest[i], next);
        largest[i] = next;
        totals[i] *= shrink;
        EACH(j, thread_runs) sums[0][i][j] *= shrink;
        EACH(j, thread_columns) {
            float weight = weight_of(products[0][i][j], next);
            totals[i] += weight;
            pairs[0][row_at(i)][column_at(j)] = weight;
        }
    }
    barrier();

    add_weighted_rows(0, 1);
    barrier();
}

// Gives each thread its rows' whole totals.
void add_up_totals() {
    EACH(i, thread_rows) shares[row_at(i)][column_at(0)] = totals[i];
    barrier();
    EACH(i, thread_rows) totals[i] = row_sum(i);
}
