#include "explorer/expect.hpp"
extern "C" {
#include "atomics.h"
#include "progress.h"
}

#include <algorithm>
#include <utility>

using namespace explorer;

namespace
{

template <typename T> T *make(const char *label, const char *fields = "")
{
    void *object = allocate_zeroed(sizeof(T));
    name(object, label, fields);
    return static_cast<T *>(object);
}

const char *const ADDERS = "Thread 1 adds 1 to a counter. Thread 2 adds 10, three times.";

Scenario adders(uint64_t (*add)(atomic_word *, uint64_t))
{
    return [=] {
        auto *counter = make<atomic_word>("counter");
        std::vector<std::pair<uint64_t, uint64_t>> additions; // what each returned, and added
        auto add_and_note = [&](uint64_t amount) {
            uint64_t old = add(counter, amount);
            additions.emplace_back(old, amount);
        };
        together({[&] { add_and_note(1); },
                  [&] { add_and_note(10), add_and_note(10), add_and_note(10); }});
        verify(*counter == 31, "the counter is " + std::to_string(*counter) + " and should be 31.");
        std::sort(additions.begin(), additions.end());
        uint64_t sum = 0;
        for (auto [old, amount] : additions)
            verify(old == std::exchange(sum, sum + amount),
                   "an addition did not return the value from just before it.");
        release(counter);
    };
}

void pass_door(door *entrance, int side, uint64_t &room, int &inside)
{
    if (!door_try_enter(entrance, side))
        return;
    verify(++inside == 1, "both threads are inside.");
    linger();
    write(room, side + 1);
    inside--;
    door_leave(entrance, side);
}

} // namespace

TEST_CASE("add_by_fetch is wait-free", "[step1]")
{
    Result result = explore({.story = ADDERS, .never_waits = true}, adders(add_by_fetch));
    EXPECT(result.most_operations == 1, "add_by_fetch() should be one atomic operation.");
}

TEST_CASE("add_by_cas loses no update and is lock-free", "[step1]")
{
    explore({.story = ADDERS, .never_waits = true, .must_retry = true}, adders(add_by_cas));
}

TEST_CASE("the maximum ends at the largest value and never goes down", "[step2]")
{
    const char *story = "The maximum is 0. Threads 1, 2 and 3 record 5, 9 and 7.";
    explore({.story = story, .never_waits = true, .must_retry = true}, [] {
        auto *maximum = make<atomic_word>("maximum");
        auto record = [=](uint64_t value) {
            record_maximum(maximum, value);
            verify(observe(*maximum) >= value,
                   "the maximum is below a value that has been recorded.");
        };
        together({[=] { record(5); }, [=] { record(9); }, [=] { record(7); }});
        verify(*maximum == 9, "the maximum is " + std::to_string(*maximum) + " and should be 9.");
        release(maximum);
    });
}

TEST_CASE("letters arrive whole and in order", "[step3]")
{
    const char *story = "Thread 1 tries three times to send, and thread 2 three times to receive.";
    explore({.story = story, .preemptions = 3, .never_waits = true}, [] {
        auto *box = make<mailbox>("mailbox", "full letter");
        uint64_t sent = 0, received = 0;
        auto send = [&] { sent += mailbox_send(box, 100 + sent); };
        auto receive = [&] {
            uint64_t letter = 0;
            if (mailbox_receive(box, &letter))
                verify(letter == 100 + received++, "a letter was lost, repeated or garbled.");
        };
        together({[&] { send(), send(), send(); }, [&] { receive(), receive(), receive(); }});
        receive();
        verify(sent > 0 && received == sent, "a letter was refused by an empty mailbox, or lost.");
        release(box);
    });
}

TEST_CASE("the door lets in one thread at a time", "[step4]")
{
    const char *story = "Each thread tries the door twice. Inside, it writes to the room.";
    explore({.story = story, .preemptions = 3, .never_waits = true}, [] {
        auto *entrance = make<door>("door", "wants_in[0] wants_in[1]");
        auto *room = make<uint64_t>("room");
        int inside = 0;
        auto twice = [&](int side) {
            pass_door(entrance, side, *room, inside), pass_door(entrance, side, *room, inside);
        };
        together({[&] { twice(0); }, [&] { twice(1); }});
        for (int side : {0, 1}) {
            verify(door_try_enter(entrance, side), "the door stays shut when both have gone.");
            door_leave(entrance, side);
        }
        release(entrance);
        release(room);
    });
}

TEST_CASE("a stalled thread blocks a lock")
{
    expose(Finding::BLOCKING, {.story = "Two threads add under a mutex.", .never_waits = true}, [] {
        auto *counter = make<locked_counter>("counter", "value lock");
        together({[=] { add_by_lock(counter, 1); }, [=] { add_by_lock(counter, 1); }});
        release(counter);
    });
}

// The search tries the stalls first, so to get as far as the livelock it has
// found none that blocks.
TEST_CASE("claims never block and can livelock")
{
    expose(Finding::LIVELOCK, {.story = "Two threads add by claiming.", .never_waits = true}, [] {
        auto *word = make<atomic_word>("word");
        together({[=] { add_by_claim(word, 1, 1); }, [=] { add_by_claim(word, 2, 1); }});
        verify(*word == 2 * CLAIMS, "an addition was lost.");
        release(word);
    });
}

TEST_CASE("a CAS loop is not wait-free")
{
    // Each time that the rival gets in between, thread 1 needs one more try.
    for (int losses : {1, 2, 3}) {
        Result result = search({.preemptions = 2 * losses, .delays = 0}, adders(add_by_cas));
        REQUIRE(result.finding == Finding::NONE);
        REQUIRE(result.most_operations >= 2 + losses);
    }
}
