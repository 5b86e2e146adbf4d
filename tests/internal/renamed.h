/* Included first in the internal library and its tests. Under these names the entry points live
 * beside the process's own malloc, which may be a sanitizer's. */
#pragma once

#define ON_INTERNAL_LIBRARY

#define malloc internal_malloc
#define free internal_free
#define calloc internal_calloc
#define realloc internal_realloc
#define reallocarray internal_reallocarray
#define posix_memalign internal_posix_memalign
#define memalign internal_memalign
#define aligned_alloc internal_aligned_alloc
#define valloc internal_valloc
#define pvalloc internal_pvalloc
#define malloc_usable_size internal_malloc_usable_size
#define cfree internal_cfree
#define free_sized internal_free_sized
#define free_aligned_sized internal_free_aligned_sized
#define malloc_trim internal_malloc_trim
