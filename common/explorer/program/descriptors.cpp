// Pipes, eventfd and poll(). The kernel guards each such object with a lock. So here its whole
// state is one hidden variable, and every call is a read-modify-write that acquires and releases.
#include "program.hpp"

#include <cerrno>
#include <climits>
#include <cstring>
#include <deque>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace
{

enum End : uint8_t { READING = 1, WRITING = 2, BOTH = 3 };
constexpr uint64_t PIPE_CAPACITY = 65536, EVENTFD_CAPACITY = UINT64_MAX - 1;
constexpr int FIRST_DESCRIPTOR = 3, DESCRIPTORS_OF_A_THREAD = 60;

struct State {
    uint64_t held;               // an eventfd's count, or the bytes that are in a pipe
    uint32_t taken;              // the bytes that have been read from a pipe
    uint16_t pollers;            // a bit for each thread that is to be told of the next change
    uint8_t closed, nonblocking; // a bit for each end
};
static_assert(sizeof(State) == sizeof(Value));

struct Channel {
    bool is_pipe, is_semaphore;
    State first;
    std::string bytes = {}; // all that was ever written
};

// The numbers come from the thread that opens them, so that they do not depend on the schedule.
struct Descriptor {
    Channel *channel;
    End end;
};
std::array<std::array<Channel, DESCRIPTORS_OF_A_THREAD>, THREADS> channels;
std::array<std::vector<Descriptor>, THREADS> descriptors;
std::array<Value, THREADS> rings_heard;

State state_in(Value value)
{
    State state;
    std::memcpy(&state, &value, sizeof state);
    return state;
}

Value value_of(State state)
{
    Value value;
    std::memcpy(&value, &state, sizeof state);
    return value;
}

int open_end(Code code, Channel *channel, End end)
{
    std::vector<Descriptor> &own = descriptors[self->number];
    if (own.size() + 1 >= DESCRIPTORS_OF_A_THREAD)
        refuse(code, "a thread may open at most 59 descriptors");
    note_individual(*self);
    own.push_back({channel, end});
    self->progress.effects++;
    return FIRST_DESCRIPTOR + self->number * DESCRIPTORS_OF_A_THREAD + int(own.size()) - 1;
}

Channel *add_channel(Channel channel)
{
    return &(channels[self->number][descriptors[self->number].size()] = std::move(channel));
}

std::optional<Descriptor> look_up(Code code, int number)
{
    if (number >= 0 && number < FIRST_DESCRIPTOR)
        refuse(code, "of the standard streams, only writing to the output and error is modelled");
    auto thread = size_t(number - FIRST_DESCRIPTOR) / DESCRIPTORS_OF_A_THREAD,
         index = size_t(number - FIRST_DESCRIPTOR) % DESCRIPTORS_OF_A_THREAD;
    if (thread >= THREADS || index >= descriptors[thread].size())
        return {};
    return descriptors[thread][index];
}

Cell &doorbell_of(int thread)
{
    return hidden_cell(Address(&rings_heard[thread]));
}

// What a call returns, with an error as a negative number; or nothing if it has to wait.
using Result = std::optional<int64_t>;

// `step` changes the state and returns the result. It is tried on many states, so it does no more.
// `move` then moves the bytes, before any other thread can see the new state.
template <typename Step, typename Move>
int64_t operate(Code code, const char *operation, Descriptor descriptor, Step step, Move move)
{
    auto apply = [&](State &state) -> Result {
        State before = state;
        Result result = state.closed & descriptor.end ? -EBADF : step(state);
        if (state.held != before.held || state.closed != before.closed)
            state.pollers = 0;
        return !result && state.nonblocking & descriptor.end ? -EAGAIN : result;
    };
    auto react = [&](Value old) {
        State state = state_in(old);
        return apply(state) ? Reaction{value_of(state)} : Reaction{{}, true};
    };
    settle_last_write();
    Cell &cell = hidden_cell(Address(descriptor.channel), value_of(descriptor.channel->first));
    State before = state_in(update_cell(code, cell, ACQ_REL, add_row({operation, code}), react));
    State after = before;
    int64_t result = apply(after).value_or(0);
    move(before, result);
    self->progress.effects += after.held != before.held || after.closed != before.closed ||
                              after.nonblocking != before.nonblocking;
    for (int thread = 0; thread < THREADS; thread++)
        if (before.pollers & ~after.pollers & 1 << thread)
            update_cell(code, doorbell_of(thread), RELAXED, NONE,
                        [](Value rings) { return Reaction{rings + 1}; });
    return result;
}

template <typename Step> int64_t operate(Code code, const char *operation, Descriptor on, Step step)
{
    return operate(code, operation, on, step, [](State, int64_t) {});
}

int64_t or_errno(int64_t result)
{
    if (result < 0)
        self->error_number = int(-result);
    return result < 0 ? -1 : result;
}

int64_t read_eventfd(Code code, Descriptor from, void *to)
{
    bool by_one = from.channel->is_semaphore;
    uint64_t count = 0;
    auto step = [&](State &state) -> Result {
        if (state.held == 0)
            return {};
        state.held = by_one ? state.held - 1 : 0;
        return sizeof count;
    };
    int64_t result = operate(code, "read an eventfd", from, step,
                             [&](State before, int64_t) { count = by_one ? 1 : before.held; });
    if (result > 0) {
        plain_access(code, to, sizeof count, true);
        std::memcpy(to, &count, sizeof count);
    }
    return result;
}

int64_t write_eventfd(Code code, Descriptor to, uint64_t count)
{
    return operate(code, "write an eventfd", to, [&](State &state) -> Result {
        if (count > EVENTFD_CAPACITY)
            return -EINVAL;
        if (count > EVENTFD_CAPACITY - state.held)
            return {};
        state.held += count;
        return sizeof count;
    });
}

int64_t read_pipe(Code code, Descriptor from, char *to, size_t room)
{
    uint32_t start = 0;
    auto step = [&](State &state) -> Result {
        if (state.held == 0 && room && !(state.closed & WRITING))
            return {};
        uint64_t size = std::min<uint64_t>(room, state.held);
        state.held -= size;
        state.taken += uint32_t(size);
        return size;
    };
    int64_t size = operate(code, "read a pipe", from, step,
                           [&](State before, int64_t) { start = before.taken; });
    if (size > 0) {
        plain_access(code, to, size_t(size), true);
        from.channel->bytes.copy(to, size_t(size), start);
    }
    return size;
}

// Up to PIPE_BUF bytes go in whole. More go in as there is room.
int64_t write_pipe(Code code, Descriptor to, const char *from, size_t size)
{
    size_t done = 0;
    auto step = [&](State &state) -> Result {
        if (state.closed & READING)
            return -EPIPE;
        uint64_t part = std::min<uint64_t>(size - done, PIPE_CAPACITY - state.held);
        if (part < (size <= PIPE_BUF ? size : 1))
            return {};
        state.held += part;
        return part;
    };
    auto move = [&](State, int64_t part) {
        to.channel->bytes.append(from + done, size_t(std::max<int64_t>(part, 0)));
    };
    while (done < size) {
        int64_t part = operate(code, "write a pipe", to, step, move);
        if (part == -EPIPE && !survives_broken_pipe())
            fail("crash", {self->last_row}, strsignal(SIGPIPE));
        if (part < 0)
            return done ? int64_t(done) : part;
        done += size_t(part);
    }
    return int64_t(done);
}

int64_t read_from(Code code, int number, void *to, size_t room)
{
    auto from = look_up(code, number);
    if (!from || !(from->end & READING))
        return -EBADF;
    if (from->channel->is_pipe)
        return read_pipe(code, *from, static_cast<char *>(to), room);
    return room < sizeof(uint64_t) ? -EINVAL : read_eventfd(code, *from, to);
}

int64_t readiness(Descriptor of, State state)
{
    bool is_pipe = of.channel->is_pipe;
    bool has_room =
        is_pipe ? state.held + PIPE_BUF <= PIPE_CAPACITY : state.held < EVENTFD_CAPACITY;
    return (of.end & READING && state.held ? POLLIN | POLLRDNORM : 0) |
           (of.end & WRITING && has_room ? POLLOUT | POLLWRNORM : 0) |
           (state.closed & WRITING ? POLLHUP : 0) | (state.closed & READING ? POLLERR : 0);
}

bool is_ready(Code code, pollfd &entry, bool will_wait)
{
    plain_access(code, &entry, offsetof(pollfd, revents), false);
    auto own_bit = uint16_t(will_wait << self->number);
    int64_t events = entry.fd < 0 ? 0 : -EBADF;
    if (auto descriptor = look_up(code, entry.fd))
        events = operate(code, "poll", *descriptor, [&](State &state) -> Result {
            int64_t ready = readiness(*descriptor, state) & (entry.events | POLLHUP | POLLERR);
            state.pollers |= ready ? 0 : own_bit;
            return ready;
        });
    plain_access(code, &entry.revents, sizeof entry.revents, true);
    entry.revents = short(events < 0 ? POLLNVAL : events);
    return entry.revents != 0;
}

int open_pipe(Code code, int *ends, int flags)
{
    if (flags & O_DIRECT)
        refuse(code, "a pipe of packets is not modelled");
    Channel *pipe =
        add_channel({true, false, {0, 0, 0, 0, uint8_t(flags & O_NONBLOCK ? BOTH : 0)}});
    plain_access(code, ends, 2 * sizeof *ends, true);
    ends[0] = open_end(code, pipe, READING);
    ends[1] = open_end(code, pipe, WRITING);
    return 0;
}

} // namespace

void begin_descriptors()
{
    for (auto &own : descriptors)
        own.clear();
    rings_heard = {};
}

MODEL(int, eventfd)(unsigned count, int flags)
{
    State first{count, 0, 0, 0, uint8_t(flags & EFD_NONBLOCK ? BOTH : 0)};
    return open_end(CALLER, add_channel({false, bool(flags & EFD_SEMAPHORE), first}), BOTH);
}

MODEL(ssize_t, write)(int number, const char *from, size_t size)
{
    plain_access(CALLER, from, size, false);
    if (number == STDOUT_FILENO || number == STDERR_FILENO)
        return print(CALLER, number == STDOUT_FILENO, from, size);
    auto to = look_up(CALLER, number);
    if (!to || !(to->end & WRITING))
        return or_errno(-EBADF);
    if (to->channel->is_pipe)
        return or_errno(write_pipe(CALLER, *to, from, size));
    uint64_t count;
    if (size < sizeof count)
        return or_errno(-EINVAL);
    std::memcpy(&count, from, sizeof count);
    return or_errno(write_eventfd(CALLER, *to, count));
}

MODEL(int, eventfd_write)(int number, uint64_t count)
{
    auto to = look_up(CALLER, number);
    return or_errno(to && to->end == BOTH ? write_eventfd(CALLER, *to, count) : -EBADF) < 0 ? -1
                                                                                            : 0;
}

MODEL(int, close)(int number)
{
    auto descriptor = look_up(CALLER, number);
    auto step = [&](State &state) -> Result {
        state.closed |= descriptor->end;
        return 0;
    };
    return int(or_errno(descriptor ? operate(CALLER, "close", *descriptor, step) : -EBADF));
}

MODEL(int, fcntl)(int number, int command, int flags)
{
    if (command == F_GETFD || command == F_SETFD)
        return 0;
    if (command != F_GETFL && command != F_SETFL)
        refuse(CALLER, "of fcntl(), only getting and setting the flags is modelled");
    auto descriptor = look_up(CALLER, number);
    auto step = [&](State &state) -> Result {
        End end = descriptor->end;
        if (command == F_GETFL) // the ends are numbered one above O_RDONLY, O_WRONLY and O_RDWR
            return (end - 1) | (state.nonblocking & end ? O_NONBLOCK : 0);
        state.nonblocking = uint8_t((state.nonblocking & ~end) | (flags & O_NONBLOCK ? end : 0));
        return 0;
    };
    return int(or_errno(descriptor ? operate(CALLER, "fcntl", *descriptor, step) : -EBADF));
}

// It leaves its bit in each object that is not ready, and whoever changes one rings its doorbell.
MODEL(int, poll)(pollfd *entries, nfds_t count, int milliseconds)
{
    for (bool is_late = false;;) {
        bool will_wait =
            milliseconds < 0 || (milliseconds > 0 && !is_late && !choose(CALLER, "times out", 2));
        int ready = 0;
        for (nfds_t i = 0; i < count; i++)
            ready += is_ready(CALLER, entries[i], will_wait);
        if (!ready && !will_wait && milliseconds > 0)
            after_timed_wait(CALLER, nullptr, ETIMEDOUT);
        if (ready || !will_wait)
            return ready;
        Value &heard = rings_heard[self->number];
        self->habits.has_deadline = milliseconds > 0;
        Value rung = update_cell(CALLER, doorbell_of(self->number), RELAXED,
                                 add_row({"sleep in poll", CALLER}), [&](Value rings) {
                                     return Reaction{{}, rings == heard};
                                 });
        self->habits.has_deadline = false;
        is_late = std::exchange(heard, rung) == rung;
    }
}

// clang-format off
MODEL(int, pipe)(int *ends) { return open_pipe(CALLER, ends, 0); }
MODEL(int, pipe2)(int *ends, int flags) { return open_pipe(CALLER, ends, flags); }
MODEL(ssize_t, read)(int number, void *to, size_t room) { return or_errno(read_from(CALLER, number, to, room)); }
MODEL(int, eventfd_read)(int number, uint64_t *count) { return or_errno(read_from(CALLER, number, count, sizeof *count)) < 0 ? -1 : 0; }
// clang-format on
