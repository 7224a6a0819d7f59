// A store and one thread's handle on it, in C++ terms.
#pragma once

extern "C" {
#include "store.h"
}

#include <string>

inline bytes bytes_of(const std::string &text)
{
    return {text.data(), text.size()};
}

inline const std::string MISSING = "(missing)";

struct Handle : store_thread {
    explicit Handle(struct store *joined) : store_thread{} { store_join(joined, this); }

    bool set(const std::string &key, const std::string &value)
    {
        return store_set(this, bytes_of(key), bytes_of(value));
    }

    bool remove(const std::string &key) { return store_delete(this, bytes_of(key)); }

    std::string get(const std::string &key)
    {
        std::string found;
        auto copy = [](void *to, bytes value) {
            static_cast<std::string *>(to)->assign(value.data, value.size);
        };
        return store_get(this, bytes_of(key), copy, &found) ? found : MISSING;
    }
};

// With two buckets, so that the chains are long.
struct Table {
    explicit Table(flavour chosen) : owned(store_create(chosen, 1, 8)), own(owned) {}
    ~Table() { store_destroy(owned); }
    Table(const Table &) = delete;
    Table &operator=(const Table &) = delete;

    store *owned;
    Handle own;
};
