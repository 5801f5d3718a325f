// The hash keeps its values, since a checkpoint resumes only if they match.
#include "base/testing.h"

#include "base/hash.h"

TEST(values_are_those_of_version_1) {
    assert_int_equal(gr_hash(0, "\xFF", 1), 0xFB0AC60CB0EDDADAU);
    assert_int_equal(gr_hash(0, "two words, a tail", 17), 0x28F25483136F831FU);
    assert_int_equal(gr_hash(7, "one word", 8), 0x4DFAAAEA1C72270AU);
}
