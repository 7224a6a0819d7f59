// Stands between the code under test and the calls that post receives. Every call still reaches the
// device, unless a test has it refused. It knows whose each slot is, and complains if one is posted
// while the device or the caller has it.
#pragma once

#include "rdma/testing/observer.hpp"

#include <functional>
#include <set>
#include <string>

struct Posts {
    explicit Posts(Observer &beneath);
    ~Posts();
    Posts(const Posts &) = delete;
    Posts &operator=(const Posts &) = delete;

    // Holds that queue pair's ibv_wr_ calls to their order, and lets "ibv_wr_complete" be refused.
    void watch_calls(ibv_qp_ex *qp);

    Observer &observer; // which gets the complaints, and says what to refuse
    ibv_context_ops real;
    ibv_qp_ex real_calls{};
    bool has_started = false;            // between ibv_wr_start() and ibv_wr_complete()
    ibv_srq_attr shared_size{};          // as it was asked for
    std::set<uint64_t> posted, held;     // by wr_id; a test moves them from the first to the second
    size_t count = 0, struct_sends = 0;  // receives posted so far, and calls of ibv_post_send()
    int refusal = 0;                     // an errno for every receive
    uint32_t armed_at = 0;               // the last limit
    std::function<void()> before_arming; // runs once
};

// For the test's own receives, which are not counted.
constexpr uint64_t TEST_S_OWN = UINT64_MAX;
