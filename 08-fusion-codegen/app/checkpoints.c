// Saving a run and resuming it, without ever replacing what another run wrote.
#include "app/checkpoints.h"

#include "app/output.h"
#include "base/alloc.h"
#include "base/svg.h"
#include "io/checkpoint.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

static const char losses_name[] = "gradus.losses", recipe_key[] = "gradus.recipe";

bool claim_files(training *self) {
    session *s = self->session;
    if (s->chosen.resume && !gr_exists(self->checkpoint.text))
        return gr_fail(s->error, GR_IO, "there is no checkpoint %s; %s --resume to start afresh",
                       self->checkpoint.text,
                       holds_something(s->chosen.out) ? "give --overwrite in place of"
                                                      : "leave out");
    const char *const paths[] = {self->result.text, self->checkpoint.text, self->curve.text};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        if (!spares_input(s, paths[i]) || !(s->chosen.resume || may_replace(s, paths[i], true)) ||
            !can_write(paths[i], s->error))
            return false;
    return true;
}

// ---- Saving

bool diverged(const training *self, const char *what, int64_t step) {
    return gr_fail(self->session->error, GR_INVALID,
                   "%s became NaN or infinite in step %" PRId64 "; try a lower --lr%s%s", what,
                   step, self->has_checkpoint ? ". The last good checkpoint is " : "",
                   self->has_checkpoint ? self->checkpoint.text : "");
}

bool weights_are_finite(const training *self, gr_module *module) {
    gr_context *context = self->session->context;
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *total = gr_zeros(context, GR_F32, GR_SCALAR);
    for (int i = 0; i < gr_module_size(module); i++) {
        gr_scope inner = gr_scope_begin(context);
        gr_add_to(total, gr_sum(gr_detach(gr_module_parameter(module, i)), GR_ALL_AXES));
        gr_scope_end(inner);
    }
    bool finite = isfinite(gr_item(total)); // weights whose sum overflows have diverged too
    gr_scope_end(scope);
    return finite || diverged(self, "the weights", self->done);
}

bool save_run(training *self) {
    session *s = self->session;
    if (!s->leads)
        return true;
    // The last update may have spoiled the weights, though its loss and its gradient were good.
    if (!weights_are_finite(self, self->trained))
        return false;
    if (!*self->checkpoint.text)
        return true;
    // Two runs that were started together have both found the place free.
    if (!self->has_checkpoint && !s->chosen.overwrite &&
        (holds_something(self->checkpoint.text) || holds_something(self->result.text)))
        return gr_fail(s->error, GR_IO,
                       "something else has written to %s since this run began; give each run an "
                       "--out of its own",
                       s->chosen.out);
    char *base = self->adapted ? gr_make_fingerprint(self->adapted) : NULL;
    const gr_named_text notes[] = {{recipe_key, self->recipe}, {GR_FINGERPRINT_KEY, base}};
    // As bytes, since not every device has f64.
    gr_scope scope = gr_scope_begin(s->context);
    gr_tensor *losses =
        gr_from(s->context, GR_U8, GR_SHAPE(self->done, sizeof(double)), self->losses);
    gr_checkpoint_save_with(self->optimizer, self->checkpoint.text, self->done,
                            (gr_named_tensor){losses_name, losses}, notes);
    gr_scope_end(scope);
    gr_free(base);
    self->has_checkpoint |= gr_ok(s->context);
    if (gr_ok(s->context) && self->on_checkpoint)
        self->on_checkpoint(self);
    gr_svg_series curve = {.y = self->losses, .count = (size_t)self->done};
    return gr_ok(s->context) &&
           gr_svg_line_chart(self->curve.text, (gr_svg_labels){"Training", "step", "loss"}, &curve,
                             1, s->error);
}

// ---- Resuming

static bool is_newer(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) != 0 || stat(other, &b) != 0 ||
           (a.st_mtim.tv_sec != b.st_mtim.tv_sec ? a.st_mtim.tv_sec > b.st_mtim.tv_sec
                                                 : a.st_mtim.tv_nsec > b.st_mtim.tv_nsec);
}

// The result is written after the checkpoint. So it has the weights that were just loaded, or else
// it is from an earlier save, because the run ended between the two.
static bool wrote_result(const training *self) {
    gr_named_tensor ours = self->witness;
    if (!ours.name)
        ours = (gr_named_tensor){gr_module_name(self->trained, 0),
                                 gr_module_parameter(self->trained, 0)};
    gr_context *reader = gr_open("ref"); // where a file that does not open is no failure of ours
    gr_tensor *stored = gr_file_load(gr_file_open(reader, self->result.text), ours.name);
    gr_shape shape = gr_shape_of(ours.tensor), stored_shape = gr_shape_of(stored);
    float *now = gr_read_floats(ours.tensor), *then = gr_read_floats(stored);
    bool wrote = now && then && gr_same_shape(&shape, &stored_shape) &&
                 (memcmp(now, then, (size_t)gr_count(stored) * sizeof *now) == 0 ||
                  !is_newer(self->result.text, self->checkpoint.text));
    gr_free(now);
    gr_free(then);
    gr_close(reader);
    return wrote;
}

static const char *note_in(const gr_file *file, const char *key) {
    return gr_metadata_string(gr_file_metadata(file, key), 0, NULL);
}

static void load_losses(training *self, gr_file *file) {
    session *s = self->session;
    gr_scope scope = gr_scope_begin(s->context);
    gr_tensor *losses = gr_file_load(file, losses_name);
    if (losses && gr_shape_of(losses).sizes[0] != self->first)
        gr_fail(s->error, GR_FORMAT, "%s: its losses do not match its steps",
                self->checkpoint.text);
    if (gr_ok(s->context) && make_room_for_steps(self, self->done = self->first))
        gr_read(losses, self->losses, (size_t)self->first * sizeof(double));
    gr_scope_end(scope);
}

bool resume_run(training *self) {
    session *s = self->session;
    const char *path = self->checkpoint.text;
    gr_file *file = gr_file_open(s->context, path);
    const char *recipe = note_in(file, recipe_key);
    if (file && (!recipe || strcmp(recipe, self->recipe) != 0))
        gr_fail(s->error, GR_INVALID,
                "%s is from a run with %.160s, and this one has %s; repeat those, or give "
                "--overwrite in place of --resume to start afresh",
                path, recipe ? recipe : "other settings", self->recipe);
    gr_checkpoint_load(self->optimizer, path, &self->first);
    if (self->adapted)
        gr_check_fingerprint(self->adapted, note_in(file, GR_FINGERPRINT_KEY), path);
    load_losses(self, file);
    gr_file_close(file);
    if (gr_ok(s->context) && !s->chosen.overwrite && holds_something(self->result.text) &&
        !wrote_result(self))
        return gr_fail(s->error, GR_INVALID,
                       "%s is not from the run that wrote %s; move it away, or add --overwrite to "
                       "--resume to replace it",
                       self->result.text, path);
    if (s->chosen.learning_rate != NOT_GIVEN)
        gr_optimizer_set(self->optimizer, GR_LEARNING_RATE, self->learning_rate);
    if (gr_ok(s->context))
        say(s, "resuming after step %" PRId64 " of %" PRId64, self->first, self->steps);
    return self->has_checkpoint = gr_ok(s->context);
}
