// All that one search keeps from each run to the next, as one value.
//
// A process has one search under way, because the program's globals have fixed addresses. To use
// another core, a worker forks, and so gets a copy of both the search and the program.
#pragma once

#include "complete_trust.hpp"

#include <string>
#include <unordered_map>
#include <unordered_set>

// Each leaves out executions that can show nothing new. The tests switch them off.
struct Reductions {
    bool first_rounds = true, waits = true, retries = true, barriers = true, twins = true;
};

// Where the search has left something out.
struct Cuts {
    Code loop, length, computation;
    std::vector<Code> endless; // loops that have outlasted an execution
};

// See own_flags.cpp.
struct Flags {
    std::unordered_set<Address> shared;
    std::unordered_map<Address, Code> of_loops; // that have been taken for unshared
};

// See samples.cpp. A site is an operation of one thread, by way of one chain of calls.
struct Samples {
    struct Site {
        int visits, most_visits;
    };
    std::unordered_map<uint64_t, size_t> numbers;
    std::vector<Site> sites;
    uint64_t taken;
};

struct Search {
    // A search that has to begin anew keeps these two, which are what it has learnt.
    Reductions reductions;
    std::vector<Address> pairs; // of 16 bytes, where some run has used a half before the whole

    Tree tree;
    Cuts cuts;
    Flags flags;
    Samples samples;
    int void_runs; // in a row

    Graph &graph() { return tree.graph(); }
};

extern Search search;

struct Totals {
    long complete = 0, runs = 0;
    std::optional<std::string> failing; // a schedule
};

// The complete search, in complete_driver.cpp. It asks `goes_on` after each run.
Totals search_all(const std::function<bool(const Totals &)> &goes_on);
