/* Boost.Interprocess's allocator for shared memory, for C. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void boost_start(void *memory, size_t size);
void *boost_allocate(size_t align, size_t size);
void boost_free(void *block);

#ifdef __cplusplus
}
#endif
