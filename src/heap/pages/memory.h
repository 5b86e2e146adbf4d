/* The big pieces of memory that the heap cuts up. They come from the backend's malloc, except where
 * only a mapping of our own can do the job. */
#pragma once

#include "base/compiler.h"
#include "base/gauges.h"

#include <stdbool.h>
#include <stddef.h>

enum memory_use {
    MEMORY_ORDINARY,
    MEMORY_FOR_NEW_THREAD, /* the first of a pool other than the main thread's */
    MEMORY_TO_GROW,        /* memory_resize must not copy it */
    MEMORY_ON_HUGE_PAGES   /* the advice would outlive the backend's free, and reach other blocks */
};

struct memory {
    char *base;
    size_t size;
    size_t footprint; /* as the backend counts it, and never less than `size` */
    bool is_mapped;   /* by us, not by the backend */
    bool is_huge;
    /* Private anonymous pages: zero when new and after a purge, and safe to replace. */
    bool is_anonymous;
    /* The kernel does not merge new pages with a mapping that has moved. */
    bool has_moved;
};

/* `address_limit` is SIZE_MAX if there is none. */
void memory_start(size_t address_limit);

/* False if memory ran out. */
bool memory_obtain(struct memory *memory, size_t size, enum memory_use use);
void memory_release(const struct memory *memory);

/* Whether it is a mapping of its own, so that a release frees its pages and a resize moves them. */
bool memory_is_whole_mapping(const struct memory *memory);

/* Whether MEMORY_TO_GROW can be had. */
bool memory_can_grow(void);

/* Only for a whole mapping. It may move. On failure nothing has changed. */
bool memory_resize(struct memory *memory, size_t size);
/* False if a whole mapping that has just grown may have moved onto pages that were used before. */
bool memory_grew_by_new_pages(const struct memory *memory);

/* Gives whole pages back to the kernel. True if they now read as zero. */
bool memory_purge(const struct memory *memory, char *start, size_t size, bool may_advise);

/* Ends any advice, protection or lock that the program has put on these pages. The pages on either
 * side must belong to `memory`. True if that cost their contents, and they now read as zero. */
bool memory_reset(const struct memory *memory, char *start, size_t size);

/* All that the heap holds, and how much of that the backend counts as in use. */
size_t memory_held(void);
size_t memory_held_from_backend(void);
extern HIDDEN const struct gauge_term memory_mapped_term;
extern HIDDEN const struct gauge_term memory_from_backend_term;
