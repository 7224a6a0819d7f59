// Exits 0: each block joins its threads before its variables die, in some by a destructor.
// Options: -- -std=c++20
#include <atomic>
#include <cassert>
#include <thread>
#define WITH_THREAD(work) if (int inner = 0; std::jthread([&] { inner = work; }).joinable())
static void join(std::thread *thread)
{
    thread->join();
}
int main()
{
    for (int round = 0; round < 2; round++) {
        std::atomic<int> count[16]{};
        std::jthread adders[] = {std::jthread([&] { count[9]++; })};
        if (round == 1)
            break;
    }
    {
        long other[8] = {};
        __attribute__((cleanup(join))) std::thread filler([&] { other[4] = 1; });
    }
    int outer = 0;
    WITH_THREAD(1) outer++;
    for (struct {
             int value = 0;
             std::jthread writer{[this] { value = 1; }};
         } both;
         outer < 2;)
        outer++;
    assert(outer == 2);
}
