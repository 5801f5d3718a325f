// `gradus devices`: tries to open each device of each driver.
#include "app/session.h"

static void list_family(const gr_driver *driver, json_t *list) {
    gr_preference present[GR_MOST_DEVICES] = {0};
    if (driver->survey)
        driver->survey(present);
    for (int number = 0; number < (driver->numbered ? GR_MOST_DEVICES : 1); number++) {
        gr_error why = {0};
        gr_backend *device = driver->open(number, &why);
        if (!device && (number == 0 || present[number]))
            fprintf(stderr, "no %s:%d: %s\n", driver->name, number, why.message);
        if (!device && !present[number])
            return;
        if (!device)
            continue;
        json_array_append_new(list, json_pack("{ss sb so?}", "name", device->name, "emulated",
                                              device->emulated, "description",
                                              json_string(device->description)));
        device->ops->close(device);
    }
}

void list_devices(session *s) {
    json_t *list = json_array(), *device;
    for (const gr_driver *const *driver = gr_drivers; *driver; driver++)
        if ((*driver)->open)
            list_family(*driver, list);
    size_t i;
    json_array_foreach (s->chosen.json ? NULL : list, i, device) {
        const char *description = json_string_value(json_object_get(device, "description"));
        printf("%-10s %s%s\n", json_string_value(json_object_get(device, "name")),
               description ? description : "",
               json_is_true(json_object_get(device, "emulated")) ? " (emulated)" : "");
    }
    if (s->chosen.json)
        print_json(s, json_pack("{sO}", "devices", list));
    json_decref(list);
}
