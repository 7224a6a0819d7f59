// Notices loops that get nowhere. A round goes from the head of a loop back to that head. Without
// optimisation, all that a thread carries into the next round is on its stack, or in the registers
// that a call preserves: gcc counts there in the loops that it writes for C++'s arrays.
// docs/explorer.md has the argument for leaving out a round that has changed nothing.
#include "record.hpp"
#include "run.hpp"

#include <utility>

// A loop with no atomic operation is seldom a wait, and a look at the stack takes time.
constexpr unsigned QUIET_ROUNDS_BETWEEN_LOOKS = 4096;
// A thread that has made so many is followed no further, and from then on that loop gets fewer.
constexpr unsigned MOST_QUIET_ROUNDS = 1 << 25, QUIET_ROUNDS_AFTER_A_CUT = 1 << 14;
constexpr int ROUNDS_OF_A_LONG_LOOP = 100;
constexpr size_t STATES_REMEMBERED = 8;

static uint64_t digest_of_state(Address stack_pointer)
{
    uint64_t digest = digest_with_clock(stack_pointer, Address(self->stack) + STACK_SIZE);
    for (const Hold &hold : self->locks)
        digest += scrambled(Address(hold.lock));
    auto registers = Address(&self->habits.registers);
    digest += digest_with_clock(registers, registers + sizeof self->habits.registers);
    return digest + self->seed + self->progress.memory;
}

const Frame *calling_frame()
{
    for (const Call &call : calls_under_way())
        for (const Frame &frame : self->frames)
            if (frame.pointer == call.frame)
                return &frame;
    return nullptr;
}

// Of a thread that is inside one of the engine's calls.
uint64_t digest_at_call()
{
    uint64_t digest = self->habits.in_block;
    for (const Call &call : calls_under_way()) {
        digest = scrambled(digest + Address(call.code));
        for (const Frame &frame : self->frames)
            if (frame.pointer == call.frame)
                return digest + digest_of_state(frame.stack_pointer);
    }
    return digest + uint64_t(self->progress.events); // it is unknown, and so counts as new
}

// Returns what the thread had done when it was last in this state.
static std::optional<Progress> remember(States &states, uint64_t state)
{
    std::optional<Progress> before;
    for (const auto &[earlier, progress] : states)
        if (earlier == state)
            before = progress;
    if (states.size() == STATES_REMEMBERED)
        states.erase(states.begin());
    states.emplace_back(state, self->progress);
    return before;
}

// Whatever it can do from here, it could have done the last time that it was here. That is not so
// if it has let go of a lock in between and holds it again, since others may have had the lock.
// Garbage in a variable that is not set yet can make one run see this a round sooner than another.
static void stop_if_idle(const std::optional<Progress> &before, uint64_t state, Code loop)
{
    if (!before || before->lasting_effects() != self->progress.lasting_effects() ||
        (!self->locks.empty() && self->locks.back().since > before->events) ||
        has_steps_to_repeat(*self))
        return;
    if (before->events < self->progress.events)
        learn_that_load_waits();
    self->loop = loop;
    self->round_began = before->events;
    self->habits.state = state;
    stop_spinning();
}

// The rounds of a loop that holds a lock at its head are counted from where it takes the lock.
void before_locking()
{
    if (!self->habits.loop_with_lock)
        return;
    settle_last_write();
    uint64_t state = digest_at_call();
    stop_if_idle(remember(self->habits.before_locking, state), state, self->habits.loop_with_lock);
}

// Once in each thread is enough to show a program that takes a wake-up for news. If the thread only
// comes back to wait again, it might as well have slept on.
bool wakes_for_no_reason(Code code)
{
    if (settings.is_scenario)
        return false;
    States &states = self->habits.at_spurious_wake;
    if (!states.empty()) {
        if (!run.is_in_line && !has_steps_to_repeat(*self) &&
            states[0].second.lasting_effects() == self->progress.lasting_effects() &&
            states[0].first == digest_at_call())
            drop_thread();
        return false;
    }
    Request request{{CHOICE}, 0, nullptr, 2};
    request.event.code = code;
    request.event.is_spurious = true;
    int index = perform(request, NONE);
    if (search.graph()[index].value == 0)
        return false;
    self->progress.effects++; // no loop can do it again
    remember(states, digest_at_call());
    return true;
}

void spin_for_ever(Code loop)
{
    self->loop = loop;
    self->round_began = self->progress.events;
    for (;;)
        stop_spinning();
}

void drop_thread()
{
    self->state = Thread::DROPPED;
    for (;;)
        suspend();
}

static void count_repeats(Loop &loop)
{
    const Progress &now = self->progress;
    uint64_t round = scrambled(now.path - loop.at_head.path) + now.values - loop.at_head.values;
    // With no store, no other thread can tell what it writes, such as a count of its tries.
    if (now.stores != loop.at_head.stores)
        round += now.plain_values - loop.at_head.plain_values;
    loop.repeats = round == loop.rounds[0] || round == loop.rounds[1] ? loop.repeats + 1 : 0;
    loop.rounds = {round, loop.rounds[0]};
    if (++loop.count >= ROUNDS_OF_A_LONG_LOOP)
        self->habits.long_loop = loop.head;
    // Its rounds may all differ, as when it counts them where other threads could look.
    if (!run.is_in_line &&
        std::count(search.cuts.endless.begin(), search.cuts.endless.end(), loop.head))
        loop.repeats = loop.count - 1;
}

static void end_round(Loop &loop, Address stack_pointer)
{
    const Progress now = self->progress;
    bool is_quiet = now.events == loop.at_head.events;
    if (is_quiet && ++self->quiet_rounds % QUIET_ROUNDS_BETWEEN_LOOKS != 0)
        return;
    bool may_recur = now.events >= self->changes_until;
    uint64_t state = may_recur ? digest_of_state(stack_pointer) : 0;
    std::optional<Progress> before = may_recur ? remember(loop.states, state) : std::nullopt;
    if (!self->locks.empty() && !is_quiet)
        self->habits.loop_with_lock = loop.head;
    stop_if_idle(before, state, loop.head);
    if (is_quiet && !has_steps_to_repeat(*self) &&
        self->quiet_rounds >=
            (search.cuts.computation == loop.head ? QUIET_ROUNDS_AFTER_A_CUT : MOST_QUIET_ROUNDS)) {
        search.cuts.computation = loop.head;
        drop_thread();
    }
    if (!is_quiet)
        count_repeats(loop);
    if (!is_quiet && loop.repeats + 1 >= settings.rounds && loop.at_head.events) {
        self->loop = loop.head;
        self->tired_at = now.events;
        self->round_began = loop.at_head.events;
        self->earlier_round_began = 2 * loop.at_head.events - now.events;
        self->repeats = loop.repeats;
        self->same_state = before.has_value();
        bool is_undone = before && before->atomics == now.atomics && self->locks.empty() &&
                         now.lasting_effects() - before->lasting_effects() ==
                             now.atomic_changes - before->atomic_changes;
        self->habits.undone_since = is_undone ? before->events : 0;
    }
    loop.at_head = now;
}

static Frame &frame_at(Address pointer)
{
    Code returns_to = memory_at<Code>(pointer)[1];
    std::vector<Frame> &frames = self->frames;
    while (!frames.empty() &&
           (frames.back().pointer < pointer ||
            (frames.back().pointer == pointer && frames.back().returns_to != returns_to)))
        frames.pop_back();
    if (frames.empty() || frames.back().pointer != pointer)
        frames.push_back({pointer, returns_to, nullptr});
    return frames.back();
}

// Or a second call from one place, in code that is not instrumented, would look like a loop. gcc
// reports a block after the exit, and clang one before the entry, so it takes both.
static void forget_frame(void *own_frame)
{
    while (self && !self->frames.empty() &&
           self->frames.back().pointer <= *static_cast<Address *>(own_frame))
        self->frames.pop_back();
}

extern "C" void __tsan_func_entry(Code caller)
{
    enter_function(caller, Address(__builtin_dwarf_cfa()));
    forget_frame(__builtin_frame_address(0));
}

extern "C" void __tsan_func_exit()
{
    if (run.follows_route && self && !self->frames.empty())
        route_at_return(self->frames.back().returns_to);
    forget_frame(__builtin_frame_address(0));
}

static void reach_head(Frame &frame, const Slot *leftovers)
{
    if (time_is_up)
        end_run(Ending::OUT_OF_TIME);
    settle_last_write();
    auto loop = std::find_if(frame.loops.begin(), frame.loops.end(),
                             [&](const Loop &known) { return known.head == frame.block; });
    if (loop == frame.loops.end()) {
        loop = frame.loops.insert(loop, {frame.block, leftovers, {}});
    } else if (self->effects_at_weak_failure == self->progress.effects && !run.is_in_line &&
               loop->at_head.events <= self->weak_failure) {
        // To try again after a weak CAS has failed for no reason is the same as to have come later.
        const Event &choice = search.graph()[self->events[size_t(self->weak_failure)]];
        if (self->progress.events == self->weak_failure + 2 && search.reductions.waits)
            search.tree.waits.add(choice.history, choice.value);
        end_run(Ending::REDUNDANT);
    }
    clear_leftovers(frame.pointer, leftovers);
    if (loop->count == 0 || loop->at_head.stores != self->progress.stores)
        self->habits.latest_entry = self->progress.events;
    self->habits.latest_head = self->progress.events;
    if (run.follows_route)
        route_at_head(frame);
    end_round(*loop, frame.stack_pointer);
}

// The compiler's hook for a basic block, and the one that the course tool puts in its place at the
// head of a loop. Both jump to begin_block(), with the registers as arguments.
#ifdef __x86_64__
#define NO_LEFTOVERS "xor %edi, %edi;"
#define PASS_REGISTERS                                                                             \
    "mov %rbx, %rsi; mov %r12, %rdx; mov %r13, %rcx; mov %r14, %r8; mov %r15, %r9; jmp"
#else
#define NO_LEFTOVERS "mov x0, 0;"
#define PASS_REGISTERS                                                                             \
    "mov x1, x19; mov x2, x20; mov x3, x21; eor x4, x22, x24, ror 32; eor x5, x23, x25, ror 32; b"
#endif
#define ENTRY(name) ".globl " name "; .type " name ", %function;" name ":"
asm(".pushsection .text; .balign 16;" ENTRY("__sanitizer_cov_trace_pc")
        NO_LEFTOVERS ENTRY("__explorer_loop_head") PASS_REGISTERS " begin_block; .popsection");

extern "C" __attribute__((used, visibility("hidden"))) void
begin_block(const Slot *leftovers, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e)
{
    if (!self)
        return;
    if (settings.turns)
        return count_block();
    Frame &frame = frame_at(*static_cast<Address *>(__builtin_frame_address(0)));
    frame.stack_pointer = Address(__builtin_dwarf_cfa());
    frame.block = CALLER;
    end_locals_if_left(frame.block, frame.stack_pointer);
    self->habits.in_block = 0;
    self->habits.registers = {a, b, c, d, e};
    self->progress.path += scrambled(Address(frame.block));
    if (leftovers)
        reach_head(frame, leftovers);
}
