/* What the library asks of the kernel. Nothing here allocates or changes errno.
 *
 * A sandbox may allow only the system calls of glibc's malloc, and kill on any other. In a process
 * with one thread that does not call malloc_trim, those do not include madvise. */
#pragma once

#include "base/compiler.h"
#include "base/libc_calls.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define IS_SINGLE_THREADED __libc_single_threaded
#else
#define IS_SINGLE_THREADED false
#endif

extern HIDDEN size_t os_known_page_size;
size_t os_learn_page_size(void);

static inline size_t os_page_size(void)
{
    size_t size = PEEK(os_known_page_size);
    return LIKELY(size != 0) ? size : os_learn_page_size();
}

/* True until the process starts its first thread. Always false where libc does not tell. */
static inline bool os_is_single_threaded(void)
{
    return IS_SINGLE_THREADED;
}

/* Zeroed pages, or NULL. */
void *os_map(size_t size);
void *os_map_aligned(size_t size, size_t align);
void os_unmap(void *start, size_t size);
/* May move the mapping. NULL if it cannot be resized. */
void *os_remap(void *start, size_t size, size_t new_size);

/* What has become of pages that the kernel was asked to renew. Before Linux 6.12 it unmaps the old
 * ones first, and may then refuse new ones. The range must never be used or unmapped after that. */
enum page_outcome { PAGES_KEPT, PAGES_ZEROED, PAGES_LOST };

/* Puts new pages in the place of private anonymous ones. All that was set on the old ones goes with
 * them: advice, protection and locks. `is_unreserved` stands for MAP_NORESERVE. */
enum page_outcome os_replace(void *start, size_t size, bool is_unreserved);

/* These give whole pages back by madvise, and are false if the kernel refused. The second also
 * checks that the last page of private anonymous memory now holds zeros. */
bool os_purge(void *start, size_t size);
bool os_purge_and_check(void *start, size_t size);

/* By madvise. It is only a wish: the kernel may have no transparent huge pages to give. */
void os_advise_huge_pages(void *start, size_t size, bool are_wanted);

/* Whether these pages are known to differ in advice, protection or locks. The page after them must
 * be mapped. */
bool os_settings_differ(void *start, size_t size);

/* Makes pages readable and writable, or neither. False if the kernel refused. */
bool os_protect(void *start, size_t size, bool is_usable);

/* Undoes the common settings, on pages that must not be replaced. */
void os_reset_settings(void *start, size_t size);

/* Zeroes any range of private anonymous memory, without making a big one resident. False if its
 * pages were lost. */
bool os_zero(void *start, size_t size);

static inline uint64_t clock_milliseconds(clockid_t clock)
{
    struct timespec now = {0, 0};
    libc_calls.clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000U + (uint32_t)now.tv_nsec / 1000000U;
}

/* A cheap monotonic clock. */
uint64_t os_milliseconds(void);
