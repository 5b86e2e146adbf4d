/* Blocks that have a size class, where the inline fast paths leave off. */
#pragma once

#include "base/bits.h"

void small_start(void);

/* Returns one block, and puts the rest of `wanted` in the bin. NULL if memory ran out. With
 * `zeroed_size`, so many bytes of it are zero. */
void *small_refill(unsigned size_class, size_t wanted, size_t zeroed_size);

/* Aborts unless the pointer is the start of a live block. */
void small_check_live(unsigned size_class, const void *block);

/* For a block that has passed that check. */
void small_free(unsigned size_class, void *block, uint64_t now);
