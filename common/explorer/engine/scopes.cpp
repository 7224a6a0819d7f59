// The locals of a block die at its end, and a C++ temporary at the end of its statement, though
// their function goes on. exploring/scopes.py lists where each is alive.
//
// Other threads can tell only between which two events a variable has died. So it is enough to look
// before each event, and at the watched part of the stack.
#include "record.hpp"
#include "run.hpp"

#include <fstream>

namespace
{

struct BlockVariable {
    Span function;
    bool is_temporary, is_from_top;
    long offset;
    size_t size;
    std::vector<Span> alive;
};

std::vector<BlockVariable> block_variables; // by the addresses of their functions

bool holds(Span span, Address address)
{
    return span.start <= address && address < span.end;
}

void add_out_of_scope(const Call &call, std::vector<OutOfScope> &found)
{
    Address code = Address(call.code) - 1 - program_base();
    auto variable = std::partition_point(block_variables.begin(), block_variables.end(),
                                         [&](const auto &one) { return one.function.end <= code; });
    for (; variable != block_variables.end() && holds(variable->function, code); ++variable) {
        Address start = (variable->is_from_top ? call.top : call.frame) + Address(variable->offset);
        Address end = start + variable->size;
        Span span = watched_part(start, variable->is_from_top ? std::min(end, call.frame) : end);
        if (span.start < span.end && std::none_of(variable->alive.begin(), variable->alive.end(),
                                                  [&](Span range) { return holds(range, code); }))
            found.push_back({span, variable->function.start, call.code,
                             variable->is_temporary ? "end of statement" : "end of block", NONE});
    }
}

} // namespace

void read_scopes(const std::string &path)
{
    std::ifstream file(path);
    size_t ranges = 0;
    for (BlockVariable variable; file >> variable.function.start >> variable.function.end >>
                                 variable.is_temporary >> variable.is_from_top >> variable.offset >>
                                 variable.size >> ranges;) {
        variable.alive.resize(ranges);
        for (Span &range : variable.alive)
            file >> range.start >> range.end;
        block_variables.push_back(variable);
    }
}

void end_blocks()
{
    if (block_variables.empty() || self->watched.start == self->watched.end)
        return;
    static std::vector<OutOfScope> before;
    std::vector<OutOfScope> &now = self->out_of_scope;
    before.swap(now);
    now.clear();
    for (const Call &call : calls_under_way())
        add_out_of_scope(call, now);
    for (OutOfScope &variable : now) {
        auto [start, end] = variable.span;
        auto known = std::find_if(before.begin(), before.end(), [&](const OutOfScope &other) {
            return other.span.start == variable.span.start && other.function == variable.function;
        });
        variable.row =
            known != before.end() ? known->row : row_now({variable.ending, variable.code});
        if (known == before.end())
            overwrite(variable.code, start, end - start, variable.row, BY_RETURN);
    }
}

void check_scope(const Thread &owner, Address address, int row)
{
    for (const OutOfScope &variable : owner.out_of_scope)
        if (holds(variable.span, address))
            fail_as_dead(variable.row, row);
}
