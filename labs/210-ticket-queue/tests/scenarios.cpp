#include "explorer/expect.hpp"
#include "lockfree/testing/queue.hpp"
extern "C" {
#include "bench/adapters.h"
#include "ticket.h"
}

using namespace explorer;

static const char FIELDS[] = "tail head@128 capacity@256 slots[0].sequence@384 slots[0].item "
                             "slots[1].sequence slots[1].item slots[2].sequence slots[2].item "
                             "slots[3].sequence slots[3].item";
static const Plan RACING = {.must_retry = true};

static ticket_queue *named_queue()
{
    ticket_queue *queue = ticket_create(2, 0);
    name(queue, "queue", FIELDS);
    return queue;
}

TEST_CASE("three producers race for two slots", "[step2]")
{
    explore({.story = "The queue has two slots. Each thread enqueues once.", .must_retry = true},
            [] {
                ticket_queue *queue = named_queue();
                int accepted = 0;
                auto produce = [&] {
                    if (ticket_try_enqueue(queue, 7))
                        accepted++;
                };
                together({produce, produce, produce});
                verify(accepted == 2,
                       std::to_string(accepted) + " of the items were accepted, and not 2.");
                ticket_destroy(queue);
            });
}

TEST_CASE("two producers and a consumer", "[step3]")
{
    explore_queue(RACING, {ticket_ops, 4, "", {"put put", "put", "get get"}, FIELDS, "", true});
}

TEST_CASE("two consumers free slots for the next lap", "[step3]")
{
    explore_queue(RACING, {ticket_ops, 2, "put2", {"get", "get", "put put"}, FIELDS});
}

TEST_CASE("a thread is lapped while the tickets wrap", "[step3]")
{
    explore_queue(RACING, {ticket_ops,
                           2,
                           "",
                           {"put get", "put get put get put"},
                           FIELDS,
                           "",
                           false,
                           wrapping_after(2)});
}

TEST_CASE("it is not lock-free, as a stopped producer hides a later item", "[lesson]")
{
    Plan plan = {.story = "Thread 1 enqueues. Thread 2 enqueues, then dequeues.", .delays = 0};
    expose(Finding::INVARIANT, plan, [] {
        ticket_queue *queue = named_queue();
        uint64_t item = 0;
        together({[&] { ticket_try_enqueue(queue, 101); },
                  [&] {
                      ticket_try_enqueue(queue, 201);
                      verify(ticket_try_dequeue(queue, &item),
                             "the queue says that it is empty, and item 201 is in it.");
                  }});
        ticket_destroy(queue);
    });
}
