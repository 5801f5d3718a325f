// ldmatrix and stmatrix, which move one, two or four 8×8 matrices of 16-bit elements between shared
// memory and the registers of a warp.
//
// Lane 8m + r gives the address of row r of matrix m. Each lane's register m holds two neighbouring
// elements of that matrix: in row lane / 4, or with .trans in the column of that number.
#include "engine/families/tile.h"
#include "engine/run/memory.h"

enum { SIDE = 8, ELEMENT_BYTES = 2 };

static bool locate_rows(sim_warp *warp, const sim_instruction *in, sim_access_kind kind,
                        uint32_t lanes, char **rows) {
    uint64_t addresses[SIM_WARP_SIZE];
    sim_addresses(warp, in, in->result_count, in->space, addresses);
    return sim_whole_warp(warp, lanes, kind == SIM_READ ? "ldmatrix" : "stmatrix") &&
           sim_locate_chunks(warp, in->space, (sim_access){.kind = kind}, addresses,
                             SIDE * in->count, rows);
}

// `mode` says whether the matrices are transposed.
static char *element(const sim_instruction *in, char **rows, int matrix, int lane, int half) {
    int along = lane / 4, across = lane % 4 * 2 + half;
    return rows[SIDE * matrix + (in->mode ? across : along)] +
           ELEMENT_BYTES * (in->mode ? along : across);
}

static bool load(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    char *rows[SIM_WARP_SIZE] = {0};
    if (!locate_rows(warp, in, SIM_READ, lanes, rows))
        return false;
    for (int matrix = 0; matrix < in->count; matrix++) {
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
            uint16_t pair[2];
            for (int half = 0; half < 2; half++)
                memcpy(&pair[half], element(in, rows, matrix, lane, half), ELEMENT_BYTES);
            sim_values(warp, in, matrix)[lane] = pair[0] | (uint64_t)pair[1] << 16;
        }
    }
    return true;
}

static bool store(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    char *rows[SIM_WARP_SIZE] = {0};
    if (!locate_rows(warp, in, SIM_WRITE, lanes, rows))
        return false;
    for (int matrix = 0; matrix < in->count; matrix++) {
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
            for (int half = 0; half < 2; half++) {
                uint16_t value = (uint16_t)(sim_values(warp, in, 2 + matrix)[lane] >> 16 * half);
                memcpy(element(in, rows, matrix, lane, half), &value, ELEMENT_BYTES);
            }
        }
    }
    return true;
}

static sim_handler *decode(sim_decoder *d) {
    sim_instruction *in = &d->in;
    bool stores = in->mode == SIM_WRITE;
    int size = sim_take_any(d, "x1 x2 x4");
    in->space = sim_take_space(d);
    if (size < 0 || !sim_take(d, "m8n8") || !sim_take(d, "b16") ||
        (in->space != SIM_SHARED && in->space != SIM_GENERIC))
        return NULL;
    in->count = (uint8_t)(1 << size);
    in->mode = sim_take(d, "trans");
    sim_require_target(d, stores ? 90 : 75);
    if (!stores)
        sim_results(d, in->count);
    sim_address(d, in->space);
    if (stores)
        sim_sources(d, SIM_B32, in->count);
    if (!sim_take_whole_warp(d))
        return NULL;
    return stores ? store : load;
}

const sim_opcode sim_matrix_move_opcodes[] = {
    {"ldmatrix", decode, SIM_READ},
    {"stmatrix", decode, SIM_WRITE},
    {0},
};
