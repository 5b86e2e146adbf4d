/* A run of granules cut into blocks of one class. A bitmap says which are free, so blocks hold no
 * list pointers and come out in address order. The class's central lock guards it. */
#pragma once

#include "base/message.h"
#include "heap/pages/region.h"

struct span {
    struct link link;
    char *first_block;
    uint32_t block_size;
    uint32_t reciprocal; /* of block_size, scaled by 2^32 and rounded up */
    uint16_t block_count;
    uint16_t free_count;
    struct extent extent;
    uint64_t free[];
};

/* All blocks free, and entered in the page map. NULL if memory ran out. */
struct span *span_create(unsigned size_class);
void span_destroy(struct span *span);

/* Takes up to `wanted` blocks, storing the lowest just below `end` and the rest downwards. */
size_t span_take(struct span *span, void **end, size_t wanted);

/* Aborts unless the pointer is the start of one of the span's blocks. */
ALWAYS_INLINE size_t span_block_index(const struct span *span, const void *block)
{
    size_t offset = (size_t)((const char *)block - span->first_block);
    size_t index = (size_t)(((uint64_t)offset * span->reciprocal) >> 32);
    if (UNLIKELY(index >= span->block_count || index * span->block_size != offset))
        message_abort("free of a pointer that is not the start of a block", block);
    return index;
}

static inline bool span_holds(const struct span *span, const void *block)
{
    size_t index = span_block_index(span, block);
    return span->free[index / 64] >> (index % 64) & 1;
}

ALWAYS_INLINE void span_give(struct span *span, const void *block)
{
    size_t index = span_block_index(span, block);
    uint64_t bit = UINT64_C(1) << (index % 64);
    if (UNLIKELY(span->free[index / 64] & bit))
        message_abort("double free", block);
    span->free[index / 64] |= bit;
    span->free_count++;
}
