// Atomic variables, and the hidden state of locks and the like.
//
// The value of an atomic variable is in the graph. Real memory is brought up to date only when the
// program looks at it in the plain way, which it may do only after all of its stores.
#include "words.hpp"

namespace
{

std::vector<Cell> cells;

void write_back(const Cell &cell)
{
    if (cell.newest != NONE)
        std::memcpy(memory_at(cell.address), &search.graph()[cell.newest].value, cell.size);
}

bool overlaps(const Cell &cell, Address address, size_t size)
{
    return cell.address < address + size && address < cell.address + std::max<size_t>(cell.size, 1);
}

// A cell is listed under its first word, and one of 16 bytes is aligned to 16.
template <typename Visit> void for_cells_in(Code code, Address address, size_t size, Visit keeps)
{
    for (Address at = address / 16 * 16; at < address + size; at += 8) {
        for (int *link = &word_at(at, code).cells; *link != NONE;) {
            Cell &cell = cells[size_t(*link)];
            if (!overlaps(cell, address, size) || keeps(cell))
                link = &cell.next;
            else
                *link = cell.next;
        }
    }
}

// A library may have written it unseen, but then it is hardly still garbage.
bool is_unset(const Word &word, Address address, size_t size)
{
    const char *start = memory_at(address);
    return !(word.is_set & bytes_in(word.address, address, size)) &&
           std::count(start, start + size, char(GARBAGE)) == ptrdiff_t(size);
}

Cell &add_cell(Word &word, Address address, size_t size, Value initial)
{
    bool is_allocated = watch_if_local(address, std::max<size_t>(size, 1)) ||
                        (settings.is_checked && block_at(address));
    if (cells.size() == cells.capacity())
        refuse(nullptr, "the program has too many atomic variables");
    // A plain write comes between all earlier atomic accesses and all later ones, or else races
    // with one. So those on its two sides can be taken for two locations.
    Location location =
        address | Location(word.written_by[address % 8]) << ADDRESS_BITS | (size ? 0 : HIDDEN);
    if (run.is_in_line) // its epochs may not fit, and no other run has to agree
        location = (cells.size() + 1) | (location & HIDDEN);
    cells.push_back({location, address, size, initial, NONE, word.cells,
                     is_allocated && size && is_unset(word, address, size)});
    word.cells = int(cells.size()) - 1;
    return cells.back();
}

// The graphs so far have the two halves as two locations, so they are of no use any more.
[[noreturn]] void learn_of_pair(Address address)
{
    search.pairs.push_back(address);
    begin_search_anew();
}

} // namespace

void begin_cells()
{
    cells.clear();
    cells.reserve(2 * size_t{MOST_EVENTS_IN_LINE}); // callers hold on to them, so they never move
}

void hand_cells_to_memory(Code code, Address address, size_t size, bool writes)
{
    if (!cells.empty())
        for_cells_in(code, address, size, [&](const Cell &cell) {
            write_back(cell);
            return !writes;
        });
}

void forget_cells(Code code, Address address, size_t size)
{
    for_cells_in(code, address, size, [](const Cell &) { return false; });
}

Cell &atomic_cell(Code code, Address address, size_t size, int row, bool only_writes)
{
    settle_last_write();
    self->last_row = row;
    check_access(code, address, size, only_writes, true, row);
    if (address % size != 0)
        refuse(code, "this atomic variable is not aligned to its size");
    if (size == 8 && std::count(search.pairs.begin(), search.pairs.end(), address / 16 * 16)) {
        address = address / 16 * 16;
        size = 16;
    }
    Cell *found = nullptr;
    for_cells_in(code, address, size, [&](Cell &cell) {
        if (cell.size == 8 && size == 16 && settings.is_checked)
            learn_of_pair(address);
        if (cell.size && cell.size != size && !(cell.size == 16 && size == 8))
            refuse(code, "atomic accesses of different sizes overlap, which C11 does not define");
        found = cell.size ? &cell : found;
        return true;
    });
    Cell &cell =
        found ? *found : add_cell(word_at(address, code), address, size, peek(address, size));
    unsigned own = 1U << self->number;
    if (cell.users && !(cell.users & own))
        note_sharing(cell.address);
    cell.users |= own;
    return cell;
}

Address address_of(Location location)
{
    return location & ((Address(1) << ADDRESS_BITS) - 1);
}

Cell &hidden_cell(Address address, Value initial)
{
    Word &word = word_at(address, nullptr);
    for (int at = word.cells; at != NONE; at = cells[size_t(at)].next)
        if (cells[size_t(at)].address == address && cells[size_t(at)].size == 0)
            return cells[size_t(at)];
    return add_cell(word, address, 0, initial);
}

int newest_store(Location location)
{
    return location ? cells[(location & ~HIDDEN) - 1].newest : NONE;
}

uint64_t digest_of_cells()
{
    uint64_t digest = 0;
    for (const Cell &cell : cells) {
        Value value = cell.newest == NONE ? cell.initial : search.graph()[cell.newest].value;
        if (value != cell.initial)
            digest += scrambled(cell.location +
                                scrambled(uint64_t(value) + scrambled(uint64_t(value >> 64))));
    }
    return digest;
}

void write_cells_back()
{
    for (const Cell &cell : cells)
        for (int at = slot_for(cell.address / 8 * 8).cells; at != NONE; at = cells[size_t(at)].next)
            write_back(cells[size_t(at)]);
}
