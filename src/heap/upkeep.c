/* The part of heap.h that looks after the heap as a whole: start-up, decay, trim, gauges and fork.
 */
#include "base/os.h"
#include "base/process_limits.h"
#include "heap/heap.h"
#include "heap/large/large.h"
#include "heap/pages/keep.h"
#include "heap/pages/metadata.h"
#include "heap/pages/pages.h"
#include "heap/small/central.h"
#include "heap/small/small.h"
#include "heap/small/thread.h"

#define SHARDS_PER_PROCESSOR 2
/* Of a limit on the process's memory, no more than this part is kept for reuse. */
#define KEPT_PART_OF_LIMIT 16

static _Atomic uint32_t decay_time;
static size_t memory_limit;

void heap_start(bool has_huge_pool)
{
    size_t address_limit = limit_on_address_space();
    memory_limit = min_size(address_limit, limit_on_cgroup_memory());
    page_map_start();
    pages_start(address_limit, !has_huge_pool);
    small_start();
    heap_set_keep(0, SIZE_MAX);
    heap_set_shard_count(SHARDS_PER_PROCESSOR * limit_on_processors());
    STORE_RELAXED(decay_time, os_milliseconds());
}

bool heap_start_huge_pages(void)
{
    return pages_start_huge_pool();
}

void heap_set_keep(size_t least, size_t most)
{
    if (memory_limit != SIZE_MAX)
        most = min_size(most, max_size(least, memory_limit / KEPT_PART_OF_LIMIT));
    keep_set_bounds(least / GRANULE, most / GRANULE);
}

void heap_set_shard_count(size_t count)
{
    thread_set_shard_count(count);
}

static void sweep_shards(bool all)
{
    thread_empty_spare_caches();
    for (unsigned shard = 0; shard < thread_shards_end(); shard++) {
        central_sweep(shard, all);
        large_empty_cache(shard);
    }
}

static COLD void decay(bool follows_pause)
{
    thread_reclaim(RECLAIM_ALL_SLEEPERS);
    sweep_shards(follows_pause);
    pages_decay(follows_pause);
}

/* What lies unused in caches should serve before the footprint grows further. The other shards take
 * turns. */
static COLD void collect_unused_memory(void)
{
    static atomic_uint turn;
    unsigned own = thread_cache->shard;
    unsigned other = ADD_RELAXED(turn, 1) % thread_shards_end();
    thread_reclaim(RECLAIM_SOME_SLEEPERS);
    central_sweep(own, false);
    large_empty_cache(own);
    if (other != own) {
        central_sweep(other, false);
        large_empty_cache(other);
    }
}

bool heap_upkeep(void)
{
    /* Read before the clock, so that it is never ahead of it. */
    uint32_t last = atomic_load(&decay_time);
    uint32_t now = os_milliseconds();
    if (UNLIKELY(thread_upkeep(now)))
        collect_unused_memory();
    if (LIKELY(now - last < DECAY_PERIOD_MS) ||
        !atomic_compare_exchange_strong(&decay_time, &last, now))
        return false;
    /* Memory is freed right after an upkeep, so after a long pause all of it has lain unused. */
    decay(now - last >= 2 * DECAY_PERIOD_MS);
    return true;
}

static void empty_all_caches(void)
{
    struct cache *own = thread_cache;
    if (own->capacity_bytes > 0)
        cache_empty(own);
    thread_empty_spare_caches();
    thread_reclaim(RECLAIM_EVERYONE);
    sweep_shards(true);
    /* A transfer cache may have held the last block of a span whose shard was swept before it. */
    sweep_shards(true);
}

bool heap_trim(void)
{
    size_t held = memory_held();
    empty_all_caches();
    bool purged = false;
    for (unsigned shard = 0; shard < thread_shards_end(); shard++)
        purged |= central_trim(shard);
    return pages_trim(true) || purged || memory_held() < held;
}

bool heap_make_room(size_t size)
{
    /* All that the heap has is nothing beside such a request. */
    if (size / 1024 > memory_held())
        return false;
    empty_all_caches();
    pages_trim(false);
    return true;
}

size_t heap_huge_page_growth(void)
{
    return pages_growth(HUGE_POOL);
}

struct heap_usage heap_usage(void)
{
    size_t sums[GAUGE_COUNT] = {0};
    for (unsigned shard = 0; shard < thread_shards_end(); shard++)
        sums[GAUGE_OUT] += central_bytes_out(shard) + large_bytes_live(shard);
    sums[GAUGE_CACHED] = thread_bytes_cached();
    sums[GAUGE_HELD] = memory_held();
    sums[GAUGE_IDLE] = pages_idle();
    struct gauge_result result = gauges_reconcile(sums);
    return (struct heap_usage){result.live, result.kept, sums[GAUGE_HELD],
                               memory_held_from_backend()};
}

static const struct gauge_term *const terms[] = {
    &central_out_term, &large_out_term,     &large_cached_term,        &thread_cached_term,
    &pages_idle_term,  &memory_mapped_term, &memory_from_backend_term,
};

const struct gauge_table heap_gauges = {size_classes.bytes, CLASS_END, COUNT_OF(terms), terms};

bool heap_is_in_use(void)
{
    return memory_held() > 0;
}

void heap_after_fork_in_child(bool had_threads)
{
    if (had_threads) {
        metadata_after_fork_in_child();
        for (unsigned shard = 0; shard < thread_shards_end(); shard++)
            central_after_fork_in_child(shard);
    }
    pages_after_fork_in_child(had_threads);
    thread_after_fork_in_child(had_threads);
}
