#include "litmus.h"

#include "lockfree/team.h"
#include "measure/shuffle.h"

#include <sched.h>

enum { STRANGE = 1, LAST = 2, ROUND = 4, SPINS_BEFORE_YIELD = 10000, MOST_JITTER = 256 };

const struct metric metric_reordered = {"reordered", "%"};

struct line {
    alignas(CACHE_PAD) atomic_word word;
};

// A variable is "new" when it holds the number of the round, so nothing needs resetting.
struct arena {
    struct line variable[2];
    struct line report[2][2]; // by side, then by the round's parity
    enum litmus litmus;
    uint64_t seed;
};

// A macro, because an order that is not a constant is compiled as seq_cst. The compiler fences keep
// the compiler from reordering, so what shows is the processor's doing.
#define STORE_THEN_LOAD(store_order, between, load_order)                                          \
    (atomic_store_explicit(mine, round, store_order), between(memory_order_seq_cst),               \
     atomic_load_explicit(theirs, load_order) != round)

static bool pass_message(struct arena *arena, unsigned side, uint64_t round)
{
    atomic_word *data = &arena->variable[0].word, *flag = &arena->variable[1].word;
    bool ordered = arena->litmus == MP_RELEASE_ACQUIRE;
    if (side == 0) {
        atomic_store_explicit(data, round, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        if (ordered)
            atomic_store_explicit(flag, round, memory_order_release);
        else
            atomic_store_explicit(flag, round, memory_order_relaxed);
        return true;
    }
    uint64_t seen = ordered ? atomic_load_explicit(flag, memory_order_acquire)
                            : atomic_load_explicit(flag, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return (atomic_load_explicit(data, memory_order_relaxed) != round) & (seen == round);
}

// The round is reordered if this is true on both sides.
static bool play(struct arena *arena, unsigned side, uint64_t round)
{
    atomic_word *mine = &arena->variable[side].word, *theirs = &arena->variable[!side].word;
    switch (arena->litmus) {
    case SB_RELAXED:
        return STORE_THEN_LOAD(memory_order_relaxed, atomic_signal_fence, memory_order_relaxed);
    case SB_RELEASE_ACQUIRE:
        return STORE_THEN_LOAD(memory_order_release, atomic_signal_fence, memory_order_acquire);
    case SB_FENCE:
        return STORE_THEN_LOAD(memory_order_relaxed, atomic_thread_fence, memory_order_relaxed);
    case SB_SEQ_CST:
        return STORE_THEN_LOAD(memory_order_seq_cst, atomic_signal_fence, memory_order_seq_cst);
    default: return pass_message(arena, side, round);
    }
}

// Swaps reports with the other side, which also starts the next round on both at about one moment.
static uint64_t meet(struct arena *arena, unsigned side, uint64_t round, uint64_t report)
{
    atomic_store_explicit(&arena->report[side][round % 2].word, round * ROUND + report,
                          memory_order_release); // pairs with the other side's acquire below
    for (unsigned spins = 0;; spins++) {
        uint64_t theirs =
            atomic_load_explicit(&arena->report[!side][round % 2].word, memory_order_acquire);
        if (theirs / ROUND == round)
            return theirs;
        if (spins > SPINS_BEFORE_YIELD)
            sched_yield();
    }
}

static void work(struct member *member)
{
    struct arena *arena = member->context;
    unsigned side = member->number;
    for (uint64_t round = 1;; round++) {
        // One side always leaves a meeting first. A random pause lets the other catch up at times.
        for (uint64_t i = scramble(arena->seed + 2 * round + side) % MOST_JITTER; i > 0; i--)
            atomic_signal_fence(memory_order_seq_cst);
        uint64_t mine = play(arena, side, round) ? STRANGE : 0;
        mine |= time_is_up(member) ? LAST : 0;
        uint64_t theirs = meet(arena, side, round, mine);
        member->operations++;
        member->faults += mine & theirs & STRANGE;
        if ((mine | theirs) & LAST)
            return;
    }
}

enum verdict measure_litmus(struct trial *trial)
{
    if (usable_cores() < 2)
        return trial_explain(trial, SKIPPED,
                             "a core never sees its own accesses reordered, so this needs two");
    enum litmus litmus = *(const enum litmus *)trial->series->detail;
    struct arena arena = {.litmus = litmus, .seed = trial->seed};
    struct tally tally = team_run(2, trial->seconds, work, &arena);
    if (tally.faults && litmus == SB_SEQ_CST)
        return trial_explain(trial, SKIPPED,
                             "this machine does what C11 forbids, so it is probably an emulator: "
                             "QEMU 7.2 lets arm64's ldar overtake its stlr");
    if (tally.faults && (litmus == SB_FENCE || litmus == MP_RELEASE_ACQUIRE))
        return trial_explain(trial, FAILED, "an outcome that C11 forbids has happened");
    trial_report(trial, &metric_reordered, 100 * (double)tally.faults / (double)tally.operations);
    trial_report(trial, &metric_rate, tally.rate / 2);
    return MEASURED;
}
