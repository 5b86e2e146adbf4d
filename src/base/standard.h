/* The standard allocation functions, including those that some C libraries do not declare. */
#pragma once

#include <malloc.h>
#include <stdlib.h>

// NOLINTBEGIN(readability-redundant-declaration)
void *pvalloc(size_t size);
void cfree(void *block);
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t align, size_t size);
int malloc_trim(size_t pad);
// NOLINTEND(readability-redundant-declaration)
