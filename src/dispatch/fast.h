/* The fast paths, inlined into every entry point. They take no lock and make no atomic update. When
 * one fails, the entry point calls the slow path, which can do everything. */
#pragma once

#include "dispatch/slow.h"
#include "heap/fast.h"
#include "heap/heap.h"

ALWAYS_INLINE void *pop_for(size_t size, size_t size_class, bool is_small)
{
    void *block = cache_pop(thread_cache, size_class, is_small);
    if (block)
        UNPOISON(block, size);
    return block;
}

/* A block from this thread's cache, or NULL. `align` is a power of two. */
ALWAYS_INLINE void *dispatch_from_cache(size_t size, size_t align)
{
    /* Size 0 wraps, and so takes the slow path. */
    size_t last = (size - 1) | (align - 1);
    if (LIKELY(last < SMALL_MAX))
        return pop_for(size, LOAD_RELAXED(routing.small[last / SMALL_STEP]), true);
    if (last >= MEDIUM_MAX || align > GRANULE)
        return NULL;
    return pop_for(size, LOAD_RELAXED(routing.medium[align > CACHE_LINE][last / MEDIUM_STEP]),
                   false);
}

ALWAYS_INLINE bool dispatch_is_for_backend(size_t size)
{
    return size < atomic_load_explicit(&routing.backend_below, memory_order_acquire);
}

ALWAYS_INLINE void dispatch_free(void *block)
{
    size_t size_class = page_map_class(block);
    if (UNLIKELY(!size_class_is_small(size_class)) && size_class == CLASS_NONE) {
        free_function *release = atomic_load_explicit(&routing.backend_free, memory_order_acquire);
        (LIKELY(release) ? release : dispatch_free_slowly)(block);
    } else if (UNLIKELY(!cache_push(thread_cache, size_class, block))) {
        dispatch_free_slowly(block);
    }
}
