// call and ret. Arguments are copied into the callee's frame, and results back out of it.
#include "engine/families/families.h"

typedef struct call {
    uint32_t result_count, slot_count;
    sim_slot slots[]; // results, then arguments
} call;

static char *slot_bytes(sim_warp *warp, uint32_t frame, const sim_slot *slot, uint32_t lane) {
    sim_use_frame(warp, frame);
    if (slot->in_row)
        return (char *)&sim_row_of(warp, slot->at)[lane];
    return sim_stack_of(&warp->storage.arguments, lane) + warp->frame->base.argument_bytes +
           slot->at;
}

static void copy_slot(sim_warp *warp, uint32_t to_frame, const sim_slot *to, uint32_t from_frame,
                      const sim_slot *from, uint32_t lanes) {
    SIM_EACH_LANE (lane, lanes) {
        const char *source = slot_bytes(warp, from_frame, from, lane);
        memcpy(slot_bytes(warp, to_frame, to, lane), source,
               to->size < from->size ? to->size : from->size);
    }
}

static bool call_builtin(sim_warp *warp, const call *site, const char *name, uint32_t lanes) {
    sim_path *path = warp->path;
    sim_builtin *builtin = sim_find_builtin(name);
    if (!builtin || site->slot_count - site->result_count > SIM_BUILTIN_ARGUMENTS)
        return sim_fail(warp->fault, SIM_UNSUPPORTED, sim_first_lane(lanes),
                        "the module does not define the function `%s`, and gpusim lacks it", name);
    SIM_EACH_LANE (lane, lanes) {
        uint64_t arguments[SIM_BUILTIN_ARGUMENTS] = {0}, result = 0;
        for (uint32_t i = site->result_count; i < site->slot_count; i++) {
            const sim_slot *slot = &site->slots[i];
            memcpy(&arguments[i - site->result_count], slot_bytes(warp, path->frame, slot, lane),
                   slot->size < 8 ? slot->size : 8);
        }
        if (!builtin(warp, (int)lane, arguments, &result))
            return false;
        if (site->result_count)
            memcpy(slot_bytes(warp, path->frame, site->slots, lane), &result,
                   site->slots->size < 8 ? site->slots->size : 8);
    }
    sim_move(warp, path, lanes, path->site + 1, path->frame);
    return true;
}

static bool enter(sim_warp *warp, const call *site, uint64_t address, uint32_t lanes) {
    const sim_module *module = warp->block->module;
    uint64_t index = address - SIM_FUNCTION_WINDOW;
    const sim_function *callee =
        index < module->functions.count ? &module->functions.items[index] : NULL;
    bool indirect = warp->code[warp->path->site].value == SIM_NOWHERE;
    if (!callee || callee->is_kernel || (indirect && !callee->address_taken))
        return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, sim_first_lane(lanes),
                        "a call to 0x%llx, which is not a device function",
                        (unsigned long long)address);
    if (!callee->defined)
        return call_builtin(warp, site, callee->name, lanes);
    if (callee->slot_count != site->slot_count || callee->result_count != site->result_count)
        return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, sim_first_lane(lanes),
                        "the call does not match the parameters of `%s`", callee->name);
    uint32_t frame = sim_open_frame(warp, (uint32_t)index, lanes);
    if (frame == SIM_NOWHERE)
        return false;
    for (uint32_t i = site->result_count; i < site->slot_count; i++)
        copy_slot(warp, frame, &callee->slots[i], warp->path->frame, &site->slots[i], lanes);
    sim_move(warp, warp->path, lanes, callee->entry, frame);
    return true;
}

static bool call_function(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint32_t caller = warp->path->frame;
    if (caller == 0)
        sim_fill(warp->last_work.lane, warp->path->site, lanes);
    for (uint32_t left = lanes; left;) {
        sim_use_frame(warp, caller);
        const uint64_t *addresses = sim_values(warp, in, 0);
        uint64_t address = addresses[sim_first_lane(left)];
        uint32_t same = left & sim_lanes_equal(addresses, address, UINT64_MAX);
        if (!enter(warp, in->data, address, same))
            return false;
        left &= ~same;
    }
    return true;
}

bool sim_return(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint32_t index = warp->path->frame;
    if (index == 0)
        return sim_exit(warp, in, lanes);
    sim_frame *frame = &warp->storage.frames.items[index];
    const sim_function *callee = &warp->block->module->functions.items[frame->function];
    const call *site = warp->code[frame->call_site].data;
    for (uint32_t i = 0; i < site->result_count; i++)
        copy_slot(warp, frame->parent, &site->slots[i], index, &callee->slots[i], lanes);
    frame->lanes &= ~lanes;
    // The step from the call to what follows it may be the one that closes a loop.
    warp->path->site = frame->call_site;
    warp->path->frame = frame->parent;
    sim_move(warp, warp->path, lanes, frame->call_site + 1, frame->parent);
    return true;
}

static void take_slots(sim_decoder *d, call *site, bool results) {
    if (!sim_peek(d) || sim_peek(d)->bracket != '(')
        return;
    const sim_group *group = sim_next_group(d);
    for (int i = 0; i < group->count; i++) {
        const sim_term *term = &d->statement->terms[group->first + i];
        sim_slot *slot = &site->slots[site->slot_count++];
        if (term->kind == SIM_TERM_ARGUMENT)
            *slot = (sim_slot){false, (uint32_t)term->value, term->size};
        else if (!results || term->kind == SIM_TERM_REGISTER)
            *slot = (sim_slot){true, sim_operand_of(d, term, SIM_B64), sizeof(uint64_t)};
        else
            sim_complain(d, "`%.*s` cannot take a result", term->name.length, term->name.start);
    }
}

// call (results), function, (arguments), prototype. `value` is the function, if it is named.
static sim_handler *decode_call(sim_decoder *d) {
    sim_take(d, "uni");
    call *site = sim_keep(d->loader, NULL,
                          sizeof *site + (size_t)d->statement->term_count * sizeof(sim_slot));
    d->in.flow = SIM_CALL;
    d->in.data = site;
    d->in.value = SIM_NOWHERE;
    take_slots(d, site, true);
    site->result_count = site->slot_count;
    const sim_group *group = sim_peek(d);
    const sim_term *callee = group && group->count == 1 ? &d->statement->terms[group->first] : NULL;
    if (callee && callee->kind == SIM_TERM_FUNCTION) {
        sim_next_group(d);
        d->in.value = (uint32_t)callee->value;
        sim_append_operand(d, sim_constant(d->loader, SIM_FUNCTION_WINDOW + callee->value));
    } else {
        sim_source(d, SIM_U64);
    }
    take_slots(d, site, false);
    if (d->in.value == SIM_NOWHERE && sim_peek(d))
        sim_next_group(d);
    return call_function;
}

static sim_handler *decode_ret(sim_decoder *d) {
    sim_take(d, "uni");
    d->in.flow = SIM_LEAVE;
    return sim_return;
}

const sim_opcode sim_call_opcodes[] = {{"call", decode_call, 0}, {"ret", decode_ret, 0}, {0}};
