#include "heap/small/cache.h"

#include "base/os.h"
#include "heap/pages/metadata.h"
#include "heap/small/central.h"

#include <string.h>

/* A bin that only fills or only drains needs just enough to make batches worth their lock. One
 * that swings between empty and full grows further, until it absorbs the swing. */
#define STREAMING_SLOTS 256
#define STREAMING_BYTES (64 * KIB)
#define SWINGING_SLOTS 1024
#define SWINGING_BYTES (4 * MIB)
#define FIRST_SLOTS 8

/* Cached medium blocks cost much memory. Their bins swell only in a thread that misses so often
 * that it matters, at about 3% of its time, and not in one that is busy filling its buffers. */
#define HURRIED_MISSES 2048
#define HURRIED_MS 6

static atomic_size_t budget_used;

static size_t capacity_of(const struct cache *cache, unsigned size_class)
{
    return (size_t)(cache->limit[size_class] - cache->bottom[size_class]);
}

static size_t count_of(const struct cache *cache, unsigned size_class)
{
    return (size_t)(cache->top[size_class] - cache->bottom[size_class]);
}

static size_t budget_for(unsigned size_class, size_t capacity)
{
    size_t bytes = capacity * size_class_bytes[size_class];
    return bytes > CACHE_BIN_ALLOWANCE ? bytes : 0;
}

static bool draw_budget(struct cache *cache, size_t bytes)
{
    size_t used = LOAD_RELAXED(budget_used);
    do {
        if (used + bytes > CACHE_SHARED_BUDGET)
            return false;
    } while (bytes > 0 && !atomic_compare_exchange_weak(&budget_used, &used, used + bytes));
    cache->budget_held += bytes;
    return true;
}

static void return_budget(struct cache *cache, size_t bytes)
{
    cache->budget_held -= bytes;
    atomic_fetch_sub(&budget_used, bytes);
}

static void set_bin(struct cache *cache, unsigned size_class, void **slots, size_t count,
                    size_t capacity)
{
    cache->bottom[size_class] = slots;
    cache->top[size_class] = slots ? slots + count : NULL;
    cache->limit[size_class] = slots ? slots + capacity : NULL;
}

static size_t next_capacity(size_t capacity, size_t block_size, bool swinging)
{
    if (capacity == 0)
        return max_size(min_size(FIRST_SLOTS, CACHE_BIN_ALLOWANCE / block_size), 1);
    size_t doubled = 2 * capacity;
    bool fits = doubled <= (swinging ? SWINGING_SLOTS : STREAMING_SLOTS) &&
                doubled * block_size <= (swinging ? SWINGING_BYTES : STREAMING_BYTES);
    return fits ? doubled : capacity;
}

static bool is_hurried(struct cache *cache)
{
    if (++cache->medium_misses % HURRIED_MISSES == 0) {
        uint32_t now = os_milliseconds();
        cache->hurried |= now - cache->medium_misses_since < HURRIED_MS;
        cache->medium_misses_since = now;
    }
    return cache->hurried;
}

static void grow_after_miss(struct cache *cache, unsigned size_class, enum bin_miss miss)
{
    bool may_swell = size_class_is_small(size_class) || is_hurried(cache);
    bool swinging = may_swell && cache->last_miss[size_class] != miss;
    cache->last_miss[size_class] = (uint8_t)miss;
    cache->top_at_last_sweep[size_class] = NULL;

    size_t capacity = capacity_of(cache, size_class);
    size_t wanted = next_capacity(capacity, size_class_bytes[size_class], swinging);
    size_t cost = budget_for(size_class, wanted) - budget_for(size_class, capacity);
    if (wanted == capacity || !draw_budget(cache, cost))
        return;
    void **slots = metadata_allocate(wanted * sizeof *slots);
    if (!slots) {
        return_budget(cache, cost);
        return;
    }
    size_t count = count_of(cache, size_class);
    if (capacity > 0) {
        memcpy(slots, cache->bottom[size_class], count * sizeof *slots);
        metadata_free(cache->bottom[size_class], capacity * sizeof *slots);
    }
    set_bin(cache, size_class, slots, count, wanted);
}

/* The central lists may call the backend, and the backend may call malloc. So a bin is detached
 * while they work on its slots, and whatever a nested call put in its place is dropped after. */
struct detached_bin {
    void **slots;
    size_t count;
    size_t capacity;
};

static struct detached_bin detach(struct cache *cache, unsigned size_class)
{
    struct detached_bin bin = {cache->bottom[size_class], count_of(cache, size_class),
                               capacity_of(cache, size_class)};
    set_bin(cache, size_class, NULL, 0, 0);
    return bin;
}

static void drop_bin(struct cache *cache, unsigned size_class)
{
    while (cache->bottom[size_class]) {
        struct detached_bin bin = detach(cache, size_class);
        central_give(size_class, bin.slots, bin.count);
        metadata_free(bin.slots, bin.capacity * sizeof *bin.slots);
        return_budget(cache, budget_for(size_class, bin.capacity));
    }
}

static void attach(struct cache *cache, unsigned size_class, struct detached_bin bin)
{
    drop_bin(cache, size_class);
    set_bin(cache, size_class, bin.slots, bin.count, bin.capacity);
}

void *cache_refill(struct cache *cache, unsigned size_class)
{
    grow_after_miss(cache, size_class, MISS_EMPTY);
    void *block = NULL;
    if (!cache->bottom[size_class])
        return central_take(size_class, &block, 1) ? block : NULL;
    struct detached_bin bin = detach(cache, size_class);
    bin.count = central_take(size_class, bin.slots, (bin.capacity + 1) / 2);
    /* The program will soon write to these, and their cache misses can overlap only here. */
    for (size_t i = bin.count; i-- > 0;)
        __builtin_prefetch(bin.slots[i], 1);
    if (bin.count > 0)
        block = bin.slots[--bin.count];
    attach(cache, size_class, bin);
    return block;
}

/* Gives up the older half: the newer blocks are the ones still in the processor's caches. */
static void spill(struct cache *cache, unsigned size_class)
{
    struct detached_bin bin = detach(cache, size_class);
    size_t spilled = (bin.count + 1) / 2;
    central_give(size_class, bin.slots, spilled);
    bin.count -= spilled;
    memmove(bin.slots, bin.slots + spilled, bin.count * sizeof *bin.slots);
    attach(cache, size_class, bin);
}

static void store_in_bin(struct cache *cache, unsigned size_class, void *block)
{
    if (cache->top[size_class] == cache->limit[size_class])
        grow_after_miss(cache, size_class, MISS_FULL);
    if (cache->top[size_class] && cache->top[size_class] == cache->limit[size_class])
        spill(cache, size_class);
    if (cache->top[size_class])
        *cache->top[size_class]++ = block;
    else
        central_give(size_class, &block, 1);
}

static void replace_pending(struct cache *cache, unsigned size_class, void *block)
{
    void *earlier = cache->pending_block;
    unsigned earlier_class = (unsigned)cache->pending_class;
    cache->pending_block = block;
    cache->pending_class = size_class;
    if (earlier_class != CLASS_NONE)
        store_in_bin(cache, earlier_class, earlier);
}

void cache_store(struct cache *cache, unsigned size_class, void *block)
{
    if (size_class_is_small(size_class))
        replace_pending(cache, size_class, block);
    else
        store_in_bin(cache, size_class, block);
}

bool cache_holds(const struct cache *cache, unsigned size_class, const void *block)
{
    for (void **slot = cache->bottom[size_class]; slot != cache->top[size_class]; slot++) {
        if (*slot == block)
            return true;
    }
    return cache->pending_block == block;
}

void cache_sweep(struct cache *cache)
{
    cache->hurried = false;
    replace_pending(cache, CLASS_NONE, NULL);
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        if (cache->top[size_class] == cache->top_at_last_sweep[size_class])
            drop_bin(cache, size_class);
        cache->top_at_last_sweep[size_class] = cache->top[size_class];
    }
}

void cache_empty(struct cache *cache)
{
    replace_pending(cache, CLASS_NONE, NULL);
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END; size_class++)
        drop_bin(cache, size_class);
}

void cache_reset_budget(const struct cache *survivor)
{
    atomic_store(&budget_used, survivor->budget_held);
}
