/* What the inline functions of aligned_inline.h call. It declares them only in a library. */
#pragma once

#include <stddef.h>

// NOLINTBEGIN(readability-redundant-declaration)
void *libaligned_malloc(size_t align, size_t size, const void *owner);
void *libaligned_calloc(size_t align, size_t count, size_t size, const void *owner);
void *libaligned_realloc(void *ptr, size_t align, size_t size, const void *owner);
int libaligned_posix_memalign(void **memptr, size_t alignment, size_t size, const void *owner);
void libaligned_addblock_for(void *memory, size_t size, const void *owner);
// NOLINTEND(readability-redundant-declaration)
