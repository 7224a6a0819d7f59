#include "storage/stamped_source.h"

#include "measure/units.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job_plan plan_with_defaults(struct job_plan plan)
{
    if (plan.block_size == 0)
        plan.block_size = STAMPED_PAGE;
    if (plan.depth == 0)
        plan.depth = 1;
    if (plan.batch == 0)
        plan.batch = 1;
    return plan;
}

struct workload workload_of(struct job_plan plan)
{
    return (struct workload){.block_size = plan.block_size,
                             .depth = plan.depth,
                             .batch = plan.batch,
                             .sync = plan.sync,
                             .engine_options = plan.engine_options,
                             .round = plan.round};
}

// Every page is touched here, so that no page fault of the harness lands on the clock.
static void *touched_memory(size_t size)
{
    void *memory;
    if (posix_memalign(&memory, (size_t)sysconf(_SC_PAGESIZE), size) != 0)
        return NULL;
    explicit_bzero(memory, size);
    return memory;
}

static void add_up(struct job_state *state)
{
    struct job_result *result = state->result;
    uint64_t off_clock_ns = 0;
    unsigned abandoned = 0;
    for (unsigned i = 0; i < state->job.workload.depth; i++) {
        const struct slot *slot = &state->slots[i];
        histogram_merge(&result->latency, &slot->latency);
        result->writes += slot->writes;
        result->submit_ns += slot->submit_sum_ns;
        off_clock_ns += slot->off_clock_ns;
        abandoned += slot->in_flight;
    }
    if (abandoned)
        job_fail(state, -EPROTO, "the engine returned without a job_done() for %u request(s)",
                 abandoned);
    else if (!state->over)
        job_fail(state, -EPROTO, "the engine returned while job_next() still had operations");
    else if (!state->started.wall_ns || !state->stopped.wall_ns)
        job_fail(state, -EPROTO, "the engine did not call both job_start() and job_stop()");

    uint64_t cpu_ns = state->stopped.cpu_ns - state->started.cpu_ns;
    result->used = (struct usage){
        .wall_ns = state->stopped.wall_ns - state->started.wall_ns - off_clock_ns,
        .cpu_ns = cpu_ns > off_clock_ns ? cpu_ns - off_clock_ns : 0,
        .context_switches = state->stopped.context_switches - state->started.context_switches,
    };
}

static void run_and_judge(struct job_state *state, io_engine *engine)
{
    char reason[REASON_SIZE];
    int error = scratch_prepare(state->file, state->plan.cache, reason);
    if (error) {
        job_fail(state, error, "%s", reason);
        if (error == -EOPNOTSUPP)
            state->result->verdict = SKIPPED;
        return;
    }

    error = engine(&state->job);
    if (state->job.reason[0] && !state->failed) {
        job_fail(state, error, "%s", state->job.reason);
        state->result->verdict = SKIPPED;
    }
    if (error)
        job_fail(state, error, "the engine returned %d (%s)", error,
                 error < 0 ? strerror(-error) : "not a negative errno");
    add_up(state);
    if (state->result->verdict == MEASURED && state->result->writes > 0) {
        error = scratch_verify(state->file, state->generation, reason);
        if (error)
            job_fail(state, error, "reading back writes that were reported complete: %s", reason);
    }
    // A skip is not the end of the program, so the file must match its books again.
    if (state->result->verdict == SKIPPED && state->plan.write_percent > 0 &&
        scratch_refill(state->file, state->result->reason))
        state->result->verdict = FAILED;
}

void job_run(struct scratch *file, io_engine *engine, struct job_plan plan,
             struct job_limits limits, struct job_result *result)
{
    plan = plan_with_defaults(plan);
    uint64_t blocks = (uint64_t)file->size / plan.block_size;
    if (limits.operations == 0)
        limits.operations = UINT64_MAX;
    if (plan.one_pass && limits.operations > blocks)
        limits.operations = blocks;
    file->generation = (uint16_t)(file->generation % UINT16_MAX + 1); // 0 is the first filling

    *result = (struct job_result){.verdict = MEASURED};
    size_t buffer_bytes = plan.depth * plan.block_size;
    char *buffers = touched_memory(buffer_bytes);
    struct job_state state = {
        .job = {.fd = file->fd,
                .file_size = file->size,
                .workload = workload_of(plan),
                .requests = touched_memory(plan.depth * sizeof(struct io_request))},
        .plan = plan,
        .file = file,
        .limits = limits,
        .result = result,
        .slots = touched_memory(plan.depth * sizeof(struct slot)),
        .blocks = blocks,
        .generation = file->generation,
        .deadline_ns = UINT64_MAX,
    };
    state.job.source = stamped_source(&state);
    if (buffers && state.job.requests && state.slots) {
        for (unsigned i = 0; i < plan.depth; i++)
            state.job.requests[i] = state.slots[i].issued = (struct io_request){
                .buffer = buffers + i * plan.block_size, .length = plan.block_size, .fd = JOB_FILE};
        run_and_judge(&state, engine);
    } else {
        job_fail(&state, -ENOMEM, "no memory for %s of buffers",
                 size_text((int64_t)buffer_bytes).text);
    }
    free(state.slots);
    free(state.job.requests);
    free(buffers);
}
