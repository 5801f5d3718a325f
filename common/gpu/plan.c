// Chooses each instruction's walks, and how threads team up on them.
#include "gpu/plan.h"

#include "backend/element.h"

enum {
    WORTH_A_SECOND_LAUNCH = 1 << 16, // elements, for a map whose remainder needs one
    NEIGHBOURS = 32,                 // threads whose loads the memory serves together
    FEWEST_TERMS = 4,                // for a thread: with fewer, the tree costs more than it saves
    MOST_TERMS = 32,                 // for a thread: a longer running total would lose accuracy
    FEWEST_OWNED_TERMS = 16,         // for an owner, which has to read all the indices to find them
    ENOUGH_SHARERS = 8,              // to keep a group's lanes usefully busy
};

static bool starts_on_a_vector(const gr_view *view) {
    return view->dtype == GR_F32 && view->offset % 4 == 0;
}

static bool steps_by_vectors(const gr_walk *walk, int view, int first_axis) {
    for (int axis = first_axis; axis < walk->rank; axis++)
        if (walk->axes[axis].strides[view] % 4 != 0)
            return false;
    return true;
}

gr_map_plan gr_plan_map(const gr_instruction *map) {
    const gr_view *views[GR_WALK_VIEWS] = {&map->out};
    for (int n = 0; n < map->inputs; n++)
        views[1 + n] = &map->in[n];
    // Only ops on integers use an element's place in row-major order.
    bool real = map->inputs > 0 && gr_is_real(map->in[0].dtype);
    gr_walk walk =
        gr_plan_walk(views, 1 + map->inputs, GR_EVERY_AXIS, real ? GR_MEMORY_ORDER : GR_ROW_MAJOR);

    bool one_long_row = walk.rank == 1 && walk.count >= WORTH_A_SECOND_LAUNCH;
    bool vectors = real && (walk.axes[0].size % 4 == 0 || one_long_row);
    for (int n = 0; n <= map->inputs && vectors; n++) {
        int64_t step = walk.axes[0].strides[n];
        vectors = step == 0
                      ? !views[n]->buffer || views[n]->dtype == GR_F32
                      : step == 1 && starts_on_a_vector(views[n]) && steps_by_vectors(&walk, n, 1);
    }
    return (gr_map_plan){walk, real, vectors};
}

static int power_of_two_from(int64_t count, int limit) {
    return 1 << gr_bits_to_count(gr_smaller(count, limit));
}

// Threads that are neighbours should read neighbours in memory. In a row's sum those are the
// threads of one team. In column sums they belong to different teams.
static gr_reduce_pass plan_teams(gr_reduce_pass pass, bool aligned, int threads) {
    const gr_walk_axis *fastest = &pass.terms.axes[0];
    pass.vectors = aligned && pass.terms.rank == 1 && fastest->strides[0] == 1 &&
                   fastest->size % 4 == 0 && steps_by_vectors(&pass.outputs, 0, 0);
    if (pass.vectors)
        gr_walk_by_fours(&pass.terms);

    int64_t outputs = pass.outputs.count, terms = pass.terms.count;
    pass.team_along_x = outputs == 1 || fastest->strides[0] <= pass.outputs.axes[0].strides[0];
    int fewest_teams = pass.team_along_x ? 1 : power_of_two_from(outputs, NEIGHBOURS);
    pass.team = power_of_two_from(gr_divide_up(terms, FEWEST_TERMS), threads / fewest_teams);
    pass.part_length = (int64_t)pass.team * MOST_TERMS;
    pass.parts = gr_divide_up(terms, pass.part_length);
    return pass;
}

gr_reduce_pass gr_plan_reduce(const gr_instruction *reduce, int threads) {
    unsigned reduced = 0;
    for (int axis = 0; axis < reduce->out.shape.rank; axis++)
        if (reduce->out.shape.sizes[axis] == 1)
            reduced |= 1U << axis;
    const gr_view *views[] = {&reduce->in[0], &reduce->out};
    gr_reduce_pass pass = {.outputs = gr_plan_walk(views, 2, ~reduced, GR_MEMORY_ORDER),
                           .terms = gr_plan_walk(views, 1, reduced, GR_MEMORY_ORDER)};
    return plan_teams(pass, starts_on_a_vector(&reduce->in[0]), threads);
}

gr_reduce_pass gr_plan_next_pass(const gr_reduce_pass *pass, gr_dtype scratch, int threads) {
    gr_reduce_pass next = {.outputs = pass->outputs,
                           .terms = {pass->parts, 1, {{.size = pass->parts, .strides = {1}}}}};
    int64_t stride = pass->parts;
    for (int axis = 0; axis < next.outputs.rank; axis++) {
        next.outputs.axes[axis].strides[0] = stride;
        stride *= next.outputs.axes[axis].size;
    }
    return plan_teams(next, scratch == GR_F32, threads);
}

gr_walk gr_plan_gather(const gr_instruction *gather) {
    gr_view table = gather->in[0];
    table.strides[gather->indexed.axis] = 0; // the index takes that step
    const gr_view *views[] = {&gather->out, &table, &gather->in[1]};
    return gr_plan_walk(views, GR_INDEXED_VIEWS, GR_EVERY_AXIS, GR_MEMORY_ORDER);
}

gr_scatter_plan gr_plan_scatter(const gr_instruction *scatter, int64_t lanes, int64_t room) {
    const gr_view *terms = &scatter->in[0], *indices = &scatter->in[1];
    const gr_view *views[] = {terms, &scatter->out, indices};
    int along = scatter->indexed.axis;
    unsigned across = ~(1U << along), shared = 0;
    for (int axis = 0; axis < indices->shape.rank; axis++)
        if (axis != along && indices->strides[axis] == 0)
            shared |= 1U << axis;

    gr_scatter_plan plan = {.lines = gr_plan_walk(views, GR_INDEXED_VIEWS, across, GR_MEMORY_ORDER),
                            .sharers =
                                gr_plan_walk(views, GR_INDEXED_VIEWS, shared, GR_MEMORY_ORDER),
                            .length = terms->shape.sizes[along],
                            .term_stride = terms->strides[along],
                            .index_stride = indices->strides[along]};
    plan.by_owner = plan.length >= NEIGHBOURS &&
                    (plan.lines.count < room || plan.sharers.count >= ENOUGH_SHARERS);
    if (!plan.by_owner)
        return plan;

    // As many owners as fill the device, while each has rows and terms of its own.
    plan.lines = gr_plan_walk(views, GR_INDEXED_VIEWS, across & ~shared, GR_MEMORY_ORDER);
    int64_t groups = plan.lines.count * gr_divide_up(plan.sharers.count, lanes);
    int64_t useful = gr_smaller(scatter->out.shape.sizes[along], plan.length / FEWEST_OWNED_TERMS);
    plan.owner_bits = gr_bits_to_count(gr_smaller(room / groups, useful));
    return plan;
}
