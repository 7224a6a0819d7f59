// The tests link with --wrap: the writer's calls are watched and spoilt, and then really made.
#pragma once

#include "durability.hpp"

#include <atomic>
#include <cstdint>
#include <functional>

enum Fault {
    NO_FAULT,
    WRITE_OF_NOTHING,
    WRITE_FAILS, // with EBADF
    SYNC_FAILS,  // with EIO
    SYNC_IS_CANCELLED,
    SUBMIT_FAILS, // with ENOMEM
    SUBMIT_TAKES_NONE,
    SUBMIT_TAKES_ONE,
    WAIT_FAILS,    // with EBADR
    RECEIVE_FAILS, // this and the next two with ENOLINK
    REMOTE_WRITE_FAILS,
    WAIT_FOR_RECEIPT_FAILS,
};
constexpr int MOST_HALVINGS = 100;

// A test changes these only while the writer is idle.
inline struct Meddling {
    Fault once = NO_FAULT;
    int submissions_to_spare = 0; // before that fault
    bool halve_writes = false;
    int halvings = 0;
    std::function<void()> before_retiring;
    Durability books{-1};
    std::string violation; // the first broken rule, as a sentence
} meddling;

// These two are for the backup's thread.
inline std::atomic<bool> backups_sync_fails;
inline std::atomic<uint64_t *> miscounted; // goes up during the backup's sync
