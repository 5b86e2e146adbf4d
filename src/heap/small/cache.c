#include "heap/small/cache.h"

#include "base/fence.h"
#include "heap/pages/account.h"
#include "heap/small/central.h"
#include "heap/small/reclaim.h"

#include <string.h>

static size_t count_of(const struct cache *cache, unsigned size_class)
{
    return (PEEK(cache->top[size_class]) - (uintptr_t)cache->bins[size_class].slots) /
           sizeof(void *);
}

/* What so many slots take of the budget. */
static size_t cost_of(unsigned size_class, size_t slots)
{
    return slots * (size_classes.bytes[size_class] + sizeof(void *));
}

static size_t batch_size(const struct cache *cache, unsigned size_class)
{
    size_t capacity = cache->bins[size_class].capacity;
    size_t most = min_size(capacity > BATCH_MAX ? BATCH_MAX : capacity, capacity - capacity / 4);
    size_t block_size = size_classes.bytes[size_class];
    return max_size(
        most * block_size <= 2 * BATCH_BYTES_MAX ? most : 2 * BATCH_BYTES_MAX / block_size, 1);
}

/* As so many pops. Returns how many blocks it moved to the batch: none if the cache is closed. */
static size_t remove_newest(struct cache *cache, unsigned size_class, void **batch, size_t wanted)
{
    uintptr_t top = PEEK(cache->top[size_class]);
    size_t count = min_size(wanted, count_of(cache, size_class));
    POKE(cache->top[size_class], top - count * sizeof *batch);
    COMPILER_FENCE();
    if (UNLIKELY(PEEK(cache->state) != CACHE_OPEN) || count == 0) {
        POKE(cache->top[size_class], top);
        return 0;
    }
    memcpy(batch, (void **)top - count, count * sizeof *batch);
    return count;
}

/* ---- With the shard's lock held ---- */

static void open_bin(struct cache *cache, unsigned size_class, size_t count)
{
    const struct bin *bin = &cache->bins[size_class];
    uintptr_t slots = (uintptr_t)bin->slots;
    POKE(cache->top[size_class], slots + count * sizeof(void *));
    POKE(cache->bottom[size_class], bin->is_remote ? BIN_CLOSED : slots);
    POKE(cache->limit[size_class], slots + bin->capacity * sizeof(void *));
}

/* The bin's blocks, of which there are `count`, must fit. */
static void set_capacity(struct shard *shard, struct cache *cache, unsigned size_class,
                         size_t capacity, size_t count)
{
    struct bin *bin = &cache->bins[size_class];
    ASSERT(count <= capacity && capacity <= UINT16_MAX);
    void **slots = capacity ? metadata_allocate(&shard->records, capacity * sizeof *slots) : NULL;
    if (capacity > 0 && !slots)
        return;
    if (count > 0)
        memcpy(slots, bin->slots, count * sizeof *slots);
    if (bin->slots)
        metadata_free(&shard->records, bin->slots, bin->capacity * sizeof *slots);
    cache->capacity_bytes += cost_of(size_class, capacity - bin->capacity);
    bin->slots = slots;
    bin->capacity = (uint16_t)capacity;
    open_bin(cache, size_class, count);
}

static void set_budget(struct cache *cache, size_t wanted)
{
    size_t free = wanted > FIRST_BUDGET ? policy_budget_without_grant(fence_is_possible()) : wanted;
    cache->grant = account_set_grant(cache->grant, excess_over(wanted, free));
    cache->budget = min_size(wanted, free + cache->grant);
}

/* ---- Without it. Any call to a lower layer may reach the backend, which may call malloc. ---- */

void cache_empty(struct cache *cache, size_t budget, uint64_t unused_since)
{
    struct shard *shard = shard_lock_at(cache->shard);
    if (!shard)
        return;
    /* The owner is in no pop, so it needs no fence. */
    cache_close(shard, cache, CACHE_FENCED);
    shard_unlock(shard);
    cache_drain(cache, unused_since);
    shard = shard_lock_at(cache->shard);
    /* A call of malloc from the backend may have finished the job meanwhile. */
    for (unsigned size_class = CLASS_FIRST; cache->state != CACHE_OPEN && size_class < CLASS_END;
         size_class++) {
        if (cache->bins[size_class].slots)
            set_capacity(shard, cache, size_class, 0, 0);
        cache->bins[size_class] = (struct bin){0};
    }
    POKE(cache->state, CACHE_OPEN);
    set_budget(cache, max_size(max_size(budget, FIRST_BUDGET), cache->capacity_bytes));
    if (cache->grant > 0)
        cache_join_shard(shard, cache);
    shard_unlock(shard);
}

/* NULL if the cache is closed, or memory ran out. */
static struct shard *lock_if_open(struct cache *cache)
{
    struct shard *shard = shard_lock_at(cache->shard);
    if (!shard || cache->state == CACHE_OPEN)
        return shard;
    shard_unlock(shard);
    return NULL;
}

static void resize_bin(struct cache *cache, unsigned size_class, size_t capacity)
{
    struct shard *shard = lock_if_open(cache);
    if (!shard)
        return;
    size_t count = count_of(cache, size_class);
    if (count <= capacity)
        set_capacity(shard, cache, size_class, capacity, count);
    cache_join_shard(shard, cache);
    shard_unlock(shard);
}

/* If the budget cannot double, threads that have paused give up theirs for the next attempt. */
static COLD void double_budget(struct cache *cache, bool is_asked_for_again)
{
    if (is_asked_for_again)
        account_note_cache_misses(cache->budget / 4);
    size_t wanted = 2 * cache->budget;
    cache->misses_over_budget = 0;
    struct shard *shard = lock_if_open(cache);
    if (!shard)
        return;
    set_budget(cache, wanted);
    cache_join_shard(shard, cache);
    shard_unlock(shard);
    if (cache->budget < wanted && cache->ticked_at > PAUSE_MS)
        reclaim_from_sleepers(shard, cache->ticked_at - PAUSE_MS,
                              &(struct purge_order){.wanted = 1, .effort = 1});
}

static void note_miss(struct cache *cache, unsigned size_class, enum bin_miss miss)
{
    struct bin *bin = &cache->bins[size_class];
    size_t capacity =
        policy_bin_capacity(bin->capacity, size_classes.bytes[size_class], bin->last_miss != miss);
    bool is_asked_for_again = bin->last_miss == MISS_FULL && miss == MISS_EMPTY;
    bin->last_miss = (uint8_t)miss;
    if (capacity == bin->capacity)
        return;
    if (cache->capacity_bytes + cost_of(size_class, capacity - bin->capacity) <= cache->budget)
        resize_bin(cache, size_class, capacity);
    else if (++cache->misses_over_budget >= policy_misses_to_double(cache->budget))
        double_budget(cache, is_asked_for_again);
}

static void reopen_if_closed(struct cache *cache)
{
    if (UNLIKELY(PEEK(cache->state) != CACHE_OPEN))
        cache_empty(cache, FIRST_BUDGET, os_milliseconds());
}

size_t cache_prepare_refill(struct cache *cache, unsigned size_class)
{
    reopen_if_closed(cache);
    struct bin *bin = &cache->bins[size_class];
    if (UNLIKELY(bin->is_remote)) {
        void *batch[BATCH_MAX];
        for (size_t count = 0; (count = remove_newest(cache, size_class, batch, BATCH_MAX)) > 0;)
            give_blocks(size_class, batch, count, os_milliseconds());
        bin->is_remote = false;
        resize_bin(cache, size_class, bin->capacity);
    }
    cache->flushed_since_refill = 0;
    note_miss(cache, size_class, MISS_EMPTY);
    return batch_size(cache, size_class);
}

/* As so many pushes. */
size_t cache_refill(struct cache *cache, unsigned size_class, void *const *blocks, size_t count)
{
    uintptr_t top = PEEK(cache->top[size_class]);
    count = min_size(count, excess_over(PEEK(cache->limit[size_class]), top) / sizeof *blocks);
    for (size_t i = 0; i < count; i++) {
        POKE(((void **)top)[i], blocks[i]);
        /* The program will soon write to these, and their cache misses can overlap only here. */
        __builtin_prefetch(blocks[count - 1 - i], 1);
    }
    PUBLISH(cache->top[size_class], top + count * sizeof *blocks);
    return count;
}

static bool is_tearing_down(const struct cache *cache, const void *block)
{
    if (cache->flushed_since_refill < TEARDOWN_FREES)
        return false;
    const struct shard *shard = page_map_run(block)->shard;
    return policy_spans_are_sparse(excess_over(PEEK(shard->handed_out), cache->capacity_bytes),
                                   excess_over(PEEK(shard->resident), PEEK(shard->dirty)));
}

void cache_store(struct cache *cache, unsigned size_class, void *block, uint64_t now)
{
    reopen_if_closed(cache);
    struct bin *bin = &cache->bins[size_class];
    bin->is_remote |= bin->last_miss == MISS_NONE;
    if (!is_tearing_down(cache, block))
        note_miss(cache, size_class, MISS_FULL);
    else if (cache->capacity_bytes > 0)
        cache_empty(cache, cache->budget, now);
    void *batch[BATCH_MAX];
    size_t count = 0;
    if (count_of(cache, size_class) == bin->capacity)
        count = remove_newest(cache, size_class, batch, batch_size(cache, size_class) - 1);
    if (count > 0 || cache_refill(cache, size_class, &block, 1) == 0) {
        batch[count++] = block;
        cache->flushed_since_refill += count;
        give_blocks(size_class, batch, count, now);
    }
}
