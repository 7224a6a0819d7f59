// Visits every consistent graph once, and remembers only the branches on the way to the current
// one. The algorithm is TruSt, by Kokologiannakis, Marmanis, Gladstein and Vafeiadis (POPL 2022).
//
// A new load tries each store that is in the graph. A new store is also offered to the loads that
// came before it, which *revisits* them: all that followed such a load is deleted, but for the
// store's own causes. Many graphs would give the same one by that deletion, so it is done only from
// the one in which every deleted event had taken its first choice.
//
// A load that would only make its thread wait is put off until a better store is there. If a
// revisit gives a load such a value, the load leaves a *ghost* in its place, and its thread comes
// back to it later. The ghost keeps that second load from the stores that the first has had
// already. This has the effect of Awamoche's in-place revisits (Kokologiannakis, Marmanis and
// Vafeiadis, CAV 2023).
#pragma once

#include "complete_lessons.hpp"
#include "graph.hpp"

#include <functional>
#include <optional>

// What an operation does once it has read a value.
struct Reaction {
    std::optional<Value> written;
    bool waits = false;
};
using React = std::function<Reaction(Value)>;

// What a thread wants to do next.
struct Request {
    Event event;
    Value initial = 0;            // the location's first value
    const React *react = nullptr; // READ: unless it is a mere load
    int choices = 0;              // CHOICE
    // For threads that take turns: a weak CAS, and a load that is no step of the schedule.
    bool is_weak = false, is_aside = false;
    const int *newest = nullptr; // READ: where to find the location's newest store
};

// The graphs of one search. It holds the current one, and the branches on the way to it.
class Tree
{
  public:
    struct Branch {
        enum { READ_FROM, CHOOSE, PLACE_AFTER, REVISIT } how;
        int event, other;
        Value value = 0;
        std::optional<Value> written = {};
    };
    // A revisit rearranges the graph, so it works on a copy. Other branches only cut its end off.
    struct Level {
        Graph graph;
        std::vector<Branch> branches = {};
        int revisited = NONE, revisiting = NONE;
        Event load = {}; // the revisited one, which may have become a ghost in the graph
    };

    Tree() : levels(1) {}
    Graph &graph() { return levels.back().graph; }

    // Adds the event with its first choice, and keeps the others for later. Returns false if the
    // graph is then inconsistent.
    bool extend(const Request &request);
    // The same with one given choice, counted from the first, and none kept.
    bool extend_as_told(const Request &request, size_t choice);
    // The same with the first choice, without a look through the graph.
    void extend_after(const Request &request, int newest_store);
    // extend_as_told() in two steps. The first returns the stores that an access can choose from.
    const std::vector<int> &propose(const Request &request);
    bool settle(const Request &request, size_t choice);
    Value value_of(int store, const Request &request);
    // Moves to the next graph that is still to be completed.
    bool advance();
    // Follows one branch of a level, and forgets all others. Returns as follow() does.
    bool jump_to(const Level &level, size_t branch);
    const Level &level() const { return levels.back(); }
    void start_again() { levels.assign(1, {}); } // with all that it has learnt

    // Of the branches that are kept, the one that would be followed last.
    bool has_branches() const;
    void drop_last_branch();
    void keep_only_last_branch();

    Lessons waits, retries, tried; // for the last two, see complete_retries.cpp
    bool waits_on(int store, const Request &request);
    // For a load that has just proved to wait. Returns false if nothing can come of this graph, and
    // otherwise leaves it as it would be if that had been known.
    bool withdraw(int read);

  private:
    std::vector<Level> levels;
    std::vector<int> stores;

    int append(const Event &event);
    void read_from(int read, int store, Value value);
    void keep_other_sources(int read, const Request &request);
    void keep_revisits(int write);
    void keep_places(int write, size_t first);
    bool add_write(const Event &event);
    bool place(int write, int store);
    void add_read(int read, const Request &request);
    void revisit(int read);
    bool follow(const Branch &branch);
};
