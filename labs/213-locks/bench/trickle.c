#include "trickle.h"

#include "sleeping_queue.h"

#include "base/clock.h"
#include "lockfree/team.h"
#include "measure/metrics.h"

enum { CAPACITY = 1024, END = 0 };

struct trickle {
    struct sleeping_queue queue;
    bool sleeps;
    uint64_t gap_ns;
    alignas(CACHE_PAD) double mean_wait_ns, consumer_busy;
};

static void put(struct trickle *trickle, uint64_t item)
{
    if (trickle->sleeps)
        sleeping_put(&trickle->queue, item);
    else
        while (!ticket_try_enqueue(trickle->queue.items, item))
            sched_yield();
}

static uint64_t take(struct trickle *trickle)
{
    if (trickle->sleeps)
        return sleeping_take(&trickle->queue);
    uint64_t item;
    while (!ticket_try_dequeue(trickle->queue.items, &item))
        sched_yield();
    return item;
}

// Each item is the time at which it was put.
static void produce(struct member *member, struct trickle *trickle)
{
    uint64_t now = now_ns();
    do {
        for (uint64_t due = now + trickle->gap_ns; now < due;)
            now = now_ns();
        put(trickle, now);
        member->updates++;
    } while (!time_is_up(member));
    put(trickle, END);
}

static void consume(struct member *member, struct trickle *trickle)
{
    uint64_t start = now_ns(), cpu_before = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), waited = 0;
    for (uint64_t put_at; (put_at = take(trickle)) != END; member->operations++)
        waited += now_ns() - put_at;
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    trickle->consumer_busy = 100 * (double)cpu_ns / (double)(now_ns() - start);
    trickle->mean_wait_ns = (double)waited / (double)member->operations;
}

static void take_part(struct member *member)
{
    (member->number == 0 ? produce : consume)(member, member->context);
}

static enum verdict measure(struct trial *trial, bool sleeps)
{
    if (usable_cores() < 2)
        return trial_explain(trial, SKIPPED, "it needs two cores");
    struct trickle trickle = {{ticket_create(CAPACITY, 0)}, sleeps, (uint64_t)trial->x * 1000};
    if (!trickle.queue.items)
        return trial_explain(trial, FAILED, "no memory for the queue");
    struct tally tally = team_run(2, trial->seconds, take_part, &trickle);
    ticket_destroy(trickle.queue.items);
    if (tally.operations != tally.updates)
        return trial_explain(trial, FAILED, "not every item arrived exactly once");
    trial_report(trial, &metric_mean_latency, trickle.mean_wait_ns / 1000);
    trial_report(trial, &metric_cpu_busy, trickle.consumer_busy);
    return MEASURED;
}

enum verdict trickle_to_yielder(struct trial *trial)
{
    return measure(trial, false);
}

enum verdict trickle_to_sleeper(struct trial *trial)
{
    return measure(trial, true);
}
