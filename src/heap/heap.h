/* The heap of aligned blocks, as the layers above see it. Only the inline fast paths need more,
 * and they have heap/fast.h.
 *
 * Sizes are at least 1, alignments are powers of two from MALLOC_ALIGN up, and their sum is at most
 * HEAP_REQUEST_MAX. These functions may change errno. */
#pragma once

#include "base/bits.h"
#include "base/lock.h"
#include "heap/flags.h"

/* Leaves the heap room to add its own padding without overflow. */
#define HEAP_REQUEST_MAX ((size_t)PTRDIFF_MAX - 4 * MIB)

/* A block that needs more alignment than this is a large one, whatever its size. */
#define HEAP_CLASS_ALIGN_MAX (64 * KIB)

/* From here up a zeroed block is a large one, whose untouched pages are known to be zero. */
#define HEAP_LAZY_ZERO_MIN (128 * KIB)

/* There is no background thread, so every so many frees look at the clock instead. */
#define FREES_PER_UPKEEP 256

void heap_start(void);
/* False if the kernel gives this process no transparent huge pages. */
bool heap_start_huge_pages(void);

/* Takes `enum block_flags`. NULL if memory ran out. */
void *heap_allocate(size_t size, size_t align, unsigned flags);
void heap_free(void *block);
size_t heap_usable_size(const void *block);

/* The same for a block about to be resized: aborts if it has been freed. */
size_t heap_live_size(const void *block);

/* Resizes without a second block, or returns NULL and leaves the block alone. The block gets
 * `roomy` bytes if the spare room costs nothing. */
void *heap_resize(void *block, size_t size, size_t roomy, size_t align);

/* These accept any pointer. */
bool heap_owns(const void *pointer);
bool heap_is_large_block(const void *pointer);
bool heap_is_on_huge_pages(const void *pointer);

/* A number that changes whenever blocks on huge pages take memory that was not resident. */
size_t heap_huge_page_growth(void);

/* Memory for a record that is never freed, aligned to a cache line. NULL if memory ran out. */
void *heap_allocate_record(size_t size);

/* Lets kept memory decay if that is due, and says whether it was. The slow paths call it. */
bool heap_upkeep(void);

/* Gives back all that is kept for reuse. True if there was any. */
bool heap_trim(void);

/* From now on the fast path of free fails, so that the slow path sees every call. */
void heap_close_free_path(void);

void heap_visit_locks(lock_visitor *visit);
void heap_after_fork_in_child(void);
