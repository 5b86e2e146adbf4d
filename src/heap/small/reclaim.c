#include "heap/small/reclaim.h"

#include "base/fence.h"
#include "heap/large/large.h"
#include "heap/pages/account.h"
#include "heap/small/central.h"

/* So many caches share one fence. */
enum { SLEEPERS_AT_ONCE = 16 };

void give_blocks(unsigned size_class, void **blocks, size_t count, uint64_t unused_since)
{
    if (size_class_has_spans(size_class)) {
        central_give(size_class, blocks, count, unused_since);
        return;
    }
    for (size_t i = 0; i < count; i++)
        large_free(large_find(blocks[i]), unused_since);
}

/* ---- With the shard's lock held ---- */

void cache_join_shard(struct shard *shard, struct cache *cache)
{
    if (!cache->is_in_shard)
        list_append(&shard->caches, &cache->in_shard);
    cache->is_in_shard = true;
}

void cache_close(struct shard *shard, struct cache *cache, enum cache_state state)
{
    if (cache->is_in_shard)
        list_remove(&shard->caches, &cache->in_shard);
    cache->is_in_shard = false;
    POKE(cache->state, (uint8_t)state);
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        if (cache->bins[size_class].slots) {
            POKE(cache->limit[size_class], 0);
            POKE(cache->bottom[size_class], BIN_CLOSED);
        }
    }
}

/* A pop that is about to fail may have put the top below the first block. */
static size_t count_in(const struct cache *cache, unsigned size_class)
{
    const struct bin *bin = &cache->bins[size_class];
    uintptr_t top = __atomic_load_n(&cache->top[size_class], __ATOMIC_ACQUIRE);
    return bin->slots ? excess_over(top, (uintptr_t)(bin->slots + bin->first)) / sizeof(void *) : 0;
}

/* ---- Without it ---- */

void cache_drain(struct cache *cache, uint64_t unused_since)
{
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END;) {
        struct shard *shard = shard_lock_at(cache->shard);
        if (!shard)
            return;
        void *batch[BATCH_MAX];
        size_t count = 0;
        while (size_class < CLASS_END &&
               (cache->state != CACHE_FENCED || (count = count_in(cache, size_class)) == 0))
            size_class++;
        count = min_size(count, BATCH_MAX);
        for (size_t i = 0; i < count; i++)
            batch[i] = PEEK(cache->bins[size_class].slots[cache->bins[size_class].first++]);
        shard_unlock(shard);
        if (count > 0)
            give_blocks(size_class, batch, count, unused_since);
    }
}

static struct cache *cache_at(struct link *link)
{
    return (struct cache *)((char *)link - offsetof(struct cache, in_shard));
}

/* We close every bin and then read its top. The owner lowers the top and then reads whether the bin
 * is closed. With a fence between each pair, either its pop fails, or we see the lower top and
 * leave that block alone. fence_all_threads supplies the owner's fence too. Its pushes only add
 * blocks above the top that we saw. Returns how many caches it closed. */
static size_t fence_sleepers(struct shard *shard, uint64_t idle_before, struct cache **sleepers)
{
    size_t count = 0;
    struct link *last = shard->caches.last;
    /* A busy cache goes to the back, so that the next call starts with those not seen yet. Only so
     * many threads can be busy as get a processor. */
    while (last && count < SLEEPERS_AT_ONCE) {
        struct cache *cache = cache_at(shard->caches.first);
        last = shard->caches.first == last ? NULL : last;
        if (PEEK(cache->ticked_at) < idle_before) {
            cache_close(shard, cache, CACHE_CLOSED);
            sleepers[count++] = cache;
        } else {
            list_remove(&shard->caches, &cache->in_shard);
            list_append(&shard->caches, &cache->in_shard);
        }
    }
    if (count > 0 && fence_is_possible() && fence_all_threads(&shard->fence_page)) {
        for (size_t i = 0; i < count; i++) {
            POKE(sleepers[i]->state, CACHE_FENCED);
            sleepers[i]->grant = account_set_grant(sleepers[i]->grant, 0);
        }
    }
    return count;
}

void reclaim_from_sleepers(struct shard *shard, uint64_t idle_before, struct purge_order *order)
{
    size_t count = SLEEPERS_AT_ONCE;
    while (count == SLEEPERS_AT_ONCE && order_is_open(order) && shard_lock(shard)) {
        struct cache *sleepers[SLEEPERS_AT_ONCE];
        count = fence_sleepers(shard, idle_before, sleepers);
        shard_unlock(shard);
        for (size_t i = 0; i < count; i++)
            cache_drain(sleepers[i], PEEK(sleepers[i]->ticked_at));
        order_spend(order, count * EFFORT_OF_SYSTEM_CALL);
    }
}

bool cache_holds(struct cache *cache, unsigned size_class, const void *block)
{
    struct shard *shard = shard_lock_at(cache->shard);
    if (!shard)
        return false;
    const struct bin *bin = &cache->bins[size_class];
    bool holds = false;
    for (size_t i = count_in(cache, size_class); i-- > 0;)
        holds |= PEEK(bin->slots[bin->first + i]) == block;
    shard_unlock(shard);
    return holds;
}

size_t cache_bytes(struct cache *cache)
{
    struct shard *shard = shard_lock_at(cache->shard);
    if (!shard)
        return 0;
    size_t bytes = 0;
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END; size_class++)
        bytes += count_in(cache, size_class) * size_classes.bytes[size_class];
    shard_unlock(shard);
    return bytes;
}
