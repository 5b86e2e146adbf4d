/* The heap, as the layers above see it. Only the inline fast paths need more, and they have
 * heap/fast.h.
 *
 * Sizes are at least 1, alignments are powers of two from MALLOC_ALIGN up, and their sum is at most
 * HEAP_REQUEST_MAX. These functions keep errno. */
#pragma once

#include "base/bits.h"
#include "base/compiler.h"
#include "base/gauges.h"
#include "heap/flags.h"

/* Leaves the heap room to add its own padding without overflow. */
#define HEAP_REQUEST_MAX ((size_t)PTRDIFF_MAX - 8 * MIB)

/* A block that is bigger than this, or needs more alignment, is a large one. */
#define HEAP_CLASS_SIZE_MAX (256 * KIB)
#define HEAP_CLASS_ALIGN_MAX (64 * KIB)

/* `chooses_huge_pages` lets the heap use them where they waste nothing. */
void heap_start(bool chooses_huge_pages);
/* For BLOCK_HUGE. False if the kernel gives this process no transparent huge pages. */
bool heap_start_huge_pages(void);
/* The sum of all the bytes that it has asked to have on them. */
size_t heap_bytes_advised(void);

/* Bounds on the freed memory that is kept for reuse. SIZE_MAX is none. Within `least`, nothing goes
 * back but by a trim. The limits on the process's memory may lower `most`. */
void heap_set_keep(size_t least, size_t most);

/* Advice, protection and locks on the pages of a block of this size or more end with its free. */
void heap_set_mmap_threshold(size_t size);

/* How many shards new threads are spread over. */
void heap_set_shard_count(size_t count);

/* Takes `enum block_flags`. NULL if memory ran out. */
void *heap_allocate(size_t size, size_t align, unsigned flags);
void heap_free(void *block);
size_t heap_usable_size(const void *block);

/* The same for a block about to be resized: aborts unless it is live. */
size_t heap_live_size(const void *block);

/* Resizes a large block without holding its memory twice, or returns NULL and leaves it alone. */
void *heap_resize(void *block, size_t size, size_t align, unsigned flags);

/* These accept any pointer. */
bool heap_owns(const void *pointer);
bool heap_is_block_start(const void *pointer);
bool heap_is_large_block(const void *pointer);
bool heap_is_on_huge_pages(const void *pointer);

/* Whether a block starts at `base` and reaches `inner`. Both may be any pointers, but `base` must
 * be aligned to more than the distance between them. */
bool heap_block_holds(const char *base, const char *inner);

/* For a pointer that the heap does not own, in a process where nobody else allocates. Aborts if it
 * is a block whose memory has just gone back to the kernel. */
void heap_check_not_released(const void *pointer);

/* Zeroed memory that is never freed, aligned to a cache line. NULL if memory ran out. */
void *heap_allocate_record(size_t size);

/* A pointer for the caller to keep with this thread's cache. It starts as NULL, and passes with the
 * cache to a later thread. NULL if this thread has no cache. */
void **heap_thread_slot(void);

/* There is no background thread, so frees look at the clock to let kept memory decay. Call this for
 * each free that goes to the backend instead. */
void heap_count_backends_free(void);

/* Gives back all that is kept for reuse, and the free pages of spans. True if there was any. */
bool heap_trim(void);

/* A request of this size has failed. Gives back what is kept if that could help, and says so. */
bool heap_make_room(size_t size);

/* The heap's gauges, in bytes. They are updated only where batches move, so they cost the fast
 * paths nothing, and reading them visits every thread's cache. */
struct heap_usage {
    size_t live;         /* the usable size of the program's blocks */
    size_t kept;         /* freed, and resident for reuse */
    size_t held;         /* all its address space */
    size_t from_backend; /* the part of that which the backend counts as in use */
};

struct heap_usage heap_usage(void);

/* The same sums, for a reader in another process. */
extern HIDDEN const struct gauge_table heap_gauges;

/* Whether it has ever held any memory. */
bool heap_is_in_use(void);

/* With `had_threads`, it abandons whatever another thread was changing. */
void heap_after_fork_in_child(bool had_threads);
