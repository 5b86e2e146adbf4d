#include "heap/pages/span.h"

#include "heap/pages/bitmap.h"

#include <string.h>

#define SPAN_BLOCKS_MAX 4096
#define SPAN_SIZE_MAX MIB

/* A class loses about one block in each span, unless its size divides a granule, and half of its
 * newest span lies unused. This size makes the sum of the two least. */
size_t span_size_for(unsigned size_class, size_t handed_out)
{
    size_t block_size = size_classes.bytes[size_class];
    size_t size = is_power_of_two(block_size) ? GRANULE : round_up(2 * block_size, GRANULE);
    /* Big blocks would each pay for making a span, so they need longer ones even with no loss. */
    size_t loss = is_power_of_two(block_size) && block_size <= SMALL_MAX ? 0 : block_size;
    size_t most = block_size <= SMALL_MAX ? 4 * GRANULE : SPAN_SIZE_MAX;
    while (size < min_size(most, block_size * SPAN_BLOCKS_MAX / 2) &&
           (uint64_t)size * (size + GRANULE) < 2 * (uint64_t)loss * handed_out)
        size += GRANULE;
    return size;
}

static size_t bitmap_size(const struct run *span)
{
    return (bitmap_words(span->block_count) + span_has_big_blocks(span)) * sizeof(uint64_t);
}

/* Does nothing in a span of small blocks. */
ALWAYS_INLINE void set_dirty_blocks(struct run *span, uint64_t dirty)
{
    if (!span_has_big_blocks(span))
        return;
    ASSERT(span->block_count <= 64);
    int change = __builtin_popcountll(dirty) - __builtin_popcountll(span_dirty_blocks(span));
    ADJUST(span->shard->in_holes, (size_t)change * size_classes.bytes[span->size_class]);
    span->free_blocks[DIRTY_WORD] = dirty;
}

/* The index of the block in which this offset from the first block lies. */
ALWAYS_INLINE size_t block_index(uint64_t reciprocal, size_t offset)
{
    enum { DROPPED_BITS = 24 };
    return (size_t)(offset * ((reciprocal >> DROPPED_BITS) + 1) >> (64 - DROPPED_BITS));
}

/* ---- Pages. `clean_pages` has a bit for each, or in a long span for each group of them. ---- */

static unsigned span_page_shift(const struct run *span)
{
    return (unsigned)max_size(floor_log2(os_page_size()), floor_log2(span->size - 1) - 5);
}

/* The bits of the pages that these bytes of the span lie in. */
static uint64_t pages_of(unsigned shift, size_t offset, size_t size)
{
    return (UINT64_C(2) << ((offset + size - 1) >> shift)) - (UINT64_C(1) << (offset >> shift));
}

/* Returns their size. */
static size_t count_as_resident(struct run *span, unsigned shift, uint64_t pages)
{
    size_t size = (size_t)__builtin_popcountll(span->clean_pages & pages) << shift;
    span->clean_pages &= ~pages;
    ADJUST(span->shard->resident, size);
    return size;
}

static bool page_is_free(const struct run *span, unsigned shift, size_t page)
{
    uint64_t reciprocal = size_classes.reciprocal[span->size_class];
    size_t lead = (size_t)(span->block - span->start);
    if ((page + 1) << shift <= lead)
        return true;
    size_t first = block_index(reciprocal, excess_over(page << shift, lead));
    size_t end = block_index(reciprocal, ((page + 1) << shift) - 1 - lead) + 1;
    end = min_size(end, span->block_count);
    return first >= end || bitmap_find(span->free_blocks, first, end, false) == end;
}

size_t span_claim_free_pages(struct run *span, char **start)
{
    unsigned shift = span_page_shift(span);
    size_t pages = span->size >> shift;
    size_t first = 0;
    while (first < pages && ((span->clean_pages >> first & 1) || !page_is_free(span, shift, first)))
        first++;
    size_t end = first;
    while (end < pages && page_is_free(span, shift, end))
        end++;
    if (end == first)
        return 0;
    set_dirty_blocks(span, 0);
    uint64_t dirty = pages_of(0, first, end - first) & ~span->clean_pages;
    span->clean_pages |= dirty;
    ADJUST(span->shard->resident, -((size_t)__builtin_popcountll(dirty) << shift));
    *start = span->start + (first << shift);
    return (end - first) << shift;
}

/* ---- Blocks ---- */

bool span_create(struct run *span, const struct prior_state *prior)
{
    struct shard *shard = span->shard;
    size_t block_size = size_classes.bytes[span->size_class];
    size_t lead = (block_size - (uintptr_t)span->start % block_size) % block_size;
    span->block_count = span->free_count = (uint16_t)((span->size - lead) / block_size);
    ASSERT(is_aligned(span->start, GRANULE) && span->size % GRANULE == 0);
    ASSERT(span->block_count > 0 && span->block_count <= SPAN_BLOCKS_MAX);
    span->free_blocks = metadata_allocate(&shard->records, bitmap_size(span));
    if (!span->free_blocks)
        return false;
    size_t words = bitmap_words(span->block_count);
    memset(span->free_blocks, 0xff, bitmap_size(span));
    span->free_blocks[words - 1] >>= words * 64 - span->block_count;
    if (span_has_big_blocks(span))
        span->free_blocks[DIRTY_WORD] = 0;
    set_dirty_blocks(span, prior->clean == span->size ? 0 : span->free_blocks[0]);
    POKE(span->block, span->start + lead);
    span->first_unused = prior->size == 0 ? 0 : span->block_count;
    span->state = RUN_SPAN;
    /* Its clean pages count as resident only as their blocks are taken. */
    span->clean_pages = 0;
    if (prior->clean == span->size) {
        span->clean_pages = pages_of(span_page_shift(span), 0, span->size);
        ADJUST(shard->resident, -span->size);
        shard->unchecked_growth -= min_size(span->size, shard->unchecked_growth);
    }
    for (size_t offset = 0; offset < span->size; offset += GRANULE)
        page_map_set(span->start + offset, span->size_class, span);
    POISON(span->start, span->size);
    return true;
}

void span_destroy(struct run *span)
{
    ASSERT(span->state == RUN_SPAN && span->free_count == span->block_count);
    runs_stop_aging(span);
    set_dirty_blocks(span, 0);
    if (span->clean_pages)
        count_as_resident(span, span_page_shift(span), UINT64_MAX);
    metadata_free(&span->shard->records, span->free_blocks, bitmap_size(span));
    for (size_t offset = 0; offset < span->size; offset += GRANULE)
        page_map_set(span->start + offset, CLASS_LARGE, NULL);
    span->state = RUN_TAKEN;
}

size_t span_take(struct run *span, void **end, size_t wanted)
{
    /* While there are dirty blocks, the clean ones are hidden from the search. */
    uint64_t dirty = span_dirty_blocks(span);
    uint64_t hidden = dirty ? span->free_blocks[0] & ~dirty : 0;
    span->free_blocks[0] &= ~hidden;
    size_t taken = hidden ? 1 : min_size(wanted, span->free_count);
    ASSERT(taken > 0);
    size_t block_size = size_classes.bytes[span->size_class];
    void **next = end;
    void **last = end - taken;
    char *blocks = span->block;
    for (uint64_t *word = span->free_blocks; next != last; word++, blocks += 64 * block_size) {
        uint64_t bits = *word;
        for (; bits != 0 && next != last; bits &= bits - 1)
            *--next = blocks + (size_t)__builtin_ctzll(bits) * block_size;
        *word = bits;
    }
    span->free_blocks[0] |= hidden;
    set_dirty_blocks(span, dirty & span->free_blocks[0]);
    span->free_count = (uint16_t)(span->free_count - taken);
    char *lowest = end[-1];
    char *highest = *last;
    if (span->first_unused < span->block_count) {
        size_t index =
            block_index(size_classes.reciprocal[span->size_class], (size_t)(highest - span->block));
        span->first_unused = (uint16_t)max_size(span->first_unused, index + 1);
    }
    /* No block between those two is still free, so no page between them stays clean. */
    if (span->clean_pages) {
        unsigned shift = span_page_shift(span);
        uint64_t pages = pages_of(shift, (size_t)(lowest - span->start),
                                  (size_t)(highest - lowest) + block_size);
        span->shard->unchecked_growth += count_as_resident(span, shift, pages);
    }
    return taken;
}

size_t span_give(struct run *span, void *const *blocks, size_t count)
{
    /* Copies, as the compiler must assume that a write to the bitmap changes the originals. */
    uint64_t *free_blocks = span->free_blocks;
    uint64_t reciprocal = size_classes.reciprocal[span->size_class];
    const char *first = span->block;
    size_t size = (size_t)span->block_count * size_classes.bytes[span->size_class];
    uint64_t were_free = free_blocks[0];
    size_t given = 0;
    for (; given < count; given++) {
        size_t offset = (size_t)((const char *)blocks[given] - first);
        if (offset >= size)
            break;
        size_t index = block_index(reciprocal, offset);
        uint64_t bit = UINT64_C(1) << (index % 64);
        if (UNLIKELY(free_blocks[index / 64] & bit))
            message_abort(DOUBLE_FREE, blocks[given]);
        free_blocks[index / 64] |= bit;
    }
    if (UNLIKELY(given == 0))
        message_abort(NOT_A_BLOCK, blocks[0]);
    set_dirty_blocks(span, span_dirty_blocks(span) | (free_blocks[0] & ~were_free));
    span->free_count = (uint16_t)(span->free_count + given);
    return given;
}

void span_move_to_back(struct run *span)
{
    struct list *spans = &span->shard->centrals[span->size_class].spans;
    list_remove(spans, &span->link);
    list_append(spans, &span->link);
}

bool span_holds(const struct run *span, const void *block)
{
    size_t index = block_index(size_classes.reciprocal[span->size_class],
                               (size_t)((const char *)block - span->block));
    return span->free_blocks[index / 64] >> (index % 64) & 1;
}
