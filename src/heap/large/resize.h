/* realloc for large blocks. It grows one into the free pages behind it, or has the kernel move its
 * region, and copies only if neither can be done. */
#pragma once

#include "heap/large/large.h"

/* Whether the block has this size and alignment as it is, and wastes little. */
static inline bool large_stays(const struct run *run, size_t size, size_t align)
{
    size_t usable = large_usable_size(run);
    return size <= usable && usable - size <= GRANULE + size / 4 && is_aligned(run->block, align);
}

/* Takes `enum block_flags`, and the shard for a new block. It returns NULL, and leaves the block as
 * it is, if a size class would serve better or memory ran out. */
void *large_resize(struct run *run, size_t size, size_t align, unsigned flags, unsigned shard);
