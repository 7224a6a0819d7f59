// Clears the dead variables at the head of a loop, so that a first round can be idle too.
//
// The course tool has found them in the assembly (exploring/marks.py), but it cannot follow a
// pointer. If one leads to a variable that has been cleared, that variable was alive after all, and
// the search begins anew and leaves it alone.
#include "run.hpp"

#include <cstring>

static std::vector<const Slot *> living_slots;

void clear_leftovers(Address frame, const Slot *slots)
{
    if (run.is_in_line || !search.reductions.first_rounds)
        return;
    for (const Slot *slot = slots; slot->size; slot++)
        if (std::find(living_slots.begin(), living_slots.end(), slot) == living_slots.end())
            std::memset(memory_at(frame + Address(slot->offset)), LEFTOVER, size_t(slot->size));
}

static void check_slot(const Slot &slot, Address frame, Span used, bool writes)
{
    Address start = frame + Address(slot.offset), end = start + Address(slot.size);
    if (end <= used.start || used.end <= start ||
        (writes && used.start <= start && end <= used.end))
        return;
    if (std::count(memory_at(start), memory_at(end), char(LEFTOVER)) == slot.size &&
        std::find(living_slots.begin(), living_slots.end(), &slot) == living_slots.end()) {
        living_slots.push_back(&slot);
        begin_search_anew();
    }
}

void check_for_leftovers(const Thread &owner, Address address, size_t size, bool writes)
{
    size = std::min(size, Address(owner.stack) + STACK_SIZE - address);
    if (run.is_in_line || settings.turns || !std::memchr(memory_at(address), LEFTOVER, size))
        return;
    for (const Frame &frame : owner.frames)
        for (const Loop &loop : frame.loops)
            for (const Slot *slot = loop.leftovers; slot->size; slot++)
                check_slot(*slot, frame.pointer, {address, address + size}, writes);
}
