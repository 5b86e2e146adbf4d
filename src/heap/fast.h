/* The part of the heap that is inlined into malloc and free: size classes, the page map and this
 * thread's cache. */
#pragma once

#include "heap/heap.h"
#include "heap/large/resize.h"
#include "heap/pages/account.h"
#include "heap/small/thread.h"
#include "heap/upkeep.h"

/* Whether anything may be waiting for heap_count_backends_free to give it back. */
ALWAYS_INLINE bool heap_may_decay(void)
{
    return LOAD_RELAXED(account.may_decay);
}

ALWAYS_INLINE bool heap_push_block(size_t size_class, void *block)
{
    struct cache *cache = thread_cache;
    if (UNLIKELY(!cache_push(cache, size_class, block)))
        return false;
    if (UNLIKELY(--cache->frees_until_tick < 0))
        upkeep_after_frees();
    return true;
}

/* These free a block into this thread's cache, or return false. They take any pointer and its
 * class, but the first succeeds only for a block of a span. */
ALWAYS_INLINE bool heap_push_from_span(size_t size_class, void *block)
{
    return LIKELY(size_class_divides(size_class, block)) && heap_push_block(size_class, block);
}

ALWAYS_INLINE bool heap_push(size_t size_class, void *block)
{
    if (size_class != CLASS_LARGE)
        return heap_push_from_span(size_class, block);
    /* The bin of CLASS_LARGE is always full. */
    const struct run *run = large_at(block);
    return LIKELY(run) && heap_push_block(run->size_class, block);
}

/* ---- Large blocks, entered straight from malloc, free and realloc ---- */

ALWAYS_INLINE void *heap_allocate_large(size_t size, size_t align)
{
    return large_allocate_plainly(thread_shard(), size, align);
}

/* For a pointer whose class in the page map is CLASS_LARGE. False if no block starts there. */
ALWAYS_INLINE bool heap_free_large(void *block)
{
    struct run *run = page_map_run(block);
    if (UNLIKELY(!run || run->block != block))
        return false;
    if (run->size_class == CLASS_LARGE)
        large_free(run, upkeep_now(0));
    else if (!heap_push_block(run->size_class, block))
        heap_free(block);
    return true;
}
