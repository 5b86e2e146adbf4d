/* Size classes.
 *
 * Small classes go in steps of 16 bytes to 512, and then in nine steps per doubling. A step is a
 * power of two, so the class of round_up(size, align) is a multiple of align. Blocks of up to a
 * granule lie in spans, at multiples of their size, and so are aligned. Bigger ones are a run each,
 * and are aligned to 4 KiB at most.
 *
 * Medium blocks of such sizes would all start in the same few cache sets. So requests that need no
 * more than a cache line get staggered classes, which are one line longer. The others have only
 * four steps per doubling: they start on a page, so their unused pages are not touched. */
#pragma once

#include "heap/pages/page_map.h"

#define SMALL_MAX (15 * KIB)
#define SPAN_BLOCK_MAX GRANULE
#define MEDIUM_MAX (256 * KIB)

/* Starts this far apart share a set of the first-level cache. */
#define STAGGER_PERIOD (4 * KIB)

enum {
    CLASS_FIRST_MEDIUM = CLASS_FIRST + 110,
    CLASS_FIRST_STAGGERED = CLASS_FIRST_MEDIUM + 17,
    CLASS_END = CLASS_FIRST_STAGGERED + 65,
};

/* Indexed by class; filled by size_class_start. */
extern HIDDEN struct size_classes {
    uint64_t reciprocal[CLASS_END]; /* 2^64 / bytes, rounded up; 0 if the class has no spans */
    uint32_t bytes[CLASS_END];
} size_classes;

void size_class_start(void);

/* These three take anything that the page map gives. */
ALWAYS_INLINE bool size_class_has_spans(size_t size_class)
{
    return size_classes.reciprocal[size_class] != 0;
}

ALWAYS_INLINE bool size_class_is_small(size_t size_class)
{
    return size_class - CLASS_FIRST < CLASS_FIRST_MEDIUM - CLASS_FIRST;
}

/* Whether the class has spans, and the address is a multiple of its size. The product is the
 * fractional part of address / size, scaled by 2^64. */
ALWAYS_INLINE bool size_class_divides(size_t size_class, const void *address)
{
    uint64_t reciprocal = size_classes.reciprocal[size_class];
    return (uintptr_t)address * reciprocal < reciprocal;
}

/* The size is at least 1, and size + align does not overflow. */
static inline unsigned size_class_for(size_t size, size_t align)
{
    size_t last = (size - 1) | (align - 1);
    if (last >= (align > STAGGER_PERIOD ? SPAN_BLOCK_MAX : MEDIUM_MAX))
        return CLASS_NONE;
    unsigned log = floor_log2(last | 256);
    unsigned steps = (log - 8) * 16 + (unsigned)(last >> (log - 4));
    /* Each class in use costs a partly filled span, so most steps are paired. The first of each
     * doubling stays, because a round size with a header is a common request. */
    if (last < SMALL_MAX)
        return CLASS_FIRST + (last >= 512 && steps % 16 != 0 ? steps | 1 : steps);
    /* The first of each kind of medium class holds 16 KiB. */
    return align <= CACHE_LINE ? CLASS_FIRST_STAGGERED + (unsigned)excess_over(steps, 111)
                               : CLASS_FIRST_MEDIUM + steps / 4 - 27;
}
