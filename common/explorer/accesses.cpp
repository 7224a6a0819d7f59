// Records every access to memory, and finds data races among them by happens-before.
#include "explorer/run.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace explorer
{

constexpr size_t MOST_EVENTS = 60000;

struct Access {
    uint32_t time;
    uint8_t thread, bytes; // a bit for each byte of the word
    bool writes, atomic;
};

// For each 8-byte word, the latest access of each kind by each thread.
static std::unordered_map<Address, std::vector<Access>> words;
static std::vector<std::vector<Access> *> touched;
// What global and thread-local variables held, so that every run starts from the same state.
static std::vector<std::pair<Address, std::string>> overwritten;
static bool write_is_pending;

static char *memory(Address address)
{
    return reinterpret_cast<char *>(address); // NOLINT(*-int-to-ptr)
}

void reset_accesses()
{
    for (auto *word : touched)
        word->clear();
    touched.clear();
    for (; !overwritten.empty(); overwritten.pop_back()) {
        const auto &[address, bytes] = overwritten.back();
        bytes.copy(memory(address), bytes.size());
    }
    write_is_pending = false;
}

Value peek(Address address, size_t size)
{
    Value value = 0;
    std::memcpy(&value, memory(address), std::min(size, sizeof value));
    return value;
}

// A plain write is announced before it is made, so its value is collected at the next event.
void settle_last_write()
{
    if (!write_is_pending)
        return;
    write_is_pending = false;
    Event &event = run.events.back();
    event.value = peek(event.address, event.size);
    event.shape = Event::WRITE;
}

Event &record(const Event &event)
{
    settle_last_write();
    if (run.events.size() == MOST_EVENTS)
        fail(Finding::LIVELOCK, "Endless loop: the code has made " + std::to_string(MOST_EVENTS) +
                                    " accesses to memory and does not finish.");
    run.events.push_back(event);
    run.knows[run.current].clock[run.current] = uint32_t(run.events.size());
    return run.events.back();
}

[[noreturn]] static void fail_as_race(size_t earlier, size_t later)
{
    run.culprits = {earlier, later};
    bool frees = std::strcmp(run.events[later].operation, "free") == 0;
    std::string message = std::string(frees ? "Freed too early" : "Data race") +
                          ": nothing orders " + describe(earlier) + " before " + describe(later) +
                          ".";
    const Block *block = block_at(run.events[later].address);
    if (!frees && block && block->previous_free && earlier > block->previous_free) {
        run.culprits.push_back(block->previous_free);
        message += " That address was freed and then used again, so this may be a use after free.";
    }
    fail(Finding::RACE, message);
}

static void check_word(std::vector<Access> &word, const Access &now)
{
    if (word.empty())
        touched.push_back(&word);
    Access *same_kind = nullptr;
    const Access *racing = nullptr;
    for (Access &past : word) {
        bool conflicts =
            past.bytes & now.bytes && (past.writes || now.writes) && !(past.atomic && now.atomic);
        // Of several, the latest: the write that filled a node says more than its allocation.
        if (conflicts && past.time >= run.knows[now.thread].clock[past.thread] &&
            (!racing || past.time > racing->time))
            racing = &past;
        if (past.thread == now.thread && past.bytes == now.bytes && past.writes == now.writes &&
            past.atomic == now.atomic)
            same_kind = &past;
    }
    if (racing)
        fail_as_race(racing->time, now.time);
    if (same_kind)
        *same_kind = now;
    else
        word.push_back(now);
}

void check_access(bool writes)
{
    const Event &event = run.events.back();
    Address first = event.address, end = first + event.size;
    for (Address word = first / 8 * 8; word < end; word += 8) {
        unsigned from = std::max(first, word) - word, to = std::min(end, word + 8) - word;
        check_word(words[word], {uint32_t(run.events.size() - 1), uint8_t(run.current),
                                 uint8_t((1U << to) - (1U << from)), writes, event.order != PLAIN});
    }
    if (writes && outlives_run(first))
        overwritten.emplace_back(first, std::string(memory(first), event.size));
}

void plain_access(Code code, const void *place, size_t size, bool writes)
{
    if (size == 0)
        return;
    Event &event =
        record({run.current, code, writes ? "write" : "read", PLAIN, Address(place), size});
    check_address();
    if (!writes) {
        event.shape = Event::READ;
        event.value = peek(event.address, size);
    }
    check_access(writes);
    write_is_pending = writes;
}

uint64_t read(const uint64_t &place)
{
    Inside inside;
    plain_access(CALLER, &place, sizeof place, false);
    return place;
}

void write(uint64_t &place, uint64_t value)
{
    Inside inside;
    plain_access(CALLER, &place, sizeof place, true);
    place = value;
}

} // namespace explorer
