// A loop may set an atomic flag and take it back in each round, as a check against re-entry does.
// Such a round is as good as idle, provided that no other thread uses the flag in any execution.
#include "run.hpp"

void note_sharing(Address address)
{
    if (!search.flags.shared.insert(address).second)
        return;
    if (auto flag = search.flags.of_loops.find(address); flag != search.flags.of_loops.end())
        search.cuts.loop = flag->second;
}

bool keeps_to_own_flags(const Thread &tired)
{
    if (!tired.habits.undone_since || run.is_in_line)
        return false;
    std::vector<Address> flags;
    for (auto at = tired.events.begin() + tired.habits.undone_since; at != tired.events.end();
         ++at) {
        const Event &event = search.graph()[*at];
        if (event.kind != WRITE)
            continue;
        flags.push_back(address_of(event.location));
        if (is_hidden(event.location) || search.flags.shared.count(flags.back()))
            return false;
    }
    for (Address flag : flags)
        search.flags.of_loops[flag] = tired.loop;
    return true;
}
