#include "explorer/expect.hpp"
extern "C" {
#include "scene.h"
}

using namespace explorer;

TEST_CASE("a reader that finds a new batch sees it as it was filled", "[step1]")
{
    const char *story = "Thread 1 fills a batch and calls show_batch(). Thread 2 looks through "
                        "log->recent for an older record.";
    explore({.story = story}, [] {
        struct log *shared = scene_open();
        name(shared, "log", "committed offsets recent[0] recent[1] recent[2] recent[3]");
        together({[=] { scene_show_next_batch(shared); },
                  [=] { verify(!scene_read_first_record(shared), "the older record is gone."); }});
        scene_close(shared);
    });
}
