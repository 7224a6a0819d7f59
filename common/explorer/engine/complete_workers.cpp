#include "complete_workers.hpp"

#include <err.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t only_sigchld()
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

pid_t fork_helper(bool as_sibling)
{
    itimerval watchdog{};
    getitimer(ITIMER_VIRTUAL, &watchdog);
    pid_t parent = as_sibling ? getppid() : getpid();
    auto child = pid_t(syscall(SYS_clone, SIGCHLD | (as_sibling ? CLONE_PARENT : 0), 0, 0, 0, 0));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(0);
        watchdog.it_value = watchdog.it_interval;
        setitimer(ITIMER_VIRTUAL, &watchdog, nullptr);
    }
    return child;
}

// Shares that are done are joined, so there is at most one of those between two others.
size_t Workers::size_of_board() const
{
    return sizeof(Board) + size_t(room_for_shares()) * sizeof(Share);
}

Workers::Workers(int count, Step step) : count(count), step(std::move(step))
{
    void *room =
        mmap(nullptr, size_of_board(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        err(2, "no room for the workers");
    board = static_cast<Board *>(room);
    board->offered = share(0).next = NONE;
    share(0).state = Share::GOING;
    sigset_t signals = only_sigchld();
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    pid_t child = fork_helper(false);
    if (child == 0)
        work(0);
    share(0).process = child;
    if (child < 0)
        share(0).state = Share::GIVEN_UP;
    offer_a_core();
}

Workers::~Workers()
{
    board->offered = NONE;
    // One that is forking right now leaves a child, which sees that it is not needed.
    for (int at = 0; at < room_for_shares(); at++) {
        share(at).is_needless = true;
        if (pid_t process = share(at).process; process > 0)
            kill(process, SIGKILL);
    }
    for (int at = 0; at < room_for_shares(); at++)
        if (pid_t process = share(at).process; process > 0)
            waitpid(process, nullptr, 0);
    munmap(board, size_of_board());
}

// Returns the share of the process in which it returns.
int Workers::split_off(int own)
{
    int offered = board->offered.exchange(NONE);
    if (offered == NONE)
        return own;
    Share &other = share(offered);
    other.next = share(own).next.load();
    pid_t child = fork_helper(true);
    if (child == 0) {
        other.process = getpid();
        search.tree.keep_only_last_branch();
        search.cuts.loop = nullptr;
        return offered;
    }
    if (child > 0) {
        search.tree.drop_last_branch();
        share(own).next = offered;
    }
    return own;
}

void Workers::work(int own)
{
    search.cuts.loop = nullptr;
    while (share(own).state <= Share::GOING && !share(own).is_needless) {
        if (board->offered.load(std::memory_order_relaxed) != NONE && search.tree.has_branches()) {
            int parent = std::exchange(own, split_off(own));
            if (own != parent && !search.tree.advance())
                break;
        }
        step(share(own));
    }
    if (share(own).state <= Share::GOING)
        share(own).state = Share::DONE;
    _exit(0);
}

void Workers::note_deaths()
{
    for (pid_t dead; (dead = waitpid(-1, nullptr, WNOHANG)) > 0;) {
        for (int at = 0; at < room_for_shares(); at++) {
            if (share(at).process != dead)
                continue;
            share(at).process = 0;
            if (share(at).state <= Share::GOING)
                share(at).state = Share::GIVEN_UP;
        }
    }
}

void Workers::offer_a_core()
{
    int busy = 0, free = NONE;
    for (int at = 0; at < room_for_shares(); at++) {
        Share::State state = share(at).state;
        busy += state == Share::OFFERED || state == Share::GOING;
        free = state == Share::FREE ? at : free;
    }
    if (busy >= count || free == NONE || board->offered != NONE)
        return;
    Share &fresh = share(free);
    fresh.complete = fresh.runs = fresh.work = 0;
    fresh.cut_loop = nullptr;
    fresh.is_needless = false;
    fresh.state = Share::OFFERED;
    board->offered = free;
}

Workers::News Workers::await_news()
{
    sigset_t signals = only_sigchld();
    timespec patience{0, 2000000}; // the workers' counts are news too
    sigtimedwait(&signals, nullptr, &patience);
    note_deaths();
    News news{Share::DONE};
    for (int at = 0; at != NONE; at = share(at).next) {
        Share &own = share(at);
        Share::State state = own.state;
        for (int next; state == Share::DONE && (next = own.next) != NONE &&
                       share(next).state == Share::DONE && !share(next).process;) {
            own.complete += share(next).complete;
            own.runs += share(next).runs;
            own.work += share(next).work;
            own.cut_loop = share(next).cut_loop ? share(next).cut_loop : own.cut_loop;
            own.next = share(next).next.load();
            share(next).state = Share::FREE;
        }
        Tally &all = news.in_all;
        all = {all.complete + own.complete, all.runs + own.runs, all.work + own.work,
               state >= Share::DONE && own.cut_loop ? own.cut_loop : all.cut_loop};
        if (news.state == Share::DONE) {
            news.in_order = all;
            news.state = std::max(state, Share::GOING);
        }
        own.is_needless = news.schedule.has_value();
        if (state == Share::FOUND && !news.schedule)
            news.schedule = own.schedule.data();
        if (state == Share::GIVEN_UP && !own.is_needless)
            news.state = state;
    }
    offer_a_core();
    return news;
}
