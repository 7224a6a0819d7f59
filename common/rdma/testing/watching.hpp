// What observer.cpp and events.cpp share. Tests do not include it.
#pragma once

#include "rdma/testing/observer.hpp"

#include <utility>

namespace watching
{

inline Observer *observer; // null while there is none
inline int hooks_running;

inline void complain(const std::string &sentence)
{
    if (observer->complaint.empty())
        observer->complaint = sentence;
}

inline bool refuses(const char *function)
{
    return observer && observer->refuses(function);
}

// A hook may use verbs itself, and is not called again meanwhile.
template <class Hook, class... Arguments> void call(Hook &hook, Arguments... arguments)
{
    if (Hook running = std::exchange(hook, nullptr)) {
        hooks_running++;
        running(arguments...);
        hooks_running--;
        hook = running;
    }
}

} // namespace watching
