/* The blocks that the threads of a shard share. Each class has a transfer cache, a stack that whole
 * batches are copied to and from, and behind it the spans that have free blocks. A batch goes back
 * to the shard that it came from, so a consumer's frees reach its producer. */
#pragma once

#include "base/compiler.h"
#include "base/gauges.h"

#include <stdbool.h>
#include <stddef.h>

/* Stores 1 to `wanted` blocks at the front of `blocks`, or none if memory ran out. */
size_t central_take(unsigned shard, unsigned size_class, void **blocks, size_t wanted);

/* True if their shard is shrinking: it has lately got back more than the heap would keep. Every
 * block that a cache holds then may be all that keeps a span from going back to the kernel. */
bool central_give(unsigned size_class, void *const *blocks, size_t count);

/* The same, for blocks that nobody is likely to need soon. */
bool central_give_to_spans(unsigned size_class, void *const *blocks, size_t count);

/* Whether the block is free, in its span or in any transfer cache. */
bool central_holds(unsigned size_class, const void *block);

/* Empties the transfer caches, and gives up the empty spans: all, or those that have not been used
 * since the previous call. */
void central_sweep(unsigned shard, bool all);

/* Purges the free pages of spans that are still in use. True if there were any. */
bool central_trim(unsigned shard);

/* The bytes that threads have taken and not given back. */
size_t central_bytes_out(unsigned shard);
extern HIDDEN const struct gauge_term central_out_term;

void central_after_fork_in_child(unsigned shard);
