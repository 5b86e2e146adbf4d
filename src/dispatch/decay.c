#include "dispatch/decay.h"

#include "backend/backend.h"
#include "heap/heap.h"
#include "runtime/routing.h"

#include <errno.h>

/* Two for a thread's cache to be swept, two for the pool to be purged, and one that has begun. */
enum { PERIODS_TO_DECAY = 5 };

static atomic_int periods_left;

/* Changes nothing if counting has closed the fast path meanwhile. */
static void replace_backend_free(free_function *expected, free_function *replacement)
{
    if (LOAD_RELAXED(routing.backend_free) == expected)
        atomic_compare_exchange_strong(&routing.backend_free, &expected, replacement);
}

static void free_and_count(void *block);

static NOINLINE void free_after_upkeep(void *block)
{
    int saved_errno = errno;
    if (heap_upkeep() && atomic_fetch_sub(&periods_left, 1) <= 1)
        replace_backend_free(free_and_count, backend.release);
    errno = saved_errno;
    backend.release(block);
}

static void free_and_count(void *block)
{
    static THREAD_LOCAL unsigned frees;
    (LIKELY(++frees % FREES_PER_UPKEEP != 0) ? backend.release : free_after_upkeep)(block);
}

void decay_keep_going(void)
{
    if (settings.backend_below == 0)
        return;
    /* Other threads read these in every free, so they are written only to change them. */
    if (LOAD_RELAXED(periods_left) != PERIODS_TO_DECAY)
        STORE_RELAXED(periods_left, PERIODS_TO_DECAY);
    replace_backend_free(backend.release, free_and_count);
}
