#include "lockfree/testing/crowd.hpp"
#include "testing/catch.hpp"
extern "C" {
#include "atomics.h"
#include "progress.h"
}

constexpr uint64_t ROUNDS = 20000;

TEST_CASE("real threads add up exactly", "[step1]")
{
    atomic_word counter = 0;
    in_a_crowd([&](unsigned thread) {
        for (uint64_t round = 0; round < ROUNDS; round++)
            (thread % 2 ? add_by_cas : add_by_fetch)(&counter, 3);
    });
    EXPECT(counter == 3 * CROWD * ROUNDS,
           "add_by_fetch() and add_by_cas() should lose no addition.");
    add_by_fetch(&counter, UINT64_C(1) << 40);
    EXPECT(add_by_cas(&counter, 0) >> 40 == 1, "A counter has 64 bits.");
}

TEST_CASE("a counter has 64 bits", "[step1]")
{
    for (auto add : {add_by_fetch, add_by_cas}) {
        atomic_word counter = 5ULL << 32;
        if_it_hangs("The counter is over 2^32. " NARROWED);
        EXPECT((add(&counter, 1ULL << 40) == 5ULL << 32 && counter == 261ULL << 32),
               "The counter and the amount are over 2^32. " << NARROWED);
    }
}

TEST_CASE("a maximum has 64 bits, and no sign", "[step2]")
{
    atomic_word maximum = 7;
    if_it_hangs("The values are over 2^32. " NARROWED);
    for (uint64_t value : {uint64_t{1} << 32, uint64_t{5} << 32, UINT64_MAX}) {
        record_maximum(&maximum, value);
        record_maximum(&maximum, 9);
        EXPECT(maximum == value,
               "After record_maximum() of that value and then of 9, the first should stand. "
                   << NARROWED);
    }
}

TEST_CASE("real threads find their maximum", "[step2]")
{
    atomic_word maximum = 0;
    in_a_crowd([&](unsigned thread) {
        for (uint64_t round = 0; round < ROUNDS; round++)
            record_maximum(&maximum, (round * CROWD + thread) << 32);
    });
    EXPECT(maximum == (CROWD * ROUNDS - 1) << 32,
           "With record_maximum(), the largest value should be the one that stays.");
    record_maximum(&maximum, UINT64_MAX);
    EXPECT(maximum == UINT64_MAX, "The values are unsigned.");
}

TEST_CASE("real threads pass letters in order", "[step3]")
{
    mailbox box{};
    uint64_t sent = 0, received = 0, wrong = 0;
    auto receive = [&] {
        uint64_t letter = 0;
        if (mailbox_receive(&box, &letter))
            wrong += letter != received++;
    };
    in_a_crowd([&](unsigned thread) {
        for (uint64_t round = 0; round < ROUNDS && thread < 2; round++)
            thread ? receive() : void(sent += mailbox_send(&box, sent));
    });
    receive();
    EXPECT((wrong == 0 && received == sent), "Each letter should arrive once, in order.");
    EXPECT(mailbox_send(&box, 0), "mailbox_send() should take a letter if the mailbox is empty.");
    EXPECT(mailbox_receive(&box, &wrong), "mailbox_receive() should deliver a letter of 0 too.");
}

TEST_CASE("a letter has 64 bits", "[step3]")
{
    mailbox box{};
    uint64_t letter = 0;
    EXPECT(
        (mailbox_send(&box, 5ULL << 40) && mailbox_receive(&box, &letter) && letter == 5ULL << 40),
        "A letter of over 2^32 should arrive as it was sent. " << NARROWED);
}

TEST_CASE("real threads keep a plain count behind the door", "[step4]")
{
    door entrance{};
    uint64_t count = 0, entries[2] = {};
    in_a_crowd([&](unsigned side) {
        for (uint64_t round = 0; round < ROUNDS && side < 2; round++) {
            if (!door_try_enter(&entrance, int(side)))
                continue;
            count++, entries[side]++;
            door_leave(&entrance, int(side));
        }
    });
    EXPECT(count == entries[0] + entries[1],
           "door_try_enter() should let in only one thread at a time.");
}

TEST_CASE("the lock and the claims add up exactly too")
{
    locked_counter counter{0, PTHREAD_MUTEX_INITIALIZER};
    atomic_word word = 0;
    in_a_crowd([&](unsigned thread) {
        for (uint64_t round = 0; round < ROUNDS; round++)
            add_by_lock(&counter, 1), add_by_claim(&word, thread + 1, 1);
    });
    REQUIRE(counter.value == CROWD * ROUNDS);
    REQUIRE(word == CROWD * ROUNDS * CLAIMS);
}
