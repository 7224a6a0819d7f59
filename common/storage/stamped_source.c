#include "storage/stamped_source.h"

#include "measure/shuffle.h"
#include "storage/stamp.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct job_state *state_of(struct io_job *job)
{
    return job->source.context;
}

// Relaxed is enough for both flags: they guard no data while the engine runs, and the result is
// read only after it has joined its threads.
void job_fail(struct job_state *state, int error, const char *format, ...)
{
    atomic_store_explicit(&state->over, true, memory_order_relaxed);
    if (atomic_exchange_explicit(&state->failed, true, memory_order_relaxed))
        return; // the first failure is the cause, and later ones are its effects
    state->result->verdict = FAILED;
    state->result->error = error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(state->result->reason, REASON_SIZE, format, arguments);
    va_end(arguments);
}

static void start(struct io_job *job)
{
    struct job_state *state = state_of(job);
    state->device_at_start = device_counters(job->fd);
    state->started = usage_now();
    if (state->limits.seconds > 0)
        state->deadline_ns =
            state->started.wall_ns + (uint64_t)(state->limits.seconds * NS_PER_SECOND);
}

static void stop(struct io_job *job)
{
    struct job_state *state = state_of(job);
    state->stopped = usage_now();
    state->result->device = device_counters_since(job->fd, state->device_at_start);
}

static struct slot *slot_of(struct job_state *state, const struct io_request *request)
{
    uintptr_t index = ((uintptr_t)request - (uintptr_t)state->job.requests) / sizeof *request;
    if (index < state->job.workload.depth)
        return &state->slots[index];
    job_fail(state, -EPROTO, "the engine passed a pointer that is not one of job->requests");
    return NULL;
}

// Stamping or checking a large block takes long enough to show in the result. With one request in
// flight nothing else happens meanwhile, so that time can be taken off the clock.
static bool stamps_are_off_clock(const struct job_plan *plan)
{
    return plan->depth == 1 && plan->block_size > STAMPED_PAGE;
}

static bool next(struct io_job *job, struct io_request *request)
{
    struct job_state *state = state_of(job);
    const struct job_plan *plan = &state->plan;
    struct slot *slot = slot_of(state, request);
    if (slot && slot->in_flight)
        job_fail(state, -EPROTO,
                 "job_next() was called on a request that had not been handed "
                 "back with job_done()");
    if (!slot || atomic_load_explicit(&state->over, memory_order_relaxed))
        return false;
    uint64_t number = atomic_fetch_add_explicit(&state->next_operation, 1, memory_order_relaxed);
    if (number >= state->limits.operations) {
        atomic_store_explicit(&state->over, true, memory_order_relaxed);
        return false;
    }

    uint64_t block = (state->limits.first_block + number) % state->blocks;
    if (plan->random)
        block = shuffled(block, state->blocks, state->limits.seed);
    // A block is either read or written for the whole job, so a read never races with a write.
    slot->issued.is_write =
        plan->write_percent > 0 && scramble(block ^ state->limits.seed) % 100 < plan->write_percent;
    slot->issued.offset = (off_t)(block * plan->block_size);
    *request = slot->issued;
    __builtin_prefetch(&state->file->generations[slot->issued.offset / STAMPED_PAGE]);

    uint64_t stamping_ns = stamps_are_off_clock(plan) ? now_ns() : 0;
    if (request->is_write)
        stamp_fill(request->buffer, request->length, request->offset, state->generation);
    else // spoil the last word, or what an earlier read left here could pass for this one
        memset(request->buffer + request->length - 8, 0, 8);
    // Only the first pass records the generation, so no two threads write the same entry.
    for (size_t at = 0; request->is_write && number < state->blocks && at < request->length;
         at += STAMPED_PAGE)
        state->file->generations[((size_t)request->offset + at) / STAMPED_PAGE] = state->generation;

    slot->in_flight = true;
    slot->submitted_ns = 0;
    slot->issued_ns = now_ns();
    if (stamping_ns)
        slot->off_clock_ns += slot->issued_ns - stamping_ns;
    return true;
}

static void submitted(struct io_job *job, struct io_request *request)
{
    struct slot *slot = slot_of(state_of(job), request);
    if (!slot || slot->submitted_ns)
        return;
    slot->submitted_ns = now_ns();
    slot->submit_sum_ns += slot->submitted_ns - slot->issued_ns;
}

static void done(struct io_job *job, struct io_request *request, int error)
{
    uint64_t finished_ns = now_ns();
    struct job_state *state = state_of(job);
    struct slot *slot = slot_of(state, request);
    if (!slot)
        return;
    if (!slot->in_flight) {
        job_fail(state, -EPROTO, "job_done() was called on a request that was not in flight");
        return;
    }
    slot->in_flight = false;
    const struct io_request *issued = &slot->issued;
    if (error > 0) {
        job_fail(state, -EPROTO, "job_done() takes 0 or a negative errno, and was given %d", error);
        return;
    }
    if (error) {
        job_fail(state, error, "a %s of %zu bytes at offset %lld%s: %s",
                 issued->is_write ? "write" : "read", issued->length, (long long)issued->offset,
                 issued->is_write && job->workload.sync != SYNC_NEVER ? ", or its sync" : "",
                 strerror(-error));
        return;
    }

    histogram_add(&slot->latency, finished_ns - slot->issued_ns);
    slot->writes += issued->is_write;
    if (finished_ns - slot->off_clock_ns >= state->deadline_ns)
        atomic_store_explicit(&state->over, true, memory_order_relaxed);
    if (issued->is_write)
        return;

    char reason[REASON_SIZE];
    if (scratch_check(state->file, issued->buffer, issued->length, issued->offset, reason))
        job_fail(state, -EILSEQ, "a read that was reported complete has %s", reason);
    if (stamps_are_off_clock(&state->plan))
        slot->off_clock_ns += now_ns() - finished_ns;
}

struct io_source stamped_source(struct job_state *state)
{
    return (struct io_source){next, done, state, start, stop, submitted};
}
