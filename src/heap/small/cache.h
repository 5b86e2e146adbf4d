/* One thread's stock of free blocks: a stack of pointers for each class, called a bin.
 *
 * Only its thread touches a cache. An all-zero bin is both empty and full, so a missing cache, an
 * unused class and a pseudo-class all reach the slow path without a test of their own. */
#pragma once

#include "heap/small/size_class.h"

/* Any bin may hold this much. Bigger bins draw on a budget that all threads share. */
#define CACHE_BIN_ALLOWANCE (16 * KIB)
#define CACHE_SHARED_BUDGET (32 * MIB)

enum bin_miss { MISS_NONE, MISS_EMPTY, MISS_FULL };

struct cache {
    int32_t frees_until_upkeep;
    uint64_t secret;
    /* The last small block to be freed enters its bin only at the next free. Its class comes from
     * two dependent loads, and this way no following allocation has to wait for them. */
    void *pending_block;
    size_t pending_class; /* CLASS_NONE if there is no such block */
    /* Separate arrays, so that the class is the index with no multiplication. */
    void **top[CLASS_LIMIT];
    void **bottom[CLASS_LIMIT];
    void **limit[CLASS_LIMIT];
    void **top_at_last_sweep[CLASS_END];
    uint8_t last_miss[CLASS_END];
    size_t budget_held;
    uint32_t medium_misses;
    uint32_t medium_misses_since;
    bool hurried;
};

/* A freed block holds a mark until it is handed out again, which is how a second free is noticed.
 * A mark is no proof: realloc can copy a stale one back to the address that it belongs to. */
typedef uint64_t __attribute__((may_alias)) freed_mark;

/* Never the first word: loading that would stall behind a program's narrower store to it. Medium
 * blocks often start on a page, so their marks are spread over the cache sets of the first 4 KiB.
 */
ALWAYS_INLINE freed_mark *cache_mark_in(const void *block, bool is_small)
{
    size_t offset = is_small ? 0 : ((uintptr_t)block >> 14) % 64 * CACHE_LINE;
    return (freed_mark *)((const char *)block + offset) + 1;
}

SEES_POISON uint64_t cache_read_mark(const void *block, bool is_small)
{
    return *cache_mark_in(block, is_small);
}

SEES_POISON void cache_write_mark(void *block, bool is_small, uint64_t mark)
{
    *cache_mark_in(block, is_small) = mark;
}

ALWAYS_INLINE uint64_t cache_mark_for(uint64_t secret, const void *block)
{
    return secret ^ (uintptr_t)block;
}

/* NULL if the bin is empty. */
ALWAYS_INLINE void *cache_pop(struct cache *cache, size_t size_class, bool is_small)
{
    void **top = cache->top[size_class];
    if (UNLIKELY(top == cache->bottom[size_class]))
        return NULL;
    void *block = *--top;
    cache->top[size_class] = top;
    cache_write_mark(block, is_small, 0);
    return block;
}

/* Marks the freed block, and pushes `pushed` onto a bin. */
ALWAYS_INLINE bool cache_mark_and_push(struct cache *cache, void *freed, bool is_small,
                                       size_t size_class, void *pushed)
{
    void **top = cache->top[size_class];
    if (UNLIKELY(top == cache->limit[size_class]) || UNLIKELY(--cache->frees_until_upkeep < 0))
        return false;
    uint64_t mark = cache_mark_for(cache->secret, freed);
    if (UNLIKELY(cache_read_mark(freed, is_small) == mark))
        return false;
    cache_write_mark(freed, is_small, mark);
    *top = pushed;
    cache->top[size_class] = top + 1;
    return true;
}

/* False if a bin is full, upkeep is due, or the block is marked as freed. */
ALWAYS_INLINE bool cache_push(struct cache *cache, size_t size_class, void *block)
{
    if (size_class < CLASS_END)
        POISON(block, size_class_bytes[size_class]);
    /* A medium block is better reused at once, while the processor's caches still hold it. */
    if (UNLIKELY(!size_class_is_small(size_class)))
        return cache_mark_and_push(cache, block, false, size_class, block);
    if (UNLIKELY(
            !cache_mark_and_push(cache, block, true, cache->pending_class, cache->pending_block)))
        return false;
    cache->pending_block = block;
    cache->pending_class = size_class;
    return true;
}

/* For an empty bin: fetches a batch and returns one block of it, or NULL if memory ran out. */
void *cache_refill(struct cache *cache, unsigned size_class);

/* Keeps a marked block, making room if the bin is full. */
void cache_store(struct cache *cache, unsigned size_class, void *block);

bool cache_holds(const struct cache *cache, unsigned size_class, const void *block);

/* Empties the bins that seem not to have been used since the previous sweep. */
void cache_sweep(struct cache *cache);
void cache_empty(struct cache *cache);

/* After fork: the caches of the other threads are gone, and with them their share of the budget. */
void cache_reset_budget(const struct cache *survivor);
