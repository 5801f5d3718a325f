// The back-end interface: the line between the engine, which is written once, and a device.
#pragma once

#include "backend/instruction.h"
#include "base/error.h"

#include <stddef.h>

typedef struct gr_backend gr_backend;

// Host memory that nobody writes to, such as a mapped file. It lasts until `release(owner)`.
typedef struct gr_constant_memory {
    const void *start;
    size_t bytes;
    void (*release)(void *owner);
    void *owner;
} gr_constant_memory;

// Calls take effect in the order they are made, though not always at once. One that fails returns
// false or NULL and says why in `error`; a failure of deferred work comes from a later call.
// One thread uses a back end at a time.
typedef struct gr_backend_ops {
    // At least one byte, with undefined contents. Pooled, so that a repeated request is cheap.
    gr_buffer *(*allocate)(gr_backend *self, size_t bytes, gr_error *error);
    // Instructions that were already given may still use the buffer.
    void (*release)(gr_backend *self, gr_buffer *buffer);

    // Offsets are in bytes. An upload has read `source` when it returns; a download has filled
    // `target`.
    bool (*upload)(gr_backend *self, gr_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error);
    bool (*download)(gr_backend *self, gr_buffer *buffer, size_t offset, void *target, size_t bytes,
                     gr_error *error);

    bool (*run)(gr_backend *self, const gr_instruction *instruction, gr_error *error);

    // Start the deferred work; wait for it. Both are NULL where nothing is deferred.
    bool (*flush)(gr_backend *self, gr_error *error);
    bool (*synchronize)(gr_backend *self, gr_error *error);

    // Every buffer has been released.
    void (*close)(gr_backend *self);

    // These are NULL unless the device computes in host memory. `wrap` makes a buffer of memory
    // that stays the caller's, and that other buffers may overlap. `address` is where a buffer's
    // bytes are. `surrender` turns an allocated buffer into a wrapped one: its memory is now the
    // caller's, to be given to gr_free.
    gr_buffer *(*wrap)(gr_backend *self, void *memory, size_t bytes, gr_error *error);
    void *(*address)(gr_backend *self, gr_buffer *buffer);
    void (*surrender)(gr_backend *self, gr_buffer *buffer);
    // A buffer that is only ever read. So unlike a wrapped one, it lets work be deferred and
    // replayed. Unless this fails, the back end releases the memory after its last use.
    gr_buffer *(*wrap_constant)(gr_backend *self, gr_constant_memory memory, gr_error *error);

    // These serve transactions, whose instructions all run or none does. A device that loads its
    // kernels at first use has `rehearse`: while that is on, a launch loads its kernel and runs
    // nothing. A back end that records has `run_together`, which takes instructions that will all
    // run, or none of them; a flush follows it.
    void (*rehearse)(gr_backend *self, bool on);
    bool (*run_together)(gr_backend *self, const gr_instruction *instructions, size_t count,
                         gr_error *error);

    // Whether `run` takes this compound instruction; NULL declines them all. The answer may depend
    // on anything in it but its buffers, which may be those of a back end that wraps this one.
    bool (*supports)(gr_backend *self, const gr_compound *compound);
} gr_backend_ops;

// A back end's own struct starts with this one.
struct gr_backend {
    const gr_backend_ops *ops;
    char name[32];         // "cpu", "cuda:0"
    char description[128]; // "AVX2, 2 threads"
    bool emulated;
    bool has_f64;
    gr_backend *inner; // the device that does the work, if this one only wraps it
    bool capturing;    // the instructions are being kept, to be run many times
};

// How `auto` ranks the kinds of device. It opens the highest that works and is not emulated.
typedef enum gr_preference {
    GR_PREFER_NEVER,
    GR_PREFER_REFERENCE,
    GR_PREFER_CPU,
    GR_PREFER_INTEGRATED_GPU,
    GR_PREFER_DISCRETE_GPU,
    GR_PREFER_CUDA,
} gr_preference;

enum { GR_MOST_DEVICES = 16 }; // of one driver, that `auto` looks at

// A family of devices: "cpu" is one, and "cuda" holds cuda:0, cuda:1 and so on.
typedef struct gr_driver {
    const char *name;
    gr_preference preference; // the highest that any of its devices can have
    bool numbered;
    gr_backend *(*open)(int number, gr_error *error);
    // Sets the preference of each device that exists, without opening it. If this is NULL, there is
    // only device 0.
    void (*survey)(gr_preference preferences[GR_MOST_DEVICES]);
    // In place of `open`, for a back end that wraps another: "fused:cpu". It takes the device over,
    // even if it fails.
    gr_backend *(*open_over)(gr_backend *device, gr_error *error);
} gr_driver;

// What `auto` opens, among drivers that end in NULL. Processes that give different `turn`s take
// turns among equally good devices.
gr_backend *gr_open_best(const gr_driver *const *drivers, int turn, gr_error *error);

// The drivers linked into this program, ending in NULL. CMake generates it.
extern const gr_driver *const gr_drivers[];
