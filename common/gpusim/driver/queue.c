// Work that has been submitted and has not run. It runs as late as the rules allow, so a program
// that forgets to wait gets stale results every time, not once in a while.
//
// One vector clock for each piece of work serves twice: it says what must run first, and it tells
// the checker what the work is ordered after.
#include "driver/driver.h"

// Past either limit the oldest work runs unasked. The host is not told, so races are still found.
enum { MAX_WAITING = 256, MAX_STAGED_BYTES = 64 << 20 };

static sim_work *waiting, **end = &waiting; // in the order of submission
static size_t waiting_count, staged_bytes;
static uint64_t last_ticket;
static bool running;

static sim_clock timelines[SIM_TIMELINES];
static int streams_on[SIM_TIMELINES];
static sim_clock host; // what some thread has waited for

static void join(sim_clock *clock, const sim_clock *other) {
    for (int i = 0; i < SIM_TIMELINES; i++)
        if (clock->tickets[i] < other->tickets[i])
            clock->tickets[i] = other->tickets[i];
}

// The one with the fewest streams; of those, the one that has been idle for longest.
int sim_take_timeline(void) {
    int best = 0;
    for (int i = 1; i < SIM_TIMELINES; i++)
        if (streams_on[i] != streams_on[best]
                ? streams_on[i] < streams_on[best]
                : timelines[i].tickets[i] < timelines[best].tickets[best])
            best = i;
    streams_on[best]++;
    return best;
}

void sim_leave_timeline(int timeline) {
    streams_on[timeline]--;
}

const sim_clock *sim_stream_clock(CUstream stream) {
    sim_clock *clock = &timelines[stream->timeline];
    join(clock, &host);
    // The legacy default stream and the context's blocking streams wait for each other.
    CUcontext context = stream->object.context;
    if (stream == context->legacy) {
        for (CUstream other = context->streams; other; other = other->next)
            if (!(other->flags & CU_STREAM_NON_BLOCKING))
                join(clock, &timelines[other->timeline]);
    } else if (!(stream->flags & CU_STREAM_NON_BLOCKING)) {
        join(clock, &context->legacy_work);
    }
    return clock;
}

const sim_clock *sim_mark_stream(CUstream stream, const sim_clock *after) {
    const sim_clock *clock = sim_stream_clock(stream);
    if (after)
        join(&timelines[stream->timeline], after);
    if (stream == stream->object.context->legacy)
        stream->object.context->legacy_work = *clock;
    return clock;
}

sim_clock sim_context_clock(CUcontext context) {
    sim_clock clock = context->orphaned_work;
    for (CUstream stream = context->streams; stream; stream = stream->next)
        join(&clock, &timelines[stream->timeline]);
    return clock;
}

void sim_orphan_work(CUstream stream) {
    CUcontext context = stream->object.context;
    join(&context->orphaned_work, &timelines[stream->timeline]);
    if (context->legacy && !(stream->flags & CU_STREAM_NON_BLOCKING))
        join(&timelines[context->legacy->timeline], &timelines[stream->timeline]);
}

static void run(sim_work **link) {
    sim_work *work = *link;
    *link = work->next;
    if (!work->next)
        end = link;
    waiting_count--;
    staged_bytes -= work->staged_bytes;
    running = true;
    if (work->context->fault == CUDA_SUCCESS)
        work->context->fault = work->run(work);
    running = false;
    gr_free(work);
}

void sim_submit(CUstream stream, sim_work *work) {
    work->context = stream->object.context;
    work->order =
        (sim_order){++last_ticket, stream->timeline, stream->number, *sim_stream_clock(stream)};
    timelines[stream->timeline].tickets[stream->timeline] = last_ticket;
    sim_mark_stream(stream, NULL);

    *end = work;
    end = &work->next;
    waiting_count++;
    staged_bytes += work->staged_bytes;
    while (waiting && (waiting_count > MAX_WAITING || staged_bytes > MAX_STAGED_BYTES))
        run(&waiting);
}

static bool covers(const sim_clock *clock, const sim_work *work) {
    return work->order.ticket <= clock->tickets[work->order.timeline];
}

void sim_run_until(const sim_clock *clock) {
    for (sim_work **link = &waiting; *link;)
        if (covers(clock, *link))
            run(link);
        else
            link = &(*link)->next;
}

CUresult sim_wait(CUcontext context, const sim_clock *clock) {
    sim_run_until(clock);
    join(&host, clock);
    return context->fault;
}

CUresult sim_poll(CUcontext context, const sim_clock *clock) {
    bool ready = true;
    for (sim_work *work = waiting; work; work = work->next)
        if (covers(clock, work) && !work->polled) {
            work->polled = true;
            ready = false;
        }
    return ready ? sim_wait(context, clock) : CUDA_ERROR_NOT_READY;
}

CUresult sim_drain(CUcontext context) {
    while (waiting)
        run(&waiting);
    sim_clock clock = sim_context_clock(context);
    return sim_wait(context, &clock);
}

bool sim_in_callback(void) {
    return running;
}
