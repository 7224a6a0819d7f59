// Estimates the size of the search's tree by stochastic enumeration (Rubinstein, 2013). It follows
// a few branches at each depth, and supposes that those that it passes over are like them. It runs
// in a process of its own, so that nothing that it meets can change the search.
#include "estimate.hpp"

#include "../engine/run.hpp"

#include <atomic>
#include <chrono>
#include <random>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr double SHARE_OF_TIME = 1.0 / 32;
constexpr size_t WIDTH = 100; // branches at each depth

namespace
{

struct Estimates {
    std::atomic<double> mean;
    std::atomic<long> count;
};

void complete_graph()
{
    for (bool goes_on = true; goes_on;) {
        run_program(nullptr);
        goes_on = run.retry != NONE ? judge_retry(run.retry) : run.is_void;
        if (run.voids_search)
            _exit(0);
    }
}

double estimate_once(std::mt19937_64 &dice)
{
    search.tree.start_again();
    complete_graph();
    double weight = 1, runs = 1;
    for (std::vector<Tree::Level> kept{search.tree.level()}; !kept.empty();) {
        std::vector<std::pair<const Tree::Level *, size_t>> branches, drawn;
        for (const Tree::Level &level : kept)
            for (size_t branch = 0; branch < level.branches.size(); branch++)
                branches.emplace_back(&level, branch);
        std::sample(branches.begin(), branches.end(), std::back_inserter(drawn), WIDTH, dice);
        weight *= std::max(1.0, double(branches.size()) / WIDTH);
        std::vector<Tree::Level> next;
        for (auto [level, branch] : drawn) {
            if (search.tree.jump_to(*level, branch)) {
                complete_graph();
                runs += weight;
            }
            next.push_back(search.tree.level());
        }
        kept = std::move(next);
    }
    return runs;
}

} // namespace

std::optional<double> estimate_of_runs(double seconds_so_far)
{
    static void *room =
        mmap(nullptr, sizeof(Estimates), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    static double due;
    if (room == MAP_FAILED)
        return std::nullopt;
    auto &all = *static_cast<Estimates *>(room);
    static pid_t helper;
    if (seconds_so_far >= due) {
        due = 2 * seconds_so_far;
        if ((helper <= 0 || waitpid(helper, nullptr, WNOHANG)) &&
            (helper = fork_helper(false)) == 0) {
            using std::chrono::steady_clock;
            auto end =
                steady_clock::now() + std::chrono::duration<double>(seconds_so_far * SHARE_OF_TIME);
            for (std::mt19937_64 dice(uint64_t(all.count.load())); steady_clock::now() < end;) {
                double runs = estimate_once(dice);
                all.mean = all.mean + (runs - all.mean) / double(++all.count);
            }
            _exit(0);
        }
    }
    return all.count ? std::optional(all.mean.load()) : std::nullopt;
}
