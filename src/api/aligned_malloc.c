/* What the functions of aligned_malloc.h call. They draw from the process's heap, or from the
 * blocks that malloc_addblock was given. */
#define ALIGNED_NO_MACROS
#define ALIGNED_INLINED_MALLOC
#include "aligned_malloc.h"

#include "api/added_blocks.h"
#include "api/any_block.h"
#include "api/arena_memory.h"
#include "api/entries.h"
#include "api/link.h"
#include "arena/annotate.h"
#include "base/fail.h"
#include "runtime/standard.h"

static NOINLINE void *allocate_slowly(size_t align, size_t size, const void *owner,
                                      const void *caller)
{
    if (!is_valid_request(align, size))
        return fail_with(EINVAL);
    aligned_arena *pool = added_pool(owner, caller);
    return pool ? arena_serve(pool, align, size)
                : link_services()->serve(NULL, size, align, ENTRY_ALIGNED_MALLOC, caller);
}

ALWAYS_INLINE void *from_cache(size_t align, size_t size)
{
    return LIKELY(!PEEK(added_pools)) ? standard_from_cache(&routing.unwrapped, size, align) : NULL;
}

ALWAYS_INLINE void *allocate(size_t align, size_t size, const void *owner)
{
    void *block = from_cache(align, size);
    return LIKELY(block) ? block : allocate_slowly(align, size, owner, RETURN_ADDRESS());
}

EXPORT void aligned_free(void *ptr)
{
    any_block_free(ptr);
}

ALWAYS_INLINE void *allocate_zeroed(size_t align, size_t count, size_t size, const void *owner)
{
    aligned_arena *pool = added_pool(owner, RETURN_ADDRESS());
    if (UNLIKELY(pool))
        return aligned_arena_calloc(pool, align, count, size);
    size_t total = array_size(count, size);
    if (!is_valid_request(align, total))
        return fail_with(EINVAL);
    return link_services()->serve(NULL, total, align, ENTRY_ALIGNED_CALLOC, RETURN_ADDRESS());
}

/* A block of an arena stays in its arena, and any other moves to the pool. */
static NOINLINE void *resize_with_pool(void *old, size_t align, size_t size, aligned_arena *pool)
{
    struct arena_range owner;
    if (link_services()->find_arena(old, &owner))
        return owner.functions->reallocate(owner.arena, old, align, size);
    void *block = arena_serve(pool, align, size);
    if (block && old) {
        memcpy(block, old, min_size(any_block_size(old), size));
        any_block_free(old);
    }
    return block;
}

ALWAYS_INLINE void *resize(void *ptr, size_t align, size_t size, const void *owner)
{
    if (!is_valid_request(align, size))
        return fail_with(EINVAL);
    aligned_arena *pool = added_pool(owner, RETURN_ADDRESS());
    if (UNLIKELY(pool))
        return resize_with_pool(ptr, align, size, pool);
    return link_services()->serve(ptr, size, align, ENTRY_ALIGNED_REALLOC, RETURN_ADDRESS());
}

/* The owner of a call is its return address, unless aligned_inline.h names one. */

EXPORT void *aligned_malloc(size_t align, size_t size)
{
    return allocate(align, size, RETURN_ADDRESS());
}

EXPORT void *aligned_calloc(size_t align, size_t count, size_t size)
{
    return allocate_zeroed(align, count, size, RETURN_ADDRESS());
}

EXPORT void *aligned_realloc(void *ptr, size_t align, size_t size)
{
    return resize(ptr, align, size, RETURN_ADDRESS());
}

EXPORT void *libaligned_malloc(size_t align, size_t size, const void *owner)
{
    return allocate(align, size, owner);
}

EXPORT void *libaligned_calloc(size_t align, size_t count, size_t size, const void *owner)
{
    return allocate_zeroed(align, count, size, owner);
}

EXPORT void *libaligned_realloc(void *ptr, size_t align, size_t size, const void *owner)
{
    return resize(ptr, align, size, owner);
}

static NOINLINE int store_slowly(void **memptr, size_t align, size_t size, const void *owner,
                                 const void *caller)
{
    KEEP_FRAME_POINTER();
    if (!is_power_of_two(align))
        return EINVAL;
    aligned_arena *pool = added_pool(owner, caller);
    void *block =
        pool ? arena_serve(pool, align, max_size(size, 1))
             : link_services()->serve(NULL, max_size(size, 1), align, ENTRY_POSIX_MEMALIGN, caller);
    if (!block)
        return ENOMEM;
    *memptr = block;
    annotate_written(memptr, sizeof *memptr);
    return 0;
}

EXPORT int libaligned_posix_memalign(void **memptr, size_t alignment, size_t size,
                                     const void *owner)
{
    void *block = from_cache(alignment, size);
    if (UNLIKELY(!block))
        return store_slowly(memptr, alignment, size, owner, RETURN_ADDRESS());
    *memptr = block;
    return 0;
}

EXPORT int aligned_get_stats(struct aligned_stats *stats, size_t size)
{
    if (!stats || size < sizeof stats->size)
        return EINVAL;
    if (!link_services()->get_stats)
        return ENOTSUP;
    link_services()->get_stats(stats, size);
    return 0;
}
