// A host program for check_cute.py: compares gpusim's fragment layouts with CuTe's, entry by entry.
#include "engine/families/fragments.h"

#include <cute/atom/mma_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>
#include <cute/tensor.hpp>

#include <cstdio>

using namespace cute;

// CuTe maps a thread and a value to a place in a column-major matrix, and holds B as n × k.
template <typename Layout, typename Ours>
static int differences(const char *atom, char matrix, int rows, Ours ours) {
    Layout theirs;
    int wrong = 0;
    for (int thread = 0; thread < size<0>(theirs); thread++) {
        for (int value = 0; value < size<1>(theirs); value++) {
            sim_place at = ours(thread % 32, value);
            int index = matrix == 'B' ? at.column + rows * at.row
                                      : at.row + thread / 32 * 16 + rows * at.column;
            wrong += index != theirs(thread, value);
        }
    }
    printf("%s, %c: %d of %d entries differ\n", atom, matrix, wrong, (int)size(theirs));
    return wrong;
}

template <typename Atom> static int compare(const char *name) {
    using Traits = MMA_Traits<Atom>;
    constexpr int m = get<0>(typename Traits::Shape_MNK{}),
                  n = get<1>(typename Traits::Shape_MNK{});
    constexpr int per_register = 32 / sizeof_bits_v<typename Traits::ValTypeA>;
    int wrong = differences<typename Traits::CLayout>(name, 'C', m, sim_place_in_c);
    wrong += differences<typename Traits::ALayout>(name, 'A', m, [](int lane, int value) {
        return sim_place_in_a(lane, value, per_register);
    });
    if constexpr (m == 16) // wgmma's B is in shared memory
        wrong += differences<typename Traits::BLayout>(name, 'B', n, [](int lane, int value) {
            return sim_place_in_b(lane, value, per_register);
        });
    return wrong;
}

#define COMPARE(...) compare<__VA_ARGS__>(#__VA_ARGS__)

int main() {
    constexpr GMMA::Major K = GMMA::Major::K;
    int wrong = COMPARE(SM80_16x8x8_F32F16F16F32_TN) + COMPARE(SM80_16x8x16_F32F16F16F32_TN) +
                COMPARE(SM80_16x8x16_F16F16F16F16_TN) + COMPARE(SM80_16x8x8_F32BF16BF16F32_TN) +
                COMPARE(SM80_16x8x16_F32BF16BF16F32_TN) + COMPARE(SM80_16x8x4_F32TF32TF32F32_TN) +
                COMPARE(SM80_16x8x8_F32TF32TF32F32_TN) + COMPARE(SM90_64x8x16_F32F16F16_RS<K, K>) +
                COMPARE(SM90_64x256x16_F32BF16BF16_RS<K, K>) +
                COMPARE(SM90_64x128x8_F32TF32TF32_RS_TN<>);
    return wrong != 0;
}
