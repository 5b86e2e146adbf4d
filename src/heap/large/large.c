#include "heap/large/large.h"

#include "heap/pages/account.h"
#include "heap/pages/contents.h"
#include "heap/pages/page_heap.h"
#include "heap/pages/region.h"
#include "heap/pages/span.h"

#include <string.h>

/* ---- Looking up ---- */

bool large_holds(const char *base, const char *inner)
{
    struct run *run = large_at(base);
    if (!run)
        return false;
    bool is_locked = shard_lock(run->shard);
    bool holds = large_at(base) == run && large_usable_size(run) > (size_t)(inner - base);
    if (is_locked)
        shard_unlock(run->shard);
    return holds;
}

bool large_was_released(const void *pointer)
{
    FOR_EACH_SHARD(shard)
    {
        if (pointer == PEEK(shard->last_freed))
            return true;
    }
    return false;
}

/* ---- Allocating ---- */

/* Purging costs a fault for each page that the program then uses, and zeroing costs a pass over all
 * of them. glibc too pays the faults for a giant, and where it has given the memory back. */
static bool is_cheaper_to_purge(const struct run *run)
{
    return run->size > 2 * MEDIUM_MAX && account_may_advise() && !fills_were_found(run) &&
           (run->size >= GLIBC_ALWAYS_MAPS_FROM ||
            PEEK(run->shard->over_lease_at) + COLD_MS > os_milliseconds());
}

static NOINLINE void zero(struct run *run, size_t size, size_t dirty_size)
{
    if (is_cheaper_to_purge(run) && PEEK(run->region->clean_is_zero)) {
        region_purge(run->region, run->start, dirty_size);
        if (PEEK(run->region->clean_is_zero))
            return;
    }
    size = min_size(size, dirty_size - (size_t)(run->block - run->start));
    if (size > MEDIUM_MAX + CACHE_LINE)
        contents_zero(run->block, size);
    else
        memset(run->block, 0, size);
}

/* With the lock held, which it drops. */
static NOINLINE void *take_run(struct shard *shard, unsigned size_class, size_t size, size_t align,
                               unsigned flags, bool *is_zero)
{
    size_t page = os_page_size();
    bool is_suspect = size_class == CLASS_LARGE && page_settings_are_suspect(size);
    /* The start varies from block to block, so that equal arrays do not share cache sets. */
    size_t stagger_step = max_size(align, CACHE_LINE);
    size_t stagger_max = excess_over(STAGGER_PERIOD, stagger_step);
    struct run_request request = {
        .size = round_up(size + stagger_max, page) + (is_suspect ? page : 0),
        .align = align,
        .room = flags & BLOCK_GROWING ? size / 2 : 0,
        .leads_region = is_suspect && align <= page && !(flags & BLOCK_HUGE) &&
                        policy_is_remappable(size, LOAD_RELAXED(account.floor)),
        .is_zeroed = flags & BLOCK_ZEROED,
    };
    struct prior_state prior;
    struct run *run = pages_take(shard, &request, &prior);
    if (UNLIKELY(!run))
        return NULL;
    shard = run->shard;
    char *block = run->start + (shard->blocks_staggered++ * stagger_step & stagger_max);
    POKE(run->block, block);
    run->size_class = (uint8_t)size_class;
    run->flags |= (request.is_zeroed ? RUN_ZEROED : 0) | (is_suspect ? RUN_SUSPECT : 0) |
                  (request.room > 0 ? RUN_GROWN : 0);
    page_map_set_run(block, run);
    fills_note_taken(run, run->size);
    ADJUST(shard->handed_out, large_usable_size(run));
    bounds_unlock(shard, request.size);
    POISON(block + size, (size_t)(run_end(run) - block) - size);
    if (is_zero)
        *is_zero = prior.size == 0;
    if (UNLIKELY(request.is_zeroed) && prior.size > 0)
        zero(run, size, prior.size);
    return block;
}

void *large_allocate(unsigned shard_index, unsigned size_class, size_t size, size_t align,
                     unsigned flags, bool *is_zero)
{
    struct shard *shard = shard_lock_at(flags & BLOCK_HUGE ? HUGE_SHARD : shard_index);
    return LIKELY(shard) ? take_run(shard, size_class, size, align, flags, is_zero) : NULL;
}

void *large_allocate_plainly(unsigned shard_index, size_t size, size_t align)
{
    struct shard *shard = shard_lock_at(shard_index);
    if (UNLIKELY(!shard))
        return NULL;
    struct run *run = shard->parked;
    char *block = shard->last_freed;
    if (!run || (size_t)(run_end(run) - block) - size >= 3 * STAGGER_PERIOD ||
        run->size_class != CLASS_LARGE || !is_aligned(block, align) ||
        page_settings_are_suspect(size))
        return take_run(shard, CLASS_LARGE, size, align, 0, NULL);
    shard->parked = NULL;
    run->flags = 0;
    POKE(run->block, block);
    ADJUST(shard->dirty, -run->size);
    ADJUST(shard->handed_out, (size_t)(run_end(run) - block));
    shard_unlock(shard);
    UNPOISON(block, size);
    return block;
}

/* ---- Freeing ---- */

/* With the lock held, which it drops. */
ALWAYS_INLINE void release(struct run *run, enum page_outcome outcome, uint64_t unused_since)
{
    struct shard *shard = run->shard;
    size_t usable = large_usable_size(run);
    /* Another thread may have freed it too, since the caller looked. */
    if (UNLIKELY(!run->block))
        message_abort(DOUBLE_FREE, shard->last_freed);
    runs_settle(shard);
    POKE(shard->last_freed, run->block);
    POKE(run->block, NULL);
    ADJUST(shard->handed_out, -usable);
    if (outcome == PAGES_KEPT) {
        POISON(run->start, run->size);
        ADJUST(shard->dirty, run->size);
        run->unused_since = unused_since;
        shard->parked = run;
    } else {
        page_map_set_run(run->start, NULL);
        if (outcome == PAGES_ZEROED)
            runs_give_clean(run);
    }
    bounds_unlock(shard, usable);
}

static NOINLINE void inspect_and_release(struct run *run, uint64_t unused_since)
{
    enum page_outcome outcome = page_settings_end(run, run->start);
    if (!shard_lock(run->shard))
        return;
    fills_look(run, run->block, run->block ? large_usable_size(run) : 0);
    release(run, run->flags & RUN_LOST ? PAGES_LOST : outcome, unused_since);
}

void large_free(struct run *run, uint64_t unused_since)
{
    if (UNLIKELY(run->flags & ~RUN_GROWN))
        inspect_and_release(run, unused_since);
    else if (LIKELY(shard_lock(run->shard)))
        release(run, PAGES_KEPT, unused_since);
}
