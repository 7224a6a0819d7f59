#include "lockfree/testing/field.hpp"
#include "lockfree/testing/misuse.hpp"
#include "lockfree/testing/scheme.hpp"
#include "lockfree/testing/tracked.hpp"
#include "testing/catch.hpp"
extern "C" {
#include "bench/epoch_scheme.h"
#include "stack.h"
}

#include <algorithm>
#include <sys/mman.h>

extern "C" const size_t place_of_epoch; // from layout.c

constexpr SchemeCalls CALLS = {
    "epoch_pin(), epoch_try_advance(), stamp_fresh() and destroy_expired()",
    "stamp_fresh(), destroy_expired() and epoch_leave()"};

namespace
{

// Each is a few epochs short of what 31 or 32 bits can count.
constexpr uint64_t LATE_EPOCHS[] = {(1ULL << 31) - 6, (1ULL << 32) - 6};

struct Domain {
    explicit Domain(size_t batch = 1000) : domain(epoch_domain_create(3, batch)) {}
    ~Domain() { epoch_domain_destroy(domain); }
    Domain(const Domain &) = delete;
    Domain &operator=(const Domain &) = delete;

    void skip_to(uint64_t epoch) const { field_at<uint64_t>(domain, place_of_epoch) = epoch; }
    uint64_t advance() const { return epoch_try_advance(domain); }
    void retire(size_t index) { epoch_retire(updater, &nodes[index].link, Tracked::destroy); }
    long destroyed() const
    {
        return std::count_if(nodes.begin(), nodes.end(),
                             [](const Tracked &node) { return node.destroyed == 1; });
    }

    std::vector<Tracked> nodes{100};
    epoch_domain *domain;
    epoch_thread *other = epoch_join(domain), *updater = epoch_join(domain),
                 *reader = epoch_join(domain);
};

} // namespace

TEST_CASE("a pinned thread allows one advance and holds up the next", "[step1]")
{
    Domain domain;
    EXPECT(domain.advance() == 2,
           "With nobody pinned, epoch_try_advance() should go from 1 to 2, and return 2.");
    for (epoch_thread *each : {domain.other, domain.reader}) {
        uint64_t start = domain.advance();
        epoch_pin(each);
        EXPECT(domain.advance() == start + 1, "epoch_pin() should announce the current epoch, "
                                              "which allows epoch_try_advance() one step.");
        EXPECT(domain.advance() == start + 1, "epoch_try_advance() should take no step while any "
                                              "thread is pinned in an older epoch.");
        epoch_unpin(each);
        EXPECT(domain.advance() == start + 2, "After epoch_unpin(), the epoch should go on.");
    }
}

TEST_CASE("only the outermost pin and unpin count", "[step1]")
{
    Domain domain;
    epoch_pin(domain.reader);
    domain.advance();
    epoch_pin(domain.reader);
    EXPECT(domain.advance() == 2,
           "An inner epoch_pin() should not move the thread to a newer epoch.");
    epoch_unpin(domain.reader);
    EXPECT(domain.advance() == 2, "After an inner unpin, the thread should still be pinned.");
    epoch_unpin(domain.reader);
    EXPECT(domain.advance() == 3, "The outermost epoch_unpin() should let the epoch go on.");
}

TEST_CASE("pins nest to any depth", "[step1]")
{
    for (unsigned depth : {3, 70000}) {
        Domain domain;
        for (unsigned i = 0; i < depth; i++)
            epoch_pin(domain.reader);
        domain.advance();
        for (unsigned i = 1; i < depth; i++)
            epoch_unpin(domain.reader);
        EXPECT(domain.advance() == 2, "After " << depth
                                               << " nested pins and one unpin fewer, the thread "
                                                  "should still be pinned. Count every pin.");
        epoch_unpin(domain.reader);
        EXPECT(domain.advance() == 3, "The last of " << depth << " unpins should end the pin.");
    }
}

TEST_CASE("a pin holds in an epoch of over 32 bits", "[step1]")
{
    for (uint64_t start : LATE_EPOCHS) {
        Domain domain;
        domain.skip_to(start);
        for (uint64_t epoch = start; epoch < start + 12; epoch++) {
            INFO("A thread pins in epoch " << epoch << ". " << NARROWED);
            epoch_pin(domain.reader);
            EXPECT(domain.advance() == epoch + 1, "Its pin should allow one step.");
            EXPECT(domain.advance() == epoch + 1, "Its pin should hold up a second step.");
            epoch_unpin(domain.reader);
        }
    }
}

TEST_CASE("a node goes two epochs after its stamp", "[step2]")
{
    Domain domain;
    for (long round = 0; round < 8; round++) {
        domain.retire(round);
        epoch_collect(domain.updater);
        EXPECT(!domain.nodes[round].destroyed,
               "destroy_expired() should keep a node that is one epoch past its stamp.");
        EXPECT(domain.destroyed() == round,
               "destroy_expired() should destroy a node that is two epochs past its stamp.");
    }
}

TEST_CASE("a stamp has all the bits of its epoch", "[step2]")
{
    for (uint64_t start : LATE_EPOCHS) {
        Domain domain;
        domain.skip_to(start);
        for (long round = 0; round < 12; round++) {
            domain.retire(round);
            epoch_collect(domain.updater);
            INFO("The epoch has reached " << start + round + 1 << ". " << NARROWED);
            EXPECT((!domain.nodes[round].destroyed && domain.destroyed() == round),
                   "Each node should go two advances after its stamp, as in earlier epochs.");
        }
    }
}

TEST_CASE("a whole batch shares one collect", "[step2]")
{
    Domain domain(4);
    for (size_t i = 0; i < 11; i++)
        domain.retire(i);
    EXPECT(domain.destroyed() == 4,
           "Eleven retires in batches of four should collect twice, and "
           "so destroy the first batch. Does stamp_fresh() reset fresh_count?");
}

TEST_CASE("a stalled reader keeps back every node", "[step2]")
{
    Domain domain(4);
    // However many epochs have gone by, so that each generation gets its turn.
    for (size_t lap = 0; lap < 4; lap++) {
        epoch_pin(domain.reader);
        for (size_t i = 0; i < 20; i++)
            domain.retire(20 * lap + i);
        EXPECT(domain.destroyed() == long(20 * lap), "Nothing retired during a pin should go.");
        epoch_unpin(domain.reader);
        epoch_collect(domain.updater), epoch_collect(domain.updater);
        EXPECT(domain.destroyed() == long(20 * lap + 20),
               "After the unpin, two collects free all.");
        domain.advance();
    }
}

TEST_CASE("a generation is emptied before it is stamped again", "[step2]")
{
    Domain domain;
    domain.retire(0);
    epoch_collect(domain.updater); // stamped 1
    domain.advance(), domain.advance();
    epoch_pin(domain.reader); // in epoch 4, which has the same generation
    domain.retire(1);
    epoch_collect(domain.updater);
    EXPECT(!domain.nodes[1].destroyed, "stamp_fresh() should not give the new node the old stamp.");
    EXPECT(domain.nodes[0].destroyed == 1,
           "stamp_fresh() should destroy the old node, and not give it the new stamp.");
    epoch_unpin(domain.reader);
}

TEST_CASE("a thread that retires while pinned stamps with the current epoch", "[step2]")
{
    Domain domain;
    epoch_pin(domain.updater);
    domain.advance();
    epoch_pin(domain.reader); // one epoch later, and it can reach the node
    domain.retire(0);
    epoch_collect(domain.updater);
    epoch_unpin(domain.updater);
    epoch_collect(domain.updater), epoch_collect(domain.updater);
    EXPECT(!domain.nodes[0].destroyed, "The node went while a reader could hold it. Its stamp must "
                                       "be the domain's epoch, and not that of the thread's pin.");
    epoch_unpin(domain.reader);
}

TEST_CASE("the nodes of a thread that has left are freed by another", "[step3]")
{
    Domain domain;
    epoch_pin(domain.reader);
    for (size_t i = 0; i < 6; i++) {
        domain.retire(i);
        if (i == 1 || i == 3)
            epoch_collect(domain.updater);
    }
    epoch_leave(domain.updater);
    epoch_collect(domain.other), epoch_collect(domain.other);
    EXPECT(domain.destroyed() == 0, "epoch_leave() should free nothing that a reader may hold.");
    epoch_unpin(domain.reader);
    epoch_collect(domain.other), epoch_collect(domain.other);
    EXPECT(domain.destroyed() == 6,
           "Another thread's collects should free all that epoch_leave() left.");
    EXPECT((epoch_join(domain.domain) == domain.updater), "epoch_leave() should free the handle.");
    epoch_leave(domain.updater);
    EXPECT((epoch_join(domain.domain) == domain.updater),
           "The handle of a thread that retired nothing should be free again too.");
}

TEST_CASE("real threads share a box", "[step3]")
{
    stress_box(epoch_scheme, CALLS, 5000);
}

TEST_CASE("real threads share the stack", "[step3]")
{
    stress_container(epoch_scheme, CALLS,
                     container_of(stack_create, stack_destroy, stack_push, stack_pop));
}

TEST_CASE("a destroy may retire the next node of a long list")
{
    for (size_t batch : {1, 8}) {
        epoch_domain *domain = epoch_domain_create(1, batch);
        epoch_thread *self = epoch_join(domain);
        Chain chain([=](retired *node, auto destroy) { epoch_retire(self, node, destroy); });
        for (int i = 0; i < 10; i++)
            epoch_collect(self);
        REQUIRE(chain.destroyed >= 5);
        epoch_domain_destroy(domain);
        REQUIRE(chain.destroyed == Chain::LENGTH);
    }
}

TEST_CASE("a node that a destroy retires does not get a stamp that was read before")
{
    static Domain domain;
    epoch_retire(domain.updater, &domain.nodes[0].link, [](retired *) {
        domain.advance();
        epoch_pin(domain.reader); // in a later epoch than the stamp, and it can reach the node
        domain.retire(2);
    });
    epoch_collect(domain.updater);
    domain.advance();
    domain.retire(1); // so that it is stamp_fresh() that destroys the first
    for (int i = 0; i < 4; i++)
        epoch_collect(domain.updater);
    REQUIRE(!domain.nodes[2].destroyed);
    epoch_unpin(domain.reader);
    epoch_collect(domain.updater), epoch_collect(domain.updater);
    REQUIRE(domain.nodes[2].destroyed == 1);
}

// The epoch's page is made unreadable, so the signal comes just as the outer pin loads the epoch.
TEST_CASE("a pin holds in a signal handler that has interrupted another pin")
{
    static const auto page_size = size_t(sysconf(_SC_PAGESIZE));
    static epoch_domain *domain;
    static epoch_thread *self;
    static char *page;
    static volatile uint64_t reached_in_handler;
    // With so many handles, the last is on another page.
    domain = epoch_domain_create(unsigned(page_size / CACHE_LINE), 1);
    while (epoch_thread *next = epoch_join(domain))
        self = next;
    char *epoch = &field_at<char>(domain, place_of_epoch);
    page = epoch - reinterpret_cast<uintptr_t>(epoch) % page_size;

    struct sigaction pinning = {}, before = {};
    pinning.sa_handler = [](int) {
        mprotect(page, page_size, PROT_READ | PROT_WRITE);
        epoch_pin(self);
        epoch_try_advance(domain);
        reached_in_handler = epoch_try_advance(domain);
        epoch_unpin(self);
    };
    REQUIRE(sigaction(SIGSEGV, &pinning, &before) == 0);
    mprotect(page, page_size, PROT_NONE);
    epoch_pin(self);
    sigaction(SIGSEGV, &before, nullptr);
    EXPECT(reached_in_handler == 2, "The handler's pin, in epoch 1, should allow one step.");
    epoch_try_advance(domain);
    EXPECT(epoch_try_advance(domain) == 3, "The outer pin, in epoch 2, should allow one more.");
    epoch_unpin(self);
    REQUIRE(epoch_try_advance(domain) == 4);
    epoch_domain_destroy(domain);
}

TEST_CASE("misuse stops at an assertion")
{
    Domain domain;
    epoch_thread *self = domain.reader;
    expect_assertion("one unpin too many", [=] { epoch_unpin(self); });
    expect_assertion("leaves while pinned", [=] { epoch_pin(self), epoch_leave(self); });
    expect_assertion("has left already", [=] { epoch_leave(self), epoch_leave(self); });
}
