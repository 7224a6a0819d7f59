#include "sync.hpp"

#include <cerrno>
#include <cstring>
#include <pthread.h>

namespace
{

struct Object {
    int row;
    Cell &cell;
};

Object use(Code code, const char *operation, void *object, bool starts_with_number = false)
{
    await_turn();
    settle_last_write();
    int row = add_row({operation, code, Address(object)});
    check_access(code, Address(object), 1, false, true, row);
    return {row, hidden_cell(Address(object),
                             starts_with_number ? *static_cast<unsigned *>(object) : 0)};
}

// Adds `amount`, if `is_free` holds for what is there.
template <typename Test>
int take(Code code, Object object, int amount, Patience patience, Test is_free)
{
    React react = [&](Value old) {
        return is_free(old) ? Reaction{uint32_t(old) + uint32_t(amount)}
                            : Reaction{{}, patience == WAITS};
    };
    Manner manner = patience == WAITS ? USUAL : PEEKS;
    if (is_free(update_cell(code, object.cell, ACQUIRE, object.row, react, WHOLE, manner)))
        return 0;
    if (patience != WAITS)
        row_now({"does not get it", code});
    return patience == TRIES ? EBUSY : ETIMEDOUT;
}

void give(Code code, Object object, int amount)
{
    update_cell(code, object.cell, RELEASE, object.row,
                [&](Value old) { return Reaction{uint32_t(old) + uint32_t(amount)}; });
}

bool is_zero(Value value)
{
    return value == 0;
}

bool is_positive(Value value)
{
    return value != 0;
}

auto hold_on(const void *lock)
{
    return std::find_if(self->locks.rbegin(), self->locks.rend(),
                        [&](const Hold &hold) { return hold.lock == lock; });
}

bool holds(const void *lock)
{
    return hold_on(lock) != self->locks.rend();
}

bool let_go_of(const void *lock)
{
    auto held = hold_on(lock);
    if (held == self->locks.rend())
        return false;
    self->locks.erase(std::next(held).base());
    return true;
}

int kind_of(void *mutex)
{
    return static_cast<pthread_mutex_t *>(mutex)->__data.__kind & 3;
}

// The threads that sleep on a condition or a futex: a bit for each, and one that locks the queue.
class Queue
{
  public:
    Queue(Code code, Object object, bool orders) : code(code), object(object), orders(orders) {}

    void lock(Manner manner = USUAL)
    {
        React react = [](Value old) {
            return old & LOCKED ? Reaction{{}, true} : Reaction{old | LOCKED};
        };
        sleepers = unsigned(update_cell(code, object.cell, orders ? ACQUIRE : RELAXED, object.row,
                                        react, WHOLE, manner));
    }
    void unlock() { write_cell(code, object.cell, orders ? RELEASE : RELAXED, sleepers, NONE); }
    void enter() { sleepers |= 1U << self->number; }

    int sleep(Patience patience)
    {
        if (patience == TIMES_OUT) {
            if (!choose(code, "times out", 2)) {
                if (hears_bell(true))
                    return 0;
                row_now({"reaches its deadline", code});
            }
            lock();
            bool is_there = sleepers & 1U << self->number;
            sleepers &= ~(1U << self->number);
            unlock();
            if (is_there)
                return ETIMEDOUT;
        }
        hears_bell(false);
        return 0;
    }

    int wake(int most)
    {
        lock(PEEKS);
        std::array<int, THREADS> asleep{};
        int count = 0;
        for (int number = 0; number < THREADS; number++)
            if (sleepers & 1U << number)
                asleep[size_t(count++)] = number;
        int woken = std::min(count, most);
        for (int i = 0; i < woken; i++) {
            if (woken < count)
                std::swap(asleep[size_t(i)],
                          asleep[size_t(i) + size_t(choose(code, nullptr, count - i))]);
            sleepers &= ~(1U << asleep[size_t(i)]);
        }
        unlock();
        for (int i = 0; i < woken; i++)
            give(code, bell_of(asleep[size_t(i)], NONE), 1);
        self->progress.effects += woken;
        return woken;
    }

  private:
    static constexpr unsigned LOCKED = 1U << THREADS;
    Code code;
    Object object;
    bool orders;
    unsigned sleepers = 0;

    // In a run in line, a thread that is roused before its bell has rung has met its deadline.
    bool hears_bell(bool has_deadline)
    {
        Object bell = bell_of(self->number, add_row({"sleep on", code, object.cell.address}));
        self->habits.has_deadline = has_deadline;
        bool hears = take(code, bell, -1, WAITS, is_positive) == 0;
        self->habits.has_deadline = false;
        self->progress.effects += hears;
        return hears;
    }

    static Object bell_of(int number, int row)
    {
        return {row, hidden_cell(Address(&threads[number]))};
    }
};

constexpr int WRITER = 1 << 16;

} // namespace

int initialise(Code code, void *object, size_t size, unsigned number)
{
    plain_access(code, object, size, true);
    if (self->last_row != NONE)
        run.rows[size_t(self->last_row)] = {"initialise or destroy",
                                            code,
                                            Address(object),
                                            0,
                                            PLAIN,
                                            {},
                                            {},
                                            self->number,
                                            run.time++};
    std::memcpy(std::memset(object, 0, size), &number, sizeof number);
    return 0;
}

int lock_mutex(Code code, void *mutex, Patience patience)
{
    before_locking();
    Object object = use(code, "lock", mutex);
    if (static_cast<pthread_mutex_t *>(mutex)->__data.__kind == DESTROYED)
        fail("misuse", {object.row}, "the mutex has been destroyed");
    if (holds(mutex) && kind_of(mutex) == PTHREAD_MUTEX_ERRORCHECK)
        return patience == TRIES ? EBUSY : EDEADLK;
    bool nests = holds(mutex) && kind_of(mutex) == PTHREAD_MUTEX_RECURSIVE;
    int error = nests ? 0 : take(code, object, 1, patience, is_zero);
    if (!error)
        self->locks.push_back({mutex, self->progress.events});
    return error;
}

int unlock_mutex(Code code, void *mutex)
{
    Object object = use(code, "unlock", mutex);
    if (!let_go_of(mutex)) {
        if (kind_of(mutex) == PTHREAD_MUTEX_ERRORCHECK || kind_of(mutex) == PTHREAD_MUTEX_RECURSIVE)
            return EPERM;
        fail("bad-unlock", {object.row});
    }
    if (!holds(mutex))
        write_cell(code, object.cell, RELEASE, 0, object.row);
    return 0;
}

// A writer's hold is remembered by the address of the lock's second byte.
int lock_rwlock(Code code, void *lock, bool writes, Patience patience)
{
    before_locking();
    int error =
        take(code, use(code, writes ? "lock to write" : "lock to read", lock), writes ? WRITER : 1,
             patience, [&](Value old) { return old < (writes ? 1 : WRITER); });
    if (!error)
        self->locks.push_back({static_cast<char *>(lock) + writes, self->progress.events});
    return error;
}

int unlock_rwlock(Code code, void *lock)
{
    Object object = use(code, "unlock", lock);
    bool wrote = let_go_of(static_cast<char *>(lock) + 1);
    if (!wrote && !let_go_of(lock))
        fail("bad-unlock", {object.row});
    give(code, object, wrote ? -WRITER : -1);
    return 0;
}

int wait_for_semaphore(Code code, void *semaphore, Patience patience)
{
    int error = take(code, use(code, "wait for", semaphore, true), -1, patience, is_positive);
    self->progress.effects += !error;
    return error == EBUSY ? EAGAIN : error;
}

int post_semaphore(Code code, void *semaphore)
{
    give(code, use(code, "post", semaphore, true), 1);
    self->progress.effects++;
    return 0;
}

int wait_for_condition(Code code, void *condition, void *mutex, Patience patience)
{
    Queue queue(code, use(code, "wait for", condition), false);
    if (wakes_for_no_reason(code)) { // it takes no signal, so it need not enter the queue
        unlock_mutex(code, mutex);
        row_now({"spurious wake-up from", code, Address(condition)});
        return lock_mutex(code, mutex, WAITS);
    }
    queue.lock();
    queue.enter();
    queue.unlock();
    unlock_mutex(code, mutex);
    int error = queue.sleep(patience);
    lock_mutex(code, mutex, WAITS);
    return error;
}

int wake_condition(Code code, void *condition, bool all)
{
    Queue(code, use(code, all ? "broadcast" : "signal", condition), false).wake(all ? THREADS : 1);
    return 0;
}

// The kernel does not touch the word to wake its sleepers, so it may have been freed by then.
static Queue futex_queue(Code code, const char *operation, uint32_t *word)
{
    await_turn();
    return {code, {add_row({operation, code, Address(word)}), hidden_cell(Address(word))}, true};
}

int wait_on_futex(Code code, uint32_t *word, uint32_t expected, Patience patience)
{
    int row = add_row({"load", code, Address(word), sizeof *word, RELAXED});
    Cell &cell = atomic_cell(code, Address(word), sizeof *word, row);
    if (wakes_for_no_reason(code)) {
        if (read_cell(code, cell, RELAXED, row) != expected)
            drop_thread(); // it would not have slept
        row_now({"spurious wake-up from", code, Address(word)});
        return 0;
    }
    Queue queue = futex_queue(code, "futex wait", word);
    queue.lock();
    // The kernel has a full fence in front of this load, and promises nothing after it.
    Request load{{READ, SEQ_CST, SEQ_CST}};
    load.event.acquires_nothing = true;
    bool sleeps = read_cell(code, cell, row, load) == expected;
    if (sleeps)
        queue.enter();
    queue.unlock();
    return sleeps ? queue.sleep(patience) : EAGAIN;
}

int wake_futex(Code code, uint32_t *word, int most)
{
    return futex_queue(code, "futex wake", word).wake(most);
}

// Nothing can tell the order of arrival, unless the program asks who was last, or a thread might
// have belonged to another round. This is the idea of BAM (Kokologiannakis and Vafeiadis, NETYS
// 2021).
bool pass_barrier(Code code, void *barrier, bool tells_who_is_last)
{
    Object object = use(code, "arrive at", barrier);
    unsigned parties = *static_cast<unsigned *>(barrier);
    Manner manner = search.reductions.barriers && !run.is_in_line ? IN_ANY_ORDER : USUAL;
    int read = self->progress.events;
    Value before = update_cell(
        code, object.cell, ACQ_REL, object.row, [](Value old) { return Reaction{old + 1}; }, WHOLE,
        manner);
    self->progress.effects++;
    Value full = (before / parties + 1) * parties;
    if (manner == IN_ANY_ORDER &&
        (tells_who_is_last ||
         Value(search.graph().oldest_visible(self->events[size_t(read)])) < full - parties)) {
        search.reductions.barriers = false;
        begin_search_anew();
    }
    if (before + 1 != full)
        update_cell(
            code, object.cell, ACQUIRE, add_row({"wait at", code, Address(barrier)}),
            [&](Value now) {
                return Reaction{{}, now < full};
            },
            WHOLE, manner);
    return before + 1 == full;
}

enum Once { UNTOUCHED, RUNNING, DONE };

bool begin_once(Code code, void *flag)
{
    Object object = use(code, "once", flag);
    React react = [](Value old) {
        return old == UNTOUCHED ? Reaction{RUNNING} : Reaction{{}, old == RUNNING};
    };
    return update_cell(code, object.cell, ACQUIRE, object.row, react) != DONE;
}

void end_once(Code code, void *flag, bool is_done)
{
    write_cell(code, hidden_cell(Address(flag)), RELEASE, is_done ? DONE : UNTOUCHED, NONE);
    self->progress.effects++;
}

void run_once(Code code, void *flag, void (*function)())
{
    if (!begin_once(code, flag))
        return;
    try {
        function();
    } catch (...) {
        if (!settings.unwinds) // it is the program's exception, and the next caller tries again
            end_once(code, flag, false);
        throw;
    }
    end_once(code, flag, true);
}
