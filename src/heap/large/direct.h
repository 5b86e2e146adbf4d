/* A block that keeps growing has a mapping to itself, so that the kernel can move its pages instead
 * of copying them. */
#pragma once

#include "heap/pages/memory.h"

/* Both return the block, which has at least a granule, or NULL if memory ran out. The granule that
 * it starts in is covered by the page map, and belongs wholly to the memory. */
char *direct_allocate(struct memory *memory, size_t size, size_t align, size_t stagger,
                      enum memory_use use);

/* Keeps the first `kept` bytes. On failure nothing has changed. */
char *direct_resize(struct memory *memory, char *block, size_t kept, size_t size, size_t align);
