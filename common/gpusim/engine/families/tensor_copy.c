// cp.async.bulk.tensor, the Tensor Memory Accelerator: one thread has a whole box of an array
// copied to or from shared memory. Outside the array, a load brings zeros and a store does nothing.
// A multicast load brings the box to the same place in several blocks of the cluster.
#include "engine/families/tile.h"
#include "engine/run/memory.h"
#include "engine/tensor_map.h"

#include <inttypes.h>

// The operands. A load's mbarrier follows the `count` coordinates, and then a multicast's blocks.
enum { SHARED, MAP = 2, COORDINATES };
enum { MULTICASTS = 1 }; // a flag
enum { BOX_ALIGNMENT = 128, MAP_ALIGNMENT = 64 };

typedef struct box_copy {
    sim_tensor_map map;
    int64_t corner[SIM_TENSOR_AXES];
    uint64_t shared; // in the instruction's space
    uint32_t row_bytes, bytes;
    bool loads;
    // The ranks of the blocks that a multicast serves. Any other copy has one block, by `shared`.
    uint32_t ranks;
} box_copy;

static bool read_map(sim_warp *warp, uint64_t address, sim_tensor_map *map) {
    uint64_t halves[SIM_WARP_SIZE] = {address, address + MAP_ALIGNMENT};
    char *host[SIM_WARP_SIZE];
    sim_access access = {.kind = SIM_READ, .size = MAP_ALIGNMENT, .lanes = 3, .addresses = halves};
    if (!sim_locate(warp, SIM_GENERIC, access, host))
        return false;
    memcpy(map, host[0], sizeof *map);
    sim_space space = sim_space_of(address);
    if (space == SIM_LOCAL || space == SIM_SHARED)
        return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, 0,
                        "a tensor map must be a __grid_constant__ parameter, or lie in global or "
                        "constant memory");
    return map->magic == SIM_TENSOR_MAP_MAGIC ||
           sim_fail(warp->fault, SIM_UNINITIALIZED, 0,
                    "the tensor map was not made by cuTensorMapEncodeTiled");
}

static bool plan(sim_warp *warp, const sim_instruction *in, int lane, box_copy *copy) {
    const sim_tensor_map *map = &copy->map;
    if (!read_map(warp, sim_values(warp, in, MAP)[lane], &copy->map))
        return false;
    if (map->rank != in->count)
        return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, lane,
                        "%d coordinates are given for a tensor map of %d axes", in->count,
                        map->rank);
    uint64_t bytes = map->element_bytes, addresses[SIM_WARP_SIZE];
    for (int axis = 0; axis < map->rank; axis++) {
        copy->corner[axis] = (int32_t)sim_values(warp, in, COORDINATES + axis)[lane];
        bytes *= map->box[axis];
    }
    sim_addresses(warp, in, SHARED, SIM_SHARED, addresses);
    copy->shared = addresses[lane];
    copy->row_bytes = (uint32_t)map->box[0] * map->element_bytes;
    copy->bytes = bytes > SIM_WINDOW_SIZE ? SIM_WINDOW_SIZE : (uint32_t)bytes;
    if (copy->shared % BOX_ALIGNMENT || copy->corner[0] * map->element_bytes % SIM_CHUNK_BYTES)
        return sim_fail(
            warp->fault, SIM_MISALIGNED, lane,
            "a box must start on a multiple of 128 bytes in shared memory, and of 16 in "
            "its row; this one is at offset %" PRIu64 " and element %" PRId64,
            copy->shared, copy->corner[0]);
    return true;
}

// Where the chunk at this offset of the box is in global memory, and how much of it is in the
// array.
static uint32_t find_in_array(const box_copy *copy, uint32_t offset, uint64_t *address) {
    const sim_tensor_map *map = &copy->map;
    int64_t byte = copy->corner[0] * map->element_bytes + offset % copy->row_bytes;
    int64_t left = (int64_t)map->sizes[0] * map->element_bytes - byte;
    *address = map->address + (uint64_t)byte;
    uint32_t row = offset / copy->row_bytes;
    for (int axis = 1; axis < map->rank; row /= map->box[axis++]) {
        int64_t place = copy->corner[axis] + row % map->box[axis];
        if (place < 0 || place >= (int64_t)map->sizes[axis])
            return 0;
        *address += (uint64_t)place * map->strides[axis];
    }
    return byte < 0 || left < 0 ? 0 : left < SIM_CHUNK_BYTES ? (uint32_t)left : SIM_CHUNK_BYTES;
}

// Where a box or its mbarrier is for one of the copy's blocks.
static uint64_t address_at(const sim_warp *warp, const sim_instruction *in, int rank,
                           uint64_t address) {
    return in->flags & MULTICASTS ? sim_cluster_address(warp, rank, sim_offset_of(address))
                                  : address;
}

// Moves up to 32 chunks, from `first` bytes into the box.
static bool move_chunks(sim_warp *warp, const sim_instruction *in, const box_copy *copy,
                        uint32_t first) {
    uint64_t shared[SIM_WARP_SIZE], global[SIM_WARP_SIZE];
    uint32_t lengths[SIM_WARP_SIZE], whole = 0;
    char *near[SIM_WARP_SIZE], *far[SIM_WARP_SIZE];
    int count = 0;
    for (uint32_t at = first; count < SIM_WARP_SIZE && at < copy->bytes; at += SIM_CHUNK_BYTES) {
        shared[count] = sim_swizzled((uint32_t)copy->shared + at, copy->map.swizzle_bytes);
        lengths[count] = find_in_array(copy, at, &global[count]);
        whole |= (uint32_t)(lengths[count] == SIM_CHUNK_BYTES) << count;
        count++;
    }
    sim_access access = {.kind = copy->loads ? SIM_READ : SIM_WRITE,
                         .size = SIM_CHUNK_BYTES,
                         .lanes = whole,
                         .addresses = global};
    if (!sim_locate(warp, SIM_GLOBAL, access, far))
        return false;
    for (int i = 0; i < count; i++)
        if (lengths[i] % SIM_CHUNK_BYTES &&
            !sim_locate_bytes(warp, access.kind, i, global[i], lengths[i], &far[i]))
            return false;

    sim_access in_shared = {.kind = copy->loads ? SIM_WRITE : SIM_READ, .by_proxy = !copy->loads};
    SIM_EACH_LANE (rank, copy->ranks) {
        for (int i = 0; i < count; i++)
            shared[i] = address_at(warp, in, (int)rank, shared[i]);
        if (!sim_locate_chunks(warp, in->space, in_shared, shared, count, near))
            return false;
        for (int i = 0; i < count; i++) {
            if (copy->loads)
                memset(near[i], 0, SIM_CHUNK_BYTES);
            if (lengths[i])
                memcpy(copy->loads ? near[i] : far[i], copy->loads ? far[i] : near[i], lengths[i]);
        }
    }
    return true;
}

// A load lands when the block that it goes to waits for the mbarrier, which must be that block's.
static bool start_load(sim_warp *warp, const sim_instruction *in, int lane, uint64_t box,
                       uint32_t bytes, uint64_t barrier) {
    uint64_t addresses[SIM_WARP_SIZE];
    char *host[SIM_WARP_SIZE];
    addresses[lane] = barrier;
    sim_access use = {.kind = SIM_READ, .size = 8, .lanes = 1U << lane, .addresses = addresses};
    if (!sim_locate(warp, in->space, use, host) || !sim_find_mbarrier(warp, lane, barrier))
        return false;
    if (sim_rank_of(warp, barrier) != sim_rank_of(warp, box))
        return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, lane,
                        "a box and its mbarrier must lie in the same block's shared memory");
    sim_block *owner = warp->block->cluster->blocks[sim_rank_of(warp, box)];
    return sim_take_off(warp, &owner->loads, sim_offset_of(barrier), lane, box, bytes, true);
}

static bool copy_box(sim_warp *warp, const sim_instruction *in, int lane) {
    box_copy copy = {.loads = in->mode, .ranks = 1};
    if (in->flags & MULTICASTS)
        copy.ranks = (uint16_t)sim_values(warp, in, COORDINATES + in->count + 2)[lane];
    int blocks = warp->block->cluster->block_count;
    if (copy.ranks >> blocks)
        return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, lane,
                        "the multicast's mask 0x%x names a block beyond the cluster's %d",
                        copy.ranks, blocks);
    if (!plan(warp, in, lane, &copy))
        return false;
    // The checker charges the chunks to the warp's lanes, as if they had all issued the copy.
    sim_check_warp_barrier(warp->checker, warp->number, SIM_ALL_LANES);
    for (uint32_t first = 0; first < copy.bytes; first += SIM_WARP_SIZE * SIM_CHUNK_BYTES)
        if (!move_chunks(warp, in, &copy, first))
            return false;
    if (!copy.loads) {
        sim_queue *queue = &warp->flights.queues[SIM_BULK_STORES];
        return sim_take_off(warp, &queue->flights, queue->commits[lane], lane, copy.shared,
                            copy.bytes, false);
    }
    uint64_t barriers[SIM_WARP_SIZE];
    sim_addresses(warp, in, COORDINATES + in->count, in->space, barriers);
    SIM_EACH_LANE (rank, copy.ranks)
        if (!start_load(warp, in, lane, address_at(warp, in, (int)rank, copy.shared), copy.bytes,
                        address_at(warp, in, (int)rank, barriers[lane])))
            return false;
    return true;
}

// `mode` says whether it loads.
static bool copy_boxes(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    SIM_EACH_LANE (lane, lanes) {
        if (!copy_box(warp, in, (int)lane)) {
            warp->fault->lane = (int)lane; // the checker saw the chunks as the whole warp's
            return false;
        }
    }
    return true;
}

// [map, {x, y}]
static void take_map(sim_decoder *d) {
    const sim_group *group = sim_next_group(d);
    if (!group || group->bracket != '[' || group->count != 1 + d->in.count) {
        sim_complain(d, "a tensor map and %d coordinates should stand in brackets", d->in.count);
        return;
    }
    for (int i = 0; i < group->count; i++)
        sim_append_operand(d, sim_operand_of(d, &d->statement->terms[group->first + i], SIM_U64));
}

static sim_handler *decode(sim_decoder *d) {
    int axes = sim_take_any(d, "1d 2d 3d 4d 5d") + 1;
    if (!axes || !sim_take(d, "async") || !sim_take(d, "bulk") || !sim_take(d, "tensor"))
        return NULL;
    int target = sim_take_any(d, "global shared::cta shared::cluster");
    bool loads = target > 0;
    d->in.space = target == 2 ? SIM_CLUSTER : SIM_SHARED;
    if (!sim_take(d, loads ? "global" : "shared::cta") ||
        !sim_take(d, loads ? "mbarrier::complete_tx::bytes" : "bulk_group"))
        return NULL;
    sim_take(d, "tile");
    sim_require_target(d, 90);
    d->in.mode = loads;
    d->in.count = (uint8_t)axes;

    // A store names the array first. The operands are kept in a load's order.
    d->next_group = !loads;
    sim_address(d, SIM_SHARED);
    d->next_group = loads;
    take_map(d);
    d->next_group = 2;
    if (loads)
        sim_address(d, SIM_SHARED);
    if (d->in.space == SIM_CLUSTER && sim_take(d, "multicast::cluster")) {
        d->in.flags = MULTICASTS;
        sim_source(d, SIM_B16);
    }
    if (sim_take(d, "L2::cache_hint"))
        sim_next_group(d);
    return copy_boxes;
}

const sim_opcode sim_tensor_copy_opcodes[] = {{"cp", decode, 0}, {0}};
