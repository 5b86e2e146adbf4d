/* Memory for the heap's own records. It lies apart from blocks, out of reach of their overruns,
 * and is reused but not returned to the kernel. Records are aligned to a cache line. */
#pragma once

#include "base/bits.h"

#define METADATA_RECORD_MAX (32 * KIB)

/* A store of records. Its owner's lock guards it. All zeros is an empty one. */
struct metadata {
    char *unused;
    size_t unused_size;
    void *free[10]; /* for each power of two from a cache line to METADATA_RECORD_MAX */
};

/* Not zeroed. NULL if memory ran out. */
void *metadata_allocate(struct metadata *store, size_t size);
void metadata_free(struct metadata *store, void *record, size_t size);

/* Zeroed memory of any size that is never freed, or NULL. The caller must hold no lock. */
void *metadata_reserve(size_t size);

void metadata_after_fork_in_child(void);
