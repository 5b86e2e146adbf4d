#include "policy/foreign.h"

#include "policy/policy.h"
#include "policy/startup.h"

#include <errno.h>

/* Two for a thread's cache to be swept, two for the pool to be purged, and one that has begun. */
enum { PERIODS_TO_DECAY = 5 };

static atomic_int periods_left;

static void replace(free_function *expected, free_function *replacement)
{
    if (LOAD_RELAXED(foreign_free) == expected)
        atomic_compare_exchange_strong(&foreign_free, &expected, replacement);
}

static void free_first(void *block)
{
    if (!startup_ensure())
        return;
    replace(free_first, tables.observed ? policy_free_slowly : backend.release);
    policy_free_slowly(block);
}

free_function *_Atomic foreign_free = free_first;

void foreign_divert(void)
{
    atomic_store(&foreign_free, policy_free_slowly);
}

static void free_and_count(void *block);

static NOINLINE void keep_up_and_free(void *block)
{
    int saved_errno = errno;
    if (heap_upkeep() && atomic_fetch_sub(&periods_left, 1) <= 1)
        replace(free_and_count, backend.release);
    errno = saved_errno;
    backend.release(block);
}

static void free_and_count(void *block)
{
    static THREAD_LOCAL unsigned frees;
    (LIKELY(++frees % FREES_PER_UPKEEP != 0) ? backend.release : keep_up_and_free)(block);
}

void foreign_drive_decay(void)
{
    /* Other threads read these in every free, so they are written only to change them. */
    if (LOAD_RELAXED(periods_left) != PERIODS_TO_DECAY)
        STORE_RELAXED(periods_left, PERIODS_TO_DECAY);
    replace(backend.release, free_and_count);
    if (!LOAD_RELAXED(tables.observed))
        replace(free_first, free_and_count);
}
