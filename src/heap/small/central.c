#include "heap/small/central.h"

#include "heap/pages/keep.h"
#include "heap/pages/metadata.h"
#include "heap/small/central_list.h"

#include <string.h>

#define TRANSFER_SLOTS_MAX 4096
#define TRANSFER_BYTES_MAX (256 * KIB)
#define EMPTY_SPANS_FROM (4 * MIB / GRANULE)

struct central *_Atomic centrals[SHARDS_MAX][CLASS_END];

/* The bytes that each shard's spans have lately got back, less those that they gave out. Threads
 * update it without a lock, as it is only a hint. */
static struct {
    CACHE_ALIGNED atomic_size_t bytes;
} surplus[SHARDS_MAX];

static size_t shrinking_from(void)
{
    return min_size(keep_allowance(), SIZE_MAX / 2 / GRANULE) * GRANULE;
}

static bool is_shrinking(unsigned shard)
{
    return LOAD_RELAXED(surplus[shard].bytes) > shrinking_from();
}

static void add_surplus(unsigned shard, size_t bytes)
{
    size_t sum = LOAD_RELAXED(surplus[shard].bytes) + bytes;
    STORE_RELAXED(surplus[shard].bytes, min_size(sum, shrinking_from() + MIB));
}

/* Demand counts double, so that a shard in balance soon stops counting as shrinking. */
static void add_demand(unsigned shard, size_t bytes)
{
    size_t earlier = LOAD_RELAXED(surplus[shard].bytes);
    if (earlier != 0)
        STORE_RELAXED(surplus[shard].bytes, earlier - min_size(earlier, 2 * bytes));
}

/* NULL if memory ran out. */
static struct central *lock_central(unsigned shard, unsigned size_class)
{
    for (;;) {
        struct central *central = centrals[shard][size_class];
        if (LIKELY(central) && LIKELY(lock_acquire(&central->lock)))
            return central;
        if (central)
            continue; /* a fork has just abandoned it */
        struct central *fresh = metadata_reserve(shard, sizeof *fresh);
        if (!fresh)
            return NULL;
        fresh->shard = (uint8_t)shard;
        atomic_compare_exchange_strong(&centrals[shard][size_class], &central, fresh);
    }
}

static size_t take_from_transfer(struct central *central, void **blocks, size_t wanted)
{
    size_t taken = min_size(wanted, central->transfer_count);
    central->transfer_count -= (uint32_t)taken;
    memcpy(blocks, central->transfer + central->transfer_count, taken * sizeof *blocks);
    return taken;
}

static size_t take_from_spans(struct central *central, void **blocks, size_t wanted)
{
    size_t missing = wanted;
    while (missing > 0 && central->spans.first) {
        struct span *span = (struct span *)central->spans.first;
        missing -= span_take(span, blocks + missing, missing);
        if (span->free_count == 0)
            list_remove(&central->spans, &span->link);
    }
    if (missing > 0)
        memmove(blocks, blocks + missing, (wanted - missing) * sizeof *blocks);
    central->blocks_out += wanted - missing;
    return wanted - missing;
}

/* Drops the lock meanwhile. */
static void add_span(struct central *central, unsigned size_class)
{
    struct span *span = central->empty;
    central->empty = NULL;
    if (!span) {
        lock_release(&central->lock);
        span = span_create(central->shard, size_class);
        if (span)
            span->central = central;
        lock_acquire(&central->lock);
    }
    /* Ahead of any that joined meanwhile: only a span that was taken from is ever given up. */
    if (span)
        list_prepend(&central->spans, &span->link);
}

size_t central_take(unsigned shard, unsigned size_class, void **blocks, size_t wanted)
{
    struct central *central = lock_central(shard, size_class);
    if (!central)
        return 0;
    central->was_used = true;
    if (central->transfer_count > 0) {
        size_t taken = take_from_transfer(central, blocks, wanted);
        lock_release(&central->lock);
        return taken;
    }
    if (!central->spans.first)
        add_span(central, size_class);
    size_t taken = take_from_spans(central, blocks, wanted);
    lock_release(&central->lock);
    add_demand(shard, taken * size_classes.bytes[size_class]);
    return taken;
}

void central_place_span(struct central *central, struct span *span, bool was_full,
                        struct list *emptied)
{
    if (span->free_count < span->block_count) {
        if (was_full)
            list_append(&central->spans, &span->link);
        return;
    }
    if (!was_full)
        list_remove(&central->spans, &span->link);
    if (!central->empty && span->extent.granules == 1 && keep_ceiling() >= EMPTY_SPANS_FROM)
        central->empty = span;
    else
        list_append(emptied, &span->link);
}

void central_destroy_spans(struct list spans)
{
    for (struct link *link = spans.first; link;) {
        struct span *span = (struct span *)link;
        link = link->next;
        span_destroy(span);
    }
}

ALWAYS_INLINE struct span *span_of(unsigned size_class, const void *block)
{
    /* A span loses its class when its last block comes back. */
    if (UNLIKELY(page_map_class(block) != size_class))
        message_abort(DOUBLE_FREE, block);
    return page_map_descriptor(block);
}

/* Gives back the blocks that belong to this central list, and returns how many others it has moved
 * to `others`, which may be `blocks`. */
static size_t give_own_blocks(struct central *central, unsigned size_class, void *const *blocks,
                              size_t count, void **others)
{
    struct list emptied = {0};
    size_t left = 0;
    bool is_abandoned = !lock_acquire(&central->lock);
    for (size_t i = 0; i < count;) {
        struct span *span = span_of(size_class, blocks[i]);
        if (UNLIKELY(span->central != central)) {
            others[left++] = blocks[i++];
        } else if (UNLIKELY(is_abandoned)) {
            i++;
        } else {
            bool was_full = span->free_count == 0;
            i += span_give(span, blocks + i, count - i);
            if (UNLIKELY(was_full || span->free_count == span->block_count))
                central_place_span(central, span, was_full, &emptied);
        }
    }
    if (is_abandoned)
        return left;
    central->blocks_out -= count - left;
    lock_release(&central->lock);
    add_surplus(central->shard, (count - left) * size_classes.bytes[size_class]);
    central_destroy_spans(emptied);
    return left;
}

bool central_give_to_spans(unsigned size_class, void *const *blocks, size_t count)
{
    void *others[128];
    unsigned shard = span_of(size_class, blocks[0])->shard;
    for (size_t done = 0; done < count; done += COUNT_OF(others)) {
        void *const *next = blocks + done;
        for (size_t left = min_size(count - done, COUNT_OF(others)); left > 0; next = others)
            left = give_own_blocks(span_of(size_class, *next)->central, size_class, next, left,
                                   others);
    }
    return is_shrinking(shard);
}

/* Drops the lock meanwhile. */
static void add_transfer_cache(struct central *central, unsigned size_class)
{
    size_t bytes = min_size(TRANSFER_BYTES_MAX / KIB, keep_ceiling()) * KIB;
    size_t capacity = min_size(bytes / size_classes.bytes[size_class], TRANSFER_SLOTS_MAX);
    if (capacity == 0)
        return;
    lock_release(&central->lock);
    void **slots = metadata_reserve(central->shard, capacity * sizeof *slots);
    lock_acquire(&central->lock);
    if (slots && !central->transfer) {
        central->transfer = slots;
        central->transfer_capacity = (uint32_t)capacity;
    }
}

bool central_give(unsigned size_class, void *const *blocks, size_t count)
{
    struct central *central = span_of(size_class, blocks[0])->central;
    if (!is_shrinking(central->shard) && lock_acquire(&central->lock)) {
        if (UNLIKELY(!central->transfer))
            add_transfer_cache(central, size_class);
        bool has_room =
            central->transfer && central->transfer_count + count <= central->transfer_capacity;
        if (has_room) {
            memcpy(central->transfer + central->transfer_count, blocks, count * sizeof *blocks);
            central->transfer_count += (uint32_t)count;
        }
        lock_release(&central->lock);
        if (has_room)
            return false;
    }
    return central_give_to_spans(size_class, blocks, count);
}
