// malloc and free. Each thread has an arena, so that an address does not depend on the schedule.
//
// If no address is used twice, every use after free is seen as one. But ABA needs an address that
// comes back, so a thread may also be given the block that it freed last, as glibc would do.
#include "run.hpp"

#include <cstring>

constexpr size_t ARENA_SIZE = 64 << 20, GAP = 32;

static Address arenas;
static std::array<std::vector<Block>, THREADS> blocks;
static std::vector<Address> free_blocks;

void begin_heap()
{
    free_blocks.clear();
    for (auto &own : blocks)
        own.clear();
    if (!arenas)
        arenas = Address(reserve(2 * THREADS, THREADS * ARENA_SIZE));
}

// C11 has a free happen before the malloc that returns that block. This stands in the gap before
// it.
static Cell &handover_of(const Block &block)
{
    return hidden_cell(block.address - 8);
}

// Another thread's block would make the address depend on the order of unrelated events, which only
// threads that take turns can afford.
static Block *reuse(Code code, size_t size, size_t alignment)
{
    auto found = std::find_if(free_blocks.rbegin(), free_blocks.rend(), [&](Address address) {
        const Block &block = *block_at(address);
        return block.size == size && address % alignment == 0 &&
               (settings.turns || block.freed_by == self->number);
    });
    if (found == free_blocks.rend())
        return nullptr;
    Block *block = block_at(*found);
    free_blocks.erase(std::next(found).base());
    if (block->freed_by != self->number)
        read_cell(code, handover_of(*block), ACQUIRE, NONE);
    block->thread = self->number;
    block->epoch = self->progress.events;
    block->row = row_now({"malloc", code, block->address});
    block->freed = false;
    block->used_at = {};
    overwrite(code, block->address, size, block->row);
    mark_unset(block->address, size);
    return block;
}

void *allocate(Code code, size_t size, size_t alignment, int fill)
{
    settle_last_write();
    note_individual(*self);
    if (run.refuses_allocations)
        return nullptr;
    self->progress.effects++;
    alignment = std::max<size_t>(alignment, 16);
    if (const Block *block = reuse(code, size, alignment))
        return std::memset(memory_at(block->address), fill, size);
    std::vector<Block> &own = blocks[self->number];
    Address arena = arenas + size_t(self->number) * ARENA_SIZE;
    Address start = (own.empty() ? arena : own.back().address + own.back().size) + GAP;
    start = (start + alignment - 1) / alignment * alignment;
    if (size > ARENA_SIZE || start + size + GAP > arena + ARENA_SIZE)
        refuse(code, "a thread may allocate at most 64 MiB in all");
    own.push_back({start, size, self->number, self->progress.events,
                   row_now({"malloc", code, start}), run.blocks_made++});
    return std::memset(memory_at(start), fill, size);
}

Block *block_at(Address address)
{
    if (address - arenas >= THREADS * ARENA_SIZE)
        return nullptr;
    std::vector<Block> &own = blocks[(address - arenas) / ARENA_SIZE];
    auto after =
        std::upper_bound(own.begin(), own.end(), address,
                         [](Address at, const Block &block) { return at < block.address; });
    return after == own.begin() ? nullptr : &after[-1];
}

static bool has_happened(int thread, int epoch)
{
    return thread == self->number || known_to(*self).count[thread] > epoch;
}

void check_heap_access(Address address, size_t size, int row)
{
    if (address - arenas >= THREADS * ARENA_SIZE)
        return;
    Block *block = block_at(address);
    if (!block || address + size > block->address + block->size)
        fail("bad-access", {row});
    if (block->freed)
        fail("use-after-free", {block->free_row, row});
    if (!has_happened(block->thread, block->epoch) &&
        !follows_by_dependency(address, false, block->thread, block->epoch))
        fail("race", {block->row, row});
    block->used_at[self->number] = uint16_t(self->progress.events);
    block->used_in[self->number] = row;
}

void deallocate(Code code, void *place)
{
    if (!place)
        return;
    settle_last_write();
    int row = row_now({"free", code, Address(place)});
    Block *block = block_at(Address(place));
    if (!block || block->address != Address(place))
        fail("bad-free", {row});
    if (block->freed)
        fail("double-free", {block->free_row, row});
    check_heap_access(block->address, 0, row);
    note_individual(*self);
    for (int thread = 0; thread < THREADS; thread++) {
        if (!block->used_at[thread])
            continue;
        note_conflict(thread, block->used_at[thread]);
        if (!has_happened(thread, block->used_at[thread]))
            fail("freed-too-early", {block->used_in[thread], row});
    }
    block->freed = true;
    block->free_row = row;
    block->freed_by = self->number;
    self->progress.effects++;
    run.freed |= self->number != 0;
    if (settings.reuses_addresses)
        free_blocks.push_back(block->address);
    if (settings.turns)
        write_cell(code, handover_of(*block), RELEASE, 0, NONE);
}

std::vector<Block *> all_blocks()
{
    std::vector<Block *> all;
    for (auto &own : blocks)
        for (Block &block : own)
            all.push_back(&block);
    std::sort(all.begin(), all.end(), [](Block *a, Block *b) { return a->serial < b->serial; });
    return all;
}

// As for LeakSanitizer, a block that a global still leads to is no leak.
void check_for_leaks()
{
    std::vector<Block *> lost = all_blocks();
    lost.erase(std::remove_if(lost.begin(), lost.end(),
                              [](Block *block) { return block->freed || block->mapped; }),
               lost.end());
    if (lost.empty())
        return;
    write_cells_back();
    std::vector<std::pair<Address, size_t>> unread{program_data(),
                                                   {Address(threads[0].locals), size_of_locals()}};
    for (const Thread &thread : threads) // one that has called exit() still has its variables
        if (thread.state == Thread::WAITING && thread.request.event.code && !thread.frames.empty())
            unread.emplace_back(thread.stack_in_use,
                                Address(thread.stack) + STACK_SIZE - thread.stack_in_use);
    while (!unread.empty()) {
        auto [start, size] = unread.back();
        unread.pop_back();
        for (Address at = (start + 7) / 8 * 8; at + 8 <= start + size; at += 8) {
            Address untagged = *memory_at<Address>(at) << 16 >> 16;
            Block *block = block_at(untagged);
            if (auto found = block ? std::find(lost.begin(), lost.end(), block) : lost.end();
                found != lost.end()) {
                unread.emplace_back(block->address, block->size);
                lost.erase(found);
            }
        }
    }
    if (!lost.empty())
        fail("leak", {lost[0]->row});
}
