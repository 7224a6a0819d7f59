// Runs a small concurrent scenario over unchanged C source: first in every schedule within a bound,
// simplest first, and then in every execution that there is.
// docs/explorer.md says what it finds and what it does not model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace explorer
{

struct Plan {
    const char *story = ""; // the starting state and what each thread does, for the report
    int preemptions = 2;
    int delays = 1; // accesses that pass over a store, and weak CASes that fail for no reason
    // A thread must finish though the others are stopped wherever they happen to be.
    bool never_waits = false;
    // A scenario that never gets this far proves little, so it fails.
    bool must_retry = false, must_free = false;
    // It gets no complete search. docs/explorer.md lists these, each with its reason.
    bool bounded = false;
};

enum class Finding {
    NONE,
    INVARIANT,
    RACE,
    BAD_ACCESS,
    USE_AFTER_FREE,
    DOUBLE_FREE,
    LEAK,
    DEADLOCK,
    LIVELOCK,
    BLOCKING,
    UNSUPPORTED,
};

struct Result {
    Finding finding = Finding::NONE;
    // Of the failure, or of a replay. The message is that of verify(), or says why the scenario
    // could not be run. The record is the whole run, for the reporter.
    std::string message, record, schedule;
    int preemptions = 0, delays = 0; // in that schedule
    long schedules = 0, with_retry = 0, with_free = 0;
    long executions = 0;      // in the search that has no bound
    bool is_complete = false; // that search, but for...
    bool cut_loop = false;    // a loop that counts its tries, which it follows for three rounds
    bool is_exact = false;    // the schedule comes from it, and is in the form of ./lab explore
    int most_operations = 0;  // that thread 1 needed in any schedule
};

// A scenario builds its state, calls together(), checks the state and frees it. It must do the
// same whenever it is given the same schedule. A run may be unwound while its threads are
// running, so a destructor may call the code under test only if there are none.
//
// The search without a bound runs the operations in any order that their causes allow. So what a
// thread does must not depend on another thread's variables in the scenario, and a check must not
// assume that what ran earlier has been seen.
//
// The threads share the C++ heap, which the explorer does not follow. So a buffer that one of them
// gives to the code under test belongs on its stack.
using Scenario = std::function<void()>;

// Stops at the first failure. If that is within the bound, it has the fewest preemptions, and of
// those the fewest delays.
Result search(const Plan &plan, const Scenario &scenario);
Result replay(const Plan &plan, const std::string &schedule, const Scenario &scenario);

// ---- Inside a scenario ----

// Runs up to four functions as threads 1, 2, ... and returns when all have. Call it once.
void together(const std::vector<std::function<void()>> &threads);
void verify(bool holds, std::string_view otherwise);
void linger(); // a point at which the thread may be preempted

// For an order whose absence would take load buffering to show, which is not modelled. A thread
// that has loaded `flag` and then changes `data` must be ordered after what the writers of that
// value of `flag` had done to `data`. Both are atomic words, and there is one such rule at a time.
void require_handover(const uint64_t *flag, const uint64_t *data, const char *otherwise);

// The scenario's own code is not instrumented. These let the explorer see what it does to a node.
uint64_t read(const uint64_t &place);
void write(uint64_t &place, uint64_t value);
// While threads run, an atomic word's value is not in its memory. This is a relaxed load that is no
// step of a schedule.
uint64_t observe(const uint64_t &word);
// After together(): what the word held as the threads began, and each value that they gave it.
std::vector<uint64_t> history_of(const uint64_t &word);
void use_as_pair(void *pair); // 16 bytes, which the code uses both whole and in halves
void *allocate_zeroed(size_t size);
void release(void *block);
void refuse_allocations(bool refuse);

// Names for the table. `fields` names the 8-byte words in order; "tail@64" moves on to that offset.
void name(const void *object, const char *label, const char *fields = "");
// From now on, each new block that gets no name holds `per_block` nodes: A, B, C.
void begin_nodes(const char *fields, size_t per_block = 1);
void name_the_rest(const char *label); // for earlier blocks that got no name
void show_as(const char *field, std::string (*format)(uint64_t value));
std::string name_of(const void *object); // for verify(): a mark, which the reporter fills in

} // namespace explorer
