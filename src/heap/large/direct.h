/* A large block that has a backend allocation to itself: over-allocated, then offset. That avoids
 * the backend's memalign, keeps its calloc lazy, and lets its realloc remap instead of copy. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct direct {
    char *base; /* the backend's pointer */
    char *block;
    size_t size;
    size_t capacity; /* how far it can grow without the backend */
};

/* The block lies `stagger` bytes past a multiple of `align`, and its granule is covered by the
 * page map. `capacity` is at least `size`. False if memory ran out. */
bool direct_allocate(struct direct *direct, size_t size, size_t capacity, size_t align,
                     size_t stagger, bool zeroed);

/* May move the block; the same holds for its new place. On failure nothing has changed. */
bool direct_resize(struct direct *direct, size_t size, size_t capacity, size_t align);
