#include "heap/small/span.h"

#include "heap/pages/bitmap.h"
#include "heap/pages/metadata.h"
#include "heap/pages/page_map.h"
#include "heap/pages/pool.h"

#include <string.h>

static size_t record_size(size_t block_count)
{
    return sizeof(struct span) + bitmap_words(block_count) * sizeof(uint64_t);
}

/* The fewest granules that leave little over. What is left over of a small class shares its pages
 * with blocks, so it counts for more. */
static size_t granules_for(size_t block_size, size_t reserved)
{
    size_t tolerance = block_size <= SMALL_MAX ? 32 : 8;
    size_t bytes = round_up(block_size + reserved, GRANULE);
    while ((bytes - reserved) % block_size > bytes / tolerance)
        bytes += GRANULE;
    return bytes / GRANULE;
}

/* Each staggered block starts one cache line later in its page than the one before, and each span
 * carries on where the previous one ended. */
static size_t next_stagger(unsigned size_class, size_t block_count, size_t spare)
{
    static atomic_uint spans_so_far[CLASS_END - CLASS_FIRST_STAGGERED];
    size_t turn = ADD_RELAXED(spans_so_far[size_class - CLASS_FIRST_STAGGERED], 1);
    return turn * block_count * CACHE_LINE % STAGGER_PERIOD + stagger_by_pages(turn, spare);
}

struct span *span_create(unsigned size_class)
{
    size_t block_size = size_class_bytes[size_class];
    size_t reserved = size_class >= CLASS_FIRST_STAGGERED ? STAGGER_PERIOD : 0;
    size_t granules = granules_for(block_size, reserved);
    size_t block_count = (granules * GRANULE - reserved) / block_size;

    struct span *span = metadata_allocate(record_size(block_count));
    if (!span)
        return NULL;
    if (!pool_take(&main_pool, granules, GRANULE, &span->extent, NULL)) {
        metadata_free(span, record_size(block_count));
        return NULL;
    }
    size_t spare = granules * GRANULE - reserved - block_count * block_size;
    span->first_block =
        span->extent.start + (reserved ? next_stagger(size_class, block_count, spare) : 0);
    span->block_size = (uint32_t)block_size;
    span->reciprocal = (uint32_t)(UINT32_MAX / block_size + 1);
    span->block_count = span->free_count = (uint16_t)block_count;
    size_t words = bitmap_words(block_count);
    memset(span->free, 0xff, words * sizeof(uint64_t));
    span->free[words - 1] >>= words * 64 - block_count;
    page_map_set(span->extent.start, granules, size_class, span);
    POISON(span->extent.start, granules * GRANULE);
    return span;
}

void span_destroy(struct span *span)
{
    page_map_set(span->extent.start, span->extent.granules, CLASS_VACANT, NULL);
    pool_give(span->extent);
    metadata_free(span, record_size(span->block_count));
}

size_t span_take(struct span *span, void **end, size_t wanted)
{
    size_t taken = min_size(wanted, span->free_count);
    size_t block_size = span->block_size;
    void **last = end - taken;
    char *blocks = span->first_block;
    for (uint64_t *word = span->free; end != last; word++, blocks += 64 * block_size) {
        uint64_t bits = *word;
        for (; bits != 0 && end != last; bits &= bits - 1)
            *--end = blocks + (size_t)__builtin_ctzll(bits) * block_size;
        *word = bits;
    }
    span->free_count = (uint16_t)(span->free_count - taken);
    return taken;
}
