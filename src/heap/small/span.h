/* A run of granules cut into blocks of one class. A bitmap says which are free, so blocks hold no
 * list pointers and come out in address order. The lock of its central list guards it. */
#pragma once

#include "base/message.h"
#include "heap/pages/region.h"
#include "heap/small/size_class.h"

#define SPAN_BLOCKS_MAX (GRANULE / MALLOC_ALIGN)

#define NOT_A_BLOCK "free of a pointer that is not the start of a block"
#define DOUBLE_FREE "double free"

struct span {
    struct link link;
    struct central *central;
    char *first_block;
    uint32_t block_size;
    uint32_t reciprocal; /* of block_size, scaled by 2^32 and rounded up */
    uint16_t block_count;
    uint16_t free_count;
    uint8_t shard;
    /* Only for medium blocks: it was made of clean pages, and no block has been freed since. */
    bool is_zero;
    /* Its free pages have been purged, and no block has come back since. */
    bool is_trimmed;
    struct extent extent;
    uint64_t free[];
};

/* All blocks free, and entered in the page map. NULL if memory ran out. */
struct span *span_create(unsigned shard, unsigned size_class);
void span_destroy(struct span *span);

/* Takes up to `wanted` blocks, storing the lowest just below `end` and the rest downwards. */
size_t span_take(struct span *span, void **end, size_t wanted);

/* Purges the pages that lie wholly in these blocks. True if there were any. */
bool span_purge(const struct span *span, const uint64_t *blocks);

/* At least block_count if the pointer is not the start of one of the span's blocks. */
ALWAYS_INLINE size_t span_block_index(const struct span *span, const void *block)
{
    size_t offset = (size_t)((const char *)block - span->first_block);
    size_t index = (size_t)(((uint64_t)offset * span->reciprocal) >> 32);
    return LIKELY(index * span->block_size == offset) ? index : SIZE_MAX;
}

ALWAYS_INLINE bool span_has_block_at(const struct span *span, const void *pointer)
{
    return span_block_index(span, pointer) < span->block_count;
}

static inline bool span_holds(const struct span *span, const void *block)
{
    size_t index = span_block_index(span, block);
    return span->free[index / 64] >> (index % 64) & 1;
}

/* Takes back the first block, and as many of the next as lie in this span. Returns how many. */
ALWAYS_INLINE size_t span_give(struct span *span, void *const *blocks, size_t count)
{
    /* Copies, as the compiler must assume that a write to the bitmap changes the originals. */
    const struct span shape = {.first_block = span->first_block,
                               .block_size = span->block_size,
                               .reciprocal = span->reciprocal};
    size_t block_count = span->block_count;
    size_t given = 0;
    for (; given < count; given++) {
        size_t index = span_block_index(&shape, blocks[given]);
        if (index >= block_count)
            break;
        uint64_t bit = UINT64_C(1) << (index % 64);
        if (UNLIKELY(span->free[index / 64] & bit))
            message_abort(DOUBLE_FREE, blocks[given]);
        span->free[index / 64] |= bit;
    }
    if (UNLIKELY(given == 0))
        message_abort(NOT_A_BLOCK, blocks[0]);
    span->free_count = (uint16_t)(span->free_count + given);
    span->is_trimmed = false;
    return given;
}
