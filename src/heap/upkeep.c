#include "heap/upkeep.h"

#include "heap/heap.h"
#include "heap/pages/account.h"
#include "heap/pages/bounds.h"
#include "heap/pages/region.h"
#include "heap/small/reclaim.h"
#include "heap/small/thread.h"

THREAD_LOCAL struct ticks ticks;

/* ---- Decay ---- */

/* Returns whether the shard has more that may decay. */
static bool purge_shard(struct shard *shard, struct purge_order *order)
{
    if (!shard_lock(shard))
        return false;
    purge_dirty(shard, order);
    /* These hold no page, so they do not count against what is wanted. */
    size_t wanted = order->wanted;
    order->wanted = SIZE_MAX;
    purge_empty_regions(shard, order);
    order->wanted = wanted;
    /* A shard that has lately outgrown its lease keeps it, as it would soon ask for it again. */
    if (shard->over_lease_at < order->unused_before)
        account_set_lease(shard, min_size(shard->dirty, shard->lease), SIZE_MAX);
    bool has_more = shard->dirty_list.first || shard->empty_regions.first || shard->parked;
    shard_unlock(shard);
    return has_more;
}

/* A busy shard's own threads look after it, so that no other thread writes to it. */
static COLD void decay(const struct shard *own, uint64_t now)
{
    struct totals totals = account_totals();
    size_t kept = excess_over(totals.resident, totals.handed_out);
    struct purge_order order = {
        .wanted = totals.history.floor > 0 ? excess_over(kept, totals.history.floor) : SIZE_MAX,
        .effort = EFFORT_MAX,
        .unused_before = now > DECAY_MS ? now - DECAY_MS : 0,
        .takes_spans = true,
        .may_advise = account_may_advise()};
    struct purge_order for_caches = {.wanted = SIZE_MAX, .effort = EFFORT_MAX / 2};
    bool has_more = false;
    FOR_EACH_SHARD(shard)
    {
        bool is_visited = shard == own || shard_is_idle(shard, now);
        if (is_visited)
            reclaim_from_sleepers(shard, now > COLD_MS ? now - COLD_MS : 0, &for_caches);
        has_more |= !is_visited || purge_shard(shard, &order);
    }
    ticks.is_behind = order.effort == 0 || for_caches.effort == 0;
    has_more = (has_more && order.wanted > 0) || LOAD_RELAXED(account.cached) > 0;
    if (has_more != LOAD_RELAXED(account.may_decay))
        STORE_RELAXED(account.may_decay, has_more);
}

/* It runs at most once for each step of the coarse clock, unless it is behind. */
void upkeep_do_what_is_due(uint64_t now)
{
    struct cache *cache = thread_cache;
    uint64_t earlier = ticks.at;
    ticks.at = now;
    if (cache != &no_cache) {
        POKE(cache->ticked_at, now);
        if (now - cache->swept_at >= CACHE_SWEEP_MS) {
            cache->swept_at = now;
            cache->misses_over_budget /= 2;
            cache_empty(cache, cache->budget / 2, earlier);
        }
    }
    struct shard *own = shards[thread_shard()];
    static THREAD_LOCAL uint64_t decayed_at;
    if (own && PEEK(own->active_at) < now)
        POKE(own->active_at, now);
    if (ticks.is_behind || now - decayed_at >= DECAY_PERIOD_MS) {
        decayed_at = now;
        decay(own, now);
    }
    /* The next free must look too, if the thread has gone quiet or has more to do. */
    if (ticks.is_behind || now - earlier >= PAUSE_MS) {
        ticks.gap = ticks.backend_frees_left = 0;
        if (cache != &no_cache)
            cache->frees_until_tick = 0;
    }
    if (own && LOAD_RELAXED(account.leased) + LOAD_RELAXED(account.cached) > FIRST_REST)
        bounds_recheck(own);
}

/* Returns how many frees may pass before the next look. */
static int32_t widen_gap(void)
{
    int32_t gap = ticks.gap;
    const struct shard *own = shards[thread_shard()];
    size_t kept = own ? excess_over(PEEK(own->resident), PEEK(own->handed_out)) : 0;
    int32_t most = policy_frees_between_ticks(max_size(kept, LOAD_RELAXED(account.leased)));
    ticks.gap = gap < most / 2 ? 2 * gap + 1 : most;
    return gap;
}

void upkeep_after_frees(void)
{
    struct cache *cache = thread_cache;
    upkeep_tick();
    cache->frees_until_tick = widen_gap();
}

void heap_count_backends_free(void)
{
    if (--ticks.backend_frees_left < 0) {
        upkeep_tick();
        ticks.backend_frees_left = widen_gap();
    }
}

/* ---- Giving everything back ---- */

/* True if anything went back. */
static bool purge_all(bool may_advise)
{
    struct purge_order order = {.wanted = SIZE_MAX,
                                .effort = SIZE_MAX,
                                .unused_before = UINT64_MAX,
                                .takes_spans = true,
                                .may_advise = may_advise};
    size_t held = regions_held();
    if (thread_cache != &no_cache)
        cache_empty(thread_cache, FIRST_BUDGET, os_milliseconds());
    /* A cache may hold blocks of any shard, so all caches come first. */
    FOR_EACH_SHARD(shard)
    reclaim_from_sleepers(shard, UINT64_MAX, &order);
    bool has_purged = false;
    FOR_EACH_SHARD(shard)
    {
        /* Other threads may free as fast as we purge, so what is there now sets the bound. */
        size_t wanted = order.wanted = PEEK(shard->resident) + 1;
        purge_shard(shard, &order);
        has_purged |= order.wanted != wanted;
    }
    return has_purged || regions_held() < held;
}

bool heap_trim(void)
{
    /* malloc_trim goes on to call the backend anyway. */
    thread_born_at = 0;
    return purge_all(true);
}

bool heap_make_room(size_t size)
{
    /* Emptying the heap cannot help a request of over 1,024 times its size. */
    if (size / 1024 > regions_held())
        return false;
    purge_all(account_may_advise());
    return true;
}
