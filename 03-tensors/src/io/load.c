// Loading a tensor by its name, into a new tensor, into one that exists, or as it is stored.
#include "io/map.h"
#include "io/stream.h"
#include "tensor/call.h"

static const gr_entry *find_entry(gr_file *file, const char *name) {
    if (!name && file->entry_count != 1)
        return gr_refuse(file->context, "it holds %zu tensors, so name one", file->entry_count);
    int64_t index = name ? gr_file_find(file, name) : 0;
    if (index < 0)
        return gr_refuse(file->context, "it has no tensor '%s'", gr_printable_name(name).text);
    return &file->entries[index];
}

static bool check_target(const gr_entry *entry, const gr_tensor *target) {
    gr_error *error = &target->context->error;
    gr_dtype stored = entry->encoding->dtype, wanted = target->view.dtype;
    if (!gr_same_shape(&entry->shape, &target->view.shape))
        return gr_fail(error, GR_INVALID, "its shape is %s, but %s is needed",
                       gr_describe_shape(entry->shape).text,
                       gr_describe_shape(target->view.shape).text);
    for (int axis = 0; axis < entry->shape.rank && gr_count(target) > 0; axis++)
        if (target->view.strides[axis] == 0 && entry->shape.sizes[axis] > 1)
            return gr_fail(error, GR_INVALID, "it cannot be loaded into a broadcast view");
    return stored == wanted || (gr_is_real(stored) && gr_is_real(wanted)) ||
           gr_fail(error, GR_INVALID, "its type is %s, but %s is needed", entry->type,
                   gr_element_name(wanted));
}

static bool check_loadable(gr_file *file, const gr_entry *entry) {
    return (entry->encoding && entry->encoding->loadable) ||
           gr_fail(file->error, GR_UNSUPPORTED,
                   "its type, %s, is not supported; convert it to f32, f16, bf16 or i64, or in "
                   "GGUF to q8_0, q4_0, q5_0, q4_1, q5_1, q4_k, q5_k or q6_k",
                   gr_printable_name(entry->type).text);
}

static gr_tensor *blame(gr_file *file, const gr_entry *entry) {
    if (entry)
        gr_blame_tensor(file->error, entry->name);
    gr_error_prefix(file->error, "%s", file->path);
    return NULL;
}

// Makes the target if it is NULL.
static gr_tensor *load(gr_file *file, const char *name, gr_tensor *target) {
    const gr_entry *entry = find_entry(file, name);
    if (entry && check_loadable(file, entry)) {
        if (!target)
            target = gr_empty(file->context, entry->encoding->dtype, entry->shape);
        if (target && check_target(entry, target) && gr_stream_in(file, entry, target))
            return target;
    }
    return blame(file, entry);
}

gr_tensor *gr_file_load(gr_file *file, const char *name) {
    gr_call call = GR_CALL_ON(file ? file->context : NULL);
    if (!file || !gr_enter(&call))
        return NULL;
    return gr_leave(&call, load(file, name, NULL));
}

gr_tensor *gr_file_map(gr_file *file, const char *name) {
    gr_call call = GR_CALL_ON(file ? file->context : NULL);
    if (!file || !gr_enter(&call))
        return NULL;
    const gr_entry *entry = find_entry(file, name);
    gr_tensor *weights = entry && check_loadable(file, entry) ? gr_map_entry(file, entry) : NULL;
    return gr_leave(&call, weights ? weights : blame(file, entry));
}

gr_status gr_file_load_into(gr_file *file, const char *name, gr_tensor *target) {
    gr_call call = GR_CALL(target);
    call.context = file ? file->context : NULL;
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (file)
        load(file, name, target);
    else
        gr_refuse(call.context, "the file is NULL");
    return gr_leave_status(&call);
}
