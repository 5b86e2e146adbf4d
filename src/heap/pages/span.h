/* A run of whole granules, cut into blocks of one class. A bitmap says which are free, so blocks
 * hold no list pointers and come out in address order. The caller holds the shard's lock. */
#pragma once

#include "base/message.h"
#include "heap/pages/free_runs.h"

#define NOT_A_BLOCK "free of a pointer that is not the start of a block"
#define DOUBLE_FREE "double free"

/* The size of the next span of a class, of which the shard has handed out so many bytes. */
size_t span_size_for(unsigned size_class, size_t handed_out);

/* Makes a span of a run that was just taken, with all blocks free. False if memory ran out. */
bool span_create(struct run *span, const struct prior_state *prior);
/* Makes a span whose blocks are all free a taken run again. */
void span_destroy(struct run *span);

/* Takes up to `wanted` blocks, storing the lowest just below `end` and the rest downwards. */
size_t span_take(struct run *span, void **end, size_t wanted);

/* Takes back the first block, and as many of the next as lie in this span. Returns how many. */
size_t span_give(struct run *span, void *const *blocks, size_t count);

/* Finds the first stretch of dirty pages that hold only free blocks, and counts it as clean from
 * now on. Returns its size, or 0 if there is none. */
size_t span_claim_free_pages(struct run *span, char **start);

/* A free block of such a span has pages of its own, so it is dirty or clean as a whole. Dirty
 * blocks are handed out first, because a clean one costs page faults. */
ALWAYS_INLINE bool span_has_big_blocks(const struct run *span)
{
    return size_classes.bytes[span->size_class] > DENSE_BLOCK_MAX;
}

/* It has at most 64 blocks. So its bitmap is one word, and the next word marks the dirty ones. */
enum { DIRTY_WORD = 1 };

ALWAYS_INLINE uint64_t span_dirty_blocks(const struct run *span)
{
    return span_has_big_blocks(span) ? span->free_blocks[DIRTY_WORD] : 0;
}

/* Makes a span that has free blocks the last of its class to be used. */
void span_move_to_back(struct run *span);

/* Whether it is free. The block must be one of the span's. */
bool span_holds(const struct run *span, const void *block);

/* It needs no lock, if the span has a live block. */
ALWAYS_INLINE bool span_has_block_at(const struct run *span, const void *pointer)
{
    return size_class_divides(span->size_class, pointer) &&
           (size_t)((const char *)pointer - span->block) <
               (size_t)span->block_count * size_classes.bytes[span->size_class];
}
