#include "file.hpp"

#include <filesystem>

// Each record takes 32 bytes.
constexpr size_t RECORD = 32, LAST_BATCH = LOG_START + 2 * RECORD;

static std::string two_batches()
{
    File file;
    file.add_batch({"one", "two"});
    file.add_batch({"three", "four"});
    return file.bytes();
}

TEST_CASE("a log that ends at any byte keeps its whole records")
{
    const std::string whole = two_batches();
    for (size_t size = LOG_START; size <= whole.size(); size++) {
        File file(whole.substr(0, size));
        size_t records = (size - LOG_START) / RECORD;
        REQUIRE((file.error == 0 && file.records == records &&
                 file.cut == (size - LOG_START) % RECORD));
        REQUIRE(file.bytes() == whole.substr(0, LOG_START + records * RECORD));
    }
}

TEST_CASE("a wrong byte is a torn tail in the last batch, and damage before it")
{
    const std::string whole = two_batches();
    for (size_t at = 0; at < whole.size(); at++) {
        std::string wrong = whole;
        wrong[at] ^= 0x10;
        File file(wrong);
        if (at < LAST_BATCH)
            REQUIRE((file.error == -EILSEQ && file.bytes() == wrong));
        else
            REQUIRE((file.error == 0 && file.records == (at - LOG_START) / RECORD && file.cut > 0));
    }
}

TEST_CASE("zeros are a torn tail, unless they are longer than a batch")
{
    REQUIRE(File(two_batches() + std::string(512, 0)).cut == 512);
    File file(two_batches() + std::string(BATCH_MOST_BYTES + 8, 0));
    REQUIRE(mentions(file.reason, "record 4 at byte 136 is damaged"));
}

TEST_CASE("a record inside a torn payload is not taken for a later batch")
{
    File file;
    file.add_batch({two_batches() + "more"});
    std::string bytes = file.bytes();
    File torn(bytes.substr(0, bytes.size() - 8));
    REQUIRE((torn.error == 0 && torn.records == 0));
}

TEST_CASE("a file that is no log is left alone, and a log has one owner")
{
    File letter("Hi\n");
    REQUIRE((mentions(letter.reason, "not a log") && letter.bytes() == "Hi\n"));

    std::string folder = std::filesystem::temp_directory_path() / "log-XXXXXX";
    REQUIRE(mkdtemp(folder.data()));
    log_file first, second;
    char reason[REASON_SIZE];
    int errors[] = {log_file_open(&first, (folder + "/log").c_str(), reason),
                    log_file_open(&second, (folder + "/log").c_str(), reason)};
    std::filesystem::remove_all(folder);
    REQUIRE((errors[0] == 0 && errors[1] == -EBUSY));
    close(first.fd);
}
