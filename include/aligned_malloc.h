/* libaligned: aligned memory for Linux programs. SPDX-License-Identifier: MIT
 *
 * Alignment always comes before size. free, realloc and aligned_free accept any block from any
 * allocation function; for blocks from an arena, see aligned_arena_free. Every function here is
 * thread-safe, and none is async-signal-safe.
 *
 * Define ALIGNED_NO_MACROS first to leave the names memalign and posix_memalign alone. */
#ifndef ALIGNED_MALLOC_H
#define ALIGNED_MALLOC_H

/* These declare memalign and posix_memalign, so they must be read before the macros exist. */
#include <malloc.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#if (defined(__x86_64__) || defined(__i386__)) && defined(__has_include)
#if __has_include(<mm_malloc.h>)
#include <mm_malloc.h>
#endif
#endif

/* Other libraries have an aligned_malloc too, so the linker knows ours by other names. */
#ifdef __GNUC__
#define ALIGNED_ATTRIBUTES(...) __attribute__((__VA_ARGS__))
#define ALIGNED_SYMBOL(name) __asm__(name)
#else
#define ALIGNED_ATTRIBUTES(...)
#define ALIGNED_SYMBOL(name)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Returns `size` uninitialised bytes at a multiple of `align`, which is any power of two from 1 up.
 * The caller owns the block, and releases it with aligned_free or free.
 *
 * Returns NULL with errno EINVAL if align is 0 or not a power of two, or if size is 0; with errno
 * ENOMEM if memory runs out. */
void *aligned_malloc(size_t align, size_t size) ALIGNED_SYMBOL("libaligned_aligned_malloc")
    ALIGNED_ATTRIBUTES(__malloc__, __alloc_align__(1), __alloc_size__(2), __warn_unused_result__);

/* Like aligned_malloc, for `count` elements of `size` bytes, all zero. Pages of a big block do not
 * become resident until they are used.
 *
 * Returns NULL with errno EINVAL for a bad alignment, or if count or size is 0; with errno ENOMEM
 * if the product overflows or memory runs out. */
void *aligned_calloc(size_t align, size_t count, size_t size)
    ALIGNED_SYMBOL("libaligned_aligned_calloc")
        ALIGNED_ATTRIBUTES(__malloc__, __alloc_align__(1), __alloc_size__(2, 3),
                           __warn_unused_result__);

/* Resizes a block to `size` bytes at a multiple of `align`, which may differ from its earlier
 * alignment. The contents are kept up to the smaller size. The block may move; then `ptr` is no
 * longer valid. A NULL `ptr` makes this aligned_malloc. Plain realloc does not keep an alignment.
 *
 * Fails as aligned_malloc does, so size 0 does not free. On failure the old block is intact, and
 * still the caller's. */
void *aligned_realloc(void *ptr, size_t align, size_t size)
    ALIGNED_SYMBOL("libaligned_aligned_realloc")
        ALIGNED_ATTRIBUTES(__alloc_align__(2), __alloc_size__(3), __warn_unused_result__);

/* Frees a block from any allocation function or arena, and keeps errno. NULL does nothing. */
void aligned_free(void *ptr) ALIGNED_SYMBOL("libaligned_free");

/* Once this has been called, the functions and macros of this header allocate only from the memory
 * that it added, as in Embedded Artistry's libmemory. Plain malloc is not affected. Memory that a
 * shared library adds is used only for that library's allocations. */
#ifndef ALIGNED_DECLARED_ADDBLOCK
#define ALIGNED_DECLARED_ADDBLOCK
void malloc_addblock(void *memory, size_t size);
#endif

/* Successful allocations, and the bytes that they asked for. */
struct aligned_tally {
    uint64_t calls;
    uint64_t bytes;
};

struct aligned_rule_stats {
    uint64_t alignment;
    uint64_t min_size;
    uint64_t raised;        /* blocks that got more alignment than their callers asked for */
    uint64_t padding_bytes; /* what that added to their sizes, over the whole run */
};

/* The rest of a rule: ALIGN[+OFFSET][@MIN[-MAX]][:LIBRARY]. */
struct aligned_rule_scope {
    uint64_t offset;
    uint64_t max_size;      /* UINT64_MAX if it has none */
    const char *library;    /* empty if it has none */
    uint64_t library_calls; /* that library's calls, of any size; 0 if it never allocated */
};

/* The counters that aligned-run --report prints. Later releases only add members at the end. */
struct aligned_stats {
    uint64_t size;       /* how many bytes of this structure were filled */
    const char *backend; /* "libc", "jemalloc" or a file name; all strings are static */
    struct aligned_tally total;
    uint64_t failures;
    uint64_t frees;
    uint64_t peak_resident_bytes;
    struct aligned_tally on_huge_pages;
    uint64_t huge_page_bytes_obtained;
    struct aligned_tally by_alignment[64]; /* [n]: given an alignment of 2^n, after rules */
    struct aligned_tally by_size[64];      /* [n]: more than 2^(n-1) bytes, and at most 2^n */
    uint64_t entry_point_count;
    const char *entry_point_names[32];
    struct aligned_tally by_entry_point[32];
    uint64_t rule_count;
    struct aligned_rule_stats rules[16];
    struct aligned_tally from_heap; /* these two add up to the total */
    struct aligned_tally from_backend;
    struct aligned_rule_scope rule_scopes[16]; /* [n]: goes with rules[n] */
};

/* Fills `*stats`; pass sizeof *stats as `size`. It writes exactly `size` bytes, and sets members
 * that this release does not know to zero.
 *
 * Counting slows every allocation, so it begins only with the first call of this function,
 * or at start-up if ALIGNED_REPORT is set. A forked child counts from zero.
 *
 * Returns 0; EINVAL if stats is NULL or size is below 8; ENOTSUP if libaligned is not the process's
 * allocator, as when it was only dlopened. */
int aligned_get_stats(struct aligned_stats *stats, size_t size);

/* Stores a block of `size` bytes at a multiple of `alignment` in `*memptr`, and returns 0. Size 0
 * gives a unique pointer that can be freed.
 *
 * Returns EINVAL if alignment is not a power of two, or ENOMEM if memory runs out; `*memptr` is
 * then untouched. The function itself follows POSIX, and also refuses alignments below
 * sizeof(void *). The macro below accepts them.
 *
 * It is declared here because libc's headers omit it in strict ISO C mode. */
#ifndef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
// NOLINTNEXTLINE(readability-redundant-declaration)
int posix_memalign(void **memptr, size_t alignment, size_t size);
#pragma GCC diagnostic pop
#endif

#ifndef ALIGNED_NO_MACROS
#define posix_memalign(memptr, alignment, size) aligned_posix_memalign(memptr, alignment, size)

/* This macro behaves like aligned_malloc. The real memalign function follows glibc: it rounds a bad
 * alignment up, and accepts size 0. */
#define memalign(align, size) aligned_malloc(align, size)
#endif

#ifdef __cplusplus
}
#endif

#undef ALIGNED_ATTRIBUTES
#undef ALIGNED_SYMBOL

#include "aligned_inline.h"

#endif
