// The instruction families. Each is one file that ends in a table of its opcodes; to add one, list
// its table here and in families.c. load/decoder.h says how a family decodes, and run/machine.h
// what its handlers can use.
#pragma once

#include "engine/load/decoder.h"
#include "engine/run/machine.h"

extern const sim_opcode sim_async_copy_opcodes[];
extern const sim_opcode sim_atomic_opcodes[];
extern const sim_opcode sim_bit_opcodes[];
extern const sim_opcode sim_call_opcodes[];
extern const sim_opcode sim_cluster_opcodes[];
extern const sim_opcode sim_compare_opcodes[];
extern const sim_opcode sim_control_opcodes[];
extern const sim_opcode sim_convert_opcodes[];
extern const sim_opcode sim_float_opcodes[];
extern const sim_opcode sim_integer_opcodes[];
extern const sim_opcode sim_load_store_opcodes[];
extern const sim_opcode sim_matrix_move_opcodes[];
extern const sim_opcode sim_mbarrier_opcodes[];
extern const sim_opcode sim_mma_opcodes[];
extern const sim_opcode sim_move_opcodes[];
extern const sim_opcode sim_sync_opcodes[];
extern const sim_opcode sim_tensor_copy_opcodes[];
extern const sim_opcode sim_warp_opcodes[];
extern const sim_opcode sim_wgmma_opcodes[];
extern const sim_opcode sim_wmma_opcodes[];

// Defines the handler `name` from the inline function `body`. On x86 it is compiled twice and
// chosen as it runs, since the baseline has no 64-bit comparisons, no shifts by lane and no fma.
#ifdef __x86_64__
#define SIM_VECTORIZED(name, body)                                                \
    __attribute__((target("avx2,fma"))) static bool name##_avx2(                  \
        sim_warp *warp, const sim_instruction *in, uint32_t lanes) {              \
        return body(warp, in, lanes);                                             \
    }                                                                             \
    static bool name(sim_warp *warp, const sim_instruction *in, uint32_t lanes) { \
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))      \
            return name##_avx2(warp, in, lanes);                                  \
        return body(warp, in, lanes);                                             \
    }
#else
#define SIM_VECTORIZED(name, body)                                                \
    static bool name(sim_warp *warp, const sim_instruction *in, uint32_t lanes) { \
        return body(warp, in, lanes);                                             \
    }
#endif
#define SIM_INLINE __attribute__((always_inline)) static inline

// Defines a handler whose result is an expression of each lane's sources: a, b, c and e, as PTX
// names them. It is computed for all 32 lanes, active or not, in a loop that can be vectorized, so
// it must be harmless on any bits. The expression may also use `in`.
#define SIM_LANEWISE(name, expression)                                                        \
    SIM_INLINE bool name##_lanes(sim_warp *warp, const sim_instruction *in, uint32_t lanes) { \
        const uint64_t *as = sim_values(warp, in, 1), *bs = sim_values(warp, in, 2);          \
        const uint64_t *cs = sim_values(warp, in, 3), *es = sim_values(warp, in, 4);          \
        uint64_t results[SIM_WARP_SIZE];                                                      \
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {                                    \
            uint64_t a = as[lane], b = bs[lane], c = cs[lane], e = es[lane];                  \
            (void)a, (void)b, (void)c, (void)e;                                               \
            results[lane] = (expression);                                                     \
        }                                                                                     \
        sim_write(sim_values(warp, in, 0), results, lanes);                                   \
        return true;                                                                          \
    }                                                                                         \
    SIM_VECTORIZED(name, name##_lanes)

// The flags of the floating-point families.
enum { SIM_FTZ = 1, SIM_SAT = 2, SIM_RELU = 4, SIM_FIRST_FREE_FLAG = 8 };

// The members of the instruction set, which program.h explains.
sim_handler sim_return, sim_invert, sim_add_value, sim_read_special;
sim_handler sim_local_address, sim_argument_address, sim_shared_address;
bool sim_only_renames(const sim_instruction *in);
void sim_find_special(sim_term *term, int component);

// The functions that the driver supplies to kernels. Each runs for one lane.
typedef bool sim_builtin(sim_warp *warp, int lane, const uint64_t *arguments, uint64_t *result);
enum { SIM_BUILTIN_ARGUMENTS = 5 };
sim_builtin *sim_find_builtin(const char *name);

// Takes the modifiers that order an access, as flags, and those that only advise a cache.
enum { SIM_STRONG = 1, SIM_ACQUIRE = 2, SIM_RELEASE = 4 };
int sim_take_ordering(sim_decoder *d);
void sim_take_cache_hints(sim_decoder *d); // after the operands, since a policy comes last

// At an address of the cluster that has been checked. NULL if there is none, which is a fault of
// `lane` unless that is -1.
sim_mbarrier *sim_find_mbarrier(sim_warp *warp, int lane, uint64_t address);

// For an instruction that changes nothing here, or that the scheduler carries out.
sim_handler sim_no_work;
sim_handler sim_exit;
