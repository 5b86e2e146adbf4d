/* The spans of each class, which the threads of a shard share. Blocks come and go in batches. */
#pragma once

#include "heap/pages/span.h"

/* Stores 1 to `wanted` blocks at the front of `blocks`, the lowest last, or none if memory ran out.
 * `*is_zero` says whether they hold only zeros. A single block may be of a bigger class. */
size_t central_take(unsigned shard, unsigned size_class, void **blocks, size_t wanted,
                    bool *is_zero);

/* Each goes back to the shard that it came from. It overwrites the array. */
void central_give(unsigned size_class, void **blocks, size_t count, uint64_t unused_since);

/* Whether the block is free in its span, or the span is gone. */
bool central_holds(unsigned size_class, const void *block);
