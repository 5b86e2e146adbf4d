/* libaligned: aligned memory for Linux programs. SPDX-License-Identifier: MIT
 *
 * Alignment always comes before size. A process has one heap: free, realloc and aligned_free accept
 * any block from any allocation function. Every function here is thread-safe, and none is
 * async-signal-safe.
 *
 * Define ALIGNED_NO_MACROS first to leave the names memalign and posix_memalign alone. */
#ifndef ALIGNED_MALLOC_H
#define ALIGNED_MALLOC_H

/* These declare memalign and posix_memalign, so they must be read before the macros exist. */
#include <malloc.h>
#include <stddef.h>
#include <stdlib.h>
#if (defined(__x86_64__) || defined(__i386__)) && defined(__has_include)
#if __has_include(<mm_malloc.h>)
#include <mm_malloc.h>
#endif
#endif

#ifdef __GNUC__
#define ALIGNED_ATTRIBUTES(...) __attribute__((__VA_ARGS__))
#else
#define ALIGNED_ATTRIBUTES(...)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Returns `size` uninitialised bytes at a multiple of `align`, which is any power of two from 1 up.
 * The caller owns the block, and releases it with aligned_free or free.
 *
 * Returns NULL with errno EINVAL if align is 0 or not a power of two, or if size is 0; with errno
 * ENOMEM if memory runs out. */
void *aligned_malloc(size_t align, size_t size)
    ALIGNED_ATTRIBUTES(__malloc__, __alloc_align__(1), __alloc_size__(2), __warn_unused_result__);

/* Like aligned_malloc, for `count` elements of `size` bytes, all zero. Pages of a big block do not
 * become resident until they are used.
 *
 * Returns NULL with errno EINVAL for a bad alignment, or if count or size is 0; with errno ENOMEM
 * if the product overflows or memory runs out. */
void *aligned_calloc(size_t align, size_t count, size_t size)
    ALIGNED_ATTRIBUTES(__malloc__, __alloc_align__(1), __alloc_size__(2, 3),
                       __warn_unused_result__);

/* Resizes a block to `size` bytes at a multiple of `align`, which may differ from its earlier
 * alignment. The contents are kept up to the smaller size. The block may move; then `ptr` is no
 * longer valid. A NULL `ptr` makes this aligned_malloc. Plain realloc does not keep an alignment.
 *
 * Fails as aligned_malloc does, so size 0 does not free. On failure the old block is intact, and
 * still the caller's. */
void *aligned_realloc(void *ptr, size_t align, size_t size)
    ALIGNED_ATTRIBUTES(__alloc_align__(2), __alloc_size__(3), __warn_unused_result__);

/* Frees a block from any allocation function, and keeps errno. NULL does nothing. */
void aligned_free(void *ptr);

/* Stores a block of `size` bytes at a multiple of `alignment` in `*memptr`, and returns 0. Size 0
 * gives a unique pointer that can be freed.
 *
 * Returns EINVAL if alignment is not a power of two, or ENOMEM if memory runs out; `*memptr` is
 * then untouched. The function itself follows POSIX, and also refuses alignments below
 * sizeof(void *). The macro below accepts them.
 *
 * Strict ISO C hides libc's declaration. */
#ifndef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
// NOLINTNEXTLINE(readability-redundant-declaration)
int posix_memalign(void **memptr, size_t alignment, size_t size);
#pragma GCC diagnostic pop
#endif

#ifndef ALIGNED_NO_MACROS
static inline int aligned_posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (alignment == 1 || alignment == 2 || alignment == 4)
        alignment = sizeof(void *);
    return posix_memalign(memptr, alignment, size);
}

#define posix_memalign(memptr, alignment, size) aligned_posix_memalign(memptr, alignment, size)

/* Has the contract of aligned_malloc. The function of this name follows glibc: it rounds a bad
 * alignment up, and accepts size 0. */
#define memalign(align, size) aligned_malloc(align, size)
#endif

#ifdef __cplusplus
}
#endif

#undef ALIGNED_ATTRIBUTES

#endif
