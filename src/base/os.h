/* What the library asks of the kernel. Nothing here allocates or changes errno.
 *
 * A sandbox may allow only the system calls of glibc's malloc, and kill on any other. In a process
 * with one thread that does not call malloc_trim, those do not include madvise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

size_t os_page_size(void);

/* True until the process starts its first thread. Always false where libc does not tell. */
bool os_is_single_threaded(void);

/* Zeroed pages, or NULL. */
void *os_map(size_t size);
void os_unmap(void *start, size_t size);
/* May move the mapping. NULL if it cannot be resized. */
void *os_remap(void *start, size_t size, size_t new_size);

/* Puts new zeroed pages in the place of private anonymous ones. All that was set on the old ones
 * goes with them: advice, protection and locks. */
bool os_replace(void *start, size_t size);
/* The same in a mapping made with MAP_NORESERVE, which merges only with pages of its own kind. */
bool os_replace_unreserved(void *start, size_t size);

/* Gives pages back by madvise, but keeps their addresses. True if a private anonymous range now
 * reads as zero from end to end. */
bool os_purge(void *start, size_t size);

/* Whether these pages are known to differ in advice, protection or locks. The page after them must
 * be mapped. */
bool os_settings_differ(void *start, size_t size);

/* Undoes the common settings, on pages that must not be replaced. */
void os_reset_settings(void *start, size_t size);

/* Zeroes any range of private anonymous memory, without making a big one resident. */
void os_zero(void *start, size_t size);

/* A cheap monotonic clock. It wraps: compare by subtraction. */
uint32_t os_milliseconds(void);
