/* Aligned blocks from the process's standard functions, whoever provides those, so that free
 * accepts them. Requests are valid ones. On failure errno is ENOMEM. */
#pragma once

#include <stddef.h>

void *process_allocate(size_t align, size_t size);
void *process_allocate_zeroed(size_t align, size_t size);
void *process_reallocate(void *block, size_t align, size_t size);
