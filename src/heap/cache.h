/* One thread's stock of free blocks: a stack of pointers for each class, called a bin.
 *
 * Only its thread touches a cache. An all-zero bin is both empty and full, so a missing cache, an
 * unused class and a pseudo-class all reach the slow path without a test of their own. */
#pragma once

#include "heap/size_class.h"

/* Any bin may hold this much. Bigger bins draw on a budget that all threads share. */
#define CACHE_BIN_ALLOWANCE (16 * KIB)
#define CACHE_SHARED_BUDGET (32 * MIB)

enum bin_miss { MISS_NONE, MISS_EMPTY, MISS_FULL };

struct cache {
    int32_t frees_until_upkeep;
    uint64_t secret;
    /* Separate arrays, so that the class is the index with no multiplication. */
    void **top[CLASS_LIMIT];
    void **bottom[CLASS_LIMIT];
    void **limit[CLASS_LIMIT];
    void **top_at_last_sweep[CLASS_END];
    uint8_t last_miss[CLASS_END];
    size_t budget_held;
};

/* A freed block starts with this mark until it is handed out again, which is how a second free is
 * recognised. It depends on the address, so that copies of stale memory do not match. */
typedef uint64_t __attribute__((may_alias)) freed_mark;

ALWAYS_INLINE uint64_t cache_freed_mark(uint64_t secret, const void *block)
{
    return secret ^ (uintptr_t)block;
}

/* NULL if the bin is empty. */
ALWAYS_INLINE void *cache_pop(struct cache *cache, size_t size_class)
{
    void **top = cache->top[size_class];
    if (UNLIKELY(top == cache->bottom[size_class]))
        return NULL;
    void *block = *--top;
    cache->top[size_class] = top;
    *(freed_mark *)block = 0;
    return block;
}

/* False if the bin is full, upkeep is due, or the block is marked as freed. */
ALWAYS_INLINE bool cache_push(struct cache *cache, size_t size_class, void *block)
{
    void **top = cache->top[size_class];
    if (UNLIKELY(top == cache->limit[size_class]) || UNLIKELY(--cache->frees_until_upkeep < 0))
        return false;
    uint64_t mark = cache_freed_mark(cache->secret, block);
    if (UNLIKELY(*(freed_mark *)block == mark))
        return false;
    *(freed_mark *)block = mark;
    *top = block;
    cache->top[size_class] = top + 1;
    return true;
}

/* For an empty bin: fetches a batch and returns one block of it, or NULL if memory ran out. */
void *cache_refill(struct cache *cache, unsigned size_class);

/* Keeps a marked block, making room if the bin is full. */
void cache_store(struct cache *cache, unsigned size_class, void *block);

/* Empties the bins that seem not to have been used since the previous sweep. */
void cache_sweep(struct cache *cache);
void cache_empty(struct cache *cache);

/* After fork: the caches of the other threads are gone, and with them their share of the budget. */
void cache_reset_budget(const struct cache *survivor);
