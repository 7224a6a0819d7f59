"""A local that dies before its function returns is found dead, and not a moment too soon."""

import shutil

import pytest

IN_C = """
#include <pthread.h>
struct pair { long first, *second; };
pthread_t thread;
long seen;
void *look(void *at) { seen = *(long *)at; return 0; }
void *follow(void *at) { return look(((struct pair *)at)->second); }
void start(long *at) { pthread_create(&thread, 0, look, at); }
void join(void) { pthread_join(thread, 0); }
#define EACH(at) for (long *at = (long[]){1, 0}; *at; at++)
int main(int count, char **words)
{
    BODY
}
"""
IN_CXX = """
#include <initializer_list>
#include <string>
#include <thread>
#include <vector>
struct Config { long first, second; };
struct Holder { const Config &one, &other; };
struct Pair { long first, second; Pair(); };
Pair::Pair() : first(1), second(2) {}
long seen;
template <typename T>
std::jthread start(const T &at) { return std::jthread([&at] { seen = at.second; }); }
std::jthread name(const std::string &at) { return std::jthread([&at] { seen = at.size(); }); }
void run(const Config &at = Config{1, 2}) { start(at); }
struct Worker {
    long own = 0;
    std::jthread thread{[this] { own++; }};
    void fail() { throw 1; }
};
template <typename Work> struct Runner {
    const Work &work;
    Runner(const Work &given) : work(given) {}
    void go() { std::jthread([this] { work(); }); }
};
std::jthread outer;
void fail() { Config own{}; outer = start(own); throw 1; }
int main(int count, char **)
{
    BODY
}
"""
DEAD = {
    "a literal.c": "if (count) {\nstart(&(long){count});\n}\njoin();",
    "a literal with no braces.c": "if (count)\nstart(&(long){count});\njoin();",
    "a literal in a literal.c": "{ pthread_create(&thread, 0, follow, "
    "&(struct pair){1, &(long){2}}); } join();",
    "a literal in an aligned frame.c": "_Alignas(64) long line = 0; seen = (long)&line;\n"
    "{ start((long[]){1, 2} + 1); }\njoin();",
    "an array of variable length.c": "{ long own[count]; own[0] = 1; start(own); } join();",
    "a temporary.cpp": "auto thread = start(Config{1, count});\nthread.join();",
    "a temporary before a destructor's join.cpp": "auto thread = start(Pair());",
    "one after a reference.cpp": "int &same = count;\nauto thread = start(Config{same, 2});",
    "a string.cpp": 'auto thread = name("short");',
    "a local that an exception passes.cpp": "try { fail(); } catch (int) {}\nouter.join();",
}
ALIVE = {
    "literals.c": """
        start(&(long){count});
        join();
        long *kept = &(long){1};
        if (count) { start(kept); }
        join();
        if (count) { start(&(long){2}); /* } */ seen += 0 * '}' * sizeof "}" * 0 * (join(), 0); }
        if ((kept = &(long){3}))
            start(kept), join();
        if (!count) {} else if (!(kept = &(long){4})) seen++; else start(kept), join();
        for (kept = &(long){1}; *kept; *kept = 0) { start(kept); join(); }
        if (!count) { return 1; }
        pthread_create(&thread, 0, follow, &(struct pair){
            .second = &(long){2},
        });
        join();
        EACH(at) { start(at); join(); }
        { long own[count]; own[0] = 1; start(own); join(); }""",
    "branches of an #if.c": """
        #if 0
        }
        #endif
        start(&(long){count});
        #if 0
        }
        #endif
        join();""",
    "temporaries.cpp": """
        start(Config{1, 2})
            .join();
        run();
        { const Config &kept =
              Config{1, 2};
          auto thread = start(kept); }
        { Holder both{Config{1, 2},
                      Config{3, 4}};
          auto thread = start(both.other); }
        { auto &&[first, second] = Config{1, 2};
          std::jthread thread([at = &second] { seen = *at; }); }
        { auto list = {Config{1, 2}};
          auto thread = start(*list.begin()); }
        for (const Config &each : {Config{1, 2}}) {
            auto thread = start(each);
            thread.join();
        }
        long one = 1, other = 2;
        Runner([&] {
            seen = one;
            seen += other;
        })
            .go();
        try {
            Worker().fail();
        } catch (int) {
        }
        [&] {
            start(Pair()).join();
        }();""",
}


@pytest.mark.parametrize("case", DEAD | ALIVE)
@pytest.mark.parametrize("compilers", [("cc", "c++"), ("clang", "clang++")], ids=lambda c: c[0])
def test_a_local_lives_as_long_as_the_language_says(compilers, case, lab, home):
    if not shutil.which(compilers[0]):
        pytest.skip(f"{compilers[0]} is not installed")
    is_cxx = case.endswith(".cpp")
    file = home / ("a.cpp" if is_cxx else "a.c")
    file.write_text((IN_CXX if is_cxx else IN_C).replace("BODY", (DEAD | ALIVE)[case]))
    lab.options["env"] |= dict(zip(("CC", "CXX"), compilers, strict=True))
    done = lab("explore", file, "--", *["-std=c++20"] * is_cxx)
    assert done.returncode == (case in DEAD), done.stdout + done.stderr
    assert ("Dead local" in done.stdout) == (case in DEAD), done.stdout
