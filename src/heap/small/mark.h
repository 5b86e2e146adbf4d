/* A freed block holds a mark until it is handed out again, which is how a second free is noticed.
 * A mark is no proof: a program can copy a stale one back to the address that it belongs to. */
#pragma once

#include "base/bits.h"

/* Its top bit is set, so that a mark never looks like a pointer, or like zero. */
extern HIDDEN uint64_t mark_secret;

typedef uint64_t __attribute__((may_alias)) mark_word;

/* Never the first word: loading that would stall behind a program's narrower store to it. */
SEES_POISON uint64_t mark_read(const void *block)
{
    return ((const mark_word *)block)[1];
}

SEES_POISON void mark_write(void *block, uint64_t mark)
{
    ((mark_word *)block)[1] = mark;
}

ALWAYS_INLINE uint64_t mark_for(const void *block)
{
    return mark_secret ^ (uintptr_t)block;
}
