/* Blocks that no size class serves. Most are runs of a pool. Those too big to be worth keeping
 * after free, and those that keep growing, are direct. */
#pragma once

#include "heap/flags.h"

#include <stdbool.h>
#include <stddef.h>

/* NULL if memory ran out. */
void *large_allocate(size_t size, size_t align, unsigned flags);

/* These abort unless the pointer is the start of a live large block. */
void large_free(void *block);
size_t large_usable_size(const void *block);
/* Resizes without a second block, to `roomy` bytes where spare room is free. NULL if it cannot. */
void *large_resize(void *block, size_t size, size_t roomy, size_t align);

/* These accept any pointer. */
bool large_starts_at(const void *pointer);
bool large_is_huge(const void *pointer);

/* The last direct block to be freed is parked, so that a second free of it is recognised. This
 * gives it to the backend, and says whether there was one. */
bool large_release_parked(void);
