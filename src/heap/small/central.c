#include "heap/small/central.h"

#include "heap/pages/page_heap.h"

#include <string.h>

/* The change may be negative. */
static void count_blocks(struct shard *shard, unsigned size_class, size_t change)
{
    size_t bytes = change * size_classes.bytes[size_class];
    shard->centrals[size_class].handed_out += bytes;
    ADJUST(shard->handed_out, bytes);
}

/* With the lock held. Returns the shard that is then locked, and has a span with a free block. If
 * memory ran out, it returns NULL and holds no lock. */
static NOINLINE struct shard *add_span(struct shard *own, unsigned size_class)
{
    struct run_request request = {
        .size = span_size_for(size_class, own->centrals[size_class].handed_out),
        .align = GRANULE,
        .is_span = true,
        .is_dense = size_classes.bytes[size_class] <= DENSE_BLOCK_MAX};
    struct prior_state prior;
    struct run *span = pages_take(own, &request, &prior);
    if (!span)
        return NULL;
    struct shard *shard = span->shard;
    span->size_class = (uint8_t)size_class;
    struct list *spans = &shard->centrals[size_class].spans;
    /* A lender may still have the span that the previous refill made there. */
    if ((shard != own && spans->first) || !span_create(span, &prior)) {
        page_map_set_run(span->start, NULL);
        runs_give_dirty(span, os_milliseconds());
        if (spans->first)
            return shard;
        bounds_unlock(shard, 0);
        return NULL;
    }
    fills_note_taken(span, request.is_dense ? 0 : span->size);
    list_prepend(spans, &span->link);
    if (span->clean_pages == 0)
        runs_start_aging(span, os_milliseconds());
    return shard;
}

/* For a staggered class, since those all have the same alignment: the class itself, or a slightly
 * bigger one if that saves page faults. */
static unsigned class_with_dirty_block(struct shard *shard, unsigned size_class)
{
    struct central *own = &shard->centrals[size_class];
    for (unsigned step = 0; step <= SUBSTITUTE_CLASSES && own->substitutes < SUBSTITUTES_MAX;
         step++) {
        const struct run *span = (struct run *)own[step].spans.first;
        if (span && span_dirty_blocks(span)) {
            own->substitutes += step > 0;
            return size_class + step;
        }
    }
    return size_class;
}

size_t central_take(unsigned shard_index, unsigned size_class, void **blocks, size_t wanted,
                    bool *is_zero)
{
    struct shard *shard = shard_lock_at(shard_index);
    if (LIKELY(shard) && size_class >= CLASS_FIRST_STAGGERED) {
        unsigned chosen = class_with_dirty_block(shard, size_class);
        wanted = chosen == size_class ? wanted : 1;
        size_class = chosen;
    }
    if (LIKELY(shard) && !shard->centrals[size_class].spans.first)
        shard = add_span(shard, size_class);
    if (UNLIKELY(!shard))
        return 0;
    struct list *spans = &shard->centrals[size_class].spans;
    size_t missing = wanted;
    *is_zero = true;
    for (struct run *span = NULL; missing > 0 && (span = (struct run *)spans->first);) {
        *is_zero &= span->first_unused + span->free_count == span->block_count;
        missing -= span_take(span, blocks + missing, missing);
        if (span->free_count == 0) {
            list_remove(spans, &span->link);
            if (span->size - (size_t)span->block_count * size_classes.bytes[size_class] < 8 * KIB)
                runs_stop_aging(span);
        } else if (span->clean_pages && span_has_big_blocks(span) && !span_dirty_blocks(span)) {
            span_move_to_back(span);
        }
    }
    count_blocks(shard, size_class, wanted - missing);
    bounds_unlock(shard, 0);
    if (missing > 0)
        memmove(blocks, blocks + missing, (wanted - missing) * sizeof *blocks);
    return wanted - missing;
}

ALWAYS_INLINE struct run *span_of(unsigned size_class, const void *block)
{
    /* A span loses its class when its last block comes back. */
    if (UNLIKELY(page_map_class(block) != size_class))
        message_abort(DOUBLE_FREE, block);
    return page_map_run(block);
}

/* Returns how many it took. A span of small blocks joins its list at the back, where it has time to
 * empty. One of big blocks goes to the front, so that all dirty blocks come before clean ones. */
ALWAYS_INLINE size_t give_to_span(struct run *span, void *const *blocks, size_t count,
                                  uint64_t unused_since)
{
    struct list *spans = &span->shard->centrals[span->size_class].spans;
    if (span_has_big_blocks(span)) {
        if (span->free_count > 0)
            list_remove(spans, &span->link);
        list_prepend(spans, &span->link);
        span->shard->centrals[span->size_class].substitutes = 0;
    } else if (span->free_count == 0) {
        list_append(spans, &span->link);
    }
    size_t given = span_give(span, blocks, count);
    size_t block_size = size_classes.bytes[span->size_class];
    if (span->free_count == span->block_count) {
        list_remove(spans, &span->link);
        if (span_has_big_blocks(span)) {
            fills_look(span, span->block, block_size);
            fills_note_freed(span);
        }
        span_destroy(span);
        runs_give_dirty(span, unused_since);
    } else if (!span->is_aging && (span->free_count + 2U) * block_size > 4 * KIB) {
        runs_start_aging(span, unused_since);
    }
    return given;
}

void central_give(unsigned size_class, void **blocks, size_t count, uint64_t unused_since)
{
    while (count > 0) {
        struct shard *shard = span_of(size_class, blocks[0])->shard;
        /* Blocks of a shard that a fork has abandoned are dropped. */
        bool is_locked = shard_lock(shard);
        size_t others = 0;
        for (size_t i = 0; i < count;) {
            struct run *span = span_of(size_class, blocks[i]);
            if (UNLIKELY(span->shard != shard))
                blocks[others++] = blocks[i++];
            else
                i +=
                    LIKELY(is_locked) ? give_to_span(span, blocks + i, count - i, unused_since) : 1;
        }
        if (LIKELY(is_locked)) {
            count_blocks(shard, size_class, others - count);
            bounds_unlock(shard, 0);
        }
        count = others;
    }
}

bool central_holds(unsigned size_class, const void *block)
{
    struct run *span = page_map_run(block);
    if (!span || !shard_lock(span->shard))
        return !span;
    bool holds = page_map_class(block) != size_class || span_holds(span, block);
    shard_unlock(span->shard);
    return holds;
}
