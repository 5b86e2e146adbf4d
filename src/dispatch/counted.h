/* While the report or the profiler counts every call, the entry points' gates are closed. These
 * functions count the call, and then take the same fast paths through routing.counted. */
#pragma once

#include "base/entry.h"

#include <stddef.h>

/* As dispatch_serve. */
void *counted_allocate(size_t size, size_t align, enum entry entry, const void *caller);
void *counted_resize(void *old, size_t size, size_t align, enum entry entry, const void *caller);

/* Frees the block by the fast path and counts that for the report. False if it was not freed. */
bool counted_free(size_t size_class, void *block);
