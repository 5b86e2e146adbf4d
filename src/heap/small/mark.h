/* A freed block holds a mark until it is handed out again, which is how a second free is noticed.
 * A mark is no proof: a program can copy a stale one back to the address that it belongs to. */
#pragma once

#include "heap/small/size_class.h"

/* Its top bit is set, so that a mark never looks like a pointer, or like zero. */
extern HIDDEN uint64_t mark_secret;

typedef uint64_t __attribute__((may_alias)) mark_word;

/* Never the first word: loading that would stall behind a program's narrower store to it. Medium
 * blocks often start on a page, so their marks are spread over the cache sets of the first 4 KiB.
 */
ALWAYS_INLINE mark_word *mark_place(const void *block, bool is_small)
{
    size_t offset = is_small ? 0 : ((uintptr_t)block >> 14) % 64 * CACHE_LINE;
    return (mark_word *)((const char *)block + offset) + 1;
}

SEES_POISON uint64_t mark_read(const void *block, bool is_small)
{
    return *mark_place(block, is_small);
}

SEES_POISON void mark_write(void *block, bool is_small, uint64_t mark)
{
    *mark_place(block, is_small) = mark;
}

/* Small blocks lie at multiples of their size. So one multiplication both checks a pointer and
 * gives a number that differs from block to block, from which its mark is made. */
ALWAYS_INLINE uint64_t small_block_number(size_t size_class, const void *block)
{
    return (uintptr_t)block * size_classes.reciprocal[size_class];
}

ALWAYS_INLINE bool is_small_block_number(uint64_t number)
{
    return number >> 48 == 0;
}

ALWAYS_INLINE uint64_t mark_for(size_t size_class, bool is_small, const void *block)
{
    return mark_secret ^ (is_small ? small_block_number(size_class, block) : (uintptr_t)block);
}
