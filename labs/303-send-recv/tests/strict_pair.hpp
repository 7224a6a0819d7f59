#pragma once

#include "302-qp-states/tests/pair.hpp"
extern "C" {
#include "messages.h"
#include "rdma/deadline.h"
}

inline qp_settings with_rnr_retry(uint8_t retries)
{
    qp_settings settings = qp_defaults();
    settings.rnr_retry = retries;
    return settings;
}

// Any "receiver not ready" is fatal on it.
struct StrictPair : Pair {
    explicit StrictPair(qp_settings settings = with_rnr_retry(0))
        : Pair(settings, with_rnr_retry(0))
    {
        connect();
    }
    piece near_piece(size_t offset, uint32_t length) const
    {
        return {near.resources.buffer + offset, length};
    }
    int sleep_for_message()
    {
        return wait_sleeping(&near, near.resources.receive_completions, &completion);
    }

    ibv_wc completion{};
};
