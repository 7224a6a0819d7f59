// The rival: moodycamel's ReaderWriterQueue, inlined from its header.
extern "C" {
#include "adapters.h"
#include "lockfree/traffic.h"
}

#include <readerwriterqueue/readerwriterqueue.h>

// All in one block, as ours is. It keeps one slot of a block empty.
using Queue = moodycamel::ReaderWriterQueue<uint64_t, TRAFFIC_CAPACITY>;

ONE_BY_ONE(put, const uint64_t, static_cast<Queue *>(end)->try_enqueue(items[i]))
ONE_BY_ONE(get, uint64_t, static_cast<Queue *>(end)->try_dequeue(items[i]))

const queue_ops moodycamel_ops = {
    [](size_t capacity, uint64_t) -> void * { return new Queue(capacity - 1); },
    [](void *queue) { delete static_cast<Queue *>(queue); },
    put,
    get,
};
