/* The heap of aligned blocks, as the layers above see it.
 *
 * Sizes are at least 1, alignments are powers of two from MALLOC_ALIGN up, and their sum is at most
 * HEAP_REQUEST_MAX. The slow paths may change errno. */
#pragma once

#include "heap/large.h"
#include "heap/page_map.h"
#include "heap/thread.h"

/* Leaves the heap room to add its own padding without overflow. */
#define HEAP_REQUEST_MAX ((size_t)PTRDIFF_MAX - 4 * MIB)

/* From here up a zeroed block is a large one, whose untouched pages are known to be zero. */
#define HEAP_LAZY_ZERO_MIN (128 * KIB)

void heap_start(void);

ALWAYS_INLINE bool heap_owns(const void *pointer)
{
    return page_map_class(pointer) != CLASS_NONE;
}

/* Takes `enum block_flags`. NULL if memory ran out. */
void *heap_allocate(size_t size, size_t align, unsigned flags);
void heap_free(void *block);
size_t heap_usable_size(const void *block);

/* The same for a block about to be resized: aborts if it has been freed. */
size_t heap_live_size(const void *block);

/* Resizes without a second block, or returns NULL and leaves the block alone. */
void *heap_resize(void *block, size_t size, size_t roomy, size_t align);

/* Lets kept memory decay if that is due, and says whether it was. The slow paths call it. */
bool heap_upkeep(void);

/* Gives back all that is kept for reuse. True if there was any. */
bool heap_trim(void);

void heap_visit_locks(lock_visitor *visit);
