/* Blocks that no size class serves. Most are runs of a pool. Those that keep growing are direct. */
#pragma once

#include "base/compiler.h"
#include "base/gauges.h"
#include "heap/flags.h"

#include <stdbool.h>
#include <stddef.h>

/* The quick ways, which leave errno alone, and fail if they are not enough. They take a recently
 * freed block, keep a freed one, and resize one within its room. The last two need CLASS_LARGE. */
void *large_reuse(unsigned shard, size_t size, size_t align);
bool large_keep(void *block);
bool large_stays(void *block, size_t size, size_t align);

/* NULL if memory ran out. */
void *large_allocate(unsigned shard, size_t size, size_t align, unsigned flags);

/* These abort unless the pointer is the start of a live large block. */
void large_free(void *block);
size_t large_usable_size(const void *block);
/* Resizes without a second block, to `roomy` bytes where spare room is free. NULL if it cannot. */
void *large_resize(void *block, size_t size, size_t roomy, size_t align);

/* These accept any pointer. */
bool large_starts_at(const void *pointer);
bool large_is_huge(const void *pointer);
/* Whether a large block starts at `base` and reaches `inner`, as for heap_block_holds. */
bool large_holds(const char *base, const char *inner);
/* Whether it is the block whose free last gave memory back, so that it may no longer be ours. */
bool large_was_released(const void *pointer);

/* Gives the shard's recently freed blocks to the pool. */
void large_empty_cache(unsigned shard);

/* The usable bytes of the live blocks that the shard has allocated. */
size_t large_bytes_live(unsigned shard);
extern HIDDEN const struct gauge_term large_out_term;
extern HIDDEN const struct gauge_term large_cached_term;
