/* Memory for the heap's own records. It lies apart from blocks, out of reach of their overruns,
 * and is recycled but not returned to the kernel. */
#pragma once

#include <stddef.h>

/* Aligned to a cache line and not zeroed. NULL if memory ran out. A record goes back to the shard
 * that it came from. */
void *metadata_allocate(unsigned shard, size_t size);
void metadata_free(unsigned shard, void *record, size_t size);

/* Zeroed memory that is never freed, aligned to a cache line. NULL if memory ran out. */
void *metadata_reserve(unsigned shard, size_t size);

void metadata_after_fork_in_child(void);
