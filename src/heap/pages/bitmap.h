/* Arrays of bits. Ranges are half open: [first, end). */
#pragma once

#include "base/bits.h"

static inline size_t bitmap_words(size_t bits)
{
    return (bits + 63) / 64;
}

/* The first bit in the range that equals `value`, or `end`. */
static inline size_t bitmap_find(const uint64_t *bitmap, size_t first, size_t end, bool value)
{
    uint64_t flip = value ? 0 : UINT64_MAX;
    for (size_t bit = first; bit < end; bit = round_down(bit, 64) + 64) {
        uint64_t matches = (bitmap[bit / 64] ^ flip) >> (bit % 64);
        if (matches)
            return min_size(bit + (size_t)__builtin_ctzll(matches), end);
    }
    return end;
}
