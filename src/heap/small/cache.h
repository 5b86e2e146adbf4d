/* One thread's stock of free blocks: a stack of pointers for each class, called a bin.
 *
 * The owner pops and pushes with no lock or fence. To resize a bin it takes its shard's lock, and
 * so does another thread that reclaims the blocks of a sleeper: see reclaim.c.
 *
 * A bin without slots is both empty and full. So a missing cache, an unused class, and a granule
 * that holds no span all reach the slow path without a test of their own. */
#pragma once

#include "base/list.h"
#include "heap/pages/size_class.h"
#include "heap/small/mark.h"

enum bin_miss { MISS_NONE, MISS_EMPTY, MISS_FULL };

/* What only the slow paths need of a bin. Its blocks are in the slots from `first` up to its top.
 */
struct bin {
    void **slots;
    uint16_t capacity;
    uint16_t first; /* 0, unless the cache is closed */
    uint8_t last_miss;
    /* The thread has only freed blocks of this class, so they are other threads'. Reusing them
     * would have it share cache lines with those threads. */
    bool is_remote;
};

#define BIN_CLOSED UINTPTR_MAX

enum cache_state {
    CACHE_OPEN,
    CACHE_CLOSED, /* pops and pushes fail, and the owner empties it at its next call */
    CACHE_FENCED, /* no pop is under way either, so any thread may take its blocks */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fast paths' members come first
struct cache {
    /* Addresses of slots. Separate arrays make the class an index with no multiplication. */
    uintptr_t top[CLASS_END];
    uintptr_t bottom[CLASS_END]; /* BIN_CLOSED makes every pop fail */
    uintptr_t limit[CLASS_END];
    int32_t frees_until_tick;
    void *slot; /* see heap_thread_slot */

    unsigned shard;
    unsigned misses_over_budget;
    size_t flushed_since_refill;
    size_t budget;
    size_t capacity_bytes; /* of all bins, and never above the budget */
    uint64_t ticked_at;    /* when its thread last looked at the clock */
    uint64_t swept_at;

    /* The shard's lock guards these. */
    struct link in_shard;
    bool is_in_shard;
    uint8_t state;
    size_t grant; /* from the account, for the budget beyond what needs none */
    struct bin bins[CLASS_END];
};

#define CACHE_WITHOUT_BINS                                                                         \
    {                                                                                              \
        .bottom = { [0 ... CLASS_END - 1] = BIN_CLOSED }                                           \
    }

/* NULL if the bin is empty. */
ALWAYS_INLINE void *cache_pop(struct cache *cache, size_t size_class)
{
    /* The top goes down before the bottom is read. Reclaiming relies on that order. */
    uintptr_t top = PEEK(cache->top[size_class]);
    POKE(cache->top[size_class], top - sizeof(void *));
    COMPILER_FENCE();
    if (UNLIKELY(top <= PEEK(cache->bottom[size_class]))) {
        POKE(cache->top[size_class], top);
        return NULL;
    }
    void *block = ((void **)top)[-1];
    if (!block)
        __builtin_unreachable();
    mark_write(block, 0);
    return block;
}

/* For the start of a block. It fails if the bin is full, or the block is marked as freed. */
ALWAYS_INLINE bool cache_push(struct cache *cache, size_t size_class, void *block)
{
    uintptr_t top = PEEK(cache->top[size_class]);
    uint64_t mark = mark_for(block);
    if (UNLIKELY(top >= PEEK(cache->limit[size_class])) || UNLIKELY(mark_read(block) == mark))
        return false;
    mark_write(block, mark);
    POISON(block, size_classes.bytes[size_class]);
    POKE(*(void **)top, block);
    PUBLISH(cache->top[size_class], top + sizeof(void *));
    return true;
}

/* The rest is for the owner. */

/* Notes that the bin was empty, and returns how many blocks a refill should bring. */
size_t cache_prepare_refill(struct cache *cache, unsigned size_class);
/* Returns how many of the blocks it took in. */
size_t cache_refill(struct cache *cache, unsigned size_class, void *const *blocks, size_t count);

/* Keeps a marked block if it can, and flushes a batch first if the bin is full. */
void cache_store(struct cache *cache, unsigned size_class, void *block, uint64_t now);

/* Gives up all blocks and bins, and starts again with this budget. */
void cache_empty(struct cache *cache, size_t budget, uint64_t unused_since);
