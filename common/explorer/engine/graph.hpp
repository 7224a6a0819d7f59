// An execution as RC11 sees it: events, the store that each load read, and each location's order of
// stores. The model is that of Lahav, Vafeiadis, Kang, Hur and Dreyer (PLDI 2017).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

constexpr int THREADS = 16;
constexpr int MOST_EVENTS = 2000;
constexpr int MOST_EVENTS_IN_LINE = 60000; // in a run that no search branches from
constexpr int NONE = -1; // in place of an event; as a load's source, the location's first value

using Address = uintptr_t;
using Code = const void *; // a return address in the program
using Location = uint64_t; // 0 for an event that has none
using Value = unsigned __int128;

// The values are those of the compilers' __ATOMIC_ constants.
enum Order : uint8_t { RELAXED, CONSUME, ACQUIRE, RELEASE, ACQ_REL, SEQ_CST, PLAIN };

// A read-modify-write is a READ and then a WRITE. CHOICE picks one of several things that may
// happen. A GHOST is no step of the program: see complete_trust.hpp.
enum Kind : uint8_t { READ, WRITE, FENCE, CHOICE, CREATE, START, JOIN, END, GHOST };

inline uint64_t scrambled(uint64_t bits)
{
    bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15U;
    return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9U;
}

inline uint64_t mixed(uint64_t digest, Value value)
{
    return scrambled(scrambled(digest + 1) + uint64_t(value) + scrambled(uint64_t(value >> 64)));
}

// A lock or the like keeps its state in a variable that the program cannot see.
constexpr Location HIDDEN = Location(1) << 63;
inline bool is_hidden(Location location)
{
    return location & HIDDEN;
}

// C11 does not define atomics that overlap. x86-64 and arm64 let a program use the two halves of a
// 16-byte variable as well as the whole, so here the three are one location.
enum Part : uint8_t { WHOLE, LOW_HALF, HIGH_HALF };
inline Value part_of(Value whole, Part part)
{
    return part == WHOLE ? whole : uint64_t(part == LOW_HALF ? whole : whole >> 64);
}
inline Value with_part(Value whole, Part part, Value value)
{
    return whole ^ (part_of(whole, part) ^ value) << (part == HIGH_HALF ? 64 : 0);
}

// A set of events that is closed under program order: so many of each thread's.
struct Clock {
    std::array<uint16_t, THREADS> count{};
    void learn(const Clock &other)
    {
        for (int thread = 0; thread < THREADS; thread++)
            count[thread] = std::max(count[thread], other.count[thread]);
    }
};

struct Event {
    Kind kind;
    Order on_success = RELAXED, on_failure = RELAXED; // they differ only in the READ of a CAS
    bool modifies = false;                            // the WRITE of a read-modify-write
    Part part = WHOLE;                                // that a READ is for
    uint8_t thread = 0;
    uint16_t place = 0; // in its thread
    Code code = nullptr;
    Location location = 0;
    bool follows_release_fence = false; // in its thread, or is one
    bool acquires_nothing = false;      // whatever its order
    bool peeks = false;                 // a READ of a call that does not wait, such as a trylock
    bool is_spurious = false;           // the CHOICE of whether a wait ends for no reason
    bool is_fixed = false;              // a READ for which one store is as good as another
    uint64_t history = 0;               // a digest of all that its thread has been told before
    Value value = 0, expected = 0;
    int previous = NONE; // in its thread
    int source = NONE;   // a READ's WRITE, a START's CREATE or a JOIN's END
    int after = NONE;    // a START's, if it waits for a twin: a cause that orders no memory
    int rank = 0;        // a WRITE's, in modification order; the first value has 0
    Clock happened;      // itself, and all that happens before it
    Clock causes;        // itself, and all that leads to it by program order and reads-from
    Clock released;      // what an acquire that reads this WRITE learns

    Order order() const { return part_of(value, part) == expected ? on_success : on_failure; }
    bool is_in(const Clock &clock) const { return clock.count[thread] > place; }
};

class Graph
{
  public:
    std::vector<Event> events; // in the order in which the search added them

    Event &operator[](int index) { return events[size_t(index)]; }
    const Event &operator[](int index) const { return events[size_t(index)]; }
    int size() const { return int(events.size()); }

    // The rank of a WRITE, or of the one that a READ reads.
    int rank_of(int index) const
    {
        if (index != NONE && (*this)[index].kind == READ)
            index = (*this)[index].source;
        return index == NONE ? 0 : (*this)[index].rank;
    }

    void derive_clocks(int index);
    // The oldest rank that coherence lets this access read, or be placed after.
    int oldest_visible(int index) const;
    // The other stores that it may read, or be placed after, newest first. The last may be NONE.
    void visible_stores(int index, std::vector<int> &stores) const;
    // The read-modify-write that must come straight after this store, or NONE.
    int modifier_of(int store, Location location, int other_than) const;
    void place_after(int write, int store);
    // The events up to `last`, and the later ones that are in the clock.
    Graph with_only(int last, const Clock &clock) const;

    // Given that it has one without this event, and without a load that it has revisited.
    bool seq_cst_has_an_order(int newest, int revisited = NONE) const; // seq_cst.cpp
};
