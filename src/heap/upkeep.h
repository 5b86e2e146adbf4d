/* Rule 3 of the contract, decay. There is no background thread, so frees look at the clock. */
#pragma once

#include "heap/pages/account.h"
#include "heap/small/thread.h"

extern HIDDEN THREAD_LOCAL struct ticks {
    uint64_t at; /* when this thread last looked at the clock */
    int32_t gap; /* how many frees pass between two looks */
    int32_t backend_frees_left;
    bool is_behind; /* the last decay ran out of effort */
} ticks;

void upkeep_do_what_is_due(uint64_t now);

ALWAYS_INLINE uint64_t upkeep_tick(void)
{
    uint64_t now = os_milliseconds();
    if (UNLIKELY(now != ticks.at) || UNLIKELY(ticks.is_behind))
        upkeep_do_what_is_due(now);
    return now;
}

/* For the slow paths: does what is due, and returns the time. The thread looks again within so many
 * frees, as the program may be about to go quiet. */
ALWAYS_INLINE uint64_t upkeep_now(int32_t gap_max)
{
    uint64_t now = upkeep_tick();
    if (UNLIKELY(!LOAD_RELAXED(account.may_decay)))
        STORE_RELAXED(account.may_decay, true);
    if (ticks.gap > gap_max) {
        ticks.gap = gap_max;
        ticks.backend_frees_left = 0;
        if (thread_cache != &no_cache)
            thread_cache->frees_until_tick = gap_max;
    }
    return now;
}

/* For the fast paths, when this thread's count of frees has run out. */
void upkeep_after_frees(void);
