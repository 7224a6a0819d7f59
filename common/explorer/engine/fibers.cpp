// The program's threads, its globals and its thread-locals, all of which start afresh in each run.
#include "record.hpp"
#include "run.hpp"

#include <cstring>
#include <dlfcn.h>
#include <err.h>
#include <link.h>
#include <map>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

std::array<Thread, THREADS> threads;
Thread *self;
jmp_buf after_run;

static jmp_buf scheduler;
static Dl_info program;
static Address base, data;
static bool is_unwinding;
static std::string first_data, first_locals;
// A thread is its parent's nth child, whatever the order in which a run creates them.
static std::map<std::pair<int, int>, int> numbers_in_search, numbers_in_line;

namespace
{
struct Abandoned {
};
} // namespace

void end_run(Ending ending)
{
    run.ending = ending;
    if (self && _setjmp(self->context))
        throw Abandoned{};
    _longjmp(after_run, 1);
}

void fail(const char *finding, std::vector<int> culprits, std::string detail)
{
    run.finding = finding;
    run.culprits = std::move(culprits);
    run.detail = std::move(detail);
    end_run(Ending::FINDING);
}

void refuse(Code code, std::string why)
{
    note_refusal();
    run.code = code;
    run.detail = std::move(why);
    end_run(Ending::REFUSED);
}

Code latest_block()
{
    return self->frames.empty() ? nullptr : self->frames.back().block;
}

char *reserve(int slot, size_t size)
{
    void *room = mmap(memory_at(0x6e0000000000 + Address(slot) * SLOT_SIZE), size,
                      PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        err(2, "no room for the program's memory");
    return static_cast<char *>(room);
}

static void on_crash(int signal)
{
    if (!self)
        _exit(3);
    fail("crash", {self->last_row, row_now({"crash", latest_block()})}, strsignal(signal));
}

static int note_segments(dl_phdr_info *object, size_t, void *)
{
    for (int i = 0; object->dlpi_addr == base && i < object->dlpi_phnum; i++) {
        const auto &segment = object->dlpi_phdr[i];
        const char *start = memory_at(base + segment.p_vaddr);
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W) {
            data = Address(start);
            first_data.assign(start, segment.p_memsz);
        } else if (segment.p_type == PT_TLS) {
            first_locals.assign(start, segment.p_filesz).resize(segment.p_memsz);
        }
    }
    return 0;
}

void note_program(Code inside)
{
    if (!program.dli_fbase) // its constructors say it again in each run
        dladdr(inside, &program);
}

void adopt_program()
{
    base = Address(program.dli_fbase);
    dl_iterate_phdr(note_segments, nullptr);
    program_constants = {base, data};
}

const char *program_path()
{
    return program.dli_fname;
}

void catch_crashes()
{
    static std::array<char, 1 << 17> room; // the crash may be a stack that has overflowed
    stack_t stack{room.data(), 0, room.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_handler = on_crash;
    action.sa_flags = SA_ONSTACK | SA_NODEFER;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP})
        sigaction(signal, &action, nullptr);
}

Address program_base()
{
    return base;
}

std::pair<Address, size_t> program_data()
{
    return {data, first_data.size()};
}

size_t size_of_locals()
{
    return first_locals.size();
}

// swapcontext() makes a system call, so it only starts a fiber. All later switches are jumps.
void suspend()
{
    settle_last_write();
    if (!_setjmp(self->context))
        _longjmp(scheduler, 1);
    if (is_unwinding)
        throw Abandoned{};
}

static ThreadExit run_body()
{
    try {
        return {self->body(self->argument), nullptr};
    } catch (const ThreadExit &exit) {
        return exit;
    }
}

static void be_a_thread()
{
    _setjmp(self->beginning);
    self->has_begun = true;
    begin_stack();
    begin_dependencies();
    try {
        auto [result, code] = run_body();
        finish_thread(result, code);
    } catch (const Abandoned &) {
        self->state = Thread::FINISHED;
    }
    _longjmp(scheduler, 1);
}

static void start_fiber()
{
    char *stack = self->stack = reserve(self->number, STACK_SIZE);
    if (mprotect(stack, 1 << 16, PROT_NONE) < 0)
        err(2, "no room for a thread's stack");
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stack, 0, STACK_SIZE};
    makecontext(&context, be_a_thread, 0);
    setcontext(&context);
}

void resume(Thread &thread)
{
    self = &thread;
    if (_setjmp(scheduler)) {
        self = nullptr;
        return;
    }
    if (!self->stack)
        start_fiber();
    _longjmp(self->has_begun ? self->context : self->beginning, 1);
}

// The first thread goes last, since the others use what is on its stack.
void unwind_threads()
{
    is_unwinding = true;
    for (auto thread = threads.rbegin(); thread != threads.rend(); ++thread)
        if (thread->state != Thread::ABSENT && thread->state != Thread::FINISHED &&
            thread->has_begun)
            resume(*thread);
    is_unwinding = false;
}

static void prepare(Thread &thread, void *(*body)(void *), void *argument, int creation)
{
    thread.state = Thread::READY;
    thread.body = body;
    thread.argument = argument;
    thread.creation = creation;
    thread.request = {{START}};
    thread.children = thread.error_number = 0;
    thread.quiet_rounds = 0;
    thread.history =
        mixed(mixed(era * THREADS + uint64_t(thread.number), Address(body)),
              settings.is_scenario ? 0 : Address(argument)); // a scenario's moves about
    thread.habits = {};
    thread.kin = {};
    thread.out_of_scope.clear();
    thread.is_joinable = true;
    thread.has_begun = thread.fails_weakly = thread.lends_locals = false;
    thread.joins = thread.last_row = thread.tired_at = thread.effects_at_weak_failure = NONE;
    thread.seed = unsigned(thread.number) + 1;
    thread.frames.clear();
    thread.locks.clear();
    thread.specifics.clear();
    thread.thread_locals.clear();
    if (!thread.locals)
        thread.locals = reserve(THREADS + thread.number, first_locals.size() + 1);
    first_locals.copy(thread.locals, first_locals.size());
}

void begin_threads(bool renumber)
{
    if (renumber)
        numbers_in_line.clear();
    first_data.copy(memory_at(data), first_data.size());
    for (int number = 0; number < THREADS; number++) {
        Thread &thread = threads[number];
        thread.number = number;
        thread.state = Thread::ABSENT;
        thread.progress = {};
        thread.changes_until = 0;
        thread.events.clear();
    }
    self = nullptr;
    prepare(threads[0], settings.main, nullptr, NONE);
}

Thread &create_thread(Code code, void *(*body)(void *), void *argument)
{
    Request request{{CREATE}};
    request.event.code = code;
    int row = add_row({"create", code});
    int creation = perform(request, row);
    auto identity = std::pair(self->number, self->children++);
    auto &numbers = run.is_in_line ? numbers_in_line : numbers_in_search;
    int number = numbers.emplace(identity, int(numbers.size()) + 1).first->second;
    if (number >= settings.threads)
        refuse(code,
               "a program may start at most " + std::to_string(settings.threads - 1) + " threads");
    if (row != NONE)
        run.rows[size_t(row)].written = Value(number);
    self->progress.effects++;
    prepare(threads[number], body, argument, creation);
    look_for_twin(threads[number]);
    return threads[number];
}

void *join_thread(Code code, int number)
{
    self->joins = number;
    Request request{{JOIN}};
    request.event.code = code;
    perform(request, add_row({"join", code, 0, 0, PLAIN, Value(number)}));
    self->progress.effects++;
    note_join(threads[number]);
    tell_thread(Address(threads[number].result));
    return threads[number].result;
}

void finish_thread(void *result, Code code)
{
    destroy_thread_locals();
    destroy_specifics();
    if (code) // it has not returned from its functions
        end_locals(code, Address(self->stack) + STACK_SIZE, "return");
    self->result = result;
    end_thread_locals(code ? code : Code(memory_at(Address(self->body) + 1)));
    Request request{{END}};
    request.event.code = code;
    int row = self->last_row;
    perform(request, NONE);
    self->last_row = row;
    self->state = Thread::FINISHED;
    suspend();
}

// The other threads might have got any distance before the exit, so they are let run on.
void exit_program(int status, Code code)
{
    if (status != 0)
        fail("exit-status", {row_now({"exit", code})}, std::to_string(status));
    end_blocks();
    run.exited = true;
    self->state = Thread::WAITING;
    self->request = {{END}};
    self->request.event.code = code;
    self->stack_in_use = Address(__builtin_frame_address(0));
    for (;;)
        suspend();
}

// The program is a shared object, and so asks where each of its thread-local variables is.
MODEL(void *, __tls_get_addr)(const size_t *module_and_offset)
{
    note_individual(*self);
    return self->locals + module_and_offset[1];
}

MODEL(int *, __errno_location)()
{
    note_individual(*self);
    return &self->error_number;
}
