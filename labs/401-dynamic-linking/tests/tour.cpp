// What the compiler, the linker and the loader really do. Each toy library says where it was found.
#include "workshop.hpp"

#include <regex>

static const std::string SHARED = "-shared -fPIC ";

struct Toys : Workshop {
    void library(const std::string &place, const std::string &options = "") const
    {
        compile(place + "/libtoy.so", "const char *toy(void) { return \"" + place + "\"; }",
                SHARED + "-Wl,-soname,libtoy.so " + options);
    }

    void program(const std::string &options, const std::string &function = "toy") const
    {
        compile("program",
                "#include <stdio.h>\nconst char *" + function + "(void);\nint main(void) { fputs(" +
                    function + "(), stdout); }",
                options);
    }

    std::string loader() const
    {
        std::string headers = output_of("readelf -l program");
        std::smatch found;
        REQUIRE(std::regex_search(headers, found, std::regex(R"(interpreter: (.*)\])")));
        return found[1];
    }
};

static const std::string RPATH = " -Wl,--disable-new-dtags,-rpath,'$ORIGIN/own'";
static const std::string RUNPATH = " -Wl,--enable-new-dtags,-rpath,'$ORIGIN/own'";

TEST_CASE("the loader knows nothing of -L, and the current folder is not searched")
{
    Toys toys;
    toys.library(".");
    toys.program("-L. -ltoy");
    REQUIRE(toys.run("./program").says("libtoy.so: cannot open shared object file"));
    REQUIRE(toys.output_of("LD_LIBRARY_PATH=nowhere: ./program") == "."); // an empty entry is "."
}

TEST_CASE("a library with no soname is needed by the path that it was linked by")
{
    Toys toys;
    toys.compile("own/libtoy.so", "const char *toy(void) { return \"own\"; }", SHARED);
    toys.program("own/libtoy.so");
    REQUIRE(toys.run("readelf -d program").says("[own/libtoy.so]"));
}

TEST_CASE("LD_PRELOAD beats RPATH, which beats LD_LIBRARY_PATH, which beats RUNPATH")
{
    Toys toys;
    for (const char *place : {"own", "variable", "preloaded"})
        toys.library(place);
    toys.program("-Lown -ltoy" + RPATH);
    REQUIRE(toys.output_of("LD_PRELOAD=preloaded/libtoy.so ./program") == "preloaded");
    REQUIRE(toys.output_of("LD_LIBRARY_PATH=variable ./program") == "own");
    toys.program("-Lown -ltoy" + RUNPATH);
    REQUIRE(toys.output_of("LD_LIBRARY_PATH=variable ./program") == "variable");
    REQUIRE(toys.output_of("./program") == "own");
}

TEST_CASE("RPATH reaches an indirect dependency, and RUNPATH does not")
{
    Toys toys;
    toys.library("own");
    toys.library("variable");
    const std::string middle = "const char *toy(void); const char *middle(void) { return toy(); }";
    const std::string link = "-Lown -lmiddle -Wl,-rpath-link,own";
    toys.compile("own/libmiddle.so", middle, SHARED + "-Lown -ltoy");
    toys.program(link + RPATH, "middle");
    REQUIRE(toys.output_of("LD_LIBRARY_PATH=variable ./program") == "own");

    toys.program(link + RUNPATH, "middle");
    REQUIRE(toys.run("./program").says("libtoy.so: cannot open shared object file"));
    REQUIRE(toys.output_of("LD_LIBRARY_PATH=variable ./program") == "variable");
    REQUIRE(toys.output_of("LD_PRELOAD=own/libtoy.so LD_LIBRARY_PATH=variable ./program") == "own");

    // A RUNPATH in the library that asks switches off every RPATH for that search.
    toys.program(link + RPATH, "middle");
    toys.compile("own/libmiddle.so", middle,
                 SHARED + "-Lown -ltoy -Wl,--enable-new-dtags,-rpath,nowhere");
    REQUIRE(toys.run("./program").says("libtoy.so: cannot open shared object file"));
}

TEST_CASE("the cache comes after RUNPATH, and knows only what ldconfig has seen")
{
    Toys toys;
    toys.library("own");
    toys.library("cached");
    toys.program("-Lown -ltoy" + RUNPATH);
    // The system's cache is left alone: a copy of the loader is made to read another.
    toys.output_of("sed 's|/etc/ld.so.cache|././././ld.cache|g' " + toys.loader() +
                   " >loader && chmod +x loader");
    const std::string folder = "/proc/self/cwd/cached";
    toys.write("root/etc/ld.so.conf", folder + "\n");
    toys.output_of("mkdir -p root" + folder + " && cp cached/libtoy.so root" + folder);
    const std::string without_runpath = "./loader --inhibit-rpath '' ./program";
    REQUIRE(toys.run(without_runpath).says("cannot open shared object file"));

    toys.output_of("ldconfig -X -r root && cp root/etc/ld.so.cache ld.cache");
    REQUIRE(toys.output_of(without_runpath) == "cached");
    REQUIRE(toys.output_of("./loader ./program") == "own");
    std::string trace = toys.run("LD_DEBUG=libs ./loader ./program").output;
    REQUIRE(trace.find("search cache") < trace.find("system search path")); // for libc
}

TEST_CASE("a missing loader makes a program that exists not found")
{
    Toys toys;
    toys.library("own");
    toys.program("-Lown -ltoy");
    std::string loader = toys.loader();
    REQUIRE_FALSE(toys.run("readelf -d " + loader).says("NEEDED"));

    toys.program("-Lown -ltoy -Wl,--dynamic-linker=./no-such-loader");
    REQUIRE(toys.loader() == "./no-such-loader");
    REQUIRE(toys.run("env ./program").says("No such file or directory"));
    REQUIRE(toys.output_of(loader + " --library-path own ./program") == "own");
}

TEST_CASE("a program needs the symbol versions that it was linked against")
{
    Toys toys;
    toys.write("old.map", "TOY_1 { global: toy; };");
    toys.write("new.map", "TOY_1 { global: old_toy; }; TOY_2 { global: toy; } TOY_1;");
    toys.library("old", "-Wl,--version-script=old.map");
    toys.compile("new/libtoy.so",
                 "const char *toy(void) { return \"new\"; }\n"
                 "const char *old_toy(void) { return \"new, as of old\"; }\n"
                 "__asm__(\".symver old_toy, toy@TOY_1\");",
                 SHARED + "-Wl,-soname,libtoy.so,--version-script=new.map");
    toys.program("-Lnew -ltoy");
    REQUIRE(toys.output_of("LD_LIBRARY_PATH=new ./program") == "new");
    REQUIRE(toys.run("LD_LIBRARY_PATH=old:new ./program").says("version `TOY_2' not found"));
    toys.program("-Lold -ltoy");
    REQUIRE(toys.output_of("LD_LIBRARY_PATH=new ./program") == "new, as of old");
}

TEST_CASE("lazy binding finds a missing function only when it is called")
{
    Toys toys;
    toys.library("own");
    toys.compile(
        "program",
        "const char *toy(void); int main(int count, char **words) { return count > 1 && !toy(); }",
        "-Wl,-z,lazy -Lown -ltoy" + RUNPATH);
    toys.compile("own/libtoy.so", "int something_else;", SHARED);
    REQUIRE(toys.run("./program").status == 0);
    REQUIRE(toys.run("./program call").says("undefined symbol: toy"));
    REQUIRE(toys.run("LD_BIND_NOW=1 ./program").says("undefined symbol: toy"));
}

TEST_CASE("ldd cannot see what dlopen will load")
{
    Toys toys;
    toys.library("own");
    toys.compile("program",
                 "#include <dlfcn.h>\nint main(void) { return !dlopen(\"libtoy.so\", RTLD_NOW); }",
                 "-ldl");
    REQUIRE(toys.run("ldd ./program").says("libc.so"));
    REQUIRE_FALSE(toys.run("ldd ./program; readelf -d program").says("libtoy"));
    REQUIRE(toys.run("./program").status == 1);
    REQUIRE(toys.run("LD_DEBUG=files LD_LIBRARY_PATH=own ./program")
                .says("libtoy.so [0];  dynamically loaded"));
}

TEST_CASE("headers are found by -I, CPATH, -isystem, C_INCLUDE_PATH and then the defaults")
{
    Workshop shop;
    const std::string places[] = {"beside", "by_I", "by_CPATH", "by_isystem", "by_C_INCLUDE_PATH"};
    for (const std::string &place : places)
        shop.write(place + "/errno.h", place);
    shop.write("beside/quoted.c", "#include \"errno.h\"");
    shop.write("beside/angled.c", "#include <errno.h>");
    const std::string preprocess = "CPATH=by_CPATH C_INCLUDE_PATH=by_C_INCLUDE_PATH " C_COMPILER
                                   " -E -P -isystem by_isystem -Iby_I beside/";
    REQUIRE(shop.run(preprocess + "angled.c").says("by_I\n"));
    for (const std::string &place : places) {
        REQUIRE(shop.run(preprocess + "quoted.c").says(place + "\n"));
        std::filesystem::remove(shop.path(place + "/errno.h"));
    }
    REQUIRE(shop.run(preprocess + "quoted.c").says("__errno_location"));
}

TEST_CASE("libraries are linked from -L in order, then LIBRARY_PATH, and shared before static")
{
    Toys toys;
    for (const char *place : {"first", "second", "variable"})
        toys.library(place, std::string("-Wl,-soname,") + place + "/libtoy.so");
    toys.compile("toy.o", "const char *toy(void) { return \"archive\"; }", "-c -fPIC");
    toys.output_of("ar rc first/libtoy.a toy.o");
    toys.program("toy.o");
    const std::string link = C_COMPILER " program.c -o program -Lfirst -Lsecond -ltoy && ./program";
    for (auto [expected, file] : {std::pair{"first", "first/libtoy.so"},
                                  {"archive", "first/libtoy.a"},
                                  {"second", "second/libtoy.so"},
                                  {"variable", "variable/libtoy.so"}}) {
        REQUIRE(toys.output_of("LIBRARY_PATH=variable " + link) == expected);
        std::filesystem::remove(toys.path(file));
    }
    toys.library("own");
    REQUIRE(toys.run("LD_LIBRARY_PATH=own " C_COMPILER " program.c -Wl,-rpath-link,own -ltoy")
                .says("-ltoy"));
}
