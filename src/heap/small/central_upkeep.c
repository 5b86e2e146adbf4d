/* The part of central.h that is not on the way of a refill or a flush. */
#include "heap/pages/bitmap.h"
#include "heap/small/central.h"
#include "heap/small/central_list.h"

#include <string.h>

/* NULL if the shard has never used the class. */
static struct central *lock_if_present(unsigned shard, unsigned size_class)
{
    struct central *central = centrals[shard][size_class];
    return central && lock_acquire(&central->lock) ? central : NULL;
}

static bool transfer_holds(unsigned shard, unsigned size_class, const void *block)
{
    struct central *central = lock_if_present(shard, size_class);
    if (!central)
        return false;
    bool holds = false;
    for (size_t i = 0; i < central->transfer_count; i++)
        holds |= central->transfer[i] == block;
    lock_release(&central->lock);
    return holds;
}

bool central_holds(unsigned size_class, const void *block)
{
    for (unsigned shard = 0; shard < SHARDS_MAX; shard++) {
        if (transfer_holds(shard, size_class, block))
            return true;
    }
    struct span *span = page_map_descriptor(block);
    struct central *central = span->central;
    if (!lock_acquire(&central->lock))
        return false;
    bool holds = page_map_class(block) != size_class || span_holds(span, block);
    lock_release(&central->lock);
    return holds;
}

static void empty_transfer_cache(struct central *central, unsigned size_class)
{
    void *batch[128];
    /* Only as many as there were at first, since other threads may keep adding. */
    for (size_t left = central->transfer_count; left > 0 && central->transfer_count > 0;) {
        size_t count = min_size(min_size(left, central->transfer_count), COUNT_OF(batch));
        central->transfer_count -= (uint32_t)count;
        left -= count;
        memcpy(batch, central->transfer + central->transfer_count, count * sizeof *batch);
        lock_release(&central->lock);
        central_give_to_spans(size_class, batch, count);
        lock_acquire(&central->lock);
    }
}

void central_sweep(unsigned shard, bool all)
{
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        struct central *central = lock_if_present(shard, size_class);
        if (!central)
            continue;
        struct span *empty = NULL;
        if (all || !central->was_used) {
            empty_transfer_cache(central, size_class);
            empty = central->empty;
            central->empty = NULL;
        }
        central->was_used = false;
        lock_release(&central->lock);
        if (empty)
            span_destroy(empty);
    }
}

/* Takes the span's free blocks while the lock is dropped, so that nobody else can get them. */
static bool trim_span(struct central *central, struct span *span, struct list *emptied)
{
    uint64_t taken[SPAN_BLOCKS_MAX / 64];
    size_t words = bitmap_words(span->block_count);
    uint16_t count = span->free_count;
    memcpy(taken, span->free, words * sizeof *taken);
    memset(span->free, 0, words * sizeof *taken);
    span->free_count = 0;
    span->is_trimmed = true;
    lock_release(&central->lock);

    bool purged = span_purge(span, taken);

    lock_acquire(&central->lock);
    bool was_full = span->free_count == 0;
    for (size_t word = 0; word < words; word++)
        span->free[word] |= taken[word];
    span->free_count = (uint16_t)(span->free_count + count);
    central_place_span(central, span, was_full, emptied);
    return purged;
}

static bool trim_spans(struct central *central, struct list *emptied)
{
    /* Others change the list whenever the lock is dropped, so we take turns from its front. */
    size_t turns = 0;
    for (struct link *link = central->spans.first; link; link = link->next)
        turns++;
    bool purged = false;
    for (; turns > 0 && central->spans.first; turns--) {
        struct span *span = (struct span *)central->spans.first;
        list_remove(&central->spans, &span->link);
        if (span->is_trimmed)
            list_append(&central->spans, &span->link);
        else
            purged |= trim_span(central, span, emptied);
    }
    return purged;
}

bool central_trim(unsigned shard)
{
    bool purged = false;
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        struct central *central = lock_if_present(shard, size_class);
        if (!central)
            continue;
        struct list emptied = {0};
        purged |= trim_spans(central, &emptied);
        /* A block of another shard's transfer cache may have emptied a span since the sweep. */
        if (central->empty)
            list_append(&emptied, &central->empty->link);
        central->empty = NULL;
        lock_release(&central->lock);
        central_destroy_spans(emptied);
    }
    return purged;
}

size_t central_bytes_out(unsigned shard)
{
    size_t bytes = 0;
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        struct central *central = lock_if_present(shard, size_class);
        if (!central)
            continue;
        /* One shard's term may wrap, as its transfer cache can hold another's blocks. */
        bytes += (central->blocks_out - central->transfer_count) * size_classes.bytes[size_class];
        lock_release(&central->lock);
    }
    return bytes;
}

const struct gauge_term central_out_term = {
    .root = centrals,
    .gauge = GAUGE_OUT,
    .walk = WALK_POINTERS,
    .unit = UNIT_BLOCKS_OF_COLUMN,
    .rows = SHARDS_MAX,
    .row_stride = sizeof centrals[0],
    .columns = CLASS_END,
    .fields = {GAUGE_FIELD(struct central, blocks_out, 0, 1),
               GAUGE_FIELD(struct central, transfer_count, 0, -1)},
};

void central_after_fork_in_child(unsigned shard)
{
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        struct central *central = centrals[shard][size_class];
        if (central && lock_abandon_if_held(&central->lock))
            centrals[shard][size_class] = NULL;
    }
}
