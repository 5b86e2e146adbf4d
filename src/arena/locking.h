/* An arena's lock. A private arena takes none until the process has a second thread. */
#pragma once

#include "arena/shared.h"
#include "base/os.h"

enum arena_hold { HOLD_NOT_NEEDED, HOLD_PRIVATE, HOLD_SHARED, HOLD_FAILED };

ALWAYS_INLINE enum arena_hold arena_lock(struct aligned_arena *arena)
{
    if (UNLIKELY(arena->kind == ARENA_SHARED))
        return shared_lock(arena) ? HOLD_SHARED : HOLD_FAILED;
    if (os_is_single_threaded())
        return HOLD_NOT_NEEDED;
    lock_acquire(&arena->lock);
    return HOLD_PRIVATE;
}

ALWAYS_INLINE void arena_unlock(struct aligned_arena *arena, enum arena_hold hold)
{
    if (hold == HOLD_PRIVATE)
        lock_release(&arena->lock);
    else if (hold == HOLD_SHARED)
        pthread_mutex_unlock(&arena->shared_lock);
}
