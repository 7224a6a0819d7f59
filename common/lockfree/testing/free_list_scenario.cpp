#include "explorer/expect.hpp"
#include "lockfree/testing/free_list.hpp"
#include "lockfree/testing/script.hpp"

#include <map>
#include <set>

using namespace explorer;

namespace
{

class Lender
{
  public:
    explicit Lender(const FreeListScenario &scenario) : list(scenario.list), total(scenario.nodes)
    {
        begin_nodes("next value references", total);
        free_list = list.create(total);
        name(free_list, "stack", list.fields);
        if (list.prepare)
            list.prepare(free_list);
    }

    void play(int thread, const std::string &script, bool may_run_out)
    {
        std::vector<node *> held;
        for (const std::string &word : words_of(script)) {
            if (word == "pop") {
                node *popped = borrow(thread);
                verify(popped || may_run_out, "stack_pop() returned NULL, and nodes were left.");
                reused |= pushed.count(popped) > 0;
                if (popped)
                    held.push_back(popped);
            } else if (!held.empty()) {
                holders.erase(held.front());
                pushed.insert(held.front());
                list.push(free_list, held.front());
                held.erase(held.begin());
            }
        }
    }

    void audit()
    {
        while (borrow(0))
            continue;
        if (holders.size() != total)
            verify(false, "a node is lost: " + std::to_string(holders.size()) + " of the " +
                              std::to_string(total) + " are held or on the stack.");
        list.destroy(free_list);
    }

    bool reused = false; // a thread has popped a node that a thread had pushed

  private:
    node *borrow(int thread)
    {
        node *popped = list.pop(free_list);
        if (!popped)
            return nullptr;
        auto [entry, is_new] = holders.emplace(popped, thread);
        if (!is_new)
            verify(false, name_of(popped) + " was on the stack " +
                              (entry->second
                                   ? "while thread " + std::to_string(entry->second) + " held it."
                                   : "twice."));
        write(*list.value(popped), thread);
        return popped;
    }

    const FreeList &list;
    uint32_t total;
    stack *free_list;
    std::map<node *, int> holders;
    std::set<node *> pushed;
};

} // namespace

std::string FreeListScenario::story() const
{
    std::string story = "The stack holds A";
    for (uint32_t i = 1; i < nodes; i++)
        story += std::string(", ") + char('A' + i);
    return story + (nodes > 1 ? ", with A on top." : ".") + tell(scripts);
}

bool FreeListScenario::operator()() const
{
    size_t pops = 0;
    for (const std::string &script : scripts)
        for (const std::string &word : words_of(script))
            pops += word == "pop";
    Lender lender(*this);
    std::vector<std::function<void()>> threads(scripts.size());
    for (size_t i = 0; i < scripts.size(); i++)
        threads[i] = [&, i] { lender.play(int(i + 1), scripts[i], pops > nodes); };
    together(threads);
    lender.audit();
    return lender.reused;
}

void explore_free_list(Plan plan, const FreeListScenario &scenario)
{
    std::string story = scenario.story();
    plan.story = story.c_str();
    plan.never_waits = plan.must_retry = true;
    bool reused = false;
    explore(plan, [&] { reused |= scenario(); });
    bool pushes = story.find("push") != std::string::npos;
    if (pushes && !std::getenv("FASTPATH_SCHEDULE"))
        EXPECT(reused, "In no schedule was a node popped again after its push.");
}
