// A folder in which a test builds toy programs and runs them, with the real compiler and loader.
#pragma once

#include "testing/catch.hpp"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <sys/wait.h>

struct Ran {
    int status;
    std::string output; // both streams

    bool says(const std::string &words) const { return output.find(words) != std::string::npos; }
};

class Workshop
{
  public:
    // Not in the temporary folder, from which programs may not be allowed to run.
    Workshop() { REQUIRE(mkdtemp(folder.data())); }
    ~Workshop()
    {
        std::error_code ignored;
        std::filesystem::remove_all(folder, ignored);
    }
    Workshop(const Workshop &) = delete;
    Workshop &operator=(const Workshop &) = delete;

    std::filesystem::path path(const std::string &name) const { return folder + "/" + name; }

    void write(const std::string &name, const std::string &text) const
    {
        std::filesystem::create_directories(path(name).parent_path());
        std::ofstream(path(name)) << text;
    }

    std::string read(const std::string &name) const
    {
        std::ostringstream text;
        text << std::ifstream(path(name)).rdbuf();
        return text.str();
    }

    // A shell command, in the folder, with none of the user's settings for the tools.
    Ran run(const std::string &command) const
    {
        std::string script = "exec 2>&1; export LC_ALL=C PATH=\"$PATH:/usr/sbin:/sbin\"; unset "
                             "LD_LIBRARY_PATH LD_PRELOAD "
                             "LD_RUN_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH SHORTEN_TO; cd " +
                             folder + " && " + command;
        FILE *pipe = popen(script.c_str(), "r");
        REQUIRE(pipe);
        std::string output;
        for (int byte; (byte = fgetc(pipe)) != EOF;)
            output += char(byte);
        int status = pclose(pipe);
        return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output};
    }

    std::string output_of(const std::string &command) const
    {
        Ran ran = run(command);
        EXPECT(ran.status == 0, command << "\n" << ran.output);
        return ran.output;
    }

    void compile(const std::string &target, const std::string &source,
                 const std::string &options = "") const
    {
        write(target + ".c", source);
        output_of(C_COMPILER " " + target + ".c -o " + target + " " + options);
    }

  private:
    std::string folder = "workshop-XXXXXX";
};
