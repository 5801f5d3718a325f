// What the tiled shaders are made of: copying tiles to shared memory, and two products of them. A
// workgroup owns `rows` rows, and takes `step_rows` of the other side at a time. Of any result, a
// thread has every `down`th row, and every `across`th column or run of four columns.
//
// The shader first defines how many tiles of its own rows it needs, OWN_TILES, and how many results
// it adds up, RESULTS. Threads talk through shared memory alone, so any subgroup size will do.
#include "attention/tensors.glsl"

layout(constant_id = 2) const int rows = 16;
layout(constant_id = 3) const int step_rows = 16;
layout(constant_id = 4) const int runs = 8; // in a row
layout(constant_id = 5) const int across = 8;
layout(constant_id = 6) const int thread_rows = 2;

const int down = rows / thread_rows, threads = down * across;
const int thread_columns = step_rows / across, thread_runs = runs / across;
const int held_runs = step_rows * runs / threads;

// The spare elements in each row avoid bank conflicts.
shared vec4 own_tiles[OWN_TILES][rows][runs + 1], step_tiles[2][step_rows][runs + 1];
// A number for each pair of a query and a key: first the mask's, and later the weights.
shared float pairs[RESULTS][rows][step_rows + 8];
shared float shares[rows][across]; // what each thread found in its part of a row

float products[OWN_TILES][thread_rows][thread_columns];
vec4 sums[RESULTS][thread_rows][thread_runs];
uvec4 held[2][held_runs];

#define EACH(i, count) [[unroll]] for (int i = 0; i < count; i++)

int thread() {
    return int(gl_LocalInvocationID.x);
}

int row_at(int i) {
    return int(gl_LocalInvocationID.x / across) + down * i;
}

int column_at(int j) {
    return int(gl_LocalInvocationID.x % across) + across * j;
}

// ---- From global memory to shared

void load_own(int tile, matrix_t source, int first_row) {
    for (int i = thread(); i < rows * runs; i += threads)
        own_tiles[tile][i / runs][i % runs] = widen(fetch_run(source, first_row + i / runs, i % runs));
}

// Starts the loads of a step's two tiles, which `deliver` ends.
void fetch(matrix_t first, matrix_t second, int first_row) {
    EACH(n, held_runs) {
        int i = thread() + n * threads;
        held[0][n] = fetch_run(first, first_row + i / runs, i % runs);
        held[1][n] = fetch_run(second, first_row + i / runs, i % runs);
    }
}

void deliver() {
    EACH(n, held_runs) {
        int i = thread() + n * threads;
        step_tiles[0][i / runs][i % runs] = widen(held[0][n]);
        step_tiles[1][i / runs][i % runs] = widen(held[1][n]);
    }
}

// Neighbouring threads read neighbouring keys, whichever side the workgroup owns.
void load_biases(bool owns_keys, int item, int head, int first_query, int first_key) {
    int keys = owns_keys ? rows : step_rows;
    for (int i = thread(); p.mask.address != 0 && i < rows * step_rows; i += threads) {
        int query = i / keys, key = i % keys;
        pairs[0][owns_keys ? key : query][owns_keys ? query : key] =
            bias_at(item, head, first_query + query, first_key + key);
    }
}

float loaded_bias(int i, int j) {
    return p.mask.address != 0 ? pairs[0][row_at(i)][column_at(j)] : 0;
}

// ---- Products

// products[tile] = own_tiles[tile] · step_tiles[tile]ᵀ
void multiply_rows(int tile) {
    EACH(i, thread_rows) EACH(j, thread_columns) products[tile][i][j] = 0;
    for (int run = 0; 4 * run < p.head_size; run++) {
        vec4 a[thread_rows];
        EACH(i, thread_rows) a[i] = own_tiles[tile][row_at(i)][run];
        EACH(j, thread_columns) {
            vec4 b = step_tiles[tile][column_at(j)][run];
            EACH(i, thread_rows) {
                float sum = fma(a[i].y, b.y, fma(a[i].x, b.x, products[tile][i][j]));
                products[tile][i][j] = fma(a[i].w, b.w, fma(a[i].z, b.z, sum));
            }
        }
    }
}

// sums[result] += pairs[result] · step_tiles[tile]
void add_weighted_rows(int result, int tile) {
    for (int first = 0; first < step_rows; first += 4) {
        EACH(k, 4) {
            float weights[thread_rows];
            EACH(i, thread_rows) weights[i] = pairs[result][row_at(i)][first + k];
            EACH(j, thread_runs) {
                vec4 b = step_tiles[tile][first + k][column_at(j)];
                EACH(i, thread_rows) sums[result][i][j] += weights[i] * b;
            }
        }
    }
}

// Of a row's shares, in the same order in each of its threads.
float row_sum(int i) {
    float sum = 0;
    EACH(x, across) sum += shares[row_at(i)][x];
    return sum;
}

void write_row(int result, int i, matrix_t target, int first_row, float factor) {
    EACH(j, thread_runs)
        write_run(target, first_row + row_at(i), column_at(j), factor * sums[result][i][j]);
}

// ---- A walk that is cut into several dispatches

// Each thread carries its sums, and then one vector more for each of its rows.
const int carried_sums = RESULTS * thread_rows * thread_runs;

at_vec4 carried(int n) {
    uint64_t vector = uint64_t(group_number()) * (carried_sums + thread_rows) + n;
    return at_vec4(p.carried.address + 16 * (vector * threads + thread()));
}

void resume_sums() {
    EACH(r, RESULTS) EACH(i, thread_rows) EACH(j, thread_runs)
        sums[r][i][j] =
            p.first_step == 0 ? vec4(0) : carried((r * thread_rows + i) * thread_runs + j).item;
}

// False if this was the last dispatch, which writes the results instead.
bool suspend_sums() {
    if (p.last_step == p.steps)
        return false;
    EACH(r, RESULTS) EACH(i, thread_rows) EACH(j, thread_runs)
        carried((r * thread_rows + i) * thread_runs + j).item = sums[r][i][j];
    return true;
}

// ---- A workgroup that owns queries

struct block_t {
    int item, head, key_head, first; // `item` is the sample: that word is GLSL's own
    int end;                         // of the keys that it takes in this dispatch
};

// Under the causal rule the last queries have most to do, so they start first.
block_t find_queries() {
    int all_heads = p.batch * p.heads, group = int(group_number());
    int item = group % all_heads / p.heads, head = group % p.heads;
    int first = ((p.query_count - 1) / rows - group / all_heads) * rows;
    find_horizon(item);
    int end = min(keys_of(min(first + rows, p.query_count) - 1), p.last_step * step_rows);
    return block_t(item, head, head / (p.heads / p.key_heads), first, end);
}
