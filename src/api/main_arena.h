/* The heap as an arena. Where no copy of the library serves malloc, this copy starts a heap for
 * that alone. Requests are valid ones. On failure errno is ENOMEM. */
#pragma once

#include "dispatch/fast.h"

/* Takes `enum block_flags`. */
void *main_arena_allocate_slowly(size_t align, size_t size, unsigned flags, const void *caller);
void *main_arena_reallocate(void *block, size_t align, size_t size, const void *caller);

/* Whether the block is from a heap that only the main arena uses, and so not for free to take. */
bool main_arena_has_own(const void *block);

void main_arena_free_slowly(void *block);

/* A block from this thread's cache, or NULL. This one takes any arguments. */
ALWAYS_INLINE void *main_arena_allocate_quickly(size_t align, size_t size)
{
    if (UNLIKELY((align & (align - 1)) != 0))
        return NULL;
    return pop_within(size, align, ACQUIRE(routing.direct_below),
                      ACQUIRE(routing.direct_medium_below));
}

/* Takes any block of the process, and NULL. */
ALWAYS_INLINE void main_arena_free(void *block)
{
    if (UNLIKELY(!dispatch_push_small(block, ACQUIRE(routing.direct_window))))
        main_arena_free_slowly(block);
}
