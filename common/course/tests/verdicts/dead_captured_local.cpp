// Exits 1: the lambda's reference is to a variable whose block ends before the thread is made.
// Says: Dead local
#include <functional>
#include <thread>
int main()
{
    std::function<void()> task;
    {
        alignas(64) int total = 0;
        task = [&] { total++; };
    }
    std::thread(task).join();
}
