/* Every entry point ends here: first in an inline fast path, which takes no lock and makes no
 * atomic update, and if that fails in a slow path that can do everything. */
#pragma once

#include "backend/backend.h"
#include "base/entry.h"
#include "diagnose/track.h"
#include "heap/heap.h"
#include "policy/foreign.h"
#include "policy/tables.h"

/* Slow paths. `align` is a power of two, or 0 if the caller asked for none. They set errno to
 * ENOMEM on failure and otherwise keep it. */
void *policy_allocate(size_t size, size_t align, enum entry entry);
void *policy_allocate_zeroed(size_t size, size_t align, enum entry entry);
/* Accepts NULL. Size 0 gives a minimal block. */
void *policy_reallocate(void *block, size_t size, size_t align, enum entry entry);
void policy_free_slowly(void *block);
size_t policy_usable_size(void *block);
bool policy_trim(size_t keep);

/* Starts counting calls, if the report has not asked for that already. */
void policy_start_counting(void);

/* The entry point that is about to allocate by calling another, plus one; or 0. */
extern HIDDEN THREAD_LOCAL unsigned char policy_announced_entry;

ALWAYS_INLINE void policy_announce(enum entry entry)
{
    if (UNLIKELY(LOAD_RELAXED(tables.observed)))
        policy_announced_entry = (unsigned char)(entry + 1);
}

/* A claim never picks the class, as a rule may have raised that. --diagnose checks it. */
ALWAYS_INLINE void policy_check_claim(void *block, struct claim claim)
{
    if (UNLIKELY(settings.diagnose))
        track_check_claim(block, claim);
}

/* A block from this thread's cache, or NULL. `align` is a power of two. */
ALWAYS_INLINE void *policy_try_cache(size_t size, size_t align)
{
    /* Size 0 wraps, and so takes the slow path. */
    size_t last = (size - 1) | (align - 1);
    if (LIKELY(last < SMALL_MAX))
        return cache_pop(thread_cache, LOAD_RELAXED(tables.small[last / SMALL_STEP]), true);
    if (last >= MEDIUM_MAX || align > GRANULE)
        return NULL;
    return cache_pop(thread_cache,
                     LOAD_RELAXED(tables.medium[align > CACHE_LINE][last / MEDIUM_STEP]), false);
}

ALWAYS_INLINE bool policy_is_for_backend(size_t size)
{
    return size < atomic_load_explicit(&tables.backend_below, memory_order_acquire);
}

ALWAYS_INLINE void policy_free(void *block)
{
    size_t size_class = page_map_class(block);
    if (UNLIKELY(!size_class_is_small(size_class)) && size_class == CLASS_NONE)
        atomic_load_explicit(&foreign_free, memory_order_acquire)(block);
    else if (UNLIKELY(!cache_push(thread_cache, size_class, block)))
        policy_free_slowly(block);
}
