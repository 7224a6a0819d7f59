// What the device does, and the checks that the starter gives ready-made. No step asks for them.
#include "strict_pair.hpp"

TEST_CASE("pieces that the device would refuse are refused first")
{
    StrictPair pair;
    uint32_t size = pair.near.settings.buffer_size;
    char elsewhere[8];
    const piece three[3] = {}, last = pair.near_piece(size - 8, 8);
    for (auto post : {post_receive, post_send}) {
        for (piece outside :
             {piece{elsewhere, 8}, pair.near_piece(size - 7, 8), pair.near_piece(8, UINT32_MAX)})
            REQUIRE(post(&pair.near, 0, &outside, 1) == -EFAULT);
        REQUIRE(post(&pair.near, 0, three, 3) == -EINVAL);
    }
    REQUIRE((pair.observer->sends.empty() && pair.observer->receives.empty()));
    SUCCEEDS(pair, post_receive(&pair.near, 0, &last, 1));
    pair.near.settings.access = 0;
    REQUIRE(post_receive(&pair.near, 0, &last, 1) == -EACCES);
}

TEST_CASE("with no receive, rnr_retry 0 fails and 7 waits for one")
{
    {
        StrictPair pair;
        REQUIRE(raw_send(pair.near, 0, 8) == IBV_WC_RNR_RETRY_EXC_ERR);
    }
    StrictPair pair(with_rnr_retry(7));
    ibv_cq *sends = pair.near.resources.send_completions;
    SUCCEEDS(pair, post_send(&pair.near, 0, nullptr, 0));
    pair.near.patience_ms = 2 * BRIEF_MS; // far more than seven delays of 0.64 ms
    REQUIRE(wait_polling(&pair.near, sends, &pair.completion) == -ETIMEDOUT);
    raw_receive(pair.far, 0, 0, 0);
    REQUIRE(raw_wait(sends).status == IBV_WC_SUCCESS);
}
