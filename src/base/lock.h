/* A lock that spins briefly, then sleeps. All zeros is unlocked.
 *
 * No code takes a lock, or calls the backend, while it holds one of the heap's. So there is no lock
 * order, and a backend may call malloc.
 *
 * fork takes none of these locks: libc takes locks of its own after every fork handler has run, and
 * their holders may be waiting in malloc. Instead the child looks for locks that were held when it
 * was made. What such a lock guards may be half changed, so the child abandons it. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

enum lock_state { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED, LOCK_ABANDONED };

struct lock {
    atomic_int state;
};

/* If set, this thread calls it before it waits for a lock. See runtime/fork.c. */
extern HIDDEN THREAD_LOCAL void (*lock_before_waiting)(void);

bool lock_wait(struct lock *lock);
void lock_wake(struct lock *lock);

static inline bool lock_try(struct lock *lock)
{
    int expected = LOCK_FREE;
    return atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
                                                   memory_order_acquire, memory_order_relaxed);
}

/* False only if the lock has been abandoned. */
static inline bool lock_acquire(struct lock *lock)
{
    return LIKELY(lock_try(lock)) || lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    if (atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release) == LOCK_CONTENDED)
        lock_wake(lock);
}

static inline bool lock_is_held(struct lock *lock)
{
    return LOAD_RELAXED(lock->state) != LOCK_FREE;
}

/* For a forked child. Says whether the lock was held, and so is now abandoned. */
static inline bool lock_abandon_if_held(struct lock *lock)
{
    if (!lock_is_held(lock))
        return false;
    STORE_RELAXED(lock->state, LOCK_ABANDONED);
    return true;
}
