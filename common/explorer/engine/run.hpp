// One run of the program. Its threads are fibers, so only one runs at a time and nothing is locked.
//
// The program is a shared object that is compiled for ThreadSanitizer, and this engine takes that
// sanitizer's place. Each run starts the program afresh. In the complete search, a run leads it
// through the events that the graph has, and then adds more. In a bounded one, the threads take
// turns, and the graph is built from nothing.
#pragma once

#include "search.hpp"

#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <ctime>
#include <string>
#include <utility>

#define CALLER __builtin_return_address(0)
// The program's calls of `name` come here. The course tool finds these in the sources.
#define MODEL(Returned, name) extern "C" Returned __wrap_##name

class Schedule;

// One line of the table. They are kept only in the run that is shown.
struct Row {
    const char *operation;
    Code code;
    Address address = 0;
    size_t size = 0;
    Order order = PLAIN;
    std::optional<Value> read = {}, written = {};
    int thread = 0, time = NONE; // NONE until it has been performed
    int event = NONE, write_event = NONE;
    int missed = 0;       // stores that had been made, and come after the one read or written
    Code owner = nullptr; // for an address on a stack: some code of its function, and its frame
    Address frame = 0;
    int owning_thread = 0;
    bool is_volatile = false;
};

struct Span {
    Address start = 0, end = 0;
};

// Sums over all that a thread has done, so that two of them tell what it did in between.
struct Progress {
    uint64_t path = 0, values = 0, plain_values = 0;
    uint64_t memory = 0; // returns to what it was when plain writes are undone
    int effects = 0, events = 0, stores = 0;
    int plain_changes = 0; // effects that nobody can see if they are undone before the next store
    uint64_t atomics = 0;  // as `memory`, for its atomic stores
    int atomic_changes = 0;
    int lasting_effects() const { return effects - plain_changes; }
};

using States = std::vector<std::pair<uint64_t, Progress>>; // digests of a thread's latest

struct Hold {
    const void *lock;
    int since; // the thread's count of events
};

// A variable in a frame. A list of them ends with a size of 0.
struct Slot {
    int32_t offset, size;
};

struct Loop {
    Code head;
    const Slot *leftovers;
    Progress at_head;
    std::array<uint64_t, 2> rounds{}; // digests of the last two
    int repeats = 0, count = 0;
    States states = {};
};

struct Frame {
    Address pointer;
    Code returns_to, block;
    std::vector<Loop> loops = {};
    Address stack_pointer = 0;
};

// A variable of a block that its thread is not in, though it is in that function.
struct OutOfScope {
    Span span;
    Address function;
    Code code; // where the thread is
    const char *ending;
    int row;
};

struct Thread {
    // DROPPED: the search follows it no further, and the execution does not count.
    enum State { ABSENT, READY, WAITING, SPINNING, DROPPED, FINISHED } state = ABSENT;
    int number = 0, children = 0, creation = NONE, joins = NONE;
    void *(*body)(void *) = nullptr;
    void *argument = nullptr, *result = nullptr;
    Request request;
    std::vector<int> events; // in the graph, and perhaps not performed yet in this run
    Progress progress;       // its `events` are those that have been
    int last_row = NONE;
    int changes_until = 0; // it creates, joins or ends before it has had so many events
    uint64_t history = 0;  // a digest of all that it has been told, which decides all that it does
    bool has_shared_since_load = false; // by a plain access that another thread might race with

    std::vector<Frame> frames;
    // While its count of events is `tired_at`, it is at the head of a loop that keeps repeating.
    int tired_at = NONE, round_began = 0, earlier_round_began = 0, repeats = 0;
    bool same_state = false, is_joinable = true, has_begun = false, fails_weakly = false;
    Code loop = nullptr;
    int effects_at_weak_failure = NONE;
    int weak_failure = NONE; // its CHOICE, by its place
    unsigned quiet_rounds = 0;
    struct Habits {
        Code long_loop;          // that it is in, or was in last
        Code loop_with_lock;     // that has held one from one round to the next
        States before_locking;   // since then
        States at_spurious_wake; // which it has once at most
        uint64_t published;      // progress.memory at its latest store
        uint64_t in_block;       // a digest of its events since its latest basic block began
        std::array<uint64_t, 5> registers; // those that a call preserves, at that beginning
        uint64_t state;   // a digest of where it stands, in a run that follows a schedule
        int undone_since; // if it is tired, and has undone all that it did from this event on
        // Its count of events when it was last at the head of a loop, and when it last entered one.
        int latest_head, latest_entry;
        bool has_deadline; // in its present wait
    } habits{};

    struct Kin {                         // see complete_twins.cpp
        int elder = NONE, eldest = NONE; // among its twins, if it has any
        int latest_child = NONE;
        bool is_individual = false; // it has done something that a twin would do differently
        int individual_at = NONE;   // the latest epoch in which it did
        unsigned twins_to_join = 0; // a bit for each, once it has joined one of them
        std::vector<int> uneven;    // its epochs that are ordered with some twins and not with all
        void *result = nullptr;     // in the eldest: that of the first to be joined
    } kin;

    std::vector<Hold> locks; // once for each time that it holds one
    std::vector<void *> specifics;
    std::vector<std::pair<void (*)(void *), void *>> thread_locals; // C++'s, with destructors
    char *locals = nullptr;
    bool lends_locals = false; // another thread has used one of those
    int error_number = 0;
    unsigned seed = 1;
    char *stack = nullptr;
    Span watched;                         // of its stack, in all runs: see stacks.cpp
    Address dead_below = 0;               // no variable whose address was taken is alive there
    std::vector<OutOfScope> out_of_scope; // at its latest event
    Address stack_in_use = 0;             // from here on, once it has called exit()
    jmp_buf context, beginning;
};

enum class Ending { COMPLETE, REDUNDANT, FINDING, REFUSED, OUT_OF_TIME };

struct Run {
    Ending ending;
    std::string finding, detail; // docs/explorer.md lists the findings
    std::vector<int> culprits;   // rows
    Code code;                   // of a refusal
    bool is_ruled_out;           // by an assumption of the program's
    bool voids_search;           // it must begin anew, with what this run has learnt
    bool is_void;                // it must be run again, with what it has learnt
    int retry;                   // a second look, which must be judged first
    bool follows_route, has_twins;
    bool exited, has_registered, refuses_allocations;
    bool lost_race, freed; // in a thread other than the first
    int operations_of_first, blocks_made;
    // In line: it follows a schedule or is a sample, so its graph only ever grows at the end.
    bool is_in_line, is_sample;
    Code suspect; // a loop that was cut short, and perhaps nothing ends
    std::string output;
    std::vector<Row> rows;
    int time;
    long number;
};

struct Settings {
    void *(*main)(void *) = nullptr;
    int rounds = 3, threads = THREADS, jobs = 1;
    bool orders_output = false, keeps_rows = false, reuses_addresses = false;
    bool tries_weak_failures = true, volatile_is_atomic = false;
    bool is_scenario = false;  // it has no spurious wake-ups and no samples, and must be short
    bool is_checked = false;   // the program's assembly has the checks of checks.cpp
    bool unwinds = false;      // a run that is abandoned, for the sake of destructors on its stacks
    Schedule *turns = nullptr; // if the threads take turns
    bool never_waits = false;  // then: a thread must finish though all the others are stopped
};

extern Run run;
extern Settings settings;
extern std::array<Thread, THREADS> threads;
extern Thread *self;
extern volatile sig_atomic_t time_is_up;

// fibers.cpp
constexpr size_t STACK_SIZE = 8 << 20, SLOT_SIZE = size_t{1} << 32;
void note_program(Code inside);
void adopt_program(); // once it is loaded, and before it runs
const char *program_path();
void catch_crashes();
Address program_base();
std::pair<Address, size_t> program_data();
size_t size_of_locals();
Code latest_block(); // of the running thread
// Asks for the same address in every process, since a program may hash one and still be replayed.
char *reserve(int slot, size_t size);
void begin_threads(bool renumber);
Thread &create_thread(Code code, void *(*body)(void *), void *argument);
void resume(Thread &thread);
void suspend();
void unwind_threads();
void *join_thread(Code code, int number);
void finish_thread(void *result, Code code);
[[noreturn]] void exit_program(int status, Code code);
[[noreturn]] void end_run(Ending ending);
[[noreturn]] void fail(const char *finding, std::vector<int> culprits, std::string detail = "");
[[noreturn]] void refuse(Code code, std::string why);
extern jmp_buf after_run;
struct ThreadExit { // thrown by pthread_exit() in C++
    void *result;
    Code code;
};

// scheduler.cpp
void run_program(const std::string *schedule);
[[noreturn]] void run_again(); // from its start, with the choices that it has made
[[noreturn]] void begin_search_anew();
void learn_that_load_waits(); // the running thread's latest, perhaps with the store that it led to
inline void tell_thread(Value news)
{
    self->history = mixed(self->history, news);
}
int perform(const Request &request, int row); // returns its event, once it has had its turn
bool was_performed(int event);
bool has_steps_to_repeat(const Thread &thread); // in the graph, or in the schedule
const Clock &known_to(const Thread &thread);
bool can_go_on(const Thread &thread);
const Request &completed_request(Thread &thread);
// For a run in line. A step is an event, or the two of a read-modify-write. False if it cannot be.
bool take_step(Thread &thread, size_t choice);
bool can_look_again(const Thread &thread); // it waits or spins, and a step would rouse it

// loops.cpp
const Frame *
calling_frame(); // the innermost of the program's, from inside one of the engine's calls
uint64_t digest_at_call();
void before_locking();
bool wakes_for_no_reason(Code code);
[[noreturn]] void spin_for_ever(Code loop);
[[noreturn]] void drop_thread();

// leftovers.cpp
constexpr int LEFTOVER = 0xd7; // what is in a dead variable
void clear_leftovers(Address frame, const Slot *slots);
void check_for_leftovers(const Thread &owner, Address address, size_t size, bool writes);

// complete_retries.cpp
void after_look(int head_reached_at); // a load or a failed CAS, which is the thread's latest event
bool judge_retry(int look);           // returns false if nothing can come of this graph
void route_at_request();
void route_at_head(const Frame &frame);
void route_at_return(Code to);
void route_at_news(); // before a plain read of what another thread might write

// complete_twins.cpp
void look_for_twin(Thread &child);
int first_store_of(const Thread &thread); // or its END, or NONE so far
bool waits_for_twin(const Thread &thread);
void note_individual(Thread &thread); // it is given a number or an address of its own
void note_join(Thread &joined);
void note_event_between_joins(Kind kind);
void note_conflict(int thread, int epoch); // of the running thread's access with an earlier one
void require_twins_to_have_started();
void require_twins_to_have_ended();

// own_flags.cpp
void note_sharing(Address address);
bool keeps_to_own_flags(const Thread &tired);

// samples.cpp
std::string run_sample(); // returns its schedule
[[noreturn]] void take_sample();

// livelock.cpp
[[noreturn]] void look_for_a_way_out();

// complete_workers.cpp
// As fork(). The child dies with its parent, which as a sibling is the caller's parent.
pid_t fork_helper(bool as_sibling);

// bounded_turns.cpp
[[noreturn]] void take_turns();
void await_turn(); // before each operation that another thread could notice
void yield_turn(Code code);
void perform_in_turn(int row);
void count_block();

// membarrier.cpp
void compiler_fence(Code code);
int membarrier(Code code, int command);

// stuck.cpp
Thread *judge_standstill();          // returns a tired thread that is to go on, or ends the run
void stop_spinning();                // returns only in a run in line
bool has_news(const Thread &thread); // it waits or spins, and has missed a store
[[noreturn]] void fail_as_stuck(const char *finding);

// schedule.cpp
constexpr std::string_view DIGITS = "0123456789ABCDEF";
std::string schedule_of_run();
std::string step_as_text(char thread, const Event &event, int choice);
std::string abridged(const std::string &schedule);
std::string unabridged(const std::string &schedule);

// memory.cpp
// Who makes a plain access. BY_VOLATILE is the program too, and BY_RETURN ends a frame's life.
enum Maker { BY_MODEL, BY_PROGRAM, BY_VOLATILE, BY_RETURN };
void begin_memory();
void plain_access(Code code, const void *place, size_t size, bool writes, Maker by = BY_MODEL);
void settle_last_write();
void overwrite(Code code, Address address, size_t size, int row, Maker by = BY_MODEL);
void mark_unset(Address address, size_t size);
std::optional<int> latest_return(Address address); // its row
void check_access(Code code, Address address, size_t size, bool writes, bool atomic, int row,
                  Maker by = BY_PROGRAM);

// cells.cpp
// An atomic variable from one plain write to the next, or the hidden state of a lock or the like.
struct Cell {
    Location location;
    Address address;
    size_t size; // 0 if it is hidden
    Value initial;
    int newest = NONE, next = NONE;
    bool is_unset = false; // its first value is garbage
    unsigned users = 0;    // a bit for each thread
};
void begin_cells();
// A plain access finds the newest values there, and after a write the cells are no more.
void hand_cells_to_memory(Code code, Address address, size_t size, bool writes);
void forget_cells(Code code, Address address, size_t size);
Cell &atomic_cell(Code code, Address address, size_t size, int row, bool only_writes = false);
Cell &hidden_cell(Address address, Value initial = 0);
void write_cells_back();
Address address_of(Location location); // in a run that is not in line
int newest_store(Location location);   // in a run in line
uint64_t digest_of_cells();

// hooks.cpp
void thread_fence(Code code, Order order);
void finish_volatile_store();

// checks.cpp
// What the compiler has announced, and the program's next instructions may do.
struct Announced {
    Span read, written;
    Span next_load; // it may overlap this: for a bit-field, gcc may load its neighbours too
    Address volatile_store;
};
extern Announced announced;
extern Span program_constants; // and its code

// dependencies.cpp
void begin_dependencies(); // of a thread
void depend_on_load(Address address, const Event &load);
void depend_on_plain_read(Address address, Address value);
bool follows_by_dependency(Address address, bool writes, int thread, int epoch);

// stacks.cpp
extern uint64_t era; // a thread's history leaves out what is not watched, and so holds for one era
void begin_stack();
void enter_function(Code caller, Address stack_pointer);
void begin_locals(Code code, Address address, size_t size);
void end_locals(Code code, Address below, const char *operation);
// By an exception, a longjmp() or the end of a variable-length array's block.
inline void end_locals_if_left(Code code, Address stack_pointer)
{
    if (self->dead_below < stack_pointer)
        end_locals(code, stack_pointer, "end of block");
}
void end_thread_locals(Code code);
Span watched_part(Address start, Address end);
bool watch_if_local(Address address, size_t size);
bool is_private(Address address, size_t size);
void check_stack_access(Address address, size_t size, bool writes, int row, bool is_by_model);
[[noreturn]] void fail_as_dead(int return_row, int access_row);

// scopes.cpp
void read_scopes(const std::string &path);
void end_blocks(); // that the running thread has left since its last event
void check_scope(const Thread &owner, Address address, int row);

// heap.cpp
struct Block {
    Address address;
    size_t size;
    int thread, epoch, row; // of its latest allocation
    int serial;             // of its first
    bool freed = false, mapped = false;
    int free_row = NONE, freed_by = 0;
    std::array<uint16_t, THREADS> used_at{}; // each thread's last epoch, or 0
    std::array<int, THREADS> used_in{};
};
void begin_heap();
void *allocate(Code code, size_t size, size_t alignment, int fill);
void deallocate(Code code, void *block);
Block *block_at(Address address);
void check_heap_access(Address address, size_t size, int row);
void check_for_leaks();
std::vector<Block *> all_blocks();

// operations.cpp
int add_row(Row row); // NONE if no rows are kept
int row_now(Row row);
Value read_cell(Code code, Cell &cell, int row, Request request);
inline Value read_cell(Code code, Cell &cell, Order order, int row)
{
    return read_cell(code, cell, row, {{READ, order, order}});
}
void write_cell(Code code, Cell &cell, Order order, Value value, int row, bool modifies = false);
enum Manner { USUAL, PEEKS, IN_ANY_ORDER }; // see Event's `peeks` and `is_fixed`
// Reads, and then writes, waits for ever or does neither, as `react` says. Returns what it read.
Value update_cell(Code code, Cell &cell, Order order, int row, const React &react,
                  Part part = WHOLE, Manner manner = USUAL);
void fence(Code code, Order order, int row);
int choose(Code code, const char *what, int choices);

// calls.cpp
void destroy_thread_locals();
void destroy_specifics();
void begin_calls();
pthread_t own_handle();
int create_with_handle(Code code, pthread_t *handle, void *(*body)(void *), void *argument);
void *join_by_handle(Code code, pthread_t handle);
int give_up_handle(Code code, const char *operation, pthread_t handle);

// libc.cpp and strings.cpp
constexpr int GARBAGE = 0xa5; // what is in new memory
int print(Code code, bool is_stdout, const char *text, size_t size);
const char *read_text(Code code, const char *text, size_t most = SIZE_MAX);
void access_for_format(Code code, const char *format, va_list arguments); // formats.cpp

// clock.cpp
void begin_clock();
int after_timed_wait(Code code, const timespec *deadline, int error); // returns the error
uint64_t digest_with_clock(Address from, Address to);                 // of a stack

template <typename T = char> T *memory_at(Address address)
{
    return reinterpret_cast<T *>(address); // NOLINT(*-int-to-ptr)
}
