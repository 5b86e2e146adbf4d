/* Aligned blocks from the process's standard functions, whoever provides those, so that free
 * accepts them. Requests are valid ones. On failure errno is ENOMEM. */
#pragma once

#include <stddef.h>

/* `caller` is the return address of the public function, for rules with a library. */
int process_posix_memalign(void **result, size_t align, size_t size, const void *caller);
void *process_allocate(size_t align, size_t size, const void *caller);
void *process_allocate_zeroed(size_t align, size_t size, const void *caller);
void *process_reallocate(void *block, size_t align, size_t size, const void *caller);
