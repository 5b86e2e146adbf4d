/* libaligned: aligned blocks from memory that you choose. SPDX-License-Identifier: MIT
 *
 * The arena comes first, then alignment, then size. Every function is thread-safe, and none is
 * async-signal-safe. Those that return an int return 0, or an error number that is also in errno.
 */
#ifndef ALIGNED_ARENA_H
#define ALIGNED_ARENA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define ALIGNED_ARENA_ATTRIBUTES(...) __attribute__((__VA_ARGS__))
#else
#define ALIGNED_ARENA_ATTRIBUTES(...)
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct aligned_arena aligned_arena;

/* Other processes may map the memory, at any address, and attach to the arena. If one dies inside a
 * call, the others carry on. That needs the kernel's robust futexes, which qemu-user lacks. */
#define ALIGNED_ARENA_SHARED 1U

/* Where a growing arena gets memory. Several threads may call it at once. Later releases only add
 * members at the end. */
struct aligned_source {
    size_t size; /* of this structure */
    void *context;
    void *(*obtain)(void *context, size_t size);               /* fails with NULL or MAP_FAILED */
    void (*release)(void *context, void *memory, size_t size); /* may be NULL */
};

/* Makes an arena of `size` bytes, at least 4096, at any address. All its metadata is in that
 * memory. `flags` is 0 or ALIGNED_ARENA_SHARED. Destroy the arena before the memory goes away.
 *
 * Returns NULL with errno EINVAL for a bad argument. */
aligned_arena *aligned_arena_create(void *memory, size_t size, unsigned flags);

/* Joins a shared arena that this process has mapped. Alignments up to a page hold in every process.
 *
 * Returns NULL with errno EINVAL if the memory is not a whole shared arena; with ENOTSUP if it is
 * one of an unknown version, or was made with another word size or C library; with EBUSY if its
 * lock stays held, and libaligned cannot tell whether the thread that holds it still exists. */
aligned_arena *aligned_arena_attach(void *memory, size_t size);

/* Makes an arena that gets memory as needed through the callbacks in `*source`, which is copied.
 * Destroying the arena releases that memory.
 *
 * Returns NULL with errno EINVAL for a bad source, or ENOMEM if the source gives no memory. */
aligned_arena *aligned_arena_from(const struct aligned_source *source);

/* Sources of pages that are locked in memory, and of huge pages: reserved ones if there are any,
 * and otherwise transparent ones. If the system refuses, they say why on standard error, once. */
const struct aligned_source *aligned_source_locked(void);
const struct aligned_source *aligned_source_huge_pages(void);

/* libaligned's own heap, even where libaligned is not the process's malloc. Never NULL. */
aligned_arena *aligned_arena_main(void);

/* Gives an arena more memory. The caller still owns it, and may release it after
 * aligned_arena_destroy.
 *
 * Returns EINVAL if the arena is shared or is the main one, if `size` is below 128, or if the arena
 * already has that memory. */
int aligned_arena_add(aligned_arena *arena, void *memory, size_t size);

/* Ends the arena and all its blocks. For a shared arena, it closes only this process's handle. Does
 * nothing for NULL or the main arena. */
void aligned_arena_destroy(aligned_arena *arena);

/* Frees every block at once, and keeps the memory. EINVAL for the main arena. */
int aligned_arena_reset(aligned_arena *arena);

/* These have the contracts of aligned_malloc, aligned_calloc and aligned_realloc. A shared arena
 * whose records were overwritten can also fail with ENOTRECOVERABLE.
 *
 * They lack the attribute malloc, because a block can also be reached through the arena's memory.
 */
void *aligned_arena_malloc(aligned_arena *arena, size_t align, size_t size)
    ALIGNED_ARENA_ATTRIBUTES(__alloc_align__(2), __alloc_size__(3), __warn_unused_result__);
void *aligned_arena_calloc(aligned_arena *arena, size_t align, size_t count, size_t size)
    ALIGNED_ARENA_ATTRIBUTES(__alloc_align__(2), __alloc_size__(3, 4), __warn_unused_result__);
void *aligned_arena_realloc(aligned_arena *arena, void *ptr, size_t align, size_t size)
    ALIGNED_ARENA_ATTRIBUTES(__alloc_align__(3), __alloc_size__(4), __warn_unused_result__);

/* Keeps errno, and does nothing for NULL. Aborts if `ptr` is not a live block of this arena.
 *
 * aligned_free takes a block of any arena too. So do free and realloc, wherever libaligned is the
 * process's malloc. (Under valgrind or a sanitizer, it is not.) Blocks from malloc_addblock's
 * memory count as arena blocks here. */
void aligned_arena_free(aligned_arena *arena, void *ptr);

/* Later releases only add members at the end. Blocks count with their usable sizes. */
struct aligned_arena_stats {
    uint64_t size;           /* how many bytes of this structure were filled */
    uint64_t capacity_bytes; /* all the memory that the arena was given */
    uint64_t live_blocks;
    uint64_t live_bytes;
    uint64_t peak_bytes;         /* the most live bytes since it was made or reset */
    uint64_t largest_free_bytes; /* the biggest request that fits now, at an alignment of 16 */
    uint64_t recoveries;         /* how often a process died inside a call on this arena */
};

/* Fills `*stats`; pass sizeof *stats as `size`. It writes exactly `size` bytes.
 *
 * EINVAL if stats is NULL or size is below 8; ENOTSUP for the main arena. */
int aligned_arena_get_stats(aligned_arena *arena, struct aligned_arena_stats *stats, size_t size);

/* Once this has been called, the functions and macros of aligned_malloc.h allocate only from the
 * memory that it added, as in Embedded Artistry's libmemory. Plain malloc is not affected. Memory
 * that a shared library adds is used only for that library's allocations. */
#ifndef ALIGNED_DECLARED_ADDBLOCK
#define ALIGNED_DECLARED_ADDBLOCK
void malloc_addblock(void *memory, size_t size);
#endif

#ifdef __cplusplus
}
#endif

#undef ALIGNED_ARENA_ATTRIBUTES

#include "aligned_inline.h"

#endif
