// What a run knows of each 8 bytes that it has touched. memory.cpp and cells.cpp share this.
#pragma once

#include "run.hpp"

#include <cstring>

constexpr int ADDRESS_BITS = 48;

struct Word {
    Address address;
    uint64_t run;
    int accesses, cells;
    std::array<uint16_t, 8> written_by; // for each byte, the last plain write's thread and epoch
    uint8_t is_set; // a bit for each byte that was written since it was allocated
};

Word &word_at(Address address, Code code); // makes it if it is new
Word &slot_for(Address address);

inline Value peek(Address address, size_t size)
{
    Value value = 0;
    auto copy = [&](auto number) {
        return std::memcpy(&number, memory_at(address), sizeof number), number;
    };
    if (size == 4 || size == 8) // for speed
        return size == 4 ? copy(uint32_t()) : copy(uint64_t());
    std::memcpy(&value, memory_at(address), std::min(size, sizeof value));
    return value;
}

// A bit for each byte of the word at `word` that is in the range.
inline uint8_t bytes_in(Address word, Address address, size_t size)
{
    return uint8_t((1U << (std::min(address + size, word + 8) - word)) -
                   (1U << (std::max(address, word) - word)));
}
