/* What the library asks of the kernel. Nothing here allocates or changes errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

size_t os_page_size(void);

/* Zeroed pages, or NULL. */
void *os_map(size_t size);
void os_unmap(void *start, size_t size);

/* Only a wish: the kernel may refuse, or have none to give. */
void os_advise_huge_pages(void *start, size_t size);

/* Gives pages back but keeps their addresses. True if the whole range now reads as zero. */
bool os_purge(void *start, size_t size);

/* Like os_purge, for memory of unknown kind. The range spans at least three pages. */
bool os_purge_any_kind(void *start, size_t size);

/* Zeroes any range, without making the whole pages of a big one resident. */
void os_zero(void *start, size_t size);

/* The limit set by `ulimit -v` or `ulimit -d`, or SIZE_MAX, as it was last read. It is read only at
 * start-up, after a failure and before a big reservation: a sandboxed host's seccomp filter may not
 * expect that of malloc. */
void os_read_address_limit(void);
size_t os_address_limit(void);

/* A cheap monotonic clock. It wraps: compare by subtraction. */
uint32_t os_milliseconds(void);

struct thread_id {
    int process;
    int thread;
};

struct thread_id os_thread_id(void);

/* False for an id from before a fork that ran no handlers: its thread may live on as ours. */
bool os_thread_is_gone(struct thread_id id);
