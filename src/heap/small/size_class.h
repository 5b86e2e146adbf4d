/* Size classes.
 *
 * Natural classes go in steps of 16 bytes to 256, in eight steps per doubling to SMALL_MAX, and
 * then in four: a medium block's unused pages are not touched, and fewer classes cache less. A step
 * is a power of two, so the class of round_up(size, align) is a multiple of align. All its blocks
 * are then aligned, for any align up to a granule.
 *
 * Above SMALL_MAX, natural blocks would all start in the same few cache sets. So each such class
 * has a staggered twin, one cache line longer, for requests that need no more than a cache line. */
#pragma once

#include "heap/pages/page_map.h"

#define SMALL_MAX (14 * KIB)
#define MEDIUM_MAX (256 * KIB)

/* Starts this far apart share a set of the first-level cache. */
#define STAGGER_PERIOD (4 * KIB)

/* Blocks that all start at the front of a granule would share a few sets of the TLB. So each turn
 * gets a different offset: a multiple of STAGGER_PERIOD that fits into the spare room. */
static inline size_t stagger_by_pages(size_t turn, size_t spare)
{
    return turn % (min_size(spare, GRANULE - 1) / STAGGER_PERIOD + 1) * STAGGER_PERIOD;
}

enum {
    CLASS_FIRST_MEDIUM = CLASS_FIRST + 62,
    CLASS_FIRST_STAGGERED = CLASS_FIRST_MEDIUM + 17,
    CLASS_END = CLASS_FIRST_STAGGERED + (CLASS_FIRST_STAGGERED - CLASS_FIRST_MEDIUM),
};

/* Indexed by class; filled by size_class_start. */
extern HIDDEN struct size_classes {
    /* 2^64 / bytes, rounded down, plus one. Multiplying an address by it gives a product that is no
     * greater than the address if that is a multiple of the class's size, and a huge one if not. */
    uint64_t reciprocal[CLASS_END];
    uint32_t bytes[CLASS_END];
} size_classes;

void size_class_start(void);

ALWAYS_INLINE bool size_class_is_small(size_t size_class)
{
    return size_class - CLASS_FIRST < CLASS_FIRST_MEDIUM - CLASS_FIRST;
}

/* The size is at least 1, and size + align does not overflow. */
static inline unsigned size_class_for(size_t size, size_t align)
{
    size_t last = (size - 1) | (align - 1);
    if (last >= MEDIUM_MAX || align > GRANULE)
        return CLASS_NONE;
    if (last < SMALL_MAX) {
        unsigned step_log = floor_log2(last | 128) - 3;
        return CLASS_FIRST + (step_log - 4) * 8 + (unsigned)(last >> step_log);
    }
    unsigned step_log = floor_log2(last) - 2;
    unsigned first = align <= CACHE_LINE ? CLASS_FIRST_STAGGERED : CLASS_FIRST_MEDIUM;
    return first + (step_log - 12) * 4 + (unsigned)(last >> step_log) - 3;
}
