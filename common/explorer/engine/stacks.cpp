// The program's locals: which of them are shared, and when they die.
//
// Most accesses are to a thread's own locals, and the compiler announces only some of them. So each
// stack has a *watched* part, which covers all that another thread has touched in any run so far,
// and its atomic variables. Only there are unannounced accesses and returns recorded. When that
// part grows, the run starts again, since it may have passed over an access that now matters.
#include "run.hpp"

#include <cstring>

static Span all_stacks{UINTPTR_MAX, 0};

uint64_t era;

static Thread *owner_of(Address address)
{
    if (address - Address(self->stack) < STACK_SIZE)
        return self;
    if (address < all_stacks.start || address >= all_stacks.end)
        return nullptr;
    for (Thread &thread : threads)
        if (thread.stack && address - Address(thread.stack) < STACK_SIZE)
            return &thread;
    return nullptr;
}

void begin_stack()
{
    auto start = Address(self->stack);
    all_stacks = {std::min(all_stacks.start, start), std::max(all_stacks.end, start + STACK_SIZE)};
    self->dead_below = start + STACK_SIZE;
}

static void watch(Thread &owner, Address address, size_t size)
{
    Span &span = owner.watched;
    if (span.start <= address && address + size <= span.end)
        return;
    // It at least doubles, so that a walk along an array does not start again at each element.
    size_t width = span.end - span.start;
    if (width == 0)
        span = {address, address + size};
    if (address < span.start)
        span.start = std::max(std::min(address, span.start - width), Address(owner.stack));
    if (address + size > span.end)
        span.end =
            std::min(std::max(address + size, span.end + width), Address(owner.stack) + STACK_SIZE);
    era++;
    if (!settings.turns) // the complete search follows, and misses nothing
        run_again();
}

bool watch_if_local(Address address, size_t size)
{
    Thread *owner = settings.is_checked ? owner_of(address) : nullptr;
    if (owner)
        watch(*owner, address, size);
    return owner;
}

// The dead variable is named by the frame that has returned.
void fail_as_dead(int return_row, int access_row)
{
    if (return_row != NONE && access_row != NONE &&
        !std::strcmp(run.rows[size_t(return_row)].operation, "return")) {
        Row &access = run.rows[size_t(access_row)];
        const Row &returned = run.rows[size_t(return_row)];
        if (!access.owner || access.time > returned.time) {
            access.owner = returned.code;
            access.frame = returned.address - sizeof(Address);
            access.owning_thread = returned.thread;
        }
    }
    fail("dead-local", {return_row, access_row});
}

static void check_thread_local(Address address, int row)
{
    auto number = size_t((address - Address(threads[0].locals)) / SLOT_SIZE);
    if (number >= THREADS || &threads[number] == self)
        return;
    threads[number].lends_locals = true;
    if (threads[number].state == Thread::FINISHED)
        fail("dead-local", {threads[number].last_row, row});
}

void end_thread_locals(Code code)
{
    self->last_row = row_now({"end", code});
    if (self->lends_locals)
        overwrite(code, Address(self->locals), size_of_locals(), self->last_row, BY_RETURN);
}

bool is_private(Address address, size_t size)
{
    return address - Address(self->stack) < STACK_SIZE &&
           (address >= self->watched.end || address + size <= self->watched.start);
}

void check_stack_access(Address address, size_t size, bool writes, int row, bool is_by_model)
{
    check_thread_local(address, row);
    Thread *owner = owner_of(address);
    if (owner && !settings.is_checked)
        return check_for_leftovers(*owner, address, size, writes);
    // A model's own variables are below the program's frames too.
    bool may_be_dead = owner && address < owner->dead_below && !(owner == self && is_by_model);
    if (may_be_dead || (owner && owner != self))
        watch(*owner, address, std::min(size, Address(owner->stack) + STACK_SIZE - address));
    if (owner && owner != self)
        check_scope(*owner, address, row);
    if (auto return_row = may_be_dead ? latest_return(address) : std::nullopt)
        fail_as_dead(*return_row, row);
    if (owner && !may_be_dead)
        check_for_leftovers(*owner, address, size, writes);
}

Span watched_part(Address start, Address end)
{
    start = std::max(start, self->watched.start);
    return {start, std::max(start, std::min(end, self->watched.end))};
}

void begin_locals(Code code, Address address, size_t size)
{
    if (self->kin.eldest != NONE)
        note_individual(*self);
    end_locals_if_left(code, address);
    settle_last_write();
    auto [start, end] = watched_part(address, address + size);
    std::memset(memory_at(start), GARBAGE, end - start);
    mark_unset(start, end - start);
}

void end_locals(Code code, Address below, const char *operation)
{
    settle_last_write();
    auto [start, end] = watched_part(self->dead_below, below);
    self->dead_below = below;
    if (start < end)
        overwrite(code, start, end - start, row_now({operation, code, below, 1}), BY_RETURN);
}

void enter_function(Code caller, Address stack_pointer)
{
    // The frames of the engine and of libraries have no checks, and may lend their variables too.
    if (self && Address(caller) - program_constants.start >=
                    program_constants.end - program_constants.start)
        self->dead_below = std::min(self->dead_below, stack_pointer);
}
