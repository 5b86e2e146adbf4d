/* Runs of granules for spans and large blocks, cut from regions.
 *
 * Freed granules stay resident and serve any later request, because page faults cost more than
 * anything else that an allocator does. That idle memory is bounded, and it decays. */
#pragma once

#include "base/lock.h"
#include "heap/pages/region.h"

#define POOL_IDLE_MAX (256 * MIB)

/* Where regions come from. `obtain` returns NULL or memory that `give_back` takes. */
struct pool_source {
    void *(*obtain)(size_t size);
    void (*give_back)(void *base, size_t size);
    size_t unit; /* regions are aligned to this many granules, and purged in such groups */
};

struct pool {
    struct lock lock;
    struct pool_source source;
    struct list regions; /* oldest first */
    size_t granules;
    size_t idle_count;
    size_t idle_limit;
    atomic_size_t fresh_count;
    /* As after mlockall: even untouched address space is resident. */
    atomic_bool pages_are_locked;
};

/* On the backend's memory. */
extern HIDDEN struct pool main_pool;

/* False if memory ran out. `dirty` may be NULL. */
bool pool_take(struct pool *pool, size_t granules, size_t align, struct extent *extent,
               struct dirty_range *dirty);
void pool_give(struct extent extent);

/* Grows or shrinks an extent where it is. False if what follows it is not free. */
bool pool_resize(struct extent *extent, size_t granules);

/* Whether a request could be met without a page fault. */
bool pool_has_idle_run(struct pool *pool, size_t granules, size_t align);

/* Returns up to that much idle memory to the kernel, and empty regions to their source. True if
 * there was any. */
bool pool_release(struct pool *pool, size_t granules);

/* Releases what has been idle since the previous call. */
void pool_decay(struct pool *pool);

/* How many clean granules have ever been taken. It rises when the program's footprint does. */
static inline size_t pool_fresh_count(struct pool *pool)
{
    return LOAD_RELAXED(pool->fresh_count);
}
