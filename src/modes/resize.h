/* realloc's rule for when a block stays and how it grows, and the slow path that follows it. */
#pragma once

#include "modes/mode.h"

/* A block stays where it is if it is aligned, and loses little more than half of its size. */
ALWAYS_INLINE bool resize_can_stay(const void *block, size_t usable, size_t size, size_t align)
{
    return size <= usable && is_aligned(block, align) && usable / 16 * 7 <= round_up(size, align);
}

/* A growing block of 64 bytes or more gets half as much again, up to `limit`. So a program that
 * grows it in small steps pays for few copies. The spare pages are not touched. */
ALWAYS_INLINE size_t resize_with_room(size_t usable, size_t size, size_t limit)
{
    return size > usable && usable >= 64 ? max_size(min_size(usable + usable / 2, limit), size)
                                         : size;
}

/* These take a possible request. On failure the block is intact. `usable` is its present size. */
__attribute__((nonnull)) void *resize_block(void *block, size_t usable,
                                            const struct request *request);

/* For a block of the backend's, even if the backend cannot say how big it is. */
__attribute__((nonnull)) void *resize_backends_block(void *block, const struct request *request);
