#include "heap/small/span.h"

#include "base/os.h"
#include "heap/pages/bitmap.h"
#include "heap/pages/metadata.h"
#include "heap/pages/pages.h"

#include <string.h>

/* A program touches every page of blocks up to this size. */
#define DENSE_BLOCK_MAX (5 * KIB)

static size_t record_size(size_t granules, size_t block_size)
{
    return sizeof(struct span) + bitmap_words(granules * GRANULE / block_size) * sizeof(uint64_t);
}

/* The fewest granules that leave little over. A small class loses about one block, wherever the
 * span lies, unless its size divides a granule. */
static size_t span_granules(size_t block_size, size_t reserved)
{
    if (block_size <= SMALL_MAX)
        return is_power_of_two(block_size) ? 1 : granules_for(16 * block_size);
    size_t bytes = round_up(block_size + reserved, GRANULE);
    while ((bytes - reserved) % block_size > bytes / 8)
        bytes += GRANULE;
    return bytes / GRANULE;
}

/* Each staggered block starts one cache line later in its page than the one before, and each span
 * carries on where the previous one ended. */
static size_t next_stagger(unsigned shard, unsigned size_class, size_t block_size, size_t room)
{
    static uint8_t spans_so_far[SHARDS_MAX][CACHE_LINE];
    uint8_t *count = &spans_so_far[shard][size_class - CLASS_FIRST_STAGGERED];
    size_t turn = PEEK(*count);
    POKE(*count, (uint8_t)(turn + 1));
    return turn * (room / block_size) * CACHE_LINE % STAGGER_PERIOD +
           stagger_by_pages(turn, room % block_size);
}

struct span *span_create(unsigned shard, unsigned size_class)
{
    size_t block_size = size_classes.bytes[size_class];
    size_t reserved = size_class >= CLASS_FIRST_STAGGERED ? STAGGER_PERIOD : 0;
    struct run_request request = {span_granules(block_size, reserved), GRANULE,
                                  block_size <= DENSE_BLOCK_MAX ? REGION_DENSE : REGION_ORDINARY};
    struct span *span = metadata_allocate(shard, record_size(request.granules, block_size));
    if (!span)
        return NULL;
    struct dirt dirt;
    if (!pages_take(shard, &request, &span->extent, &dirt)) {
        metadata_free(shard, span, record_size(request.granules, block_size));
        return NULL;
    }

    size_t room = request.granules * GRANULE - reserved;
    size_t offset = reserved ? next_stagger(shard, size_class, block_size, room) : 0;
    if (size_class_is_small(size_class)) {
        /* See small_block_number. */
        offset = (block_size - (uintptr_t)span->extent.start % block_size) % block_size;
        room -= offset;
    }
    size_t block_count = room / block_size;
    span->first_block = span->extent.start + offset;
    span->block_size = (uint32_t)block_size;
    span->reciprocal = (uint32_t)(UINT32_MAX / block_size + 1);
    span->block_count = span->free_count = (uint16_t)block_count;
    span->shard = (uint8_t)shard;
    span->is_zero = dirt.first == dirt.end;
    span->is_trimmed = false;
    size_t words = bitmap_words(block_count);
    memset(span->free, 0xff, words * sizeof(uint64_t));
    span->free[words - 1] >>= words * 64 - block_count;
    page_map_set(span->extent.start, request.granules, size_class, span);
    POISON(span->extent.start, request.granules * GRANULE);
    return span;
}

void span_destroy(struct span *span)
{
    struct extent extent = span->extent;
    page_map_fill(extent.start, extent.granules, CLASS_VACANT);
    metadata_free(span->shard, span, record_size(extent.granules, span->block_size));
    pages_give(extent, false);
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

bool span_purge(const struct span *span, const uint64_t *blocks)
{
    size_t page = os_page_size();
    size_t count = span->block_count;
    char *span_end = span->extent.start + span->extent.granules * GRANULE;
    bool purged = false;
    for (size_t first = bitmap_find(blocks, 0, count, true); first < count;) {
        size_t end = bitmap_find(blocks, first, count, false);
        char *from = first == 0 ? span->extent.start : span->first_block + first * span->block_size;
        char *to = end == count ? span_end : span->first_block + end * span->block_size;
        from = align_pointer(from, page);
        if (from + page <= to)
            purged |= os_purge(from, round_down((size_t)(to - from), page));
        first = bitmap_find(blocks, end, count, true);
    }
    return purged;
}
