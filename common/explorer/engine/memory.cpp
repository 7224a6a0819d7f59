// Plain accesses, which go to real memory, and the data races among all accesses.
#include "words.hpp"

namespace
{

// An access is in the *epoch* of its thread's next event, and happens before all that that does.
struct Access {
    uint16_t epoch;
    uint8_t thread, bytes; // a bit for each byte of the word
    bool writes, atomic, returns;
    int row, next;
};

constexpr size_t MOST_WORDS = 1 << 22;
constexpr int EPOCH_BITS = 11;
static_assert(MOST_EVENTS + 2 < 1 << EPOCH_BITS);

std::vector<Word> words(1 << 10); // a hash table, in which those of earlier runs count as empty
size_t words_used;
uint64_t run_number;
std::vector<Access> accesses;

// A plain write is announced before it is made, so its value is collected afterwards.
struct {
    Address address;
    size_t size;
    uint64_t before;
    int row;
    bool is_recorded;
    bool is_news; // to the thread, as what it reads from a pipe is
} pending;

uint64_t digest_of(Address address, size_t size)
{
    uint64_t digest = 0;
    for (size_t at = 0; at < size; at += 8)
        digest = scrambled(digest + uint64_t(peek(address + at, std::min<size_t>(8, size - at))));
    return digest;
}

// A store that this thread has read is over, so a local flag may die though its load was relaxed.
bool has_read(const Access &store)
{
    const Graph &graph = search.graph();
    return std::any_of(self->events.begin(), self->events.begin() + self->progress.events,
                       [&](int at) {
                           const Event *source = graph[at].kind == READ && graph[at].source != NONE
                                                     ? &graph[graph[at].source]
                                                     : nullptr;
                           return source && source->thread == store.thread &&
                                  (source->place == store.epoch ||
                                   (source->modifies && source->place == store.epoch + 1));
                       });
}

void check_word(Word &word, Access now)
{
    const Clock &known = known_to(*self);
    Access *same_kind = nullptr;
    for (int at = word.accesses; at != NONE; at = accesses[size_t(at)].next) {
        Access &past = accesses[size_t(at)];
        if (past.thread == now.thread) {
            if (past.bytes == now.bytes && past.writes == now.writes && past.atomic == now.atomic &&
                past.returns == now.returns)
                same_kind = &past;
        } else if (past.bytes & now.bytes && (past.writes || now.writes) &&
                   !(past.atomic && now.atomic)) {
            if (run.has_twins)
                note_conflict(past.thread, past.epoch);
            if (known.count[past.thread] > past.epoch ||
                follows_by_dependency(word.address, now.writes, past.thread, past.epoch))
                continue;
            if (now.returns && past.atomic && has_read(past)) {
                past.bytes &= uint8_t(~now.bytes);
                continue;
            }
            if (past.returns || now.returns)
                fail_as_dead(past.returns ? past.row : now.row, past.returns ? now.row : past.row);
            fail("race", {past.row, now.row});
        }
    }
    now.next = same_kind ? same_kind->next : word.accesses;
    if (same_kind) {
        *same_kind = now;
    } else {
        word.accesses = int(accesses.size());
        accesses.push_back(now);
    }
}

bool is_used_by_another(Address address)
{
    int at = word_at(address, nullptr).accesses;
    while (at != NONE && accesses[size_t(at)].thread == self->number)
        at = accesses[size_t(at)].next;
    return at != NONE;
}

} // namespace

Word &slot_for(Address address)
{
    for (size_t at = scrambled(address) >> 32;; at++)
        if (Word &word = words[at & (words.size() - 1)];
            word.run != run_number || word.address == address)
            return word;
}

Word &word_at(Address address, Code code)
{
    Word &word = slot_for(address / 8 * 8);
    if (word.run == run_number)
        return word;
    if (2 * words_used < words.size()) {
        words_used++;
        return word = {address / 8 * 8, run_number, NONE, NONE, {}, 0};
    }
    if (words_used >= MOST_WORDS)
        refuse(code, "a program may touch at most 32 MiB of memory");
    std::vector<Word> old(2 * words.size());
    old.swap(words);
    for (const Word &known : old)
        if (known.run == run_number)
            slot_for(known.address) = known;
    return word_at(address, code);
}

void begin_memory()
{
    run_number++;
    words_used = pending.size = 0;
    announced = {};
    accesses.clear();
    begin_cells();
}

void check_access(Code code, Address address, size_t size, bool writes, bool atomic, int row,
                  Maker by)
{
    if (address < 4096 || address >> ADDRESS_BITS)
        fail("bad-access", {row});
    check_heap_access(address, size, row);
    if (by != BY_RETURN)
        check_stack_access(address, size, writes && !atomic, row, by == BY_MODEL);
    auto epoch = uint16_t(self->progress.events);
    for (Address at = address / 8 * 8; at < address + size; at += 8) {
        uint8_t bytes = bytes_in(at, address, size);
        Word &word = word_at(at, code);
        check_word(word, {epoch, uint8_t(self->number), bytes, writes, atomic, by == BY_RETURN, row,
                          NONE});
        if (writes && !atomic) {
            word.is_set |= bytes;
            std::fill(word.written_by.data() + (std::max(address, at) - at),
                      word.written_by.data() + (std::min(address + size, at + 8) - at),
                      uint16_t(self->number << EPOCH_BITS | epoch));
        }
    }
}

void mark_unset(Address address, size_t size)
{
    for (Address at = address / 8 * 8; at < address + size; at += 8)
        word_at(at, nullptr).is_set &= uint8_t(~bytes_in(at, address, size));
}

std::optional<int> latest_return(Address address)
{
    std::optional<int> row;
    const Word &word = word_at(address, nullptr);
    for (int at = word.accesses; at != NONE; at = accesses[size_t(at)].next)
        if (const Access &past = accesses[size_t(at)];
            past.returns && past.bytes >> address % 8 & 1)
            row = std::max(row.value_or(NONE), past.row);
    return row;
}

void settle_last_write()
{
    announced.read = announced.written = announced.next_load = {};
    if (!pending.size)
        return;
    uint64_t now = digest_of(pending.address, pending.size);
    if (pending.is_news)
        tell_thread(now);
    if (pending.row != NONE && pending.size <= sizeof(Value))
        run.rows[size_t(pending.row)].written = peek(pending.address, pending.size);
    if (pending.address - Address(self->stack) >= STACK_SIZE) { // its stack is its state
        Progress &progress = self->progress;
        progress.effects += now != pending.before;
        progress.plain_changes += now != pending.before;
        progress.plain_values += scrambled(pending.address + now);
        progress.memory +=
            scrambled(pending.address + now) - scrambled(pending.address + pending.before);
    } else if (now != pending.before && pending.is_recorded &&
               is_used_by_another(pending.address)) {
        self->progress.effects++;
    }
    pending.size = 0;
}

void overwrite(Code code, Address address, size_t size, int row, Maker by)
{
    check_access(code, address, size, true, false, row, by);
    forget_cells(code, address, size);
}

void plain_access(Code code, const void *place, size_t size, bool writes, Maker by)
{
    if (!self || size == 0)
        return;
    // For `a = b` on structs, the compiler announces the write and then the read, and makes both.
    bool may_be_copy =
        !writes && size == pending.size && pending.before == digest_of(pending.address, size);
    if (!may_be_copy)
        settle_last_write();
    auto address = Address(place);
    int row = self->last_row = row_now({writes ? "write" : "read", code, address, size});
    if (row != NONE)
        run.rows[size_t(row)].is_volatile = by == BY_VOLATILE;
    // Should a private place turn out to be shared, the run starts again.
    bool is_shared =
        !is_private(address, size) || (!settings.is_checked && is_used_by_another(address));
    bool is_recorded = is_shared || !settings.is_checked;
    if (is_recorded)
        check_access(code, address, size, writes, false, row, by);
    else
        check_stack_access(address, size, writes, row, by == BY_MODEL);
    (writes ? announced.written : announced.read) = {address, address + size};
    announced.next_load = writes || by == BY_MODEL ? Span{} : Span{address, address + size};
    if (is_recorded)
        hand_cells_to_memory(code, address, size, writes);
    if (settings.volatile_is_atomic && !writes && size == sizeof(Address))
        depend_on_plain_read(address, Address(peek(address, size)));
    self->has_shared_since_load |= is_shared;
    if (is_shared && !writes) {
        tell_thread(digest_of(address, size));
        if (run.follows_route)
            route_at_news();
    }
    if (writes)
        pending = {address, size,        digest_of(address, size),
                   row,     is_recorded, by == BY_MODEL && !is_shared};
    else if (row != NONE && size <= sizeof(Value))
        run.rows[size_t(row)].read = peek(address, size);
}
