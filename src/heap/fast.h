/* The part of the heap that is inlined into malloc and free: size classes, the page map and this
 * thread's cache. */
#pragma once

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
    bool is_block = size_class < CLASS_FIRST || size_class_has_spans(size_class)
                        ? size_class_divides(size_class, block)
                        : page_map_run(block)->block == block;
    return LIKELY(is_block) && heap_push_block(size_class, block);
}

/* ---- Large blocks, entered straight from malloc, free and realloc ---- */

ALWAYS_INLINE void *heap_allocate_large(size_t size, size_t align)
{
    return large_allocate_plainly(thread_shard(), size, align);
}

/* For a pointer whose class is CLASS_LARGE, and the run that the page map has for it. */
ALWAYS_INLINE void heap_free_large(void *block, struct run *run)
{
    large_free(LIKELY(run->block == block) ? run : large_find(block), upkeep_now(0));
}
