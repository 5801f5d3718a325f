// The list of families. Where several have the same opcode, they are asked in this order.
#include "engine/families/families.h"

#include "engine/families/ptx.h"

static const sim_opcode *const families[] = {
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
    sim_cluster_opcodes,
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

const sim_instruction_set sim_ptx_instructions = {
    .families = families,
    .leave = sim_return,
    .invert = sim_invert,
    .add_value = sim_add_value,
    .read_special = sim_read_special,
    .local_address = sim_local_address,
    .argument_address = sim_argument_address,
    .shared_address = sim_shared_address,
    .find_special = sim_find_special,
    .only_renames = sim_only_renames,
};
