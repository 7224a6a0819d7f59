#include "workshop.hpp"

#include <regex>
#include <tuple>

// The library under test lies beside this program.
struct Bench : Workshop {
    Bench()
    {
        std::string library = std::filesystem::read_symlink("/proc/self/exe").string() + ".so";
        std::filesystem::copy_file(library, path("shorten.so"));
    }

    // `body` has a descriptor, fd, and may use the arguments of SAY as those of printf.
    void victim(const std::string &body, const std::string &options = "") const
    {
        compile("victim",
                "#include <errno.h>\n#include <fcntl.h>\n#include <pthread.h>\n#include <stdio.h>\n"
                "#include <unistd.h>\nint fd;\n"
                "void *many(void *x) { for (int i = 0; i < 50000; i++) pwrite(-1, \"xy\", 2, 0); "
                "return x; }\n"
                "int main(void) { fd = open(\"file\", O_WRONLY | O_CREAT | O_TRUNC, 0600);" +
                    body + " fflush(stdout); }\n",
                "-w -pthread " + options);
    }

    std::string preloaded(const std::string &settings,
                          const std::string &program = "./victim") const
    {
        // In a sanitized build, lab 101's runtime would insist on being loaded first.
        std::string environment =
            settings + " ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./shorten.so";
        // The code under test is not in this process, so ./lab debug leaves it to us to start gdb.
        if (const char *gdb = std::getenv("FASTPATH_GDB"))
            std::ignore =
                std::system(("cd " + path("").string() + " && " + gdb +
                             " -iex 'set exec-wrapper env " + environment + "' --args " + program)
                                .c_str());
        Ran ran = run(environment + " timeout --foreground 60 " + program);
        std::fputs(ran.status ? ran.output.c_str() : "", stderr);
        EXPECT(ran.status != 128 + SIGSEGV,
               "The program crashed. Does your pwrite call itself, or NULL?");
        EXPECT(ran.status == 0, "The program should run as it does without the library.");
        return ran.output;
    }
};

static void expect_in(const std::string &output, const std::string &words, const char *sentence)
{
    std::string lines; // a check shows its sentence on one line
    for (char letter : output.substr(0, output.find_last_not_of('\n') + 1))
        lines += letter == '\n' ? " / " : std::string(1, letter);
    EXPECT(output.find(words) != std::string::npos,
           sentence << " Expected '" << words << "' in: " << lines);
}

TEST_CASE("a call is counted and passed on, by either of its names", "[step1]")
{
    Bench bench;
    for (const char *options : {"", "-D_FILE_OFFSET_BITS=64"}) {
        bench.victim(
            R"(printf("wrote %zd\n", pwrite(fd, "world", 5, 6) + pwrite(fd, "hello ", 6, 0));)",
            options);
        std::string output = bench.preloaded("");
        expect_in(output, "wrote 11\n", "pass_on() should return the real call's result.");
        expect_in(output, "pwrite: 2 calls, 0 shortened\n",
                  "Each call should count once, in pass_on().");
        EXPECT(bench.read("file") == "hello world",
               "pass_on() should give the next function the same descriptor, bytes and offset.");
    }
}

TEST_CASE("an offset has 64 bits", "[step1]")
{
    for (const char *options : {"", "-D_FILE_OFFSET_BITS=64"}) {
        Bench bench;
        bench.victim(R"(int memfd_create(const char *, unsigned); fd = memfd_create("sparse", 0);
                        pwrite(fd, "x", 1, 5L << 30); printf("size %ld\n", lseek(fd, 0, SEEK_END));)",
                     options);
        expect_in(bench.preloaded(""), "size 5368709121\n",
                  "A byte was written at 5 GiB. " NARROWED);
    }
}

TEST_CASE("errors and threads pass through", "[step1]")
{
    Bench bench;
    bench.victim(
        R"(pthread_t other; pthread_create(&other, 0, many, 0); many(0); pthread_join(other, 0);
                    ssize_t result = pwrite(-1, "x", 1, 0); printf("%zd %m\n", result);)");
    std::string output = bench.preloaded("");
    expect_in(output, "-1 Bad file descriptor\n",
              "pass_on() should leave the real call's result and errno as they are.");
    expect_in(output, "pwrite: 100001 calls",
              "pass_on() should lose no thread's call from the count.");
}

TEST_CASE("a call may come before any constructor of ours", "[step1]")
{
    Bench bench;
    bench.compile("libearly.so",
                  "#include <unistd.h>\n__attribute__((constructor)) static void early(void) { "
                  "pwrite(-1, \"\", 0, 0); }",
                  "-w -shared -fPIC");
    bench.victim("", "-Wl,--no-as-needed ./libearly.so");
    expect_in(bench.preloaded(""), "pwrite: 1 calls", "The early call should count.");
}

TEST_CASE("it exports two names and no more", "[step1]")
{
    Bench bench;
    EXPECT(bench.output_of("nm -D --defined-only -j shorten.so | grep -v ^_ | xargs") ==
               "pwrite pwrite64\n",
           "Any other name could take the place of a library's own, so it should be static.");
}

TEST_CASE("other preloaded libraries see each call once, by its own name", "[step1]")
{
    Bench bench;
    bench.compile("other.so", R"(#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        #define WRAP(name) long name(int fd, const void *buffer, size_t length, long offset) { \
            printf("[" #name "]"); \
            return ((typeof(name) *)dlsym(RTLD_NEXT, #name))(fd, buffer, length, offset); }
        WRAP(pwrite) WRAP(pwrite64))",
                  "-w -shared -fPIC -ldl");
    bench.victim(R"(long pwrite64(int, const void *, size_t, long); printf("saw ");
                    for (int i = 0; i < 2; i++) pwrite(fd, "x", 1, 0), pwrite64(fd, "x", 1, 0);
                    puts(".");)");
    const char *each_once = "saw [pwrite][pwrite64][pwrite][pwrite64].";
    expect_in(bench.output_of("LD_PRELOAD=./shorten.so:./other.so ./victim"), each_once,
              "pwrite() and pwrite64() should each pass a call on to the next definition of its "
              "own name, or a later library that wraps only that name is skipped.");
    expect_in(bench.output_of("LD_PRELOAD=./other.so:./shorten.so ./victim"), each_once,
              "pwrite() and pwrite64() should not call each other. Such a call is bound to the "
              "first definition, so an earlier library sees one write twice.");
}

TEST_CASE("the next definition is remembered", "[step1]")
{
    Bench bench;
    bench.victim(R"(long pwrite64(int, const void *, size_t, long);
                    for (int i = 0; i < 50; i++) pwrite(fd, "x", 1, 0), pwrite64(fd, "x", 1, 0);)");
    std::string bindings =
        bench.output_of("LD_DEBUG=bindings LD_PRELOAD=./shorten.so ./victim 2>&1 | "
                        "awk '/symbol .pwrite/ { n++ } END { print n + 0 }'");
    EXPECT(std::stoi(bindings) < 50, "next_definition() should call dlsym() only until it has the "
                                     "answer. That is a search of every library, under a lock.");
}

TEST_CASE("a long write comes back short", "[step2]")
{
    Bench bench;
    bench.victim(
        R"(printf("wrote %zd", pwrite(fd, "abcd", 4, 0)); printf(" and %zd\n", pwrite(fd, "efghij", 6, 4));)");
    std::string output = bench.preloaded("SHORTEN_TO=4");
    expect_in(output, "wrote 4 and 4\n", "The program should be told how much was written.");
    expect_in(output, "pwrite: 2 calls, 1 shortened\n",
              "shorten() should count a write only if it does not fit.");
    EXPECT(bench.read("file") == "abcdefgh", "Only the first four bytes should be written.");
    REQUIRE(bench.run("SHORTEN_TO=4k LD_PRELOAD=./shorten.so ./victim").says("a number of bytes"));
}

TEST_CASE("a write below the limit stays as it is", "[step2]")
{
    Bench bench;
    bench.victim(R"(printf("wrote %zd\n", pwrite(fd, "abcd", 2, 0));)");
    expect_in(bench.preloaded("SHORTEN_TO=4"), "wrote 2\n",
              "shorten() must never make a write longer.");
    bench.victim(R"(printf("wrote %zd\n", pwrite(fd, "abcdef", (1UL << 32) + 2, 0));)");
    expect_in(bench.preloaded("SHORTEN_TO=4"), "wrote 4\n", "The length was over 4 GiB. " NARROWED);
}

TEST_CASE("threads are all counted when they are shortened", "[step2]")
{
    Bench bench;
    bench.victim("pthread_t other; pthread_create(&other, 0, many, 0); many(0); "
                 "pthread_join(other, 0);");
    expect_in(
        bench.preloaded("SHORTEN_TO=1"), " 100000 shortened\n",
        "shorten() should count every call. A load and then a store is not an atomic increment.");
}

TEST_CASE("lab 101 survives short writes", "[step2]")
{
    Bench bench;
    std::filesystem::create_symlink(LAB_101, bench.path("101"));
    // It reads back all that it has written, and fails if a byte is wrong. It fills its file with
    // O_DIRECT, so the limit is a whole number of blocks.
    std::string output = bench.preloaded(
        "SHORTEN_TO=4096", "./101 --only block-size --at 16k --size 1M --seconds 0.01 --repeats 1");
    std::smatch counts;
    EXPECT(std::regex_search(output, counts,
                             std::regex(R"(pwrite: \d+ calls, [1-9]\d{2,} shortened)")),
           "Hundreds of its writes should have been shortened: " << output);
}
