// The list of families. Where several have the same opcode, they are asked in this order.
#include "engine/families/families.h"

const sim_opcode *const sim_families[] = {
    sim_integer_opcodes,
    sim_float_opcodes,
    sim_bit_opcodes,
    sim_compare_opcodes,
    sim_convert_opcodes,
    sim_move_opcodes,
    sim_load_store_opcodes,
    sim_matrix_move_opcodes,
    sim_atomic_opcodes,
    sim_warp_opcodes,
    sim_sync_opcodes,
    sim_control_opcodes,
    sim_call_opcodes,
    sim_mma_opcodes,
    sim_wmma_opcodes,
    sim_wgmma_opcodes,
    sim_async_copy_opcodes,
    sim_tensor_copy_opcodes,
    sim_mbarrier_opcodes,
    NULL, // the end
};
