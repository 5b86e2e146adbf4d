/* Memory for the heap's own records. It lies apart from blocks, out of reach of their overruns,
 * and is recycled but not returned to the kernel. */
#pragma once

#include "base/lock.h"

#include <stddef.h>

/* Aligned to a cache line and not zeroed. NULL if memory ran out. */
void *metadata_allocate(size_t size);
void metadata_free(void *record, size_t size);

/* Zeroed memory that is kept for good. When the address space is full, the backend may still have
 * some that the program has freed. NULL if memory ran out. */
void *metadata_reserve(size_t size);

void metadata_visit_locks(lock_visitor *visit);
