// What the parser owes to any input, for the fuzzer and for the seeded test.
#pragma once

#include "resp.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// Every prefix is incomplete up to some length, and from there on the outcome never changes. Each
// is parsed in a block of its own size, so that a sanitizer sees a read past the end.
static inline bool parses_alike_at_every_length(struct bytes input)
{
    struct request whole, part;
    enum resp_outcome final = resp_parse(input, &whole);
    bool alike = true, decided = false;
    for (size_t size = 1; alike && size <= input.size; size++) {
        char *copy = (char *)malloc(size);
        if (!copy)
            return false;
        struct bytes prefix = {(char *)memcpy(copy, input.data, size), size};
        enum resp_outcome outcome = resp_parse(prefix, &part);
        decided = decided || outcome != RESP_INCOMPLETE;
        alike = !decided || (outcome == final && part.size == whole.size && part.size <= size &&
                             part.count == whole.count && part.error == whole.error);
        for (size_t i = 0; alike && decided && i < part.count; i++)
            alike = part.words[i].data >= copy &&
                    part.words[i].data + part.words[i].size <= copy + part.size;
        free(copy);
    }
    return alike;
}

#ifdef FUZZ
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
    if (!parses_alike_at_every_length((struct bytes){(const char *)data, size}))
        abort();
    return 0;
}
#endif
