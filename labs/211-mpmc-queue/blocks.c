// The pool is handed out once, by a counter. After that its blocks go round through the free list
// of free_list.h, whose nodes must stay allocated, and do. A block from the heap goes back to the
// heap, so the memory of a burst is returned.
#include "blocks.h"

#include <stdlib.h>

static struct block *pool_block(const struct blocks *blocks, uint64_t number)
{
    return (struct block *)(blocks->pool + number * blocks->block_size);
}

static struct block *pooled(struct blocks *blocks)
{
    // The load keeps the counter's line shared once the pool is spent. Relaxed: a block that has
    // never been used carries no data.
    if (atomic_load_explicit(&blocks->pool_used, memory_order_relaxed) < blocks->pool_size) {
        uint64_t number = atomic_fetch_add_explicit(&blocks->pool_used, 1, memory_order_relaxed);
        if (number < blocks->pool_size)
            return pool_block(blocks, number);
    }
    struct node *node = stack_pop(blocks->free_list);
    return node ? pool_block(blocks, *node_value(node)) : NULL;
}

struct block *block_take(struct blocks *blocks, bool may_allocate)
{
    struct block *block = pooled(blocks);
    if (!block && may_allocate && (block = aligned_alloc(CACHE_PAD, blocks->block_size)))
        block->node = NULL;
    if (block)
        atomic_store_explicit(&block->consumed, 0, memory_order_relaxed);
    return block;
}

void block_give(struct blocks *blocks, struct block *block)
{
    if (block->node)
        stack_push(blocks->free_list, block->node);
    else
        free(block);
}

struct blocks *blocks_create(size_t block_items, uint32_t pool_size)
{
    struct blocks *blocks = malloc(sizeof *blocks);
    if (!blocks)
        return NULL;
    size_t pads = (block_items * sizeof(uint64_t) + CACHE_PAD - 1) / CACHE_PAD;
    size_t block_size = sizeof(struct block) + pads * CACHE_PAD;
    *blocks = (struct blocks){.free_list = stack_create(pool_size),
                              .pool = aligned_alloc(CACHE_PAD, pool_size * block_size),
                              .block_items = block_items,
                              .block_size = block_size,
                              .pool_size = pool_size};
    if (!blocks->free_list || !blocks->pool) {
        blocks_destroy(blocks);
        return NULL;
    }
    for (uint32_t number = 0; number < pool_size; number++) {
        struct node *node = stack_pop(blocks->free_list);
        *node_value(node) = number;
        pool_block(blocks, number)->node = node;
    }
    return blocks;
}

void blocks_destroy(struct blocks *blocks)
{
    if (blocks->free_list)
        stack_destroy(blocks->free_list);
    free(blocks->pool);
    free(blocks);
}
