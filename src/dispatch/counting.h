/* The fast paths again, for while every call must be counted. What they cannot serve goes to the
 * slow path, whose mode then counts it. */
#pragma once

#include "base/entry.h"

#include <stddef.h>

void *counting_malloc(size_t size);
void *counting_allocate(size_t size, size_t align, enum entry entry);
/* Not for NULL. */
void counting_free(void *block);
