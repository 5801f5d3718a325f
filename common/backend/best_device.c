// Chooses the device that `auto` stands for.
#include "backend/backend.h"

enum { MOST_DRIVERS = 16 };

static void survey(const gr_driver *driver, gr_preference *preferences) {
    if (driver->survey)
        driver->survey(preferences);
    else
        preferences[0] = driver->preference;
}

// The first of the driver's devices with this preference, from `turn` on, that opens and is not
// emulated.
static gr_backend *open_real_device(const gr_driver *driver, const gr_preference *preferences,
                                    gr_preference wanted, int turn) {
    int numbers[GR_MOST_DEVICES], count = 0;
    for (int number = 0; number < GR_MOST_DEVICES; number++)
        if (preferences[number] == wanted)
            numbers[count++] = number;
    for (int i = 0; i < count; i++) {
        gr_backend *backend = driver->open(numbers[(turn + i) % count], &(gr_error){0});
        if (backend && !backend->emulated)
            return backend;
        if (backend)
            backend->ops->close(backend);
    }
    return NULL;
}

// A survey loads the vendor's library, so it waits until nothing better than the driver is left.
gr_backend *gr_open_best(const gr_driver *const *drivers, int turn, gr_error *error) {
    gr_preference preferences[MOST_DRIVERS][GR_MOST_DEVICES] = {0};
    for (gr_preference wanted = GR_PREFER_CUDA; wanted > GR_PREFER_NEVER; wanted--) {
        for (int i = 0; i < MOST_DRIVERS && drivers[i]; i++) {
            if (drivers[i]->preference == wanted)
                survey(drivers[i], preferences[i]);
            gr_backend *backend = open_real_device(drivers[i], preferences[i], wanted, turn);
            if (backend)
                return backend;
        }
    }
    gr_fail(error, GR_DEVICE, "no device could be opened");
    return NULL;
}
