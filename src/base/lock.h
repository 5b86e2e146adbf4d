/* A lock that spins briefly, then sleeps. All zeros is unlocked.
 *
 * No code takes a lock, or calls the backend, while it holds one of the heap's. So there is no lock
 * order, and a backend may call malloc. Only fork holds them all. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

enum lock_state { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

struct lock {
    atomic_int state;
};

typedef void lock_visitor(struct lock *lock);

/* Set while this thread holds every lock for fork, so that other fork handlers can allocate. */
extern HIDDEN THREAD_LOCAL bool lock_holding_all;

void lock_wait(struct lock *lock);
void lock_wake(struct lock *lock);

static inline bool lock_try(struct lock *lock)
{
    int expected = LOCK_FREE;
    return atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void lock_acquire(struct lock *lock)
{
    if (UNLIKELY(!lock_try(lock)) && !lock_holding_all)
        lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    if (UNLIKELY(lock_holding_all))
        return;
    if (atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release) == LOCK_CONTENDED)
        lock_wake(lock);
}
