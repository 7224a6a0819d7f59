// Turns addresses into names such as A.next, and values into names or numbers.
#include "explorer/shown.hpp"

#include <algorithm>
#include <dlfcn.h>
#include <optional>
#include <set>
#include <sstream>

namespace explorer
{

struct Name {
    Address address;
    std::string label;
    const char *fields; // null for a node
};

struct Nodes {
    const char *fields = "";
    size_t per_block = 1;
    int first_block = 0;
};

static std::vector<Name> given;
static Nodes nodes;
static const char *the_rest;
static std::vector<std::pair<std::string, std::string (*)(uint64_t)>> formats;
static std::vector<Address> variables; // outside the heap, numbered as they are first shown
static std::optional<std::set<Address>> pointer_places;

void reset_names()
{
    pointer_places.reset();
    given.clear();
    formats.clear();
    variables.clear();
    nodes = {};
    the_rest = nullptr;
}

void name(const void *object, const char *label, const char *fields)
{
    given.push_back({Address(object), label, fields});
}

void begin_nodes(const char *fields, size_t per_block)
{
    nodes = {fields, per_block, run.blocks_made};
}

void name_the_rest(const char *label)
{
    the_rest = label;
}

void show_as(const char *field, std::string (*format)(uint64_t))
{
    formats.emplace_back(field, format);
}

const Block *block_with(Address address)
{
    const Block *block = block_at(address);
    return block && address - block->address < block->size ? block : nullptr;
}

// Of the names given within `block`, the nearest at or before `address`.
static const Name *given_name(const Block &block, Address address)
{
    const Name *nearest = nullptr;
    for (const Name &name : given)
        if (name.address >= (nearest ? nearest->address : block.address) && name.address <= address)
            nearest = &name;
    return nearest;
}

static Name object_at(const Block &block, Address address)
{
    if (const Name *name = given_name(block, address))
        return *name;
    if (block.serial < nodes.first_block)
        return {block.address, the_rest ? the_rest : "(internal)", ""};
    size_t within = (address - block.address) * nodes.per_block / block.size;
    size_t index = within;
    for (const Block *earlier : all_blocks())
        if (earlier->serial >= nodes.first_block && earlier->serial < block.serial &&
            !given_name(*earlier, earlier->address))
            index += nodes.per_block;
    std::string lap = index < 26 ? "" : std::to_string(index / 26);
    Address start = block.address + within * block.size / nodes.per_block;
    return {start, char('A' + index % 26) + lap, nullptr};
}

static std::string field_at(const char *fields, size_t offset)
{
    std::istringstream words(fields);
    size_t position = 0;
    for (std::string word; words >> word; position += 8) {
        size_t at = word.find('@');
        if (at != std::string::npos)
            position = std::stoul(word.substr(at + 1));
        if (position == offset)
            return "." + word.substr(0, at);
    }
    return offset ? "+" + std::to_string(offset) : "";
}

bool is_node(Address address)
{
    const Block *block = block_with(address);
    return block && !object_at(*block, address).fields;
}

std::string place_name(Address address)
{
    if (const Block *block = block_with(address)) {
        Name object = object_at(*block, address);
        return object.label +
               field_at(object.fields ? object.fields : nodes.fields, address - object.address);
    }
    if (std::find(variables.begin(), variables.end(), address) == variables.end())
        variables.push_back(address);
    auto index = std::find(variables.begin(), variables.end(), address) - variables.begin();
    return "variable " + std::to_string(index + 1);
}

std::string name_of(const void *object)
{
    auto address = Address(object);
    const Block *block = block_with(address);
    if (!block)
        return object ? "something that is no node" : "NULL";
    Name name = object_at(*block, address);
    return name.address == address ? name.label : place_name(address);
}

// Whether a 0 there is NULL: whether an instruction that touches it ever meets a pointer.
static bool holds_pointers(Address place)
{
    if (!pointer_places) {
        std::set<Code> instructions;
        for (const Row &row : run.rows)
            if (block_with(Address(row.written.value_or(row.read.value_or(0)))))
                instructions.insert(row.code);
        pointer_places.emplace();
        for (const Row &row : run.rows)
            if (instructions.count(row.code))
                pointer_places->insert(row.address);
    }
    return pointer_places->count(place) > 0;
}

std::string value_name(Address place, size_t size, Value value)
{
    if (size == 16)
        return "(" + value_name(place, 8, uint64_t(value)) + ", " +
               value_name(place + 8, 8, value >> 64) + ")";
    auto word = uint64_t(value);
    std::string shown = formats.empty() || !block_with(place) ? "" : place_name(place);
    for (const auto &[field, format] : formats)
        if (shown.substr(shown.find('.') + 1) == field)
            return format(word);
    if (block_with(word) || (word == 0 && holds_pointers(place)))
        return name_of(memory_at(word));
    if (Dl_info object; dladdr(memory_at(word), &object))
        return "(an address)"; // which differs from one process to the next
    std::ostringstream text;
    text << std::showbase << (word >> 24 ? std::hex : std::dec) << word;
    return text.str();
}

} // namespace explorer
