#include "table.hpp"
#include "testing/catch.hpp"
extern "C" {
#include "fuzz.h"
#include "resp.h"
#include "session.h"
}

#include <algorithm>
#include <cstring>
#include <map>
#include <random>

using namespace std::string_literals;

struct Talk : Table {
    Talk() : Table(STORE_RWLOCK) {}
    ~Talk() { session_end(&state); }

    bool hear(const std::string &piece)
    {
        std::memcpy(buffer_room(&state.in, piece.size() + 1), piece.data(), piece.size());
        state.in.end += piece.size();
        return session_serve(&state, &own);
    }

    std::string say(const std::string &piece)
    {
        hear(piece);
        bytes waiting = buffer_waiting(&state.out);
        std::string replies(waiting.data, waiting.size);
        buffer_consume(&state.out, waiting.size);
        return replies;
    }

    session state{};
};

static std::string bulk(const std::string &word)
{
    return "$" + std::to_string(word.size()) + "\r\n" + word + "\r\n";
}

static std::string array(const std::vector<std::string> &words)
{
    std::string request = "*" + std::to_string(words.size()) + "\r\n";
    for (const std::string &word : words)
        request += bulk(word);
    return request;
}

TEST_CASE("a pipeline may be split at any byte")
{
    const std::string key = "k\r\n\0"s, value = "$3\r\n\xff\0*"s;
    const std::string requests = array({"set", key, value}) + array({"GET", key}) +
                                 "  ping \n\r\n*0\r\n" + "SET a\tb\r\nPING hi\r\n" +
                                 array({"DEL", key, "a", "b"}) + "GET a\r\n";
    const std::string replies =
        "+OK\r\n" + bulk(value) + "+PONG\r\n+OK\r\n$2\r\nhi\r\n:2\r\n$-1\r\n";
    for (size_t cut = 0; cut <= requests.size(); cut++) {
        Talk talk;
        std::string heard = talk.say(requests.substr(0, cut));
        REQUIRE(heard + talk.say(requests.substr(cut)) == replies);
    }
}

TEST_CASE("what is not understood gets one error, and the talk goes on")
{
    for (const std::string &request :
         {"FLUSHALL\r\n"s, "GET\r\n"s, "GET a b\r\n"s, "SET a b EX 5\r\n"s, "DEL\r\n"s,
          "SET a \"b\"\r\n"s, array({"x\r\n+OK"}), array({"GET\0"s, "a"})}) {
        Talk talk;
        std::string reply = talk.say(request);
        INFO(request);
        REQUIRE(reply.rfind("-ERR ", 0) == 0);
        REQUIRE(reply.find('\n') == reply.size() - 1);
        REQUIRE(talk.say("GET a\r\n") == "$-1\r\n");
    }
}

TEST_CASE("a size past a limit is refused from its header alone")
{
    const std::string most(RESP_LONGEST_WORD, 'x');
    const std::pair<std::string, const char *> refused[] = {
        {"*65", "64 words"},
        {"*2\r\n$1048577", "1 MiB"},
        {"*1\r\n$18446744073709551617", "1 MiB"},
        {"*3\r\n" + bulk(most) + "$1048576\r\n", "2 MiB"},
        {std::string(RESP_LONGEST_LINE, 'x'), "64 KiB"},
        {"*1\r\n$-1\r\n", "length"},
        {"*1\r\n:1\r\n", "'$'"},
        {"*1\r\n$1\r\nab", "CRLF"},
        {"POST / HTTP/1.1\r\n\r\nSET a b\r\n", "only"},
    };
    for (const auto &[request, cause] : refused) {
        Talk talk;
        INFO(request.substr(0, 40));
        REQUIRE(talk.say(request).find(cause) != std::string::npos);
        REQUIRE(talk.say("PING\r\n").empty());
        REQUIRE(talk.own.get("a") == MISSING);
    }
    Talk talk;
    talk.hear("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1048576\r\n");
    EXPECT(talk.state.in.capacity < 100, "A length that is only claimed should allocate nothing.");
    REQUIRE(talk.say(most + "\r\n") == "+OK\r\n");
}

TEST_CASE("replies that are not taken stop the requests")
{
    Talk talk;
    talk.own.set("k", std::string(10000, 'v'));
    std::string gets;
    for (int i = 0; i < 1000; i++)
        gets += "GET k\r\n";
    for (int turn = 0; turn < 3; turn++)
        REQUIRE(talk.hear(turn ? "" : gets));
    REQUIRE(buffer_waiting(&talk.state.out).size < OUTPUT_LIMIT + 10100);
}

TEST_CASE("random commands in random pieces agree with a map, and damaged ones with themselves")
{
    std::minstd_rand random(212);
    auto word = [&](size_t longest) {
        std::string text(random() % (longest + 1), 0);
        std::generate(text.begin(), text.end(), [&] { return "a\r\n\0$*1"[random() % 7]; });
        return text;
    };
    for (int run = 0; run < 200; run++) {
        std::map<std::string, std::string> model;
        std::string requests, expected, heard;
        for (int i = 0; i < 30; i++) {
            std::string key = word(1), value = word(20);
            if (unsigned pick = random() % 3; pick == 0) {
                requests += array({"SET", key, model[key] = value});
                expected += "+OK\r\n";
            } else if (pick == 1) {
                requests += array({"GET", key});
                expected += model.count(key) ? bulk(model[key]) : "$-1\r\n";
            } else {
                requests += array({"DEL", key});
                expected += model.erase(key) ? ":1\r\n" : ":0\r\n";
            }
        }
        Talk talk;
        for (size_t at = 0, size; at < requests.size(); at += size)
            heard += talk.say(requests.substr(at, size = 1 + random() % 40));
        REQUIRE(heard == expected);

        requests.replace(random() % 60, random() % 3, word(3));
        REQUIRE(parses_alike_at_every_length(bytes_of(requests.substr(0, 200))));
    }
}
