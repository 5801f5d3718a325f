// From --device to contexts.
#include "app/session.h"
#include "backend/extension.h"
#include "distributed/world.h"
#include "jit/recorder.h"
#include "threads.h"

#include <gradus/cost.h>

#include <stdlib.h>
#include <string.h>

// Ranks that may run on the same cores would each start a thread for every one of them.
static void share_cores(const gr_world *world) {
    if (world->sharers > 1 && !getenv("OMP_NUM_THREADS"))
        gr_set_thread_count(gr_thread_count() / world->sharers);
}

// What a launcher has withheld cannot be taken, but it must not go unnoticed.
static void mention_launch(const session *s) {
    if (gr_idle_tasks(s->world) > 0)
        say(s,
            "this process trains alone, though Slurm has granted %d tasks; start it with srun "
            "--mpi=pmix or mpirun to use them",
            gr_idle_tasks(s->world) + 1);
    if (strcmp(gr_device_name(s->context), "cpu") == 0 && gr_is_confined(s->world))
        say(s, "each rank is bound to one or two cores; for more, give srun --cpus-per-task, or "
               "mpirun --bind-to none");
}

static gr_context *open_device(const session *s, const char *name, int turn) {
    gr_error error = {0};
    bool best = strcmp(name, "auto") == 0;
    gr_backend *device =
        best ? gr_open_best(gr_drivers, turn, &error) : gr_open_backend(name, &error);
    if (device && best)
        say(s, "using %s (%s)", device->name, device->description);
    if (device && !device->inner && !s->chosen.no_fuse && strcmp(name, "ref") != 0)
        device = gr_fused_driver.open_over(device, &error);
    gr_context *context = gr_context_create(device, &error);

    gr_precision precision = (gr_precision)given_or(s->chosen.precision, GR_PRECISION_F32);
    if (gr_set_precision(context, precision) == GR_OK && precision != GR_PRECISION_F32 &&
        !gr_matrix_units(context))
        say(s, "%s has no matrix units for %s: its ordinary path multiplies the rounded inputs",
            context->backend->name, gr_precision_name(precision));
    gr_seed(context, (uint64_t)s->chosen.seed);
    return context;
}

static bool adopt(session *sessions, int number, gr_context *context) {
    sessions[number] = *sessions;
    sessions[number].leads &= number == 0;
    sessions[number].context = context;
    sessions[number].error = context ? &context->error : NULL;
    return number == 0 ? gr_ok(context) : gr_pass_on_failure(context, sessions->error);
}

bool open_devices(session *sessions, const command *c) {
    sessions->device_count = 1;
    if (c->devices == COUNTS)
        return adopt(sessions, 0, gr_open_counter(sessions->chosen.card));
    if (c->devices != ONE_DEVICE && c->devices != MANY_DEVICES)
        return adopt(sessions, 0, gr_open(c->devices == RECORDS ? "fused:cpu" : "cpu"));

    const char *list = sessions->chosen.device ? sessions->chosen.device : "auto";
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++)
        sessions->device_count++;
    share_cores(sessions->world);
    for (int i = 0; i < sessions->device_count; i++) {
        if (i == GR_MOST_RANKS)
            return misuse(sessions, "--device takes up to 64 devices");
        char name[80];
        list += strspn(list, " ");
        size_t length = strcspn(list, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        list += length + (list[length] == ',');
        int turn = sessions->world->local_rank * sessions->device_count + i;
        if (!adopt(sessions, i, open_device(sessions, name, turn)))
            return false;
    }
    if (c->devices == MANY_DEVICES)
        mention_launch(sessions);
    return true;
}

void close_devices(session *sessions) {
    for (int i = 0; i < GR_MOST_RANKS; i++)
        gr_close(sessions[i].context);
}
