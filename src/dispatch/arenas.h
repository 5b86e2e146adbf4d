/* Lets free and realloc take the blocks of arenas. */
#pragma once

#include "arena/ranges.h"
#include "base/bits.h"

/* Registers an arena's memory, as ranges_add does. From then on, a free of any block that is not
 * the heap's takes the slow path, since the block may be an arena's. */
bool dispatch_add_arena_range(const struct arena_range *range, bool is_another_handle);

bool dispatch_search_arenas(const void *block, struct arena_range *owner);

ALWAYS_INLINE bool dispatch_find_arena(const void *block, struct arena_range *owner)
{
    return UNLIKELY(LOAD_RELAXED(ranges_were_used)) && dispatch_search_arenas(block, owner);
}

/* As aligned_realloc. False if the block is no arena's. */
ALWAYS_INLINE bool dispatch_resize_in_arena(void **block, size_t align, size_t size)
{
    struct arena_range owner;
    if (!dispatch_find_arena(*block, &owner))
        return false;
    *block = owner.functions->reallocate(owner.arena, *block, align, size);
    return true;
}

/* False if the block is no arena's. The caller must then free it. */
ALWAYS_INLINE bool dispatch_free_in_arena(void *block)
{
    if (LIKELY(!LOAD_RELAXED(ranges_were_used)))
        return false;
    ranges_forget_memory(block);
    struct arena_range owner;
    if (!dispatch_search_arenas(block, &owner))
        return false;
    owner.functions->release(owner.arena, block);
    return true;
}
