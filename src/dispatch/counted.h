/* While the report or the profiler counts every call, the entry points' gates are closed. These do
 * the counting, and then take the same fast paths through a gate of their own. */
#pragma once

#include "base/entry.h"

#include <stddef.h>

/* As dispatch_serve. */
void *counted_allocate(size_t size, size_t align, enum entry entry, const void *caller);
void *counted_resize(void *old, size_t size, size_t align, enum entry entry, const void *caller);

/* For the report. False if the block is still live. */
bool counted_free(size_t size_class, void *block);
