/* The standard allocation functions, including those that some C libraries do not declare. */
#pragma once

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(readability-redundant-declaration)
void *pvalloc(size_t size);
void cfree(void *block);
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t align, size_t size);
int malloc_trim(size_t pad);
// NOLINTEND(readability-redundant-declaration)

/* glibc's struct mallinfo2 and struct mallinfo, with what each member means. */
#define HEAP_METERS(type)                                                                          \
    type arena;                                                                                    \
    type free_chunks;                                                                              \
    type fast_chunks;                                                                              \
    type mapped_chunks;                                                                            \
    type mapped;                                                                                   \
    type unused;                                                                                   \
    type fast_free;                                                                                \
    type in_use;                                                                                   \
    type not_in_use;                                                                               \
    type trimmable

struct heap_meters {
    HEAP_METERS(size_t);
};

struct narrow_heap_meters {
    HEAP_METERS(int);
};
