#include "containers.hpp"
#include "lockfree/testing/field.hpp"
#include "lockfree/testing/misuse.hpp"
#include "lockfree/testing/tracked.hpp"
#include "testing/catch.hpp"

#include <algorithm>

extern "C" const size_t place_of_slots, place_of_taken; // from layout.c

constexpr SchemeCalls CALLS = {"hazard_protect(), copy_hazards() and hazard_scan()",
                               "hazard_retire() and hazard_scan()"};

namespace
{

struct Domain {
    explicit Domain(size_t threshold) : domain(hazard_domain_create(3, threshold)) {}
    ~Domain() { hazard_domain_destroy(domain); }
    Domain(const Domain &) = delete;
    Domain &operator=(const Domain &) = delete;

    void retire(size_t index) { hazard_retire(second, &nodes[index].link, Tracked::destroy); }
    long destroyed() const
    {
        return std::count_if(nodes.begin(), nodes.end(),
                             [](const Tracked &node) { return node.destroyed == 1; });
    }

    // For step 1, in which hazard_protect() is not written.
    void name_in_slot(hazard_thread *reader, unsigned slot, void *node)
    {
        field_at<atomic_pointer[HAZARD_SLOTS]>(reader, place_of_slots)[slot] = node;
    }

    std::vector<Tracked> nodes{1000};
    hazard_domain *domain;
    hazard_thread *first = hazard_join(domain), *second = hazard_join(domain),
                  *third = hazard_join(domain);
};

} // namespace

TEST_CASE("a scan starts when the threshold is reached", "[step1]")
{
    Domain domain(4);
    for (long retired = 1; retired <= 12; retired++) {
        domain.retire(retired);
        EXPECT(domain.destroyed() == retired / 4 * 4,
               "With a threshold of 4 and no hazard, every fourth hazard_retire() should destroy "
               "four nodes. "
               "This was retire number "
                   << retired << ".");
    }
}

TEST_CASE("a scan spares the nodes in any slot of any thread", "[step1]")
{
    Domain domain(100);
    domain.name_in_slot(domain.first, 1, &domain.nodes[0]);
    domain.name_in_slot(domain.second, 0, &domain.nodes[2]);
    domain.name_in_slot(domain.third, 0, &domain.nodes[3]);
    domain.name_in_slot(domain.third, 1, &domain.nodes[5]);
    for (size_t i = 0; i < 6; i++)
        domain.retire(i);
    hazard_scan(domain.second);
    const char *places[] = {"threads[0].slots[1]", "", "threads[1].slots[0]",
                            "threads[2].slots[0]", "", "threads[2].slots[1]"};
    for (size_t i : {0, 2, 3, 5})
        EXPECT(!domain.nodes[i].destroyed,
               "A node in a slot should be spared, even if the slot is the scanning thread's own. "
               "threads[1] scanned, and destroyed the node in "
                   << places[i] << ".");
    EXPECT(domain.destroyed() == 2, "hazard_scan() should destroy the nodes that are in no slot.");

    domain.name_in_slot(domain.third, 0, nullptr);
    hazard_scan(domain.second);
    EXPECT(
        domain.nodes[3].destroyed == 1,
        "hazard_scan() should keep a spared node on the list, so that a later scan destroys it.");
    EXPECT(domain.destroyed() == 3, "The others should be spared again.");
}

TEST_CASE("every slot of the domain may be in use at once", "[step1]")
{
    Domain domain(100);
    size_t count = 0;
    for (hazard_thread *reader : {domain.first, domain.second, domain.third})
        for (unsigned slot = 0; slot < HAZARD_SLOTS; slot++, count++) {
            domain.name_in_slot(reader, slot, &domain.nodes[count]);
            domain.retire(count);
        }
    hazard_scan(domain.second);
    EXPECT(domain.destroyed() == 0,
           "copy_hazards() should find the node in each of the six slots.");
}

TEST_CASE("a scan goes on past a handle that nobody has", "[step1]")
{
    Domain domain(1);
    // For step 1 again, since hazard_leave() needs step 2.
    field_at<bool>(domain.first, place_of_taken) = false;
    domain.name_in_slot(domain.third, 0, &domain.nodes[0]);
    domain.retire(0);
    EXPECT(!domain.nodes[0].destroyed, "Threads leave in any order, so copy_hazards() may meet a "
                                       "free handle before one that is in use.");
}

TEST_CASE("each node is destroyed by its own function", "[step1]")
{
    Domain domain(2);
    hazard_retire(domain.second, &domain.nodes[0].link,
                  [](retired *node) { reinterpret_cast<Tracked *>(node)->destroyed += 10; });
    domain.retire(1);
    EXPECT((domain.nodes[0].destroyed == 10 && domain.nodes[1].destroyed == 1),
           "hazard_retire() should record each node's own `destroy` in the node.");
}

TEST_CASE("a stalled reader keeps back its own node and no more", "[step1]")
{
    Domain domain(8);
    domain.name_in_slot(domain.first, 0, &domain.nodes[0]);
    for (long retired = 1; retired <= 1000; retired++) {
        domain.retire(retired - 1);
        EXPECT(retired - domain.destroyed() < 8, "Fewer nodes than the threshold should be waiting "
                                                 "after a retire, spared ones included.");
    }
    EXPECT(!domain.nodes[0].destroyed, "The reader's node should be spared by every scan.");
}

TEST_CASE("scans go on while spared nodes keep the count above the threshold", "[step1]")
{
    Domain domain(1);
    domain.name_in_slot(domain.first, 0, &domain.nodes[0]);
    domain.retire(0), domain.retire(1);
    EXPECT(domain.nodes[1].destroyed,
           "hazard_retire() should scan when the count is above the threshold too.");
}

TEST_CASE("each slot protects its node until it is cleared", "[step2]")
{
    Domain domain(1);
    atomic_pointer sources[] = {&domain.nodes[0], &domain.nodes[1], nullptr};
    for (unsigned slot : {0, 1}) {
        EXPECT((hazard_protect(domain.first, slot, &sources[slot]) == &domain.nodes[slot]),
               "hazard_protect() should return what the source points to.");
    }
    domain.retire(0), domain.retire(1);
    EXPECT(domain.destroyed() == 0, "Both slots should protect their nodes.");

    hazard_clear(domain.first, 1);
    hazard_scan(domain.second);
    EXPECT(
        (!domain.nodes[0].destroyed && domain.nodes[1].destroyed),
        "hazard_clear() of one slot should free that slot's node at the next scan, and no other.");
    EXPECT(!hazard_protect(domain.first, 0, &sources[2]),
           "hazard_protect() should return NULL for an empty source.");
    hazard_scan(domain.second);
    EXPECT(domain.nodes[0].destroyed, "Using a slot again should let go of its last node.");
}

TEST_CASE("real threads share a box", "[step2]")
{
    stress_box(hazard_scheme, CALLS, 5000);
}

TEST_CASE("real threads share the stack", "[step2]")
{
    stress_container(hazard_scheme, CALLS, the_stack);
}

TEST_CASE("real threads share the queue", "[step2]")
{
    stress_container(hazard_scheme, CALLS, the_queue);
}

TEST_CASE("a full domain refuses a thread until one leaves")
{
    Domain domain(1);
    REQUIRE(!hazard_join(domain.domain));
    hazard_leave(domain.second);
    REQUIRE(hazard_join(domain.domain) == domain.second);
}

TEST_CASE("a destroy may retire the next node of a long list")
{
    for (size_t threshold : {1, 8}) {
        hazard_domain *domain = hazard_domain_create(1, threshold);
        hazard_thread *self = hazard_join(domain);
        Chain chain([=](retired *node, auto destroy) { hazard_retire(self, node, destroy); });
        hazard_scan(self);
        REQUIRE(chain.destroyed > 0);
        hazard_domain_destroy(domain);
        REQUIRE(chain.destroyed == Chain::LENGTH);
    }
}

TEST_CASE("a node that a destroy retires is not judged by the scan that is under way")
{
    static Domain domain(100);
    hazard_retire(domain.second, &domain.nodes[0].link, [](retired *) {
        domain.name_in_slot(domain.first, 0, &domain.nodes[1]);
        domain.retire(1);
    });
    hazard_scan(domain.second), hazard_scan(domain.second);
    REQUIRE(!domain.nodes[1].destroyed);
}

TEST_CASE("misuse stops at an assertion")
{
    Domain domain(1);
    hazard_thread *self = domain.first;
    atomic_pointer source = nullptr;
    expect_assertion("slot <", [&] { hazard_protect(self, HAZARD_SLOTS, &source); });
    expect_assertion("slot <", [&] { hazard_clear(self, HAZARD_SLOTS); });
    expect_assertion("has left already", [&] { hazard_leave(self), hazard_leave(self); });
}
