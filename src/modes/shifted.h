/* Blocks for rules with an offset.
 *
 * Such a block lies ALIGN - OFFSET bytes into a heap block that is aligned to ALIGN. That is its
 * shift. It needs no header, because the rules allow only a few shifts. */
#pragma once

#include "modes/mode.h"

/* The mode that shifts the blocks of another. A process has only one. */
const struct mode *shifted_mode_around(const struct mode *mode);

/* Takes any pointer. 0 unless it lies in a heap block, at a shift that some rule explains. */
size_t shift_of(const void *pointer);

/* The size of the heap block. It reaches the aligned byte, so that the heap owns the whole granule
 * in which the shifted block starts. */
static inline size_t size_with_shift(size_t size, size_t align, size_t offset)
{
    return max_size(size, offset) + shift_for(align, offset);
}
