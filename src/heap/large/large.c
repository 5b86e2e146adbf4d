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

/* The start varies from block to block, so that equal arrays do not share cache sets. */
ALWAYS_INLINE size_t stagger_max(size_t align)
{
    return excess_over(STAGGER_PERIOD, max_size(align, CACHE_LINE));
}

ALWAYS_INLINE char *make_block(struct run *run, unsigned size_class, size_t size, size_t align)
{
    struct shard *shard = run->shard;
    char *block =
        run->start + (shard->blocks_staggered++ * max_size(align, CACHE_LINE) & stagger_max(align));
    POKE(run->block, block);
    run->size_class = (uint8_t)size_class;
    page_map_set(block, size_class, run);
    fills_note_taken(run, run->size);
    ADJUST(shard->handed_out, large_usable_size(run));
    POISON(block + size, (size_t)(run_end(run) - block) - size);
    return block;
}

/* With the lock held, which it drops. */
static NOINLINE void *take_any_run(struct shard *shard, unsigned size_class, size_t size,
                                   size_t align, unsigned flags, bool *is_zero)
{
    size_t page = os_page_size();
    bool is_suspect = size_class == CLASS_LARGE && page_settings_are_suspect(size);
    struct run_request request = {
        .size = round_up(size + stagger_max(align), page) + (is_suspect ? page : 0),
        .align = align,
        .room = flags & BLOCK_GROWING ? size / 2 : 0,
        .leads_region =
            is_suspect && align <= page && policy_is_remappable(size, LOAD_RELAXED(account.floor)),
        .is_zeroed = flags & BLOCK_ZEROED,
    };
    struct dirt dirt;
    struct run *run = pages_take(shard, &request, &dirt);
    if (UNLIKELY(!run))
        return NULL;
    run->flags |= (request.is_zeroed ? RUN_ZEROED : 0) | (is_suspect ? RUN_SUSPECT : 0) |
                  (request.room > 0 ? RUN_GROWN : 0);
    char *block = make_block(run, size_class, size, align);
    bounds_unlock(run->shard, request.size);
    if (is_zero)
        *is_zero = dirt.size == 0;
    if (UNLIKELY(request.is_zeroed) && dirt.size > 0)
        zero(run, size, dirt.size);
    return block;
}

void *large_allocate(unsigned shard_index, unsigned size_class, size_t size, size_t align,
                     unsigned flags, bool *is_zero)
{
    struct shard *shard = shard_lock_at(flags & BLOCK_HUGE ? HUGE_SHARD : shard_index);
    return LIKELY(shard) ? take_any_run(shard, size_class, size, align, flags, is_zero) : NULL;
}

static NOINLINE void *take_plain_run(struct shard *shard, size_t size, size_t align)
{
    size_t run_size = round_up(size + stagger_max(align), os_page_size());
    struct run *run =
        page_settings_are_suspect(size) ? NULL : runs_take_parked(shard, run_size, align);
    if (!run)
        return take_any_run(shard, CLASS_LARGE, size, align, 0, NULL);
    run->flags = 0;
    char *block = make_block(run, CLASS_LARGE, size, align);
    shard_unlock(shard);
    return block;
}

void *large_allocate_plainly(unsigned shard_index, size_t size, size_t align)
{
    struct shard *shard = shard_lock_at(shard_index);
    if (UNLIKELY(!shard))
        return NULL;
    struct run *run = shard->parked;
    char *block = shard->last_freed;
    if (!shard->parked_is_block || (size_t)(run_end(run) - block) - size >= 2 * STAGGER_PERIOD ||
        !is_aligned(block, align) || page_settings_are_suspect(size))
        return take_plain_run(shard, size, align);
    shard->parked = NULL;
    shard->parked_is_block = false;
    POKE(run->block, block);
    ADJUST(shard->dirty, -run->size);
    ADJUST(shard->handed_out, (size_t)(run_end(run) - block));
    shard_unlock(shard);
    UNPOISON(block, size);
    return block;
}

/* ---- Freeing ---- */

/* With the lock held, which it drops. */
static NOINLINE void release(struct run *run, enum renewal renewal, uint64_t unused_since)
{
    struct shard *shard = run->shard;
    char *block = run->block;
    /* Another thread may have freed it too, since the caller looked. */
    if (UNLIKELY(!block))
        message_abort(DOUBLE_FREE, run->start);
    size_t usable = large_usable_size(run);
    /* The same buffer again: apart from its neighbours, it can be parked as it is next time. */
    if ((size_t)(shard->last_freed - run->start) < STAGGER_PERIOD && !(run->flags & RUN_GROWN))
        runs_settle(shard);
    POKE(run->block, NULL);
    POKE(shard->last_freed, block);
    page_map_set_class(block, CLASS_VACANT);
    ADJUST(shard->handed_out, -usable);
    runs_forget_parked_block(shard);
    if (renewal == PAGES_KEPT) {
        fills_note_freed(run, block, usable);
        runs_give_dirty(run, unused_since);
    } else if (renewal == PAGES_ZEROED) {
        runs_give_clean(run);
    }
    bounds_unlock(shard, usable);
}

static NOINLINE void end_settings_and_release(struct run *run, uint64_t unused_since)
{
    enum renewal renewal = page_settings_end(run, run->start);
    if (shard_lock(run->shard))
        release(run, run->flags & RUN_LOST ? PAGES_LOST : renewal, unused_since);
}

void large_free(struct run *run, uint64_t unused_since)
{
    struct shard *shard = run->shard;
    if (UNLIKELY(run->flags & (RUN_SUSPECT | RUN_ADVISED | RUN_LOST))) {
        end_settings_and_release(run, unused_since);
        return;
    }
    if (UNLIKELY(!shard_lock(shard)))
        return;
    char *block = run->block;
    if (shard->parked || run->flags != 0 || run->size_class != CLASS_LARGE || !block ||
        shard->dirty + run->size > shard->lease) {
        release(run, PAGES_KEPT, unused_since);
        return;
    }
    shard->parked = run;
    shard->parked_is_block = true;
    run->unused_since = unused_since;
    POKE(run->block, NULL);
    POKE(shard->last_freed, block);
    ADJUST(shard->dirty, run->size);
    ADJUST(shard->handed_out, (size_t)(block - run_end(run)));
    POISON(run->start, run->size);
    shard_unlock(shard);
}
