// What the tests of src/device share. Each helper fails the test if its call fails.
#pragma once

#include "base/testing.h"
#include "device/buffer.h"

extern gr_vulkan_device *device;
extern gr_error error;

#define assert_works(call)                            \
    do {                                              \
        if (!(call))                                  \
            fail_msg("%s: %s", #call, error.message); \
    } while (0)

// Also clears the error.
#define assert_fails(call, expected_status, words)       \
    do {                                                 \
        assert_false(call);                              \
        assert_contains(error.message, words);           \
        assert_int_equal(error.status, expected_status); \
        error = (gr_error){0};                           \
    } while (0)

// True, with the reason printed, if GRADUS_HARDWARE_ONLY is set and there is no real GPU.
bool hardware_is_missing(void);

// Opens vulkan:0 with a variable set, if one is given.
void open_with(const char *variable, const char *value);

// For cmocka. A test's initial state, if it has one, is the value of GRADUS_VULKAN_TRANSFERS.
int open_device(void **transfers);
int close_device(void **unused);

#define WITH_TRANSFERS(test, setup, way) \
    LIST_TEST(test##_##way, #test " (" #way ")", test, setup, close_device, #way)
#define BOTH_WAYS_WITH(test, setup) \
    WITH_TRANSFERS(test, setup, staged) WITH_TRANSFERS(test, setup, direct) TEST_BODY(test)
#define BOTH_WAYS(test) BOTH_WAYS_WITH(test, open_device)
#define OPENS_ITS_OWN(test) TEST_WITH(test, NULL, close_device)

// A buffer of `count` words: first, first + step, and so on.
gr_gpu_buffer *sequence(size_t count, uint32_t first, uint32_t step);
void assert_sequence(gr_gpu_buffer *buffer, size_t from, size_t count, uint32_t first,
                     uint32_t step);

// The arguments of affine.comp, and where its arrays start, in words.
typedef struct affine {
    uint32_t count, stride, factor, addend;
    gr_gpu_buffer *x, *y;
    size_t x_from, y_from;
} affine;

enum { AFFINE_GROUP_COST = 8 * GR_GPU_ELEMENT_COST }; // of each 8 words

bool try_affine(affine run);
void add(gr_gpu_buffer *y, gr_gpu_buffer *x, uint32_t count); // y += x
